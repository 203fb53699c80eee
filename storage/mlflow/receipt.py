"""A note of what the home's MLflow database was last told, so that a repeat need not open it.

Importing MLflow takes longer than all the rest of a run with nothing to build.
"""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sumsift.core.files import digest_of_value, write_atomically
from sumsift.storage.locations import ARTIFACTS, DATABASE, tracks_in


@dataclass(frozen=True)
class Receipt:
    home: Path
    experiment: str
    told: str  # a digest of all that decides what is logged

    def write(self, experiment_id: str) -> None:
        if tracks_in(self.home):
            write_atomically(self._file, f"{self._state()} {experiment_id}")

    def experiment_id(self) -> str | None:
        """MLflow's, if it has been told just this, and nobody has changed its files since."""
        with suppress(OSError, ValueError):
            state, experiment_id = self._file.read_text(encoding="utf-8").split()
            if tracks_in(self.home) and state == self._state():
                return experiment_id
        return None

    @property
    def _file(self) -> Path:
        return self.home / "tracked" / digest_of_value(self.experiment)

    def _state(self) -> str:
        files = sorted([*self.home.glob(f"{DATABASE}*"), *self.home.glob(ARTIFACTS)])
        changes = [(str(it), it.stat().st_size, it.stat().st_mtime_ns) for it in files]
        return digest_of_value([self.told, changes])

"""Runs one of benchmarks/experiments on the corpora in DATA_FOLDER, which the files call `data`."""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

EXPERIMENTS = Path(__file__).parent / "experiments"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=sorted(file.stem for file in EXPERIMENTS.glob("*.yaml")))
    parser.add_argument("data_folder", type=Path)
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        experiment = shutil.copy(EXPERIMENTS / f"{options.name}.yaml", folder)
        Path(folder, "data").symlink_to(options.data_folder.resolve())
        sys.exit(subprocess.run([sys.executable, "-m", "sumsift", "run", experiment]).returncode)


if __name__ == "__main__":
    main()

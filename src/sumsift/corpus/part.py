"""A part of a corpus, which is ingested on its own, and how to read it."""

import hashlib
import os
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic import ConfigDict

from sumsift.corpus import formats, hub
from sumsift.corpus.listing import data_files_in
from sumsift.corpus.pairing import Pair, is_plain_text, paired
from sumsift.settings import Settings


class ReadOptions(Settings):
    """Column names and the encoding. None recognises the usual ones; "" takes no column."""

    model_config = ConfigDict(coerce_numbers_to_str=True)  # a column may be called 2024

    document: str | None = None
    summary: str | None = None
    id: str | None = None
    split: str | None = None
    encoding: str | None = None


class PredictionReadOptions(ReadOptions):
    prediction: str | None = None


class Part(Settings):
    """A file of many documents, or a folder with a file for each."""

    name: str
    location: str
    format: str
    split: str | None = None
    etag: str | None = None  # of an object on S3
    summaries: tuple[str, ...] = ()  # the files or folders that run parallel to `location`
    pattern: str = "*"  # which of a folder's files
    id_prefix: str = ""  # names of files repeat from folder to folder

    def files(self) -> list[Path]:
        """The local files whose content decides the result."""
        if self.etag or hub.is_address(self.location):
            return []
        path = Path(self.location)
        if self.format == "texts":
            pairs = self.pairs()
            return [file for pair in pairs for file in (pair.document, *pair.summaries) if file]
        if not path.is_dir():
            return [path, *map(Path, self.summaries)]
        stories = (f for f in data_files_in(path) if formats.known_format(f) == self.format)
        return [file for file in stories if fnmatch(file.name, self.pattern)]

    def pairs(self) -> list[Pair]:
        """Of a folder of texts."""
        own, *others = (
            list(filter(is_plain_text, data_files_in(Path(folder))))
            for folder in (self.location, *self.summaries)
        )
        pairs = paired(own, [file for files in others for file in files])
        return [pair for pair in pairs if fnmatch(pair.first.name, self.pattern)]

    def identity(self) -> dict[str, Any]:
        """Everything else that decides the result. It is the same wherever the files lie."""
        identity = self.model_dump(exclude={"location", "summaries", "pattern"})
        if hub.is_address(self.location):
            address = hub.Address.parse(self.location)
            return identity | {"commit": address.revision, "path": address.path}
        if self.etag:
            return identity | {"file_name": PurePosixPath(self.location).name}
        # Names matter too: a story's is its id, and an extension says how to read the file.
        names = (
            f"summary/{file.name}" if str(file.parent) in self.summaries else file.name
            for file in self.files()
        )
        digest = hashlib.sha256(b"/".join(map(os.fsencode, names))).hexdigest()
        return identity | {"file_names": digest}

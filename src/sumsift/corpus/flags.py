"""One set of flags for several corpora, which seldom share their columns or their encoding."""

from collections.abc import Mapping, Sequence
from itertools import compress, islice

from sumsift.corpus.decoding import shows_utf8
from sumsift.corpus.discovery.parts import Part, list_parts
from sumsift.corpus.ingest import column_names
from sumsift.corpus.names import plain
from sumsift.corpus.readers import local_files
from sumsift.corpus.schema import ReadOptions

_FILES_LOOKED_INTO = 20

Given = dict[str, str | None]


def flags_that_apply(
    paths: Sequence[str], names: Mapping[str, str | None], encoding: str | None
) -> list[Given]:
    """Each corpus with those of the column names (by role) that it has, and the encoding unless
    it is in UTF-8. A name that none has goes to the first, which reports it when it is read.
    """
    corpora: list[Given] = [{"path": path} for path in paths]
    headers = []
    for path, corpus in zip(paths, corpora, strict=True):
        parts = list_parts(path) if encoding or any(names.values()) else []
        if encoding and not _is_in_utf8(parts):
            corpus["encoding"] = encoding
        if any(names.values()):
            # The names help to find a header that has no usual one.
            options = ReadOptions.model_validate({**names, "encoding": corpus.get("encoding")})
            headers.append(column_names(parts[0], options))
    for role, name in names.items():
        having = corpora
        if name:
            having = list(compress(corpora, (_has(h, name) for h in headers))) or corpora[:1]
        for corpus in having:
            corpus[role] = name
    return corpora


def _has(columns: Sequence[str], name: str) -> bool:
    return any(plain(name) == plain(column) or name.startswith(f"{column}.") for column in columns)


def _is_in_utf8(parts: Sequence[Part]) -> bool:
    files = (file for part in parts for file in local_files(part))
    return any(map(shows_utf8, islice(files, _FILES_LOOKED_INTO)))

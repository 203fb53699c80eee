"""Arrow files and streams, such as those of a data set that Hugging Face's library saved."""

from collections.abc import Iterator

import polars as pl
import pyarrow as pa

from sumsift.corpus import limits
from sumsift.corpus.readers.columnar import as_frame, check_schema, refusing_faults, rows_in_a_batch
from sumsift.corpus.readers.source import Source

_FILE_MARK = b"ARROW1"


def read(source: Source) -> Iterator[pl.DataFrame]:
    path, rows, size = source.file, 0, 0
    with refusing_faults(path, "Arrow"), pa.memory_map(str(path)) as file:
        if file.read_at(len(_FILE_MARK), 0) == _FILE_MARK:
            reader = pa.ipc.open_file(file)
            batches = map(reader.get_batch, range(reader.num_record_batches))
        else:
            batches = reader = pa.ipc.open_stream(file)
        check_schema(reader.schema, path)
        for batch in batches:
            batch.validate(full=True)  # nothing else checks offsets before they are followed
            size += batch.nbytes
            limits.check_unpacking(file.size(), size, path)
            wanted = batch if source.limit is None else batch.slice(0, source.limit - rows)
            step = rows_in_a_batch(batch.num_rows, batch.nbytes)
            for start in range(0, wanted.num_rows, step):
                yield as_frame(wanted.slice(start, step))
            rows += wanted.num_rows
            if rows == source.limit:
                break
        if not rows:
            yield pl.DataFrame(reader.schema.empty_table())

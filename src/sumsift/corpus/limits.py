"""The most that sumsift reads. Each is far above real data, and keeps a broken file from filling
the memory or the disk.
"""

from sumsift.core.errors import InputError

ROW_BYTES = 64 * 10**6
NESTING = 100
COLUMNS = 10_000
EMPTY_CELLS = 30_000_000  # between the values of a sheet
UNPACKING_RATIO = 200  # prose packs 3 to 1, and logs 30 to 1


def row_too_large(place: object) -> InputError:
    return InputError(
        f"{place}: a row is larger than the limit of {ROW_BYTES / 10**6:g} MB. If that is one "
        "document, divide or remove it. If it is many, write a row for each, and close every quote."
    )


def nested_too_deeply(place: object) -> InputError:
    return InputError(
        f"{place}: values are nested deeper than the limit of {NESTING} levels. Flatten them."
    )


def check_columns(count: int, place: object) -> None:
    if count > COLUMNS:
        raise InputError(
            f"{place} has more than the limit of {COLUMNS:,} columns. Keep those that you need."
        )


def check_unpacking(packed: int, unpacked: int, place: object) -> None:
    """Refuse a size beyond the ratio and one row, since a small file may pack well by chance."""
    if unpacked > ROW_BYTES + UNPACKING_RATIO * packed:
        raise InputError(
            f"{place} unpacks to more than the limit of {UNPACKING_RATIO} times its size. If it "
            "really is your data, save it without compression."
        )

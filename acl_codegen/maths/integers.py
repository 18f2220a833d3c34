"""Rounding of extents."""


def ceil_div(value: int, divisor: int) -> int:
    return -(-value // divisor)


def round_up(value: int, multiple: int) -> int:
    return ceil_div(value, multiple) * multiple


def even_block(extent: int, limit: int, multiple: int = 1) -> int:
    """The block size that covers `extent` in equal blocks of about `limit` at most."""
    blocks = ceil_div(max(extent, 1), max(limit // multiple, 1) * multiple)
    return round_up(ceil_div(max(extent, 1), blocks), multiple)

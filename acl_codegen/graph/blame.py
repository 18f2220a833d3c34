"""Turns whatever a malformed model causes into an error that says where."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import ArgumentError, OutOfMemoryError


@contextmanager
def blaming(culprit: str) -> Iterator[None]:
    """onnx and NumPy report a malformed model through exceptions of every kind."""
    try:
        yield
    except MemoryError:
        raise OutOfMemoryError(f"{culprit}: out of memory") from None
    except Exception as error:
        raise ArgumentError(f"{culprit}: {str(error) or repr(error)}") from error

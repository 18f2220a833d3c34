"""The binary form of a kernel's argument struct."""

import struct
from collections.abc import Sequence

import numpy as np

from ..errors import ArgumentError
from ..kernels.base import Args
from ..signature import Member

_CODES = {"float32": "f", "int32": "i", "int16": "h", "int8": "b", "uint8": "B"} | {
    "uintp": "N",
    "intp": "n",
}


class ArgumentStruct:
    def __init__(self, members: Sequence[Member]) -> None:
        codes = [_CODES[m.dtype] if m.access == "value" else "P" for m in members]
        self._struct = struct.Struct(f"@{''.join(codes)}0P")
        self._positions = {member.name: index for index, member in enumerate(members)}
        self.pointer_offsets = {
            member.name: struct.calcsize(f"@{''.join(codes[:index])}0P")
            for index, member in enumerate(members)
            if member.access != "value"
        }

    def pack(self, args: Args) -> bytes:
        """The caller keeps the arrays alive. A pointer may also be given as an address."""
        values = [0] * len(self._positions)
        for name, value in args.items():
            if name not in self._positions:
                raise ArgumentError(f"no argument {name!r} among {', '.join(self._positions)}")
            if isinstance(value, np.ndarray) and name in self.pointer_offsets:
                value = value.ctypes.data
            if value is not None:
                values[self._positions[name]] = value
        try:
            return self._struct.pack(*values)
        except (struct.error, OverflowError) as error:
            numbers = {name: value for name, value in args.items() if np.isscalar(value)}
            raise ArgumentError(f"an argument does not fit its type ({error}): {numbers}") from None

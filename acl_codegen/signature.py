"""The members of a kernel's argument struct, from which its C and its binary form both derive."""

from typing import NamedTuple

C_TYPES = {
    "float32": "float",
    "int32": "int32_t",
    "int16": "int16_t",
    "int8": "int8_t",
    "uint8": "uint8_t",
    "uintp": "size_t",
    "intp": "ptrdiff_t",
    "void": "void",
}


class Member(NamedTuple):
    name: str
    doc: str
    dtype: str = "uintp"  # a key of C_TYPES
    access: str = "value"  # or, for a pointer, "read" or "write"

    @property
    def declaration(self) -> str:
        forms = {"value": "{} {}", "read": "const {} *{}", "write": "{} *{}"}
        return forms[self.access].format(C_TYPES[self.dtype], self.name)

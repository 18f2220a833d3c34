"""The multiply steps: how a device forms its products."""

from dataclasses import dataclass

from ..epilogue import BYTES

FLOATS = ("float32", "float16")
ITEM_SIZES = {"float32": 4, "int32": 4, "float16": 2, "uint8": 1, "int8": 1}


@dataclass(frozen=True)
class Step:
    name: str
    dtypes: tuple[str, ...]
    needs: str = ""  # an extension, or NVIDIA's least compute capability
    packs: bool = True  # reads 32-bit words of consecutive k, not single elements
    mixes_signs: bool = True
    team: tuple[int, int] | None = None  # the rows and columns of work-items that multiply together

    def depth(self, dtype: str) -> int:
        """The elements in one word. MMUL takes halves one at a time."""
        packed = self.packs and (dtype in BYTES or self.name == "mma")
        return 4 // ITEM_SIZES[dtype] if packed else 1

    def takes(self, lhs: str, rhs: str) -> bool:
        return lhs in self.dtypes and (lhs == rhs or self.mixes_signs)


# Fastest first.
STEPS = {
    step.name: step
    for step in (
        Step("mma", (*BYTES, "float16"), "sm_80", team=(8, 4)),
        Step("dp4a", BYTES, "sm_61"),
        Step("khr-dot", BYTES, "cl_khr_integer_dot_product"),
        Step("arm-dot", BYTES, "cl_arm_integer_dot_product_int8", mixes_signs=False),
        Step("plain", (*BYTES, *FLOATS), packs=False),
        Step("mmul", (*BYTES, *FLOATS), "cl_arm_matrix_multiply", mixes_signs=False, team=(4, 4)),
    )
}

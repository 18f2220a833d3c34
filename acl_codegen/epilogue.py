"""The ordered stages between an accumulator and memory, shared by every kernel."""

from dataclasses import dataclass, replace

from .signature import Member

BYTES = ("uint8", "int8")
ROUNDINGS = ("onnx", "gemmlowp", "single")


@dataclass(frozen=True)
class Epilogue:
    accumulator: str = "float32"
    output: str = "float32"
    add_a_offset: bool = False
    add_b_offset: bool = False
    rounding: str = "onnx"  # one of ROUNDINGS, or "floor" for ACL's finalize stage
    residual: bool = False
    dynamic: bool = False  # each row was quantised with a scale of its own

    @property
    def stages(self) -> tuple[str, ...]:
        """Names of the macros in templates/epilogue/stages.j2."""
        integer, narrow = self.accumulator == "int32", self.output in BYTES
        floor = narrow and self.rounding == "floor"
        wanted = {
            "a_offset": self.add_a_offset,
            "b_offset": self.add_b_offset,
            "integer_bias": integer and not self.dynamic and not floor,
            "dequantize": integer and self.output == "float32",
            "row_scale": self.dynamic,
            "float_bias": not integer or self.dynamic,
            self.rounding: narrow,
            "residual": self.residual and not narrow,
            "quantized_residual": self.residual and narrow,
            "clamp": not narrow,
            "saturate": narrow and not floor,
        }
        return tuple(stage for stage, present in wanted.items() if present)

    @property
    def varies_by_column(self) -> bool:
        """ACL's finalize stage has one value of each parameter."""
        return self.rounding != "floor"

    @property
    def members(self) -> tuple[Member, ...]:
        """What the stages read from the kernel's arguments."""
        scale = Member("scale", "[columns] multiplies the accumulator", "float32", "read")
        fixed_point = (
            Member("multiplier", "[columns] in units of 2^-31", "int32", "read"),
            Member("left_shift", "[columns] applied before the multiplier", "int32", "read"),
            Member("right_shift", "[columns] applied after it, rounding", "int32", "read"),
        )
        residual = (
            Member("residual", "shaped as the output; must not overlap it", self.output, "read"),
            Member("residual_stride", "between its rows"),
        )
        bound = "float32" if self.output == "float32" else "int32"
        bounds = (
            Member("low", "least output value: the activation, or the type's limit", bound),
            Member("high", "greatest output value, not below low; always set both", bound),
        )
        b_offsets = Member("b_offsets", "[columns] in place of b_offset, or NULL", "int32", "read")
        by_stage = {
            "a_offset": (Member("a_offset", "added to the input: minus its zero point", "int32"),),
            "b_offset": (
                Member("b_offset", "added to the weights: minus their zero point", "int32"),
                *[b_offsets] * self.varies_by_column,
            ),
            "integer_bias": (Member("bias", "[columns] or NULL", "int32", "read"),),
            "dequantize": (scale,),
            "row_scale": (),
            "float_bias": (Member("bias", "[columns] or NULL", "float32", "read"),),
            "onnx": (scale,),
            "gemmlowp": fixed_point,
            "single": fixed_point,
            "floor": (
                Member("c_offset", "added before scaling", "int32"),
                Member("c_mult_int", "multiplies, wrapping", "int32"),
                Member("shift", "to the right, flooring; negative shifts left", "int32"),
            ),
            "residual": residual,
            "quantized_residual": (
                *residual,
                Member("residual_offset", "minus its zero point", "int32"),
                Member("residual_scale", "its scale over the output's", "float32"),
                Member("product_low", "bounds what it is added to, in output steps", "int32"),
                Member("product_high", "likewise, within +-2^30; both 0: no bounds", "int32"),
            ),
            "clamp": bounds,
            "saturate": (Member("output_zero_point", "added last", "int32"), *bounds),
        }
        return tuple(member for stage in self.stages for member in by_stage[stage])


@dataclass(frozen=True)
class Finish:
    """An epilogue as one kernel carries it out, given how that kernel holds its operands."""

    epilogue: Epilogue
    lhs_shift: int = 0  # added to the stored input, to suit the multiply step's signedness
    rhs_shift: int = 0  # likewise for the weights
    centres_input: bool = False  # the kernel adds the input's offset before it multiplies
    centres_weights: bool = False
    bias_by_row: bool = False  # float32 only

    @property
    def offsets_input(self) -> bool:
        return self.epilogue.add_a_offset or self.lhs_shift != 0

    @property
    def offsets_weights(self) -> bool:
        return self.epilogue.add_b_offset or self.rhs_shift != 0

    @property
    def stages(self) -> tuple[str, ...]:
        stages = replace(
            self.epilogue,
            add_a_offset=self.offsets_input and not self.centres_input,
            add_b_offset=self.offsets_weights and not self.centres_weights,
        ).stages
        return ("row_bias", *stages[1:]) if self.bias_by_row else stages

    @property
    def has_row_terms(self) -> bool:
        return not {"b_offset", "row_scale", "row_bias"}.isdisjoint(self.stages)

    @property
    def saturates(self) -> bool:
        return self.epilogue.output in BYTES

    @property
    def vector(self) -> str:
        """The prefix of the words that act on the result."""
        return "vf" if self.epilogue.output == "float32" else "vi"

    @property
    def result(self) -> str:
        return "value" if self.epilogue.output == "float32" else "sum"

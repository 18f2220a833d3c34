"""Real scales as 31-bit multipliers and shifts."""

import numpy as np
from numpy.typing import NDArray

# From here on any non-zero accumulator saturates an 8-bit output.
LARGEST_EXPONENT = 24


def split_scale(scale: NDArray[np.float64], least_right_shift: int) -> dict[str, NDArray[np.int32]]:
    """Writes each scale as 2**left_shift * (multiplier / 2**31) / 2**right_shift."""
    fraction, exponent = np.frexp(scale)
    multiplier = np.floor(fraction * 2.0**31 + 0.5)
    carried = multiplier == 2.0**31
    multiplier, exponent = np.where(carried, 2.0**30, multiplier), exponent + carried
    vanishes = exponent < -31
    exponent = np.where(vanishes, 0, np.minimum(exponent, LARGEST_EXPONENT))
    left_shift = np.maximum(exponent + least_right_shift, 0)
    return {
        "multiplier": np.where(vanishes, 0, multiplier).astype(np.int32),
        "left_shift": left_shift.astype(np.int32),
        "right_shift": (left_shift - exponent).astype(np.int32),
    }

"""Winograd's matrices, derived exactly from interpolation points.

F(m, r) computes m outputs of an r-tap filter as output @ ((weights @ g) * (input @ d)).
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cache

Matrix = tuple[tuple[Fraction, ...], ...]
Point = tuple[Fraction, Fraction]  # x / y, so that (1, 0) is infinity

# Each further point magnifies rounding errors 1.6 times along its axis. Integers must fit int16.
LARGEST_INNER = {"1-D": 12, "2-D": 9, "8-bit": 6}

# By inner size, for the least rounding error in float32. Pairs share half of their arithmetic.
FLOAT_POINTS = {
    1: "0",
    2: "0 inf",
    3: "1 -1 inf",
    4: "0 1 -1 inf",
    5: "3/8 -3/8 5/4 -5/4 inf",
    6: "0 5/8 -5/8 3/2 -3/2 inf",
    7: "5/16 -5/16 7/8 -7/8 13/8 -13/8 inf",
    8: "0 1/2 -1/2 1 -1 2 -2 inf",
    9: "1/4 -1/4 11/16 -11/16 9/8 -9/8 2 -2 inf",
    10: "0 7/16 -7/16 13/16 -13/16 5/4 -5/4 9/4 -9/4 inf",
    11: "1/4 -1/4 9/16 -9/16 15/16 -15/16 21/16 -21/16 5/2 -5/2 inf",
    12: "0 3/8 -3/8 3/4 -3/4 1 -1 11/8 -11/8 5/2 -5/2 inf",
}
# Modulo 2 these fall two to a class, so every denominator holds the factor 2 at most once. An
# odd factor can be divided out of a wrapped sum, so only two of its 32 bits are lost in all.
INTEGER_POINTS = "0 inf 1 -1 2 -1/2"
WEIGHTS_GAIN = math.isqrt(2**15 // 255)  # along each axis, for centred weights to fit int16


@dataclass(frozen=True)
class Transforms:
    input: Matrix  # B^T
    weights: Matrix  # G
    output: Matrix  # A^T
    scale: int = 1  # the result is this many times too large


def _point(text: str, whole: bool) -> Point:
    if text == "inf":
        return Fraction(1), Fraction(0)
    value = Fraction(text)
    return (
        (Fraction(value.numerator), Fraction(value.denominator)) if whole else (value, Fraction(1))
    )


def _powers(point: Point, count: int) -> list[Fraction]:
    return [point[0] ** i * point[1] ** (count - 1 - i) for i in range(count)]


def _vanishing_at(points: list[Point]) -> list[Fraction]:
    """The polynomial with these roots, lowest power first, and with a positive leading term."""
    polynomial = [Fraction(1)]
    for x, y in points:
        root, slope = (-x, y) if y else (x, y)
        padded = zip([*polynomial, Fraction(0)], [Fraction(0), *polynomial], strict=True)
        polynomial = [same * root + lower * slope for same, lower in padded]
    return polynomial


@cache
def transforms(outputs: int, taps: int, integer: bool = False) -> Transforms:
    """F(outputs, taps); with `integer`, in whole numbers."""
    inner = outputs + taps - 1
    names = INTEGER_POINTS.split()[:inner] if integer else FLOAT_POINTS[inner].split()
    # Infinity comes last: kernels skip its products where the edge cuts a tile.
    points = [_point(name, integer) for name in sorted(names, key="inf".__eq__)]
    rows = [_vanishing_at(points[:i] + points[i + 1 :]) for i in range(inner)]
    denominators = [
        sum((c * power for c, power in zip(row, _powers(point, inner), strict=True)), Fraction(0))
        for row, point in zip(rows, points, strict=True)
    ]
    scale = math.lcm(*map(int, denominators)) if integer else 1
    weights, columns = [], []
    for point, denominator in zip(points, denominators, strict=True):
        powers, factor = _powers(point, taps), scale / denominator
        # The weights are transformed once, so they take all of the factor that they have room for.
        room = int(WEIGHTS_GAIN / sum(map(abs, powers)))
        later = _least_cofactor(abs(int(factor)), room) if integer else 1
        weights.append(tuple(power * factor / later for power in powers))
        columns.append([power * later for power in _powers(point, outputs)])
    output = tuple(zip(*columns, strict=True))
    return Transforms(tuple(map(tuple, rows)), tuple(weights), output, scale)


def _least_cofactor(factor: int, room: int) -> int:
    return min(factor // divisor for divisor in range(1, max(room, 1) + 1) if factor % divisor == 0)

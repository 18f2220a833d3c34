"""A constant matrix times a vector, as few straight-line sums as its symmetries allow."""

from fractions import Fraction
from typing import NamedTuple

from .winograd import Matrix


class Term(NamedTuple):
    factor: Fraction
    operand: str


class Sum(NamedTuple):
    name: str  # "y[i]" for a result
    terms: tuple[Term, ...]  # a factor of 1 comes first, where there is one

    @property
    def is_result(self) -> bool:
        return self.name.startswith("y[")


def _sum(name: str, terms: list[Term]) -> Sum:
    present = [term for term in terms if term.factor]
    return Sum(name, tuple(sorted(present, key=lambda term: term.factor != 1)))


def _mirror_pairs(lines: Matrix) -> list[tuple[int, int]]:
    """Lines that are equal but for the sign of every second entry, as those of points p and -p."""
    return [
        (i, j)
        for j, second in enumerate(lines)
        for i, first in enumerate(lines[:j])
        if any(first[0::2]) and any(first[1::2])
        and any(second == tuple(s * (-1) ** k * c for k, c in enumerate(first)) for s in (1, -1))
    ]  # fmt: skip


def _leading(terms: list[Term], whole: bool) -> Fraction:
    """A factor to take out of a sum, so that it starts without a multiplication."""
    last = [term.factor for term in terms if term.factor][-1]
    return Fraction(1) if whole and any(term.factor % last for term in terms) else last


def sums_by_rows(matrix: Matrix) -> list[Sum]:
    """Mirrored rows share their even and odd halves: the input and weights transforms."""
    whole = all(c.denominator == 1 for row in matrix for c in row)
    rows = [[Term(c, f"x[{k}]") for k, c in enumerate(row)] for row in matrix]
    shared = []
    for number, (i, j) in enumerate(_mirror_pairs(matrix), 1):
        first: list[Term] = []
        second: list[Term] = []
        for parity, name in enumerate((f"even{number}", f"odd{number}")):
            terms = [term for term in rows[i][parity::2] if term.factor]
            factor = _leading(terms, whole)
            if len(terms) == 1:
                factor, name = terms[0]
            else:
                shared.append(_sum(name, [Term(c / factor, x) for c, x in terms]))
            same = matrix[i][parity::2] == matrix[j][parity::2]
            first.append(Term(factor, name))
            second.append(Term(factor if same else -factor, name))
        rows[i], rows[j] = first, second
    return shared + [_sum(f"y[{i}]", row) for i, row in enumerate(rows)]


def sums_by_columns(matrix: Matrix) -> list[Sum]:
    """Mirrored columns are added and subtracted first: the output transform."""
    rows = [[Term(c, f"x[{k}]") for k, c in enumerate(row)] for row in matrix]
    shared = []
    for number, (i, j) in enumerate(_mirror_pairs(tuple(zip(*matrix, strict=True))), 1):
        names = {True: f"sum{number}", False: f"difference{number}"}
        for same, name in names.items():
            sign = Fraction(1 if same else -1)
            shared.append(_sum(name, [Term(Fraction(1), f"x[{i}]"), Term(sign, f"x[{j}]")]))
        for row in rows:
            row[i], row[j] = (
                Term(row[i].factor, names[row[i].factor == row[j].factor]),
                Term(Fraction(0), ""),
            )
    return shared + [_sum(f"y[{i}]", row) for i, row in enumerate(rows)]

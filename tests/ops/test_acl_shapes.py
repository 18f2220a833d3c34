"""The shapes of Arm Compute Library's own tests."""

import pytest

from . import cases


def test_winograd(acl_shapes, target):
    for case in cases.acl_winograd_cases(acl_shapes):
        case.check(case.one_shot(target=target))


def test_gemmlowp(acl_shapes, target):
    for case in cases.acl_gemmlowp_cases(acl_shapes):
        case.check(case.one_shot(target=target))


@pytest.mark.parametrize("form", [cases.FLOAT, cases.REQUANTISED], ids=["fp32", "int8"])
@pytest.mark.costly
def test_matmul(acl_shapes, form, target):
    for case in cases.acl_matmul_cases(acl_shapes, form):
        case.check(case.one_shot(target=target))

"""The tests of the operators and kernels, again, on each target that this CPU lacks.

Compiling takes most of the time, so each target runs only the cases that reach code of its own,
unless --exhaustive is given.
"""

from inspect import signature

import pytest

from tests.graph import test_kernels as graph
from tests.kernels import test_copy as copy
from tests.kernels import test_finalize as finalize
from tests.kernels import test_packing as packing
from tests.kernels import test_prepare_b as prepare_b
from tests.kernels import test_winograd_phases as phases
from tests.kernels import test_winograd_stages as stages
from tests.ops import paths
from tests.ops import test_acl_shapes as acl_shapes_
from tests.ops import test_arithmetic as arithmetic
from tests.ops import test_arrays as arrays
from tests.ops import test_depthwise as depthwise
from tests.ops import test_random as random
from tests.ops import test_vectors as vectors
from tests.ops import test_winograd as winograd
from tests.ops.cases import FLOAT, SEEDS_PER_FORMAT, random_conv

for module in (
    acl_shapes_, arithmetic, arrays, random, winograd, finalize, packing, prepare_b, phases, stages,
    graph, vectors, depthwise, copy,
):  # fmt: skip
    prefix = module.__name__.rpartition(".")[2]
    tests = {name: test for name, test in vars(module).items() if name.startswith("test_")}
    globals().update({f"{prefix}_{name[5:]}": test for name, test in tests.items()})
product = arithmetic.product
pytestmark = pytest.mark.usefixtures("target")

# Each other target is one of these with more 8-bit multiply steps.
WITH_OWN_WORDS = ("neon", "neon-armv7", "avx512")

# For each test, the values of its parameters that are kept: on every target, then on those above.
EVERYWHERE = {
    depthwise.test_every_kind_of_tile: {"layer": ["quads"]},
    acl_shapes_.test_gemmlowp: {},
    arithmetic.test_pairs_of_products_do_not_saturate: {
        "product": [paths.packed, paths.direct, paths.winograd]
    },
    winograd.test_8_bit_transforms_hold_their_largest_values: {"dtypes": [("uint8", "int8")]},
    arithmetic.test_sums_do_not_wrap_at_16_bits: {"product": [paths.packed]},
    arithmetic.test_zero_points_are_subtracted: {"product": [paths.packed]},
    arithmetic.test_the_deepest_product_is_exact_and_the_next_is_refused: {"path": [paths.packed]},
    arithmetic.test_dynamic_quantisation_treats_each_row_alone: {},
    prepare_b.test_the_gemm_consumes_what_it_packs: {"dtype": ["uint8"]},
}
OWN_WORDS = {
    copy.test_every_order_of_axes: {},
    depthwise.test_every_kind_of_tile: {"layer": ["quads", "multiplier"]},
    vectors.test_few_columns: {"form": [FLOAT]},
    vectors.test_narrow_8_bit_rows_that_adjoin_or_lie_apart: {"filters": [8]},
    acl_shapes_.test_winograd: {},
    acl_shapes_.test_matmul: {"form": [FLOAT]},
    arithmetic.test_rounding_and_scales_above_one: {"product": [paths.packed]},
    arithmetic.test_ties_and_extreme_scales: {},
    arithmetic.test_activations_keep_nan: {"product": [paths.packed, paths.depthwise]},
    arithmetic.test_padding_holds_the_zero_point: {},
    arithmetic.test_same_padding_puts_the_extra_row_last: {},
    winograd.test_one_infinity_reaches_nine_outputs: {"algorithm": ["winograd"]},
    winograd.test_8_bit_results_are_exact_around_the_bound: {"weight": [-128]},
    random.test_random_configurations: {"draw": [random_conv], "first": [SEEDS_PER_FORMAT]},
    finalize.test_finalize_matches_acl_bit_for_bit: {"add_a": [True], "add_b": [True]},
    finalize.test_sums: {"dtype": ["int8"]},
    prepare_b.test_acl_layouts_byte_for_byte: {"dtype": ["uint8"]},
    stages.test_the_four_stages_make_a_convolution: {"padding": ["same"]},
    graph.test_every_tail_stays_inside_its_buffers: {},
    graph.test_quantising_rounds_ties_to_even_and_saturates: {"dtype": ["int8"]},
}


def is_wanted(item):
    test, case = item.function, item.callspec.params
    if item.config.getoption("--exhaustive"):
        takes_target = {"target", "product"} & signature(test).parameters.keys()
        return takes_target or test in OWN_WORDS or test is packing.test_numpy_packs_what_c_packs
    tables = (EVERYWHERE, OWN_WORDS) if case["target"] in WITH_OWN_WORDS else (EVERYWHERE,)
    return any(
        all(case[name] in kept for name, kept in table[test].items())
        for table in tables
        if test in table
    )

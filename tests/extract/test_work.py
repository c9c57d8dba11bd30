"""What an op's work is taken to be, and the estimate of time that follows from it."""

import pytest
from case_files import read

import eggfold
from eggfold.extract.cost import load_cost
from eggfold.extract.score import score


def single(op, result, *operands):
    arguments = ", ".join(f"%x{n}: tensor<{shape}xf32>" for n, shape in enumerate(operands))
    types = ", ".join(f"tensor<{shape}xf32>" for shape in operands)
    return f"""func.func @main({arguments}) -> tensor<{result}xf32> {{
      %0 = stablehlo.{op} : ({types}) -> tensor<{result}xf32>
      return %0 : tensor<{result}xf32>
    }}"""


def facts(text):
    told = []
    score(read(text), load_cost(lambda op: told.append(op) or 1))
    return next(op for op in told if op.name.startswith("stablehlo"))


def estimate(text):
    return score(read(text), load_cost("tensor")).cost


CONVOLUTION = "convolution(%x0, %x1) dim_numbers = {}, window = {{}} {{batch_group_count = 1 : i64, feature_group_count = {} : i64}}"


@pytest.mark.parametrize(
    ("op", "result", "operands", "multiplies"),
    [
        ("dot_general %x0, %x1, contracting_dims = [1] x [0]", "2x5", ("2x3", "3x5"), 30),
        ("dot_general %x0, %x1, contracting_dims = [0] x [0]", "2x5", ("7x2", "7x5"), 70),
        ("dot_general %x0, %x1, contracting_dims = [0, 2] x [2, 1]", "3x5", ("2x3x7", "5x7x2"), 210),
        (
            "dot_general %x0, %x1, batching_dims = [2] x [0], contracting_dims = [0] x [2]",
            "4x2x5",
            ("3x2x4", "4x5x3"),
            120,
        ),
        ("dot_general %x0, %x1, contracting_dims = [] x []", "2x5", ("2", "5"), 10),
        ("dot %x0, %x1", "2", ("2x3", "3"), 6),
        (CONVOLUTION.format("[b, 0, f]x[0, i, o]->[b, 0, f]", 1), "2x6x5", ("2x8x4", "3x4x5"), 60 * 12),
        (CONVOLUTION.format("[b, f, 0]x[o, i, 0]->[b, f, 0]", 2), "2x6x6", ("2x4x8", "6x2x3"), 72 * 6),
    ],
)
def test_multiplies(op, result, operands, multiplies):
    told = facts(single(op, result, *operands))
    assert (told.multiplies, told.work.flops) == (multiplies, 2 * multiplies)


def test_a_function_sees_attributes():
    assert list(facts(single("transpose %x0, dims = [1, 0]", "3x2", "2x3")).attributes["permutation"]) == [1, 0]


def test_facts_are_built_and_hashed_from_six_fields():
    told = facts(single("transpose %x0, dims = [1, 0]", "3x2", "2x3"))
    assert {told} == {eggfold.OpFacts("stablehlo.transpose", ("tensor<2x3xf32>",), ("tensor<3x2xf32>",), 0, 6, 18)}


def test_layout_is_priced():
    product = "dot_general %x0, %x1, contracting_dims = [{}] x [0]"
    straight, turned = (estimate(single(product.format(n), "512x8", "512x512", "512x8")) for n in (1, 0))
    assert turned > 3 * straight
    rows, columns = (
        estimate(single(f"transpose %x0, dims = {order}", "64x64x64", "64x64x64")) for order in ([1, 0, 2], [0, 2, 1])
    )
    assert columns > 3 * rows


def test_many_short_rows_times_a_vector_are_dearer_than_few_long_ones():
    product = "dot_general %x0, %x1, contracting_dims = [{}] x [0]"
    short, long = (
        estimate(single(product.format(n), "30", shape, "500")) for n, shape in enumerate(["500x30", "30x500"])
    )
    assert short > 1.5 * long


def test_a_sum_is_priced_by_its_axes():
    def total(shape, axis, result):
        op = f"reduce(%x0 init: %x1) applies stablehlo.add across dimensions = [{axis}]"
        return estimate(single(op, result, shape, "").replace("<xf32>", "<f32>"))

    assert total("90000x3", 1, "90000") > 5 * total("3x90000", 1, "3")
    # Or else a sum would read a transpose that a product takes for free, and XLA would have to make it.
    assert total("512x32", 0, "32") == total("32x512", 1, "32")


def test_a_depthwise_convolution_is_dearer_than_a_dense_one_of_the_same_size():
    layout = "[b, 0, f]x[0, i, o]->[b, 0, f]"
    dense = estimate(single(CONVOLUTION.format(layout, 1), "8x94x32", "8x100x32", "7x32x32"))
    assert estimate(single(CONVOLUTION.format(layout, 32), "8x94x32", "8x100x32", "7x1x32")) > 3 * dense


def test_an_op_with_no_vector_form_is_dear():
    remainder, quotient = (estimate(single(f"{op} %x0, %x1", *["512x512"] * 3)) for op in ("remainder", "divide"))
    assert remainder > 10 * quotient


def test_an_op_that_fuses_pays_for_a_share_of_its_bytes():
    fused = estimate(single("add %x0, %x1", "512x512", "512x512", "512x512"))
    assert 2 * fused < estimate(single("concatenate %x0, %x1, dim = 0", "1024x512", "512x512", "512x512"))

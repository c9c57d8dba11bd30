"""On several devices, no rewrite adds communication or changes a result's sharding."""

import json
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import pytest

import eggfold


def test_the_decorator_keeps_shardings_and_collectives():
    script = Path(__file__).with_name("on_four_devices.py")
    done = subprocess.run([sys.executable, "-W", "error:eggfold", script], capture_output=True, text=True)
    assert not done.returncode, done.stderr
    for name, ((*plain, flops), (*ours, our_flops)) in json.loads(done.stdout).items():
        assert ours == plain, name
        assert our_flops < flops / 10 if name.startswith("gains") else our_flops == flops, name


ROW = """
module attributes {{mhlo.num_partitions = {partitions} : i32}} {{
  sdy.mesh @mesh = <["x"=4, "one"=1]>
  func.func @main(%a: tensor<256x256xf32> {{{argument}}}) -> (tensor<1x256xf32> {{{result}}}) {{
    %0 = call @square(%a) : (tensor<256x256xf32>) -> tensor<256x256xf32>
    %1 = stablehlo.slice %0 [0:1, 0:256] : (tensor<256x256xf32>) -> tensor<1x256xf32>
    return %1 : tensor<1x256xf32>
  }}
  func.func private @square(%a: tensor<256x256xf32>) -> tensor<256x256xf32> {{
    %0 = stablehlo.dot_general %a, %a, contracting_dims = [1] x [0] : (tensor<256x256xf32>, tensor<256x256xf32>) -> tensor<256x256xf32>
    return %0 : tensor<256x256xf32>
  }}
}}"""


def sdy(dimensions):
    return f"sdy.sharding = #sdy.sharding<@mesh, {dimensions}>"


@pytest.mark.parametrize(
    ("partitions", "argument", "result", "stays"),
    [
        (1, "", "", False),
        (4, "", "", True),
        (4, sdy("[{}, {}]"), "", False),
        (4, sdy('[{"one"}, {}], replicated={"x"}'), "", False),
        (4, 'mhlo.sharding = "{replicated}"', "", False),
        (4, sdy('[{"x"}, {}]'), "", True),
        (1, sdy('[{"one", "x":(1)2, ?}p1, {}]'), "", True),
        (4, sdy("[{}, {}]"), sdy('[{}, {"x"}]'), True),
        (1, 'mhlo.sharding = "{devices=[4,1]<=[4]}"', "", True),
        (1, r'mhlo.sharding = "\08\03\1A\02\04\01"', "", True),
    ],
)
@pytest.mark.parametrize("best", [1, 3])
def test_a_file_is_rewritten_only_if_nothing_is_split(partitions, argument, result, stays, best):
    text = ROW.format(partitions=partitions, argument=argument, result=result)
    first = eggfold.optimize(text, cost="tensor", fast_math=True, best=best)
    assert (first.report.flops[0] == first.report.flops[1]) == stays
    assert not (stays and first.alternatives) and "eggfold." not in first.text


def test_no_product_leaves_a_loop_of_several_partitions():
    def scan(x, w):
        return jax.lax.scan(lambda h, row: (h := jnp.tanh(h + row), h @ w), x[0], x)[1]

    text = jax.jit(scan).lower(jnp.ones((64, 256)), jnp.ones((256, 256))).as_text()
    inlined = eggfold.optimize(text, inline=True).text
    sharded = inlined.replace("num_partitions = 1", "num_partitions = 4")
    moved = [
        eggfold.optimize(each, cost="tensor").report.matches["tensor/batch-outputs"] for each in (inlined, sharded)
    ]
    assert moved == [1, 0]

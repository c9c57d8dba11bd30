"""Any attribute that MLIR parses is ordinary input, wherever it stands."""

import pytest
from iree.compiler import ir

import eggfold

ATTRIBUTES = [
    *("loc(unknown)", 'loc("a":1:2)', 'loc("a":1:2 to 3:4)', 'loc("name")', 'loc(callsite("a" at "b"))'),
    *('loc(fused<"why">["a":1:2, "b":3:4])', '[loc("a":1:2)]', '{inner = loc("a":1:2)}'),
    *("distinct[0]<1>", "affine_set<(d0) : (d0 >= 0)>", "strided<[?, 1], offset: ?>", "affine_map<() -> ()>"),
    *("sparse<[[0]], [1]> : tensor<2xi32>", "dense<> : tensor<0xi32>", 'dense<["a", "b"]> : tensor<2x!my.text>'),
    *("dense<(1, 2)> : tensor<complex<i8>>", "dense<1> : vector<[4]xi3>", "dense_resource<gone> : tensor<1xi8>"),
    *("array<i1: true>", "array<f16: 1.0>", "array<ui8: 1>", "array<i64>"),
    *("0 : i0", "-1 : i200", "255 : ui8", "1.0 : f80", "1.0 : f4E2M1FN", "0x7FC00001 : f32"),
    *(r'"\FF\00"', '"typed" : i32', "@a::@b", '@"a b"', r'@"\FF"', "none", "(i1) -> ()", "[]", "{}"),
    *(r'{"\FF" = 1}', '#my.thing<"a", [1]>', "unit"),
]
PROGRAM = """
"builtin.module"() ({
  "func.func"() <{sym_name = "g", sym_visibility = "private", function_type = (i32) -> i32, arg_attrs = [{my.a = IT}]}> ({
  ^entry(%x: i32):
    %a = "arith.constant"() <{value = 2 : i32}> : () -> i32
    %b = "arith.addi"(%a, %a) : (i32, i32) -> i32
    %c = "arith.muli"(%x, %b) {my.b = IT} : (i32, i32) -> i32
    "my.op"(%c) <{it = IT}> {my.c = IT} : (i32) -> ()
    "func.return"(%c) : (i32) -> ()
  }) {my.d = IT} : () -> ()
  "ml_program.global"() <{sym_name = "v", sym_visibility = "public", type = i32, value = IT}> : () -> ()
  "func.func"() <{sym_name = "f", function_type = (i32) -> i32}> ({
  ^entry(%x: i32):
    %r = "func.call"(%x) <{callee = @g}> {my.e = IT} : (i32) -> i32
    %v = "ml_program.global_load_const"() <{global = @v}> : () -> i32
    %s = "arith.xori"(%r, %v) : (i32, i32) -> i32
    "func.return"(%s) : (i32) -> ()
  }) : () -> ()
}) {my.f = IT} : () -> ()
"""


@pytest.mark.parametrize("foreign", [False, True])
@pytest.mark.parametrize("attribute", ATTRIBUTES)
def test_it_stays_and_the_rest_folds(attribute, foreign):
    result = eggfold.optimize(PROGRAM.replace("IT", attribute), allow_unregistered_dialect=True, foreign=foreign).text
    assert "arith.addi" not in result
    assert all(f"my.{name}" in result for name in "abcdef")
    with ir.Context() as context:
        context.allow_unregistered_dialects = True
        ir.Module.parse(result)

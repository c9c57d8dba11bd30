"""What a user declares never clashes with a name of ours."""

import egglog
import pytest

import eggfold
from eggfold.rules.language.catalogue import core, declared_in, default_files, optional_files
from eggfold.testing import check_rules

PRODUCT = "func.func @f(%x: i32, %y: i32) -> i32 { %r = arith.muli %x, %y : i32 return %r : i32 }"
TWO_TRANSPOSES = """func.func @f(%x: tensor<2x3x4xf32>) -> tensor<4x2x3xf32> {
  %0 = stablehlo.transpose %x, dims = [1, 2, 0] : (tensor<2x3x4xf32>) -> tensor<3x4x2xf32>
  %1 = stablehlo.transpose %0, dims = [1, 2, 0] : (tensor<3x4x2xf32>) -> tensor<4x2x3xf32>
  return %1 : tensor<4x2x3xf32>
}"""


def test_a_relation_may_have_any_name_of_ours():
    names = [name for name in declared_in(core(), *default_files(), *optional_files()) if "." not in name]
    declarations = "".join(f"(relation {name} (Value Value))\n" for name in names)
    mark = f"(rule ((= e (arith.muli t x y))) ({' '.join(f'({name} e x)' for name in names)}))"
    use = f"(rule ((= e (arith.muli t x y)) {' '.join(f'({name} e x)' for name in names)}) ((union e x)))"
    assert "muli" not in eggfold.optimize(PRODUCT, rules=[f"{declarations}{mark}\n{use}"]).text


@pytest.mark.parametrize("name", ["magnitude", "fixed", "width", "Held"])
def test_a_python_function_is_called_whatever_its_name(name):
    def answer(number):
        return number + 41

    answer.__name__ = name
    rule = f"(rewrite (arith.muli t x y) (Int t ({name} 1)))"
    assert "constant 42" in eggfold.optimize(PRODUCT, rules=[rule], functions=[answer]).text


def test_our_rules_do_not_call_a_users_function():
    def compose(first, second):
        return first

    assert eggfold.optimize(TWO_TRANSPOSES, rules=["(ruleset none)"], functions=[compose]).text.count("[2, 0, 1]") == 1


class Type(egglog.Expr, egg_sort="Type"): ...


class Value(egglog.Expr, egg_sort="Value"): ...


@egglog.function(egg_fn="math.absf")
def absf(t: Type, x: Value) -> Value: ...


def test_check_rules_takes_a_list_as_optimize_does():
    t, x = egglog.var("t", Type), egglog.var("x", Value)
    rules = [egglog.rewrite(absf(t, absf(t, x))).to(absf(t, x)), "(rewrite (arith.subi t x x) x)"]
    assert [verdict.kind for verdict in check_rules(rules).values()] == ["tested", "refuted"]


@pytest.mark.parametrize(
    "rule",
    [
        "(rewrite (arith.addui_extended t x y) (arith.addi t x y))",
        "(rewrite (arith.muli t x y) (arith.mulsi_extended t x y))",
    ],
)
def test_an_op_of_two_results_is_no_term(rule):
    with pytest.raises(eggfold.InputError, match=r"<rules-1>:1: error: '.*_extended' has 2 results"):
        eggfold.optimize(PRODUCT, rules=[rule])

"""`best`: the few cheapest different programs."""

import random

import pytest
from support import ROOT, SCALE, assert_same

import eggfold
from eggfold.cli.main import run
from eggfold.verify.generate.programs import generate

CHAIN = ROOT / "examples/tensor_algebra/stablehlo"
DOUBLE = """func.func @f(%x: i32) -> i32 {
  %c = arith.constant 2 : i32
  %0 = arith.muli %x, %c : i32
  return %0 : i32
}"""
RULES = """(rewrite (arith.muli t x (Int t 2)) (arith.addi t x x) :name "sum")
(rewrite (arith.muli t x (Int t 2)) (arith.shli t x (Int t 1)) :name "shift")"""
PRICES = {"arith.addi": 1, "arith.shli": 2, "arith.muli": 3}


def best(source, count, **options):
    result = eggfold.optimize(source, best=count, **options)
    return [result, *result.alternatives]


@pytest.mark.parametrize("count", [1, 2, 3, 50])
def test_cheapest_first_and_operand_order_makes_no_other_program(count):
    found = best(DOUBLE, count, rules=[RULES], cost=lambda op: PRICES.get(op.name, 0))
    assert [[name for name in PRICES if name in each.text] for each in found] == [[name] for name in PRICES][:count]
    assert [each.report.after.cost for each in found] == [1, 2, 3][:count]


@pytest.mark.parametrize("extractor", ["greedy", "ilp"])
def test_every_order_of_a_chain(extractor):
    source = CHAIN.with_suffix(".mlir").read_text()
    found = best(source, 5, rules=[f"{CHAIN}.egg"], default_rules=False, cost="latency", extractor=extractor)
    costs = [each.report.after.cost for each in found]
    assert len({each.text for each in found}) == 5 and costs == sorted(costs)


def test_what_a_rule_refined_does_not_come_back_for_another_value():
    source = """func.func @f(%a: i32, %b: i32, %c: i32) -> (i32, i32) {
      %0 = arith.subi %a, %b : i32
      %1 = arith.subi %b, %c : i32
      %2 = arith.addi %0, %1 : i32
      %3 = arith.subi %a, %c : i32
      return %2, %3 : i32, i32
    }"""
    rule = "(rewrite (arith.addi t (arith.subi t a b) (arith.subi t b c)) (arith.subi t a c))"
    for each in best(source, 20, rules=[rule], default_rules=False):
        assert "arith.subi %arg0, %arg2" in each.text


@pytest.mark.parametrize("batch", range(SCALE))
def test_each_behaves_as_the_input(batch):
    counts = []
    for seed in range(8 * batch, 8 * batch + 8):
        text = generate(random.Random(seed), ("util", "func", "llvm", "arith")[seed % 4])
        found = best(text, 4)
        assert found[0].report.after.cost <= eggfold.optimize(text).report.after.cost
        assert len({each.text for each in found}) == len(found)
        for each in found:
            assert_same(text, each.text, seed, 8)
        counts.append(len(found))
    assert max(counts) > 1


def test_the_command_writes_a_file_that_splits(tmp_path, capsys):
    (given := tmp_path / "in.mlir").write_text(DOUBLE)
    (rules := tmp_path / "mine.egg").write_text(RULES)
    assert run(["opt", str(given), "--rules", str(rules), "--best", "2", "--check", "-o", str(given)]) == 0
    assert capsys.readouterr().err.count("in.mlir: ") == 2
    assert [part.partition("\n")[0] for part in given.read_text().split("// -----\n")] == [
        "// program 1 of 2, cost 3",
        "// program 2 of 2, cost 4",
    ]
    assert run(["opt", str(given), "--split-input-file"]) == 0


def test_a_wrong_rule_is_named_though_only_a_costlier_program_uses_it(tmp_path, capsys):
    (given := tmp_path / "in.mlir").write_text(DOUBLE)
    wrong = '(rewrite (arith.muli t x (Int t 2)) (arith.ori t x (Int t 5)) :name "wrong")'
    (rules := tmp_path / "mine.egg").write_text(f"{wrong}\n{RULES}")
    assert run(["opt", str(given), "--rules", str(rules), "--best", "9", "--check"]) == 1
    assert "the rule 'wrong' changes" in capsys.readouterr().err


@pytest.mark.parametrize("flags", [["0"], ["1001"], ["2", "--emit-bytecode"], ["2", "--split-input-file"]])
def test_what_cannot_be_written_is_refused(flags, capsys):
    assert run(["opt", f"{CHAIN}.mlir", "--best", *flags]) == 2
    assert "--best" in capsys.readouterr().err

"""A rule is tried at the widths that its own numbers make special."""

import pytest

from eggfold.testing import check_rules


@pytest.mark.parametrize(
    ("rule", "width"),
    [
        ('(arith.cmpi b x (Int t 1023) "sle") (arith.cmpi b x (Int t 1024) "slt")', 11),
        ('(arith.cmpi b x (Int t -512) "sge") (arith.cmpi b x (Int t -513) "sgt")', 10),
        ("(arith.shrui t (arith.shrui t x (Int t 70)) (Int t 70)) (Int t 0)", 141),
        ("(arith.shli t (arith.shli t x (Int t a)) (Int t a)) (Int t 0) :when ((= a 100))", 201),
        ("(arith.muli t (arith.muli t (arith.muli t x (Int t 1152921504606846976)) (Int t 1152921504606846976)) (Int t 1024)) (Int t 0)", 134),
    ],
)  # fmt: skip
def test_a_rule_that_fails_at_one_odd_width_is_refuted(rule, width):
    (verdict,) = check_rules(f"(rewrite {rule})").values()
    assert verdict.kind == "refuted" and f": i{width}," in verdict.detail, verdict.detail

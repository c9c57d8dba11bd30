"""A rule on floats that needs fast math is proved as the same rule on tensors, where floats can be real numbers."""

from dataclasses import replace

from eggfold.rules.language.expand import changed
from eggfold.rules.language.rule import Rule
from eggfold.rules.language.syntax import Expr, Form, Text, form, is_op, subforms
from eggfold.rules.language.vocabulary import Vocabulary
from eggfold.tensor.types import FLOAT_FORMATS

COUNTERPARTS = {
    "arith.addf": "add",
    "arith.subf": "subtract",
    "arith.mulf": "multiply",
    "arith.divf": "divide",
    "arith.remf": "remainder",
    "arith.negf": "negate",
    "arith.maximumf": "maximum",
    "arith.maxnumf": "maximum",
    "arith.minimumf": "minimum",
    "arith.minnumf": "minimum",
    "math.absf": "abs",
    "math.cos": "cosine",
    "math.sin": "sine",
    "math.exp": "exponential",
    "math.expm1": "exponential_minus_one",
    "math.log1p": "log_plus_one",
    "math.powf": "power",
    "math.round": "round_nearest_afz",
    "math.roundeven": "round_nearest_even",
    **{f"math.{name}": name for name in ("atan2", "cbrt", "ceil", "floor", "log", "rsqrt", "sqrt", "tan", "tanh")},
}


def on_tensors(rule: Rule, vocabulary: Vocabulary) -> Rule | None:
    """None if one of its ops has no counterpart."""
    ops = [each.head for each in rule.forms() if is_op(each)]
    names = {op: COUNTERPARTS.get(vocabulary.tables[op].meaning) for op in ops}
    if not all(names.values()):
        return None

    def as_tensor(item: Expr) -> Expr:
        return Text(f"tensor<{item.value}>") if isinstance(item, Text) and item.value in FLOAT_FORMATS else item

    def counterpart(each: Form) -> Form:
        head = f"stablehlo.{names[each.head]}" if each.head in names else each[0]
        return Form(("float" if head == "scalar" else head, *map(as_tensor, each[1:])), each.line)

    moved = changed(rule, counterpart)
    floats = (form("float", each[1]) for each in subforms(*moved.query) if is_op(each))
    return replace(moved, query=(*moved.query, *dict.fromkeys(floats)))

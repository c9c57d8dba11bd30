"""What a rule may not do even where both sides have the same elements: promise more, or compute less precisely."""

from collections.abc import Iterator

from eggfold.rules.language.syntax import Expr, Form, Text, is_op, show, subforms, variables
from eggfold.tensor.types import FLOAT_FORMATS
from eggfold.verify.prove.tensor.cases import Application, Case, Tree
from eggfold.verify.prove.tensor.meaning import is_lossless
from eggfold.verify.prove.tensor.pattern import Pattern
from eggfold.verify.prove.tensor.sides import subtrees
from eggfold.verify.prove.verdict import Unmodelled

PRODUCTS = ("stablehlo.dot", "stablehlo.dot_general")
GATHER, SCATTER = "stablehlo.gather", "stablehlo.scatter"
EXACT = {
    *("negate", "abs", "sign", "maximum", "minimum", "clamp", "select", "floor", "ceil", "iota", "gather", "pad"),
    *("transpose", "reshape", "broadcast_in_dim", "reverse", "slice", "concatenate", "dynamic_slice"),
    *("dynamic_update_slice", "round_nearest_afz", "round_nearest_even"),
}


def built_ops(pattern: Pattern, *heads: str) -> list[Form]:
    return [each for each in subforms(*(other for _, other in pattern.equations)) if each.head in heads]


def leaves(pattern: Pattern, expr: Expr) -> set[str]:
    names = [name for name in variables(expr) if name in pattern.values]
    inner = (pattern.nodes[name].operands for name in names if name in pattern.nodes)
    found = {leaf for operands in inner for operand in operands for leaf in leaves(pattern, operand)}
    return found | {name for name in names if name not in pattern.nodes}


def gained_promise(pattern: Pattern) -> str | None:
    """Indices are known to be sorted only if the left side says so of the same ones. Raises `Unmodelled`."""
    said = [(node.operands[1], *node.fields[:2]) for node in pattern.nodes.values() if node.head == GATHER]
    for op in built_ops(pattern, GATHER):
        indices, _, is_sorted = promise = op[3:6]
        if is_sorted == Text("false") or tuple(promise) in said:
            continue
        if is_op(indices) or (indices in pattern.nodes and all(indices != each for each, _, _ in said)):
            raise Unmodelled(f"there is no model of whether {show(indices)} is sorted, which its gather may promise")
        return f"its right side can promise that {show(indices)} is sorted, where its left side does not"
    said = [(node.operands[1], *node.fields[:3]) for node in pattern.nodes.values() if node.head == SCATTER]
    for op in built_ops(pattern, SCATTER):
        if not op[5] == op[7] == Text("false") and (op[3], *op[5:8]) not in said:
            raise Unmodelled(f"there is no model of what its scatter may promise of {show(op[3])}")
    return None


def level(precision: Expr) -> int | None:
    """0, 1 or 2 if it is spelt out."""
    if not isinstance(precision, Text):
        return None
    return 2 if precision.value.count("HIGHEST") == 2 else int(precision.value.count("HIGH") == 2)


def lost_precision(pattern: Pattern) -> str | None:
    """A product must be as precise as each matched product whose factors it multiplies."""
    for op in built_ops(pattern, *PRODUCTS):
        factors, new = leaves(pattern, Form(("list", *op[2:4]))), op[-1]
        for node in (node for node in pattern.nodes.values() if node.head in PRODUCTS):
            old = node.fields[-1]
            needed = 2 if level(old) is None else level(old) or 0
            is_part = all(not own or own & factors for own in (leaves(pattern, each) for each in node.operands))
            if is_part and old != new and (level(new) or 0) < needed:
                return f"a product of precision {show(old)} becomes one of precision {show(new)}, which can be lower"
    return None


def has_new_default_product(pattern: Pattern) -> bool:
    had_one = any(node.head in PRODUCTS for node in pattern.nodes.values())
    return not had_one and any(level(op[-1]) != 2 for op in built_ops(pattern, *PRODUCTS))


def roundings(tree: Tree) -> Iterator[str]:
    """The float type of each op that rounds."""
    for each in subtrees(tree):
        if isinstance(each, Application) and each.type.element in FLOAT_FORMATS:
            name, element = each.op.partition(".")[2], each.type.element
            name = each.attributes[-1] if name == "reduce" else name
            if name not in EXACT and not (name == "convert" and is_lossless(each.operands[0].type.element, element)):
                yield element


def narrowing(case: Case) -> str | None:
    """Real numbers do not round, so over them no value shows that the right side has a narrower type."""
    for left, right in case.sides:
        held = [each.type.element for each in subtrees(left) if each.type.element in FLOAT_FORMATS]
        old = [FLOAT_FORMATS[each][1] for each in roundings(left)] or [FLOAT_FORMATS[each][1] for each in held]
        for element in roundings(right):
            if FLOAT_FORMATS[element][1] < min(old, default=0):
                return f"its right side rounds to {element}, which is less precise than anything on its left side"
    return None

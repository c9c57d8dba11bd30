"""Patterns that no valid program can match."""

from collections.abc import Iterator

from eggfold.ir.schema import Branch, Call, Constant, Control, Load
from eggfold.ir.tables import Effect
from eggfold.rules.language.compute import PRIMITIVES, Computer
from eggfold.rules.language.definition_rules import type_of
from eggfold.rules.language.functions import infer, inverse
from eggfold.rules.language.literals import is_ieee, type_spelt, value_of_literal
from eggfold.rules.language.registry import is_on_tensors
from eggfold.rules.language.rule import Rule
from eggfold.rules.language.skeleton import is_choice
from eggfold.rules.language.syntax import Expr, Form, Text, is_literal, is_op, show
from eggfold.rules.language.vocabulary import Vocabulary, definitions
from eggfold.tensor.operations import operation
from eggfold.tensor.types import Tensor

OF_CONSTANTS = {"Int": "integers", "integer": "integers", "Float": "floats", "float": "floats"}
SAMPLES = {"integers": Tensor((), "i32"), "floats": Tensor((), "f32")}


def no_term(name: str, vocabulary: Vocabulary) -> str | None:
    """Why no term can stand for this op, and what a rule can do instead."""
    traits = vocabulary.tables[name]
    if isinstance(traits.role, Call):
        return f"'{name}' is a call, which no pattern matches; with --inline, rules see the ops of its callee"
    if isinstance(traits.role, Load) and traits.role.address is None:
        return f"'{name}' reads a global, which no pattern matches; put a variable in its place"
    if traits.effect in (Effect.WRITES, Effect.UNKNOWN):
        return (
            f"'{name}' has an effect, and no rule can add, move or remove one; match the ops that compute its operands"
        )
    if isinstance(traits.role, Branch):
        return f"'{name}' is a branch, which gives no value; match the ops that compute its operands"
    definition = None if traits.fields else definitions(name.partition(".")[0]).get(name)
    has_regions = (
        isinstance(traits.role, Control) or traits.self_contained or getattr(definition, "_ODS_REGIONS", (0,))[0]
    )
    if has_regions and not (traits.implied_body or is_choice(traits) or (traits.fields and traits.fields.combiners)):
        return f"'{name}' has a region that no term spells; match the ops inside it, or those that use its results"
    return None


class Contradictions:
    def __init__(self, rule: Rule, vocabulary: Vocabulary) -> None:
        self.rule, self.patterns, self.vocabulary, self.tables = rule, rule.patterns(), vocabulary, vocabulary.tables
        self.alike: dict[Expr, frozenset[Expr]] = {}  # types that must have the same elements
        self.demands: dict[Expr, tuple[str, str]] = {}  # a type -> integers or floats, and the head that says so

    def of(self, each: Form) -> Iterator[str]:
        """Reasons why this part of a pattern can never match, taking the parts from earlier calls into account."""
        if is_op(each):
            yield from self.of_op(each)
            yield from self.of_operands(each)
        if each.head in ("Int", "Float") and isinstance(each[1], Text) and (type_ := type_spelt(each[1].value)):
            number, half = each[2], 1 << max(type_.width - 1, 0)
            if not (is_ieee(type_) if each.head == "Float" else type_.width and not type_.is_float):
                yield f"{type_.text} has no '{each.head}' constants"
            if each.head == "Int" and isinstance(number, int) and not -half <= number < half:
                yield f"an 'Int' of {type_.text} is from {-half} to {half - 1}"
        if each.head in OF_CONSTANTS:
            yield from self.demand(each[1], OF_CONSTANTS[each.head], each.head)
        is_ground = each in self.rule.query and each.head in PRIMITIVES and all(type(x) is int for x in each[1:])
        if is_ground and not Computer({}).solve([each], {}):
            yield f"{show(each)} is false"

    def of_op(self, op: Form) -> Iterator[str]:
        traits, signature = self.tables[op.head], self.vocabulary.signature(op.head, len(op) - 1)
        if isinstance(traits.role, Constant):
            yield f"a constant is (Int type n), (Float type x) or (splat type n), not '{op.head}'"
        spelt = op[1].value if isinstance(op[1], Text) else None
        if is_on_tensors(op.head) and spelt is not None and not spelt.startswith(("tensor<", "tuple<", "!")):
            yield f"'{op.head}' gives a tensor, not {spelt}"
        order = dict(zip(signature.attributes, op[2 + signature.operands :], strict=True)).get("permutation", "")
        if isinstance(order, Form) and is_literal(order) and inverse(value_of_literal(order)) is None:
            yield f"{show(order)} is no permutation"

    def of_operands(self, op: Form) -> Iterator[str]:
        traits, count = self.tables[op.head], self.vocabulary.signature(op.head, len(op) - 1).operands
        types = [op[1], *(type_of(self.patterns.get(x, x) if isinstance(x, str) else x) for x in op[2 : 2 + count])]
        if traits.same_type:
            types = [types[0], *types[-2:]] if traits.meaning == "arith.select" else types
            spelt = {found.text for each in types if isinstance(each, Text) and (found := type_spelt(each.value))}
            if len(spelt) > 1:
                yield f"'{op.head}' works on one type, not {' and '.join(sorted(spelt))}"
            is_arith = traits.meaning.startswith("arith.")
            takes = [{"i": "integers", "f": "floats"}.get(traits.meaning[-1]) if is_arith else None]
        elif (meaning := operation(op.head)) and meaning.elementwise and len(op) == 2 + count:
            takes = [kind for kind, sample in SAMPLES.items() if infer(op.head, *[sample] * count) == sample]
        else:
            return
        if takes:
            group = frozenset(types).union(*(self.alike.get(each, ()) for each in types))
            self.alike |= dict.fromkeys(group, group)
        if len(takes) == 1 and takes[0]:
            yield from self.demand(op[1], takes[0], op.head)

    def demand(self, type_: Expr, kind: str, head: str) -> Iterator[str]:
        spelt = type_spelt(type_.value) if isinstance(type_, Text) else None
        if spelt and spelt.width and spelt.is_float != (kind == "floats"):
            yield f"'{head}' is for {kind}, not {spelt.text}"
        for other, other_head in filter(None, map(self.demands.get, self.alike.get(type_, [type_]))):
            if other != kind:
                yield f"'{other_head}' is for {other} and '{head}' for {kind}"
        self.demands[type_] = kind, head

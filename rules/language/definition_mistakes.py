"""What is wrong with a user's definitions: each alone, and those of one op together."""

from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import Any

from eggfold.ir.fields import Syntax
from eggfold.ir.graphs import components
from eggfold.rules.language.catalogue import core, declared_in
from eggfold.rules.language.compute import in_order
from eggfold.rules.language.definitions import CONSTANTS, Definition, Definitions, IllTyped, Term, call_of, is_reference
from eggfold.rules.language.literals import type_spelt, value_of_literal
from eggfold.rules.language.mistakes import check
from eggfold.rules.language.never import Contradictions
from eggfold.rules.language.sorts import Grammar, spoken
from eggfold.rules.language.syntax import Expr, Text, is_literal, is_op, show, subforms, variables
from eggfold.tensor.types import NoMatch, Tensor

SCALARS = ("i8", "i16", "f32", "i1", "i32", "i64", "f64", "index")
TENSORS = tuple(Tensor(shape, element) for shape in ((2, 2), (2,), (2, 2, 2), ()) for element in ("f32", "i32"))
MAX_SAMPLES = 5000


def check_alone(definition: Definition, definitions: Definitions) -> None:
    rule, head, tables = definition.rule, definition.head, definitions.tables
    if is_reference(head.head, tables) or (model := getattr(tables[head.head].fields, "model", None)):
        cause = "it is a reference op" if is_reference(head.head, tables) else f'its table has model = "{model}"'
        raise rule.error(f"'{head.head}' would have two meanings: {cause}")
    if definitions.is_ours(head.head):
        raise rule.error(f"'{head.head}' would have two meanings: it has a built-in definition")
    operands = definition.operands
    if not all(isinstance(each, str) for each in operands) or len({*operands}) < len(operands):
        raise rule.error(f"each operand of '{head.head}' must be a variable of its own", head)
    check(rule, Grammar(definitions.vocabulary, declared_in(core())))
    for each in subforms(*definition.conditions):
        if is_op(each) or each.head in CONSTANTS or (each.head != "type-of" and {*each[1:]} & {*operands}):
            cause = f"a definition's conditions are on types and attributes, and {show(each)} is on a value"
            raise rule.error(cause, each)
    _, waiting = in_order(definition.conditions, bound := set(variables(head)))
    for name in (name for name in variables(*waiting) if name not in bound):
        raise rule.error(f"unbound variable {spoken(name)}: no field or equality gives it a value", waiting[0])
    contradictions = Contradictions(rule, definitions.vocabulary)
    for each in subforms(*definition.conditions, definition.body):
        if is_op(each) and not (is_reference(each.head, tables) or each.head in definitions.by_op):
            cause = "use ops of arith, math and StableHLO, or ops that are defined"
            raise rule.error(f"'{each.head}' has no meaning: {cause}", each)
        if cause := next(contradictions.of(each), ""):
            raise rule.error(f"the definition is ill-typed: {cause}", each)
        may_trap = is_op(each) and tables[each.head].divides and each[-1] in operands
        if may_trap and tables[head.head].hoistable and not tables[head.head].divides:
            cause = "list it under `pure` or `divisions`, as it is not safe to run where it did not run"
            raise rule.error(f"'{head.head}' divides by an operand: {cause}", each)


def check_together(written: Sequence[Definition], definitions: Definitions) -> None:
    for group in components((each.head.head for each in written), definitions.used_by):
        first = next((each for each in written if each.head.head in group), None)
        if first and (len(group) > 1 or group[0] in definitions.used_by(group[0])):
            raise first.rule.error(f"the definition is circular: {' uses '.join(map(repr, [*group, group[0]]))}")
    for definition in written:
        try_samples(definition, definitions)


def try_samples(definition: Definition, definitions: Definitions) -> None:
    """Checks a definition at sample types and attributes. They are too many to try all, so each op of a program is
    checked again when it is met."""
    has_rivals, complaint = len(definitions.of(definition.head.head, len(definition.operands))) > 1, None
    is_typed = False
    for sample in islice(samples(definition, definitions), MAX_SAMPLES):
        try:
            definitions.applied(definition, sample)
        except NoMatch as error:
            complaint = complaint or (error if isinstance(error, IllTyped) else None)
            continue
        is_typed = True
        if not has_rivals:
            return
        definitions.meaning(sample)
    # A definition on tensors may need shapes that no sample has.
    if complaint and not is_typed and not definitions.takes_tensors(definition):
        raise definition.rule.error(f"the definition is ill-typed wherever its conditions hold: {complaint}")


def samples(definition: Definition, definitions: Definitions) -> Iterator[Term]:
    """The op at some types and attributes. Those whose types are all the same come first."""
    items = [item for each in subforms(*definition.rule.query, definition.body) for item in each[1:]]
    numbers = [item for item in items if isinstance(item, int)]
    types: list[Any] = [value_of_literal(each) for each in items if isinstance(each, Text) and type_spelt(each.value)]
    if definitions.takes_tensors(definition):
        types += TENSORS
    else:
        types += [*SCALARS, *(f"i{number}" for number in numbers if 0 < number <= 4096)]
    types, count = list(dict.fromkeys(types)), 1 + len(definition.operands)
    fields = definitions.tables[definition.head.head].fields

    def values(name: str, pattern: Expr) -> Sequence[Any]:
        kind = fields.kinds.get(name) if fields else None
        if is_literal(pattern):
            return [value_of_literal(pattern)]
        if isinstance(kind, Syntax):
            return kind.words
        if fields and name in fields.names:
            return range(len(fields.names[name]))
        return [(), (0,), (1, 0), (2, 2)] if kind in ("list", "array") else list(dict.fromkeys([0, 1, *numbers]))

    attributes = list(islice(product(*map(values, definition.signature.attributes, definition.attributes)), 32))
    alike = [(result, *[operand] * (count - 1)) for operand in types for result in dict.fromkeys([operand, *types])]
    for chosen in (*alike, *islice(product(types, repeat=count), MAX_SAMPLES)):
        for each in attributes:
            yield call_of(definition.signature, chosen[0], (*chosen[1:], *each))

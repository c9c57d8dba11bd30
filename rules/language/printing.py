"""A program's functions as terms of the rule language."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from eggfold.ir.analysis.symbols import Symbols, is_symbol, name_of
from eggfold.ir.flags import flags_of, spelt
from eggfold.ir.integers import fits_i64, integer
from eggfold.ir.model import Op, Value, use_counts, walk
from eggfold.ir.schema import Constant
from eggfold.ir.tables import Effect
from eggfold.rules.language.attributes import field_of
from eggfold.rules.language.literals import float_in, float_of
from eggfold.rules.language.skeleton import as_term, has_terms
from eggfold.rules.language.syntax import Expr, Text, form, literal, show
from eggfold.rules.language.vocabulary import Vocabulary

LONGEST_SHARED, LONGEST_TERM = 60, 400  # characters; a longer term gets a name


class Printer:
    def __init__(self, vocabulary: Vocabulary, names: dict[Value, str]) -> None:
        self.vocabulary, self.names = vocabulary, names
        self.terms: dict[Value, Expr] = {}

    def lines(self, symbols: Symbols) -> Iterator[str]:
        for function in symbols.functions:
            yield f"; {show(Text(f'@{name_of(function)}'))[1:-1] if is_symbol(function) else function.name}"
            yield from self.regions(function, use_counts(function))
            yield ""

    def regions(self, parent: Op, uses: Counter[Value], *, with_ends: bool = True) -> Iterator[str]:
        for block in (block for region in parent.regions for block in region):
            for op in block.ops if with_ends else block.ops[:-1]:
                yield from self.op(op, uses)

    def op(self, op: Op, uses: Counter[Value]) -> Iterator[str]:
        is_term = has_terms(op) and all(each.effect is Effect.PURE for each in walk(op)[1:])
        if is_term:
            yield from self.regions(op, uses, with_ends=False)
        terms = [self.skeleton_term(each) for each in op.results] if is_term else [self.term(op)]
        if not terms or None in terms:
            results = " ".join(map(self.variable, op.results))
            yield f"; {results}{' = ' * bool(results)}{op.name}{' of' * bool(op.uses())}"
            yield from (show(self.terms.get(value, self.variable(value))) for value in op.uses())
            yield from () if op.traits.implied_body or is_term else self.regions(op, uses)
            return
        for result, term in zip(op.results, filter(None, terms), strict=True):
            # A read or an allocation gets a name, as it has its place among the effects.
            if op.effect is not Effect.PURE or len(show(term)) > (LONGEST_SHARED if uses[result] > 1 else LONGEST_TERM):
                yield show(form("=", self.variable(result), term))
            else:
                self.terms[result] = term

    def skeleton_term(self, result: Value) -> Expr | None:
        op, term = result.op, self.op_term(as_term(result))
        assert op
        return form("result", op.results.index(result), term) if term and op.results[1:] and not op.regions else term

    def variable(self, value: Value) -> str:
        name = re.sub(r"\W", "_", self.names.setdefault(value, f"%_{len(self.names)}")[1:])
        return name if name[0].isalpha() and name not in ("true", "false", "inf", "NaN") else f"v{name}"

    def term(self, op: Op) -> Expr | None:
        if len(op.results) != 1 or op.effect is not Effect.PURE:
            return None
        (result,) = op.results
        type_ = Text(result.type.text)
        if isinstance(role := op.traits.role, Constant):
            if (number := integer(result)) is not None and fits_i64(number):
                return form("Int", type_, number)
            bits = float_in(op.attributes.get(role.value), result.type)
            return None if bits is None else form("Float", type_, float_of(bits))
        return self.op_term(op)

    def op_term(self, op: Op) -> Expr | None:
        signature, type_ = self.vocabulary.signature_of(op), Text(op.results[0].type.text)
        if (values := self.vocabulary.values(op, signature)) is None:
            return None
        operands = (self.terms.get(value, self.variable(value)) for value in op.operands)
        attributes = attribute_terms(op, dict(zip(signature.attributes, values, strict=True)))
        return form(op.name, type_, *operands, *attributes, *(f":{name}" for name in spelt(flags_of(op))))


def attribute_terms(op: Op, values: dict[str, Any]) -> Iterator[Expr]:
    """An op's attributes as literals of the rule language, less the optional ones that a rule can leave out."""
    fields = op.traits.fields
    for name in reversed(fields.optional if fields else []):
        if values[name] != field_of(replace(op, attributes={}), name):
            break
        del values[name]
    for name, value in values.items():
        names = fields.names.get(name) if fields else None
        yield literal(names[value] if names else value)

"""Ops on small tensors. An op's record says what each element of its result is made of, as it does for the prover."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import z3

from eggfold.ir.model import Op
from eggfold.rules.language.attributes import field_of
from eggfold.rules.language.functions import infer_as
from eggfold.tensor.operations import operation
from eggfold.tensor.scatter import SCATTER
from eggfold.tensor.types import Dense, Tensor, element_of, type_value
from eggfold.verify.prove.tensor import meaning
from eggfold.verify.prove.tensor.meaning import unknown
from eggfold.verify.prove.tensor.terms import NeedsValues, Term, Terms, array_of, subterms
from eggfold.verify.validate.logic import Unmodelled, all_of, any_of, costly, equal, is_known, negated
from eggfold.verify.validate.logic import number_of as signed_number
from eggfold.verify.validate.run import Run
from eggfold.verify.validate.scalars import NAN_BITS, Meaning
from eggfold.verify.validate.values import Scalar, Symbolic, filled, merged, scalar_of, shape_of, sort_of

MOST_CASES = 100  # of the indices of one op
COSTLY = frozenset(("multiply", "divide", "remainder", "power", "sqrt"))


def elementwise(op: Op, scalar: Meaning, run: Run, operands: Sequence[Symbolic]) -> list[Symbolic]:
    shape = shape_of(op.results[0].type)
    run.spend(math.prod(shape))
    columns = [np.broadcast_to(np.asarray(each, object), shape).flat for each in operands]
    rows = [scalar(run, row) for row in zip(*columns, strict=True)]
    return [array_of((row[at] for row in rows), shape) for at in range(len(op.results))]


def recorded_meaning(op: Op) -> tuple[Meaning, Sequence[str]] | None:
    """The meaning that an op's record gives it, and the attributes that this accounts for."""
    record, fields = operation(op.name), op.traits.fields
    if not (record and record.evaluate and fields and len(op.results) == 1):
        return None
    if record is SCATTER:  # `by_cases` takes it that indices are clamped
        return None
    types = [type_value(each.type) for each in (*op.results, *op.operands)]
    names = [*fields.attributes, *["combiner"] * (bool(fields.combiners) and "combiner" not in fields.attributes)]
    attributes = [field_of(op, name) for name in names]
    tensors = [each for each in types if isinstance(each, Tensor) and each.kind]
    if None in attributes or tensors != types or not infer_as(tensors[0], op.name, *tensors[1:], *attributes):
        return None
    shape_of(op.results[0].type)
    return partial(by_record, op, tensors, attributes), names


def by_record(
    op: Op, types: list[Tensor], attributes: list[Any], run: Run, operands: Sequence[Symbolic]
) -> list[Symbolic]:
    record, terms = operation(op.name), Terms(reals=False)
    assert record and record.evaluate
    evaluate, terms.in_any_order = record.evaluate, not record.elementwise
    if any(scalar.poison is not False for each in operands for scalar in each.flat):
        raise Unmodelled("no model of poison in a tensor")
    if "true" in attributes:
        run.gaps[f"no model of what '{op.name}' promises of its operands"] = None
    formulas: dict[Term, Any] = {}

    def term_of(scalar: Scalar, element: str) -> Term:
        if is_known(scalar.value) and (number := meaning.number_in(scalar.value, element)) is not None:
            return terms.constant(element, number)
        formulas[variable := terms.variable("", len(formulas), element)] = scalar.value
        return variable

    given = [[term_of(x, type_.element) for x in each.flat] for each, type_ in zip(operands, types[1:], strict=True)]

    def result(fixed: dict[Term, Term]) -> Symbolic:
        arrays = (
            Dense(type_, array_of((fixed.get(x, x) for x in each), type_.shape))
            for each, type_ in zip(given, types[1:], strict=True)
        )
        try:
            elements = np.asarray(evaluate(terms, types[0], *arrays, *attributes), object).ravel().tolist()
        except NeedsValues as needs:
            return by_cases(needs.variables, lambda more: result(fixed | more), len(fixed))
        # A sum in an open order equals only one of as many terms, and of the same precision.
        made = subterms(*elements)
        length = max((each.size for each in types[1:]), default=0), types[0].size
        order = f"{op.name} {length} {[each for each in attributes if 'precision' in str(each)]}"
        run.spend(len(elements) + sum(each not in formulas for each in made))
        for term in made:
            if term not in formulas:
                formulas[term] = formula_of(run, term, [formulas[each] for each in term.operands], order)
        return array_of((Scalar(formulas[each]) for each in elements), types[0].shape)

    def by_cases(indices: list[Term], then: Callable[[dict[Term, Term]], Symbolic], outer: int) -> Symbolic:
        """An index is clamped, so each one outside the tensor acts as the nearest one inside."""
        places = range(max((1, *types[1].shape)))
        if len(places) ** (outer + len(indices)) > MOST_CASES:
            raise Unmodelled(f"no model of this many indices, in '{op.name}'")
        found = None
        for case in product(places, repeat=len(indices)):
            pairs = list(zip(indices, case, strict=True))
            value = then({index: terms.constant(index.element, place) for index, place in pairs})
            reaches = (at_least(formulas[index], index.element, place) for index, place in pairs if place)
            found = value if found is None else merged(all_of(*reaches), value, found)
        return found

    return [result({})]


def at_least(index: Any, element: str, place: int) -> Any:
    return (z3.SignExt if element_of(element).kind == "signed" else z3.ZeroExt)(8, index) >= place


def formula_of(run: Run, term: Term, operands: list[Any], order: str) -> Any:
    if term.op == "constant":
        return meaning.literal(term.element, term.data, reals=False)
    if term.data == ("in any order",):
        return unknown(f"{term.op} in any order, {order}", sort_of(term.element), *operands)
    if term.op == "remainder" and term.is_float:  # its circuit can take gigabytes
        return unknown(term.op, sort_of(term.element), *operands)
    if "TOTALORDER" in term.data:
        run.bound_if(any_of(*map(z3.fpIsNaN, operands)), NAN_BITS)
    if term.op in COSTLY or (term.is_float and term.op in ("add", "subtract")):
        name, commutative = f"{term.op} {term.element}", term.op in ("add", "multiply")
        return costly(name, lambda *given: meaning.formula(term, given, False), operands, commutative=commutative)
    return meaning.formula(term, operands, reals=False)


def hits(run: Run, shape: tuple[int, ...], indices: Sequence[Scalar]) -> list[Any]:
    """For each element, whether the indices are its own."""
    numbers = [signed_number(run.defined(each)) for each in indices]
    found = [all_of(*map(equal, numbers, place)) for place in np.ndindex(*shape)]
    run.spend(len(found))
    run.undefined_if(negated(any_of(*found)))
    return found


def extract(op: Op, run: Run, operands: Sequence[Symbolic]) -> list[Symbolic]:
    tensor, *indices = operands
    value = scalar_of(0, op.results[0].type.text)
    for hit, element in zip(hits(run, tensor.shape, indices), tensor.flat, strict=True):
        value = merged(hit, element, value)
    return [value]


def insert(op: Op, run: Run, operands: Sequence[Symbolic]) -> list[Symbolic]:
    value, tensor, *indices = operands
    pairs = zip(hits(run, tensor.shape, indices), tensor.flat, strict=True)
    return [array_of((merged(hit, value, element) for hit, element in pairs), tensor.shape)]


def from_elements(op: Op, run: Run, operands: Sequence[Symbolic]) -> list[Symbolic]:
    """Also a splat, whose one operand is every element."""
    return [filled(op.results[0].type, lambda at: operands[at % len(operands)])]


OPS = {
    "tensor.extract": extract,
    "tensor.insert": insert,
    **dict.fromkeys(("tensor.from_elements", "tensor.splat", "vector.from_elements"), from_elements),
}

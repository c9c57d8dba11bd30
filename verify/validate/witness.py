"""Z3's model as the interpreter's values: calls, and what the outside does around them."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import z3

from eggfold.ir.model import Type
from eggfold.verify.interpret import values as concrete
from eggfold.verify.interpret.layout import size_of, to_bytes
from eggfold.verify.interpret.machine import FOREIGN_BYTES, types_of
from eggfold.verify.interpret.tensors import Element, Tensor, element_of
from eggfold.verify.interpret.values import NULL, Datum, Pointer
from eggfold.verify.validate.buffers import Buffer
from eggfold.verify.validate.comparison import Comparison
from eggfold.verify.validate.logic import Condition, Unmodelled, all_of, negated, word
from eggfold.verify.validate.solving import Model
from eggfold.verify.validate.values import Reference, Scalar, Symbolic, datum_of

MOST_CELLS = 1 << 14  # of a buffer argument
SMALL = 16


@dataclass(frozen=True, slots=True)
class Step:
    entry: str
    arguments: tuple[Datum, ...]
    writes: dict[str, tuple[str, list[Datum]]]  # to public globals before the call: the element type and the elements


@dataclass(frozen=True, slots=True)
class Witness:
    steps: list[Step] = field(default_factory=list)
    answers: dict[str, list[list[Datum]]] = field(default_factory=dict)  # the results of each call of an external
    signatures: dict[str, tuple[list[str], list[str]]] = field(default_factory=dict)  # of each such function
    relinks: bool = False


def preferences(calls: Sequence[Comparison]) -> Iterator[Condition]:
    """What makes a witness one that can be run, and then one that is easy to read."""
    sizes = [size for call in calls for each in call.given.values() for size in each.shape if not isinstance(size, int)]
    yield all_of(*(size <= 4096 for size in sizes))
    yield all_of(*(size <= SMALL for size in sizes))
    if any(call.given.keys() & {each.label for each in call.runs[0].globals.values()} for call in calls):
        yield all_of(*(negated(call.outside.flag("writes")) for call in calls))
    if any(run.events for call in calls for run in call.runs):
        yield negated(calls[0].outside.relinks(""))
    numbers = [each.value for call in calls for each in call.arguments if isinstance(each, Scalar)]
    yield all_of(*(z3.ULE(each + SMALL, 2 * SMALL) for each in numbers if z3.is_bv(each) and each.size() > 5))


def witness_in(model: Model, calls: Sequence[Comparison]) -> Witness:
    """`calls` are those that the model makes, after the initializers."""
    steps, answers, signatures = [], defaultdict(list), {}
    for call in calls:
        for event in call.runs[0].events:
            if event.callee and model.holds(event.when):
                results = zip(event.results, event.op.results, strict=True)
                answers[event.callee].append([datum(model, value, result.type) for value, result in results])
                arguments = event.op.operands[-len(event.operands) :]
                signatures[event.callee] = types_of(arguments), types_of(event.op.results)
        if call.entry is not None:
            steps.append(step_in(model, call, call.entry))
    return Witness(steps, dict(answers), signatures, model.holds(calls[0].outside.relinks("")))


def step_in(model: Model, call: Comparison, entry: str) -> Step:
    made: dict[str, Datum] = {}

    def argument(value: Symbolic, type_: Type) -> Datum:
        if not isinstance(value, Reference):
            return datum(model, value, type_)
        if not (target := next(each.object for each in value.targets if model.holds(each.when))):
            return NULL
        if target.label not in made:
            pointee = call.outside.elements.setdefault(target.label, "i8")
            made[target.label] = buffer_in(model, call.given[target.label], pointee)
        return made[target.label]

    public = [each for label, each in call.given.items() if label.startswith("@") and not each.constant]
    written = public if model.holds(call.outside.flag("writes")) else []
    writes = {each.label: (each.element, cells(model, each, each.size, each.element)) for each in written}
    return Step(entry, tuple(map(argument, call.arguments, call.types)), writes)


def cells(model: Model, buffer: Buffer, count: int, element: str) -> list[Datum]:
    if count > MOST_CELLS:
        raise Unmodelled("Z3's input needs a very large buffer")
    return [datum_of(model[buffer.contents.at(at).value], element) for at in range(count)]


def buffer_in(model: Model, buffer: Buffer, pointee: str) -> Datum:
    if buffer.element:
        shape = tuple(model[word(size)].as_long() for size in buffer.shape)
        return concrete.Buffer(buffer.element, shape, cells(model, buffer, math.prod(shape), buffer.element))
    values = cells(model, buffer, FOREIGN_BYTES // size_of(pointee), pointee)
    return Pointer(concrete.Buffer(None, (), [byte for each in values for byte in to_bytes(each, pointee)]))


def datum(model: Model, value: Symbolic, type_: Type) -> Datum:
    if isinstance(value, Scalar):
        return datum_of(model[value.value], type_.text)
    if not (type_.text.startswith("tensor<") and (element := element_of(type_.scalar.text))):
        raise Unmodelled(f"Z3's input has a {type_.text}, which cannot be passed to the interpreter")
    numbers = [datum_of(model[each.value], element.name) for each in value.flat]
    return tensor_of(numbers, value.shape, element)


def tensor_of(numbers: list[Datum], shape: tuple[int, ...], element: Element) -> Tensor:
    return Tensor(element, element.fit(np.array(numbers, float if element.kind == "f" else np.uint64)).reshape(shape))

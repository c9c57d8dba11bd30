"""What a function, a declaration or a call promises of its arguments, its results and the memory that it touches."""

import re
from collections.abc import Callable
from dataclasses import replace

import z3

from eggfold.ir.meanings import Meaning
from eggfold.ir.model import Op
from eggfold.verify.interpret.promises import ON_ACCESSES, attributes_of, fast_math_flags, memory_effects
from eggfold.verify.interpret.scalars import literal
from eggfold.verify.validate.control import Values
from eggfold.verify.validate.logic import Condition, all_of, any_of, equal, negated
from eggfold.verify.validate.memory import is_inside, with_promise
from eggfold.verify.validate.run import Access, Run
from eggfold.verify.validate.scalars import excluded, note_inexact
from eggfold.verify.validate.values import Reference, Scalar, Symbolic, Target, refines

KINDS = (z3.fpIsInf, z3.fpIsNormal, z3.fpIsSubnormal, z3.fpIsZero)


def in_classes(value: Symbolic, classes: int) -> Condition:
    """Whether a float is in one of the classes of a `nofpclass` mask. A NaN is only if both of its bits are set."""
    signed = [(z3.fpIsNegative, kind) for kind in KINDS] + [(z3.fpIsPositive, kind) for kind in KINDS[::-1]]
    tests = (all_of(sign(value), kind(value)) for at, (sign, kind) in enumerate(signed, 2) if classes >> at & 1)
    return any_of(classes & 3 == 3 and z3.fpIsNaN(value), *tests)


class Contract:
    """In BEFORE, which `is_trusted`, a promise with no model is ignored. That only makes more inputs defined."""

    def __init__(self, run: Run, op: Op, *, is_trusted: bool) -> None:
        self.run, self.op, self.is_trusted = run, op, is_trusted
        self.flags, self.allowed = fast_math_flags(op), memory_effects(op)
        if "nosideeffects" in op.attributes and not is_trusted:
            self.allowed = {"argMem": "read", "other": "read"}

    def gap(self, name: str, *, is_promise: bool = True) -> None:
        if not (is_promise and self.is_trusted):
            self.run.gaps[f"no model of '{name}' on '{self.op.name}'"] = None

    def held(self, key: str, values: Values) -> list[Symbolic]:
        entries = attributes_of(self.op, key)
        return [self.held_to(entries[at] if at < len(entries) else {}, value) for at, value in enumerate(values)]

    def held_to(self, promises: dict[str, str], value: Symbolic) -> Symbolic:
        is_scalar, is_pointer = isinstance(value, Scalar), isinstance(value, Reference)
        broken = [is_scalar and excluded(self.flags, value.value)]
        for name, text in promises.items():
            if name == "llvm.range" and is_scalar:
                low, high = map(int, re.findall(r", (-?\d+)", text))
                broken.append(z3.UGE(value.value - low, high - low))
            elif name == "llvm.nofpclass" and is_scalar and literal(text, "i64") & 3 in (0, 3):
                broken.append(in_classes(value.value, literal(text, "i64")))
            elif name == "llvm.nonnull" and is_pointer:
                broken.append(value.is_null())
            elif name == "llvm.dereferenceable" and is_pointer and all(map(has_bytes, value.targets)):
                inside = (all_of(x.when, is_inside(x, x.offset, literal(text, "i64"))) for x in value.targets)
                self.run.undefined_if(value.poison, negated(any_of(*inside)))
            elif (name in ON_ACCESSES and is_pointer) or (
                name in ("llvm.noundef", "llvm.returned") and (is_scalar or is_pointer)
            ):
                continue
            elif (meaning := self.op.traits.attributes[name]) is not Meaning.HARMLESS:
                self.gap(name, is_promise=meaning is Meaning.PROMISE)
        if is_scalar or is_pointer:
            value = replace(value, poison=any_of(value.poison, *broken))
            self.run.undefined_if("llvm.noundef" in promises and value.poison)
        return value

    def around(self, callee: Callable[[Values], Values], arguments: Values, *, has_body: bool = True) -> Values:
        run, entries = self.run, attributes_of(self.op, "arg_attrs")
        note_inexact(run, self.flags)
        arguments, promised = self.held("arg_attrs", arguments), dict[object, frozenset[str]]()
        for at, value in enumerate(arguments):
            promises = ON_ACCESSES.intersection(entries[at] if at < len(entries) else ())
            if isinstance(value, Reference) and (promises or self.allowed):
                promised[parameter := object()] = promises
                arguments[at] = with_promise(value, parameter)
        accesses, events, allocated = len(run.accesses), len(run.events), len(run.allocated)
        results = self.held("res_attrs", callee(arguments))
        if (promised or self.allowed) and has_body:
            if len(run.events) > events:  # what an external function does to memory is not known
                self.gap(min((name for each in promised.values() for name in each), default="memory_effects"))
            kept = (x.based_on for each in results if isinstance(each, Reference) for x in each.targets)
            if any("llvm.nocapture" in promised.get(parameter, ()) for each in kept for parameter in each):
                self.gap("llvm.nocapture")
            own = run.allocated[allocated:]
            self.guard([each for each in run.accesses[accesses:] if each.target.object not in own], promised)
        for entry in attributes_of(self.op, "res_attrs"):
            for name in ON_ACCESSES.intersection(entry):
                self.gap(name)
        for entry, value in zip(entries, arguments, strict=False):
            if "llvm.returned" in entry and results:
                run.undefined_if(negated(any_of(results[0].poison, refines(value, results[0]))))
        return results

    def guard(self, accesses: list[Access], promised: dict[object, frozenset[str]]) -> None:
        broken = []
        for access in accesses:
            through = [promised[each] for each in access.target.based_on if each in promised]
            banned = {"llvm.readnone", "llvm.readonly" if access.writes else "llvm.writeonly"}
            allowed = self.allowed.get("argMem" if through else "other", "readwrite")
            is_allowed = ("write" if access.writes else "read") in allowed or access.target.object.constant
            broken.append((any(banned & each for each in through) or not is_allowed) and access.when)
        for parameter in (each for each, promises in promised.items() if "llvm.noalias" in promises):
            ours = [each for each in accesses if parameter in each.target.based_on]
            theirs = [each for each in accesses if parameter not in each.target.based_on]
            self.run.spend(len(ours) * len(theirs) // 4)
            broken += [overlap(one, other) for one in ours for other in theirs if one.writes or other.writes]
        if (condition := any_of(*broken)) is not False:
            self.run.undefined.append((condition, self.run.turn))


def overlap(one: Access, other: Access) -> Condition:
    same = one.position is None or other.position is None or equal(one.position, other.position)
    return one.target.object is other.target.object and all_of(one.when, other.when, same)


def has_bytes(target: Target) -> bool:
    return target.object is None or getattr(target.object, "bounds", None) is not None

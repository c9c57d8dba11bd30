"""Follows one call through a module on formulas, as the interpreter does on numbers. Callees are followed in place."""

from collections.abc import Sequence
from functools import partial

import z3

from eggfold.ir import schema
from eggfold.ir.functions import returns_of
from eggfold.ir.model import Op, Value
from eggfold.ir.tables import Effect
from eggfold.verify.interpret import symbols
from eggfold.verify.interpret.calls import convention
from eggfold.verify.interpret.constants import spelt
from eggfold.verify.interpret.opaque import external_effect
from eggfold.verify.interpret.promises import ON_ACCESSES, attributes_of
from eggfold.verify.interpret.remarks import remarks_on
from eggfold.verify.interpret.values import Unsupported, mention
from eggfold.verify.prove.tensor.meaning import unknown
from eggfold.verify.validate.control import Control, DeadEnd, Frame, Values, reached
from eggfold.verify.validate.logic import TooLarge, Unmodelled, any_of, negated, word
from eggfold.verify.validate.module import PLACEMENT, Module
from eggfold.verify.validate.promises import Contract
from eggfold.verify.validate.run import Event, Run
from eggfold.verify.validate.values import Scalar, Symbolic, filled, sort_of

MOST_DEPTH = 24  # of calls, within Python's own stack


def recursion_bound(depth: int) -> str:
    return f"recursion at most {depth} calls deep"


class Execution:
    def __init__(self, module: Module, run: Run) -> None:
        self.module, self.run, self.control = module, run, Control(run, self.execute)

    def enter(self, functions: Sequence[Op], arguments: Values) -> Values | None:
        """Call each in turn, from outside. None if the last never returns."""
        results: Values = ()
        with self.module.program.inside():
            try:
                for function in functions:
                    results = self.body(function, arguments)
            except DeadEnd:
                return None
        return results

    def execute(self, op: Op, frame: Frame) -> None:
        try:
            if (results := self.results_of(op, frame)) is None:
                raise self.unmodelled(op)
            frame.update(zip(op.results, results, strict=True))
        except (Unsupported, LookupError, ValueError, TypeError, AttributeError):  # unregistered ops are not verified
            raise self.unmodelled(op) from None
        except RecursionError:
            raise TooLarge("calls and regions nest too deeply to follow") from None

    def results_of(self, op: Op, frame: Frame) -> Values | None:
        meaning, gaps = self.module.meaning(op)
        self.run.gaps.update(dict.fromkeys(gaps))
        role, operands = op.traits.role, [frame[each] for each in op.operands]
        if meaning:
            return meaning(self.run, operands)
        if op.regions:
            return self.control.structured(op, frame)
        if (isinstance(role, schema.Call) and op.meets(role.when)) or op.name == "func.call_indirect":
            return self.contract(op).around(partial(self.call, op, operands), operands[self.is_indirect(op) :])
        if op.block and op is op.block.ops[-1]:
            yields = not op.edges and not isinstance(op.block.parent.traits.role, schema.Function)
            return () if yields or isinstance(role, schema.Branch | schema.Return) else None
        return self.effect(op, operands)

    def unmodelled(self, op: Op) -> Unmodelled:
        return Unmodelled(f"no model of {mention(op, self.module.program.name)}")

    def contract(self, op: Op) -> Contract:
        return Contract(self.run, op, is_trusted=self.module.is_before)

    def is_indirect(self, op: Op) -> bool:
        return not (isinstance(role := op.traits.role, schema.Call) and role.callee in op.attributes)

    def call(self, op: Op, operands: Values, arguments: Values) -> Values:
        if isinstance(role := op.traits.role, schema.Call) and not self.is_indirect(op):
            return self.call_of(op, op.attributes[role.callee].value, arguments)
        if not all(isinstance(each.object, str) for each in operands[0].targets):
            raise self.unmodelled(op)
        self.run.undefined_if(operands[0].poison)
        return self.control.one_of(
            [(x.when, partial(self.call_of, op, x.object, arguments)) for x in operands[0].targets]
        )

    def call_of(self, op: Op, name: str, arguments: Values) -> Values:
        if not (function := self.module.functions.get(name)):
            raise self.unmodelled(op)
        outside = partial(self.external, op, name, arguments)
        is_sealed = not self.run.outside.replayable and any(name == each for each, _ in self.module.sealed)
        if is_sealed or not any(function.regions):
            return outside()
        given = [each.type for each in op.operands[self.is_indirect(op) :]]
        wanted = [each.type for each in function.regions[0][0].args]
        returned = ([each.type for each in end.operands] for end in returns_of(function))
        if given != wanted or any(types != [each.type for each in op.results] for types in returned):
            raise self.unmodelled(op)
        replaced = symbols.is_weak(function) and self.run.outside.relinks(name)
        return self.control.one_of([(replaced, outside), (negated(replaced), partial(self.body, function, arguments))])

    def body(self, function: Op, arguments: Values) -> Values:
        run = self.run
        run.gaps.update(dict.fromkeys(self.module.meaning(function)[1]))
        # A call that no input can avoid does not count towards the bound.
        if len({len(path) for each, path in run.calls if each is function}) > run.trips:
            run.bound_if(True, recursion_bound(run.trips))
            raise DeadEnd
        if len(run.calls) > MOST_DEPTH:
            raise TooLarge("calls nest too deeply to follow")
        run.calls.append((function, run.path))
        allocated = len(run.allocated)
        try:
            results = self.contract(function).around(
                lambda given: reached(self.control.region(function.regions[0], {}, given)), arguments
            )
        finally:
            run.calls.pop()
        for buffer in run.allocated[allocated:]:
            buffer.freed = buffer.on_stack or buffer.freed
        return results

    def external(self, op: Op, name: str, arguments: Values) -> Values:
        """All that the call and the declaration say of how it is made goes into its label."""
        declaration = self.module.functions[name]
        effect = Effect.UNKNOWN if any(declaration.regions) else external_effect(declaration)
        said = [
            sorted(ON_ACCESSES.intersection(entry))
            for each in (op, declaration)
            for entry in attributes_of(each, "arg_attrs")
        ]
        memory = [str(each.attributes.get("memory_effects", "")) for each in (op, declaration)]
        types = [each.type.text for each in (*op.operands[self.is_indirect(op) :], *op.results)]
        label = f"@{name} {types} {convention(op)} {effect.name} {memory} {any(said) and said}"
        label += str(remarks_on(declaration, PLACEMENT))

        def behaviour(given: Values) -> Values:
            if effect is not Effect.PURE or not op.results or not all(isinstance(each, Scalar) for each in given):
                return self.record(op, label, given, name if effect is Effect.UNKNOWN else None)
            values, poison = [each.value for each in given], any_of(*(each.poison for each in given))
            return [
                Scalar(
                    unknown(f"{label} {at}", sort_of(result.type.text), *values),
                    any_of(poison, unknown(f"{label} {at} is poison", z3.BoolSort(), *values)),
                )
                for at, result in enumerate(op.results)
            ]

        return self.contract(declaration).around(behaviour, arguments, has_body=False)

    def effect(self, op: Op, operands: Values) -> Values | None:
        """An op of which nothing is known, but that it may do anything."""
        attributes = {key: spelt(value) for key, value in sorted(op.attributes.items()) if key not in op.traits.ignored}
        if op.effect is not Effect.UNKNOWN or self.module.is_registered(op) or "@" in str(attributes):
            return None
        types = [each.type.text for each in (*op.operands, *op.results)]
        return self.record(op, f"{op.name} {attributes} {types}", operands, None)

    def record(self, op: Op, label: str, operands: Values, callee: str | None) -> Values:
        run = self.run

        def result(at: int, value: Value) -> Symbolic:
            type_, turn = value.type, word(run.turn)
            name, element = f"result {at} of {label}", type_.scalar.text
            return filled(
                type_, lambda k: run.outside.scalar(f"{name} {k}", element, turn, may_be_poison=not type_.element)
            )

        shown, results = run.shown(operands), [result(at, value) for at, value in enumerate(op.results)]
        view = run.view(calls_back=op.traits.calls_back and not run.initializing)
        run.record(Event(run.here, run.turn, run.turns, label, shown, view, callee, results, op))
        return results

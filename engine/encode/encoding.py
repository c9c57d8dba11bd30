"""What is known of a program once it is terms and facts."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from eggfold.engine.encode.constants import Constants
from eggfold.engine.encode.phis import Phi
from eggfold.engine.encode.sites import Sites
from eggfold.engine.encode.terms import Row, Terms
from eggfold.ir.analysis.effects import Analysis
from eggfold.ir.analysis.rings import Rings
from eggfold.ir.model import Op, Program, Value
from eggfold.rules.language.vocabulary import Signature


class FlagSite(NamedTuple):
    """An op that a rule with flags may replace."""

    leaf: int  # what its users see
    plain: int  # its term
    operands: list[Value]  # those that the rule's variables stand for


@dataclass(slots=True, eq=False)
class Encoding:
    program: Program
    analysis: Analysis
    terms: Terms
    constants: Constants
    control: Sites
    handles: dict[Value, int] = field(default_factory=dict)
    ops: list[Op] = field(default_factory=list)  # by the number that facts know them by
    pure: dict[Op, int] = field(default_factory=dict)  # the op as a whole, if an equal one can stand for it
    named: dict[Op, Signature] = field(default_factory=dict)
    matched: dict[Value, tuple[Signature, int]] = field(default_factory=dict)  # the terms of skeleton ops' results
    epochs: dict[Op, int] = field(default_factory=dict)  # the state of memory at each op, if a rule names a read
    guarded: set[Op] = field(default_factory=set)  # in the arms of a matched choice, and not safe to run outside them
    flag_sites: dict[Op, FlagSite] = field(default_factory=dict)
    globals: dict[Op, int] = field(default_factory=dict)
    points: dict[Op, int] = field(default_factory=dict)  # globals of one point may fuse
    kept: set[Op] = field(default_factory=set)  # the globals that are never inlined
    initials: dict[Op, int] = field(default_factory=dict)  # a global's initial value, if a load may see it
    loads: dict[Op, Op] = field(default_factory=dict)  # a global -> one load of it, to copy
    runs: dict[Op, int] = field(default_factory=dict)  # a store -> its run of code, as globals.py defines it
    reads: dict[Op, Op | None] = field(default_factory=dict)  # a load from memory -> the store that began its run
    loads_to_move: dict[tuple[Op, int], Op] = field(default_factory=dict)
    closed: set[Op] = field(default_factory=set)  # the functions whose signatures may change
    frozen: set[Op] = field(default_factory=set)  # the ops left out, or in regions that no table describes
    below: dict[Op, int] = field(default_factory=dict)  # an op's term, given what the branches above it have shown
    conditional: set[Op] = field(default_factory=set)  # edited by what holds only where it is, so it stays there
    narrowed: dict[Op, tuple[int, list[int]]] = field(default_factory=dict)  # its term on local facts, and its leaves
    facts_across_calls: dict[Value, object] = field(default_factory=dict)  # of arguments, and of calls' results
    rings: Rings = field(default_factory=Rings)
    phis: list[Phi] = field(default_factory=list)
    guesses: dict[Phi, int] = field(default_factory=dict)
    operands_passed: dict[int, list[Row]] = field(default_factory=lambda: defaultdict(list))  # by parameter

    def handle(self, value: Value) -> int:
        """The handle of a value's term. A value with none yet, such as one used above its definition, becomes a
        leaf."""
        handle = self.handles.get(value)
        if handle is None:
            handle = self.handles[value] = self.terms.leaf()
        return handle

    def ops_in_functions(self) -> Iterator[Op]:
        inside, left_out = self.analysis.symbols.inside, self.analysis.part.left_out
        return (op for function, ops in inside.items() if function not in left_out for op in ops)

    def values_from_other_functions(self) -> list[Value]:
        """The arguments of the functions, and the results of their calls."""
        arguments = (each for function in self.analysis.calls for each in function.regions[0][0].args)
        results = (each for call in self.analysis.callee for each in call.results)
        return [value for value in (*arguments, *results) if value in self.handles]

    def term_of(self, op: Op) -> int:
        """The node that a named op was encoded as."""
        return self.flag_sites[op].plain if op in self.flag_sites else self.pure[op]

    def count(self, loop: Op, dimension: int, lower: int, upper: int, step: int, *, unsigned: bool = False) -> None:
        runs = self.terms.node("Runs", int(unsigned), lower, upper)
        self.terms.fact("Counts", self.number(loop), dimension, int(unsigned), runs, lower, upper, step)

    def pin(self, op: Op) -> None:
        """Marks an op, and those that hold it, as not to be hoisted: it was edited by what holds only where it is."""
        self.conditional.add(op)
        if op.parent and not op.parent.isolated:
            self.pin(op.parent)

    def number(self, op: Op) -> int:
        self.ops.append(op)
        return len(self.ops) - 1

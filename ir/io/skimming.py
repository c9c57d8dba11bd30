"""Lifting that delays reading the functions in executables, as most executables are twins and are merged away first."""

from collections import defaultdict
from dataclasses import dataclass, field

from iree.compiler import ir

from eggfold.ir.io.lift import Lifter
from eggfold.ir.model import Block, Op
from eggfold.ir.schema import Function
from eggfold.ir.tables import HELPER_PREFIX, Effect, Tables

BODY = f"{HELPER_PREFIX}body"
EXACTLY = ir.OperationEquivalenceFlags.IGNORE_LOCATIONS | ir.OperationEquivalenceFlags.IGNORE_COMMUTATIVITY
MAX_COMPARISONS = 16  # for each function. MLIR's hash leaves the body out, so any number may share one


@dataclass(slots=True)
class Copies:
    """Functions that differ only in their names."""

    nameless: ir.Operation
    functions: list[Op] = field(default_factory=list)

    def can_wait(self) -> bool:
        """Whether reading these can be delayed: there are several, and they name no symbol, which could affect
        merging."""
        flags = {"print_generic_op_form": True, "use_local_scope": True, "large_elements_limit": 0}
        return len(self.functions) > 1 and "@" not in self.nameless.get_asm(**flags)


class Skimmer(Lifter):
    def __init__(self, tables: Tables, context: ir.Context, file: str) -> None:
        super().__init__(tables, context, file)
        self.by_hash: dict[int, list[Copies]] = defaultdict(list)
        self.unread: dict[Op, int] = {}  # a function -> its depth
        self.skims = True

    def add_regions(self, op: Op, handle: ir.Operation) -> None:
        if not (self.skims and is_kernel(op) and len(handle.regions) == 1 and len(handle.regions[0].blocks)):
            super().add_regions(op, handle)
            return
        self.unread[op] = self.depth
        nameless = handle.clone(ip=False).operation
        nameless.attributes["sym_name"] = ir.StringAttr.get("")
        alike = self.by_hash[nameless.structural_hash(EXACTLY)]
        recent = reversed(alike[-MAX_COMPARISONS:])
        copies = next((each for each in recent if each.nameless.is_structurally_equivalent(nameless, EXACTLY)), None)
        if not copies:
            alike.append(copies := Copies(nameless))
        copies.functions.append(op)

    def add_stand_ins(self) -> None:
        """Gives each group of copies a placeholder body, one op unique to the group.
        Reads all other functions in full."""
        self.skims = False
        for number, copies in enumerate([each for alike in self.by_hash.values() for each in alike]):
            if not copies.can_wait():
                self.read(copies.functions)
                continue
            attributes = {"number": ir.StringAttr.get(str(number))}
            for function in copies.functions:
                function.regions = ([block := Block(function)],)
                block.set_ops([Op(BODY, self.tables[BODY], Effect.UNKNOWN, [], attributes)])

    def read(self, functions: list[Op]) -> None:
        for function in functions:
            function.regions, self.depth = (), self.unread.pop(function)
            self.add_regions(function, function.origins[0])


def is_kernel(op: Op) -> bool:
    """Whether the op is a function of the module inside an executable."""
    owner = isinstance(op.traits.role, Function) and "sym_name" in op.attributes and op.parent and op.parent.parent
    return bool(owner and owner.traits.definition and owner.traits.definition.executable)

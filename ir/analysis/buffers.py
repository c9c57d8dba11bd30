"""The ops that change nothing but one buffer that their function allocated."""

from collections import defaultdict
from collections.abc import Iterable

from eggfold.ir.model import Op, Value
from eggfold.ir.tables import Effect, Tables


def updates_by_buffer(ops: Iterable[Op], tables: Tables) -> dict[Value, list[Op]]:
    """The ops that update each allocated buffer, directly or through views, keyed by the allocation's result."""
    updates = {name: entry for table in tables.tables for name, entry in table.updates.items()}
    allocations = {name for table in tables.tables for name in table.allocations}
    views = {name for table in tables.tables for name in table.views}
    bases: dict[Value, Value] = {}
    found = defaultdict(list)
    for op in ops:
        if op.name in allocations and op.effect is Effect.UNIQUE:
            bases[op.results[0]] = op.results[0]
        elif op.name in views and op.operands and op.results and op.operands[0] in bases:
            bases[op.results[0]] = bases[op.operands[0]]
        elif (update := updates.get(op.name)) and not op.results and update.buffer in range(-1, len(op.operands)):
            base = bases.get(op.operands[update.buffer]) if op.operands else None
            if base and op.meets(update.when):
                found[base].append(op)
    return found

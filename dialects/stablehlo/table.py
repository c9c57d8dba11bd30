"""The part of StableHLO's table that follows from the records in `tensor/`: each op's fields and traits."""

from eggfold.ir.schema import Table
from eggfold.tensor.operations import OPERATIONS


def table() -> Table:
    lists: dict[str, list[str]] = {}
    for name, each in OPERATIONS.items():
        for trait in each.traits:
            lists.setdefault(trait, []).append(name)
    fields = {name: each.fields for name, each in OPERATIONS.items() if each.fields}
    elementwise = [name for name, each in OPERATIONS.items() if each.elementwise]
    return Table(fields=fields, sets={"elementwise": elementwise}).replace(**lists)

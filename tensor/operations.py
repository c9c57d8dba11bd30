"""Finds the record of an op by its name."""

from functools import cache

from eggfold.tensor.operation import Operation


@cache
def operations() -> dict[str, Operation]:
    from eggfold.tensor import elementwise, indexing, layout, products, terms  # NumPy is slow to import

    ops = elementwise.OPERATIONS | indexing.OPERATIONS | layout.OPERATIONS | products.OPERATIONS
    return {name if "." in name else f"stablehlo.{name}": each for name, each in ops.items()} | terms.OPERATIONS


def operation(name: str) -> Operation | None:
    return operations().get(name)

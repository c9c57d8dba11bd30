"""What this build of MLIR knows."""

from iree.compiler import ir


def has_dialect(name: str, context: ir.Context) -> bool:
    """Whether this context has the dialect. Asking also loads it."""
    try:
        context.get_dialect_descriptor(name)
    except ValueError:
        return False
    return True


def is_registered(op_name: str, context: ir.Context) -> bool:
    return has_dialect(op_name.partition(".")[0], context) and context.is_registered_operation(op_name)

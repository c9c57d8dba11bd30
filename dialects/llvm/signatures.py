"""How the type of a function is spelt."""

from iree.compiler import ir


def is_variadic(signature: ir.Attribute | None) -> bool:
    return str(signature).endswith("...)>")


def function_type(inputs: list[ir.Type], outputs: list[ir.Type], *, variadic: bool) -> ir.Type:
    listed = ", ".join([*map(str, inputs), *["..."] * variadic])
    return ir.Type.parse(f"!llvm.func<{outputs[0] if outputs else 'void'} ({listed})>")

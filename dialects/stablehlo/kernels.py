"""Small programs whose times tell a machine's launch cost, flop rate and bandwidth apart."""

from collections.abc import Sequence


def tensor(*shape: int) -> str:
    return f"tensor<{''.join(f'{size}x' for size in shape)}f32>"


def function(operands: Sequence[str], result: str, *ops: str) -> str:
    """Its arguments are %a and %b, and its ops are numbered from %1."""
    arguments = ", ".join(f"%{name}: {type_}" for name, type_ in zip("ab", operands, strict=False))
    body = "".join(f"  %{number} = stablehlo.{op}\n" for number, op in enumerate(ops, 1))
    return f"func.func @main({arguments}) -> {result} {{\n{body}  return %{len(ops)} : {result}\n}}"


def previous(length: int) -> list[str]:
    return ["%a", *(f"%{number}" for number in range(1, length))]


def product(rows: int, depth: int, columns: int, *, transposed: bool = False, times: int = 1) -> str:
    left = tensor(depth, rows) if transposed else tensor(rows, depth)
    right, result = tensor(depth, columns), tensor(rows, columns)
    rest = f"contracting_dims = [{int(not transposed)}] x [0] : ({left}, {right}) -> {result}"
    return function([left, right], result, *(f"dot_general {value}, %b, {rest}" for value in previous(times)))


def elementwise(side: int, *names: str) -> str:
    type_, steps = tensor(side, side), zip(names, previous(len(names)), strict=True)
    ops = (f"{name} {value}{', %b' * (name != 'tanh')} : {type_}" for name, value in steps)
    return function([type_, type_], type_, *ops)


def transpose(rows: int, columns: int) -> str:
    given, result = tensor(rows, columns), tensor(columns, rows)
    return function([given], result, f"transpose %a, dims = [1, 0] : ({given}) -> {result}")


def total(side: int, dimension: int) -> str:
    given, result = tensor(side, side), tensor(side)
    rest = f"across dimensions = [{dimension}] : ({given}, {tensor()}) -> {result}"
    return function(
        [given], result, f"constant dense<0.0> : {tensor()}", f"reduce(%a init: %1) applies stablehlo.add {rest}"
    )


def kernels() -> list[str]:
    """Each kind comes early, in case time runs out."""
    first = [elementwise(1, "add"), product(8, 8, 8, times=40)]
    return first + [
        kernel
        for thin, side in [(8, 512), (1, 256), (32, 1024)]
        for kernel in (
            product(side // 2, side, side // 2),
            elementwise(side, "add"),
            elementwise(side, *["add", "multiply"] * 4),
            transpose(side, side * 3 // 4),
            product(side, side, thin),
            product(side, side, 8, transposed=True),
            product(thin, side, side),
            total(side, dimension=int(thin > 1)),
            elementwise(side, "tanh"),
        )
    ]

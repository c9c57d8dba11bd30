"""Small programs whose times tell a machine's launch cost, flop rates and bandwidth apart."""

from collections.abc import Sequence


def tensor(*shape: int) -> str:
    return f"tensor<{''.join(f'{size}x' for size in shape)}f32>"


def function(operands: Sequence[str], result: str, *ops: str) -> str:
    """A function of %a and %b, whose ops give %1, %2 and so on. `stablehlo.` is put before each op in custom form."""
    arguments = ", ".join(f"%{name}: {type_}" for name, type_ in zip("ab", operands, strict=False))
    named = (op if op.startswith('"') else f"stablehlo.{op}" for op in ops)
    body = "".join(f"  %{number} = {op}\n" for number, op in enumerate(named, 1))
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
    ops = (f"{name} {value}{', %b' * (name not in ('tanh', 'sine'))} : {type_}" for name, value in steps)
    return function([type_, type_], type_, *ops)


def transpose(rows: int, columns: int) -> str:
    given, result = tensor(rows, columns), tensor(columns, rows)
    return function([given], result, f"transpose %a, dims = [1, 0] : ({given}) -> {result}")


def total(rows: int, columns: int, dimension: int) -> str:
    given, result = tensor(rows, columns), tensor(rows if dimension else columns)
    rest = f"across dimensions = [{dimension}] : ({given}, {tensor()}) -> {result}"
    return function(
        [given], result, f"constant dense<0.0> : {tensor()}", f"reduce(%a init: %1) applies stablehlo.add {rest}"
    )


def convolution(side: int, taps: int, features: int, groups: int) -> str:
    given, kernel = tensor(2, side, side, features), tensor(taps, taps, features // groups, features)
    window = f"window = {{pad = {[[taps // 2] * 2] * 2}}}"
    layout = f"dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f], {window}"
    counts = f"{{batch_group_count = 1 : i64, feature_group_count = {groups} : i64}}"
    return function([given, kernel], given, f"convolution(%a, %b) {layout} {counts} : ({given}, {kernel}) -> {given}")


def pooling(side: int) -> str:
    given, scalar = tensor(side, side, 32), tensor()
    body = f"^bb0(%x: {scalar}, %y: {scalar}): %z = stablehlo.maximum %x, %y : {scalar} stablehlo.return %z : {scalar}"
    window = "window_dimensions = array<i64: 3, 3, 1>, padding = dense<[[1, 1], [1, 1], [0, 0]]> : tensor<3x2xi64>"
    op = f'"stablehlo.reduce_window"(%a, %b) ({{{body}}}) {{{window}}} : ({given}, {scalar}) -> {given}'
    return function([given, scalar], given, op)


def sort(length: int) -> str:
    given, scalar = tensor(length), tensor()
    less = f"stablehlo.compare LT, %x, %y, TOTALORDER : ({scalar}, {scalar}) -> tensor<i1>"
    body = f"^bb0(%x: {scalar}, %y: {scalar}): %z = {less} stablehlo.return %z : tensor<i1>"
    return function([given], given, f'"stablehlo.sort"(%a) ({{{body}}}) {{is_stable = true}} : ({given}) -> {given}')


def kernels() -> list[str]:
    """One of each kind comes first, in case time runs out. Elementwise ops come in chains, as in programs."""
    first = [elementwise(1, "add"), product(16, 16, 16, times=40), elementwise(4, *["add", "tanh"] * 20)]
    return first + [
        kernel
        for thin, side in [(8, 512), (1, 256), (32, 1024)]
        for kernel in (
            product(side // 2, side, side // 2),
            elementwise(side, "add", "multiply", "add"),
            elementwise(side, *["add", "multiply"] * 4),
            transpose(side, side * 3 // 4),
            product(side, side, thin),
            product(side * 3 // 4, side, 8, transposed=True),
            product(thin, side, side),
            total(side, side, dimension=int(thin > 1)),
            elementwise(side, "add", "tanh", "multiply"),
            elementwise(side // 2, "sine"),
            elementwise(side // 2, "remainder"),
            total(32 * side, 2 + side // 256, dimension=1),
            convolution(32, 3, side // 16, groups=1),
            convolution(side // 8, 5, 1, groups=1),
            convolution(16, 7, side // 32, groups=side // 32),
            pooling(side // 16),
            sort(side * 8),
        )
    ]

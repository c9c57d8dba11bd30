"""How JAX spells a call of LAPACK."""

from collections.abc import Container, Sequence

from iree.compiler import ir

from eggfold.ir.model import Op, Type

PREFIXES = {"f32": "s", "f64": "d"}
OVERWRITTEN = {"potrf": 0, "getrf": 0, "trsm": 1}  # the operand whose buffer becomes the first result
DEFAULTS = {"api_version": "1 : i32", "called_computations": "[]", "has_side_effect": "false"}  # explicit in bytecode
FALLBACK = 'fallback = "true"'  # marks a call in a branch that hardly ever runs, which a later run leaves alone
SHARDING_RULE, FRONTEND = "sdy.sharding_rule", "mhlo.frontend_attributes"


def frontend_attributes(matrix: Type, more: str = "") -> ir.Attribute:
    return ir.Attribute.parse(f'{{num_batch_dims = "{len(matrix.shape) - 2}"{more and ", "}{more}}}')


def attributes_of(
    routine: str,
    operands: Sequence[Type],
    results: Sequence[Type],
    options: dict[str, str],
    as_stored: Container[int] = (),
) -> dict[str, ir.Attribute]:
    """Each option is a letter, as in LAPACK. XLA copies each matrix into column order, except for the operands
    at the positions `as_stored`."""

    def layout(type_: Type, is_stored: bool) -> str:
        order = [*range(len(type_.shape))][::-1]
        is_swapped = len(order) == len(operands[0].shape) and not is_stored
        return f"dense<{(order[1::-1] + order[2:] if is_swapped else order) or ''}> : tensor<{len(order)}xindex>"

    given = (layout(each, place in as_stored) for place, each in enumerate(operands))
    made = (layout(each, OVERWRITTEN[routine] in as_stored) for each in results)
    place = f"output_tuple_indices = [{'0' * (len(results) > 1)}], operand_index = {OVERWRITTEN[routine]}"
    texts = {
        "call_target_name": f'"lapack_{PREFIXES[operands[0].scalar.text]}{routine}_ffi"',
        "backend_config": '""',
        "mhlo.backend_config": f"{{{', '.join(f'{key} = {ord(letter)} : ui8' for key, letter in options.items())}}}",
        "operand_layouts": f"[{', '.join(given)}]",
        "result_layouts": f"[{', '.join(made)}]",
        "output_operand_aliases": f"[#stablehlo.output_operand_alias<{place}, operand_tuple_indices = []>]",
    }
    attributes = {name: ir.Attribute.parse(text) for name, text in texts.items()}
    return attributes | {FRONTEND: frontend_attributes(operands[0])}


def trsm_options(part: str, transposed: int, right: int) -> dict[str, str]:
    return {
        "diag": "NU"[part.startswith("unit")],
        "side": "LR"[right],
        "trans_x": "NT"[transposed],
        "uplo": "LU"[part.endswith("upper")],
    }


def is_call(op: Op, routine: str, options: dict[str, str]) -> bool:
    """Whether the op has just the attributes of this call. Its rule for sharding is a hint, and may be any."""
    operands, results = ([each.type for each in values] for values in (op.operands, op.results))
    own = {name: each for name, each in op.attributes.items() if str(each) != DEFAULTS.get(name)}
    own.pop(SHARDING_RULE, None)
    return operands[0].scalar.text in PREFIXES and own == attributes_of(routine, operands, results, options)


def sharding_rule(operands: Sequence[Type], results: Sequence[Type]) -> ir.Attribute:
    """Only the batch may be split among devices: each other axis is a factor of its own."""
    batch = operands[0].shape[:-2]
    sizes, axes = list(batch), []
    for each in (*operands, *results):
        own = each.shape[len(batch) :]
        axes.append([*range(len(batch)), *range(len(sizes), len(sizes) + len(own))])
        sizes += own
    names = [*"ijklmnopqrstuvwxyz", *(f"z_{number}" for number in range(1, len(sizes)))]
    lists = ["[" + ", ".join(names[axis] for axis in each) + "]" for each in axes]
    given, made = ", ".join(lists[: len(operands)]), ", ".join(lists[len(operands) :])
    factors = ", ".join(f"{name}={size}" for name, size in zip(names, sizes, strict=False))
    return ir.Attribute.parse(f"#sdy.op_sharding_rule<({given})->({made}) {{{factors}}}, custom>")

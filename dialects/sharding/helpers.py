"""Code that XLA may split among devices is left as it is written.

XLA infers each op's sharding from its neighbours. So any rewrite, even the merging of two equal ops, may add
communication or change a result's sharding. While we optimize, such ops are opaque, and go only if they are unused.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from iree.compiler import ir

from eggfold.ir.analysis.symbols import Symbols, naming, paths_in
from eggfold.ir.graphs import reachable
from eggfold.ir.io.text import STRING
from eggfold.ir.model import Op, Program, spelling, walk
from eggfold.ir.schema import Choice, Constant, For, While
from eggfold.ir.tables import HELPER_PREFIX, Effect

MARK = HELPER_PREFIX + "partitioned"
DIALECTS = ("stablehlo", "chlo", "mhlo", "sdy")
SIGNATURE = ("arg_attrs", "res_attrs")

MESH_AXIS = re.compile(rf"({STRING})=(\d+)")
SPLIT_DIMENSION = re.compile(rf"(?<!replicated=)\{{(?:(?:{STRING})(?::\(\d+\)\d+)?(?:, )?)+\??\}}")
# XLA's own notation, as text or serialized, and Shardy's when it is wrapped in a string.
SPLIT_WITHOUT_AXES = re.compile(r'devices=\[|\{manual\}|mhlo\.sharding = "[^{"]|xla\.sdy\.sharding = ')
UNNAMED = ""  # an axis that no `shard_map` can make manual


@contextmanager
def opened(program: Program) -> Iterator[None]:
    functions, ops = partitioned(program)
    saved = [(op, op.traits, op.effect) for op in ops]
    marked = [*functions, *(op for op in ops if op.regions)]
    for op in ops:
        make_opaque(op)
    for number, op in enumerate(marked):  # so that no function has a twin, and no pass understands a loop
        op.set(MARK, ir.StringAttr.get(str(number)))
    try:
        yield
    finally:
        for op, traits, effect in saved:
            op.traits, op.effect = traits, effect
        for op in marked:
            op.drop([MARK])


def make_opaque(op: Op) -> None:
    op.traits = replace(op.traits, stays_in_function=True, hoistable=False)
    if isinstance(op.traits.role, Choice | For | While):
        op.traits, op.effect = replace(op.traits, role=None), max(op.effect, Effect.WRITES)
    elif op.results and not isinstance(op.traits.role, Constant):
        op.effect = max(op.effect, Effect.UNIQUE)


def partitioned(program: Program) -> tuple[list[Op], list[Op]]:
    """The functions, and the ops in them, that run where some splitting axis is not manual."""
    if not any(name.partition(".")[0] in DIALECTS for name in program.examples):
        return [], []
    if not (axes := splitting_axes(program)):
        return [], []
    symbols = Symbols(program)

    def parts(op: Op) -> list[Op]:
        """The ops inside `op` and the symbols that it names. `Symbols` itself follows no call inside a `shard_map`."""
        inner = [each for region in op.regions for block in region for each in block.ops]
        names = {path[-1] for key in naming(op, program).mentions for path in paths_in(op.attributes[key], program)}
        named = [members[name] for members in symbols.members.values() for name in names & members.keys()]
        return [each for each in inner if each not in symbols.private] + named

    def still_split(place: tuple[Op, frozenset[str]]) -> list[tuple[Op, frozenset[str]]]:
        op, automatic = place
        automatic -= frozenset(re.findall(STRING, spelling(op.attributes.get("manual_axes"))))
        return [(each, automatic) for each in parts(op)] if automatic else []

    found = {op for op, _ in reachable([(program.root, axes)], still_split)}
    functions = [function for function in symbols.functions if function in found]
    return functions, [op for function in functions for op in symbols.inside[function] if op in found]


def splitting_axes(program: Program) -> frozenset[str]:
    """The mesh axes along which some tensor may be split."""
    text = "\n".join(
        f"{name} = {attribute}"
        for op in walk(program.root)
        for name, attribute in op.attributes.items()
        if "sharding" in name or name in (*SIGNATURE, "mesh", "mhlo.frontend_attributes")
    )
    sizes = MESH_AXIS.findall(text)
    large = {axis for axis, size in sizes if int(size) > 1}
    axes = {axis for dimension in SPLIT_DIMENSION.findall(text) for axis in re.findall(STRING, dimension)}
    axes -= {axis for axis, _ in sizes} - large
    if SPLIT_WITHOUT_AXES.search(text):
        axes.add(UNNAMED)
    if any(map(has_open_arguments, (op for op in walk(program.root) if op.name == program.root.name))):
        axes |= large or {UNNAMED}
    return frozenset(axes)


def has_open_arguments(module: Op) -> bool:
    """Whether it has several partitions, and leaves to its caller how the arguments are split among them."""
    if spelling(module.attributes.get("mhlo.num_partitions")).partition(" ")[0] in ("", "1"):
        return False
    for function in (op for block in module.regions[0] for op in block.ops if op.name == "func.func"):
        if function.regions[0] and spelling(function.attributes.get("sym_visibility")) != '"private"':
            stated = [".sharding = " in str(each) for each in function.attributes.get("arg_attrs", ())]
            pairs = zip(function.regions[0][0].args, stated, strict=True)
            if not any(stated) or any(each.type.shape and not said for each, said in pairs):
                return True
    return False

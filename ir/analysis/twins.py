"""Numbers the bodies of functions, executables and constants, with their own names left out."""

from collections import Counter
from collections.abc import Hashable, Iterable

from iree.compiler import ir

from eggfold.ir.analysis.effects import Analysis, is_initializer
from eggfold.ir.analysis.hashing import StructuralHash, attributes_of
from eggfold.ir.analysis.symbols import is_symbol, name_of, paths_in
from eggfold.ir.functions import has_body
from eggfold.ir.model import Op, Program, walk
from eggfold.ir.schema import Call, Function, Symbol

MAX_RECURSIVE_GROUP = 100  # comparing a group of mutually recursive functions is quadratic


def inner_symbols(definition: Op) -> list[Op]:
    return [op for op in walk(definition)[1:] if "sym_name" in op.attributes and is_symbol(op)]


def can_stand_in(symbol: Op) -> bool:
    """Whether a symbol may replace its twins: neither linker nor loader can put another definition in its place."""
    role = symbol.traits.definition or symbol.traits.role
    assert isinstance(role, Symbol)
    return symbol.meets(role.private) or (symbol.meets(role.final) and any(map(symbol.meets, role.stands_in)))


def definition_bodies(definitions: Iterable[Op], program: Program) -> dict[Op, int]:
    hashes = StructuralHash()
    explained = [op for op in definitions if not op.traits.obstacle]
    mergeable = [op for op in explained if op.traits.definition and op.meets(op.traits.definition.when)]
    return {op: _definition_body(op, program, hashes) for op in mergeable} if len(mergeable) > 1 else {}


def _definition_body(definition: Op, program: Program, hashes: StructuralHash) -> int:
    assert (role := definition.traits.definition)
    inner = inner_symbols(definition)
    positions: dict[str, tuple[int, ...]] = {}
    for position, symbol in enumerate(inner):
        positions[name_of(symbol)] = (*positions.get(name_of(symbol), ()), position)
    external = [op for op in inner if isinstance(op.traits.role, Function) and not has_body(op)]
    if role.executable and not any(isinstance(op.traits.role, Function) and has_body(op) for op in inner):
        external = inner  # its code is linked in later, by name

    def describe_attribute(attribute: ir.Attribute) -> Hashable:
        named = tuple(positions.get(name) for path in paths_in(attribute, program) for name in path)
        return named if isinstance(attribute, ir.FlatSymbolRefAttr) and named[0] else (attribute, named)

    def describe(op: Op) -> Hashable:
        without = ("sym_name", *role.visibility()) if op is definition else () if op in external else ("sym_name",)
        return tuple((name, describe_attribute(value)) for name, value in attributes_of(op, without))

    # A declaration stands for whatever is linked under its name.
    has_contents = has_body(definition) or not isinstance(definition.attributes.get(role.value), ir.UnitAttr | None)
    return hashes.number((definition.block, hashes.of(definition, describe)[0] if has_contents else definition))


def function_bodies(analysis: Analysis) -> dict[Op, int]:
    """A number for each function, equal for twins.
    Callees are numbered first, so equal call trees match in one pass."""
    hashes, bodies = StructuralHash(), {}
    sketches = _sketches(analysis)
    alike = Counter(sketches.values())
    for group in analysis.bottom_up:
        if len(group) > MAX_RECURSIVE_GROUP or all(alike[sketches[function]] == 1 for function in group):
            bodies.update({function: hashes.number(function) for function in group})
            continue
        outlines = {function: _outline(function, bodies, group, analysis, hashes) for function in group}
        colours = _colour(outlines, hashes)
        bodies.update({function: hashes.number(_unfold(function, outlines, colours)) for function in group})
    return bodies


def _sketches(analysis: Analysis) -> dict[Op, int]:
    """A number that twins share, far quicker to find than a structural hash. It sums up a function's type, the names of
    the ops that cannot move, and the sketches of its callees."""
    sketches: dict[Op, int] = {}

    def sketch(function: Op) -> int:
        assert isinstance(role := function.traits.role, Function)
        ops = [op for op in analysis.symbols.inside[function] if not op.traits.hoistable]
        callees = filter(None, map(analysis.symbols.callee.get, ops))
        called = [sketches.get(each, 0) if each in analysis.calls else id(each) for each in callees]
        return hash((function.attributes.get(role.type), sum([hash(op.name) for op in ops]), *sorted(called)))

    for group in analysis.bottom_up:
        sketches |= {function: sketch(function) for function in group}
    return sketches


Outlines = dict[Op, tuple[int, list[Op]]]  # a function's shape, and its calls within its recursive group


def _outline(
    function: Op, bodies: dict[Op, int], group: list[Op], analysis: Analysis, hashes: StructuralHash
) -> tuple[int, list[Op]]:
    assert isinstance(role := function.traits.role, Function)
    if is_initializer(function) or analysis.symbols.pinned.get(function) is function:
        return hashes.number(function), []
    recursive_calls = []

    def describe(op: Op) -> Hashable:
        if op is function:
            return function.block, attributes_of(op, ("sym_name", *role.harmless, *role.visibility()))
        if (callee := analysis.callee.get(op)) and isinstance(op.traits.role, Call):
            if callee in group:
                recursive_calls.append(callee)
            return bodies.get(callee), attributes_of(op, (op.traits.role.callee,))
        return attributes_of(op)

    return hashes.of(function, describe)[0], recursive_calls


def _colour(outlines: Outlines, hashes: StructuralHash) -> dict[Op, int]:
    """Numbers a recursive group by partition refinement: those of one shape start equal, and split if callees
    differ."""
    colours = {function: shape for function, (shape, _) in outlines.items()}
    while True:
        refined = {f: hashes.number((colours[f], *map(colours.get, calls))) for f, (_, calls) in outlines.items()}
        if len(set(refined.values())) == len(set(colours.values())):
            return colours
        colours = refined


def _unfold(function: Op, outlines: Outlines, colours: dict[Op, int]) -> Hashable:
    """A key for a function in a recursive group: the shapes and calls of the members, in the order that it reaches
    them."""
    order, seen, steps = [function], {colours[function]: 0}, []
    for member in order:
        shape, calls = outlines[member]
        for callee in calls:
            if seen.setdefault(colours[callee], len(order)) == len(order):
                order.append(callee)
        steps.append((shape, *[seen[colours[callee]] for callee in calls]))
    return "group", *steps

"""Makers of calls, choices and loops."""

from eggfold.verify.generate.tensor.builder import INDEX, MOST_RANK, Builder, Type, type_of
from eggfold.verify.generate.tensor.elementwise import comparison
from eggfold.verify.generate.tensor.products import product, sum_of_products
from eggfold.verify.generate.writer import Var, Vars, names, types


def called(b: Builder, type_: Type) -> Var | None:
    """Sometimes twice, with most arguments the same."""
    name, parameters = b.function("f", lambda: [b.value(type_)])

    def call(arguments: Vars) -> Var:
        return b.out.value(f"func.call @{name}({names(arguments)}) : ({types(arguments)}) -> {type_}", str(type_))

    arguments = [b.value(type_of(each)) for each in parameters]
    first = call(arguments)
    if b.choices.chance(60):
        return first
    return b.apply("add", first, call([b.leaf(type_of(each)) if b.choices.chance(30) else each for each in arguments]))


def chosen(b: Builder, type_: Type) -> Var | None:
    if b.choices.chance(50):
        name, selector, count = "case", b.index(), 1 + b.choices.below(3)
    else:
        known = b.choices.chance(40)
        name, count = "if", 2
        selector = b.scalar(b.choices.below(2), "i1") if known else b.value(INDEX.of("i1"), comparison)
    regions = [b.region([], lambda _: [b.value(type_)]) for _ in range(count)]
    return b.op(name, [selector], type_, f" ({', '.join(regions)})")


def looped(b: Builder, type_: Type) -> Var | None:
    """A scan of 0 to 3 steps. Its body may use a state, a step's input, and values that are carried unchanged."""
    if not type_.is_static or not 0 < type_.rank < MOST_RANK:
        return None
    stacks = type_.shape[0] in (1, 2, 3, 4) and b.choices.chance(50)  # the result has each step's output
    state = type_.shaped(type_.shape[1:]) if stacks else type_
    steps = type_.shape[0] if stacks else b.choices.pick((2, 3, 1, 0))
    row, square = state.shaped([1, *state.shape]), state.shaped(state.shape[-1:] * 2)
    inputs = row.resized(0, max(steps, 1))
    first = [b.scalar(0), b.value(state), b.leaf(inputs), b.leaf(square), b.splat(0, inputs)]
    limit = (
        b.scalar(steps) if b.choices.chance(80) else b.op("clamp", [first[0], b.leaf(INDEX), b.scalar(steps)], INDEX)
    )

    def body(own: Vars) -> Vars:
        counter, old, given, weights, outputs = own
        starts = [counter, *(b.scalar(0) for _ in state.shape)]
        current = b.op("reshape", [b.op("dynamic_slice", [given, *starts], row, slice_sizes=row.shape)], state)
        b.out.offer([weights, current, old, current])
        new = b.apply("add", b.value(state, product, sum_of_products), b.choices.pick((old, current)))
        b.out.offer([new, new])
        output = b.op("reshape", [b.value(state, product) if stacks else new], row)
        outputs = b.op("dynamic_update_slice", [outputs, output, *starts], inputs)
        changed = b.apply("add", weights, weights) if b.choices.chance(10) else weights
        return [b.apply("add", counter, b.scalar(1)), new, given, changed, outputs]

    carried = [type_of(each) for each in first]
    regions = b.region(carried, lambda own: [b.compare("LT", own[0], limit)]), b.region(carried, body)
    text = f'"stablehlo.while"({names(first)}) ({", ".join(regions)}) : ({types(first)}) -> ({types(first)})'
    return b.out.emit(text, *map(str, carried))[-1 if stacks else 1]


MAKERS = {called: 3, chosen: 2, looped: 2}

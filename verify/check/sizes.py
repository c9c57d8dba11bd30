"""The dynamic sizes of a call's arguments. They should differ, but many must agree, or the call is undefined."""

from collections.abc import Callable, Sequence
from itertools import combinations, islice

from eggfold.verify.choices import Choices
from eggfold.verify.interpret.operands import shape_in

SMALL = (2, 3, 1, 4, 0, 5)
LARGE = (8, 7, 9, 16, 19, 32, 35)  # for whole tiles and vectors, and for what is left after them
PROBES = 150  # sets of dimensions

Dimension = tuple[int, int]  # the position of a parameter, and an axis
Sizes = dict[Dimension, int]
Groups = tuple[tuple[Dimension, ...], ...]


def dynamic_dimensions(parameters: Sequence[str]) -> list[Dimension]:
    return [(at, axis) for at, type_ in enumerate(parameters) for axis, size in enumerate(shape_in(type_)) if size < 0]


def tied(dimensions: Sequence[Dimension], is_defined: Callable[[Sizes], bool]) -> Groups:
    """The smallest sets of dimensions that can be larger than the others, and smaller, in a call that is defined."""

    def is_free(group: Sequence[Dimension]) -> bool:
        trials = ({each: own if each in group else other for each in dimensions} for own, other in ((3, 2), (2, 3)))
        return all(map(is_defined, trials))

    groups, left = [], list(dimensions)
    sets = (group for count in range(1, len(dimensions)) for group in combinations(left, count))
    for group in islice((group for group in sets if set(group) <= set(left) and 2 * len(group) <= len(left)), PROBES):
        if is_free(group):
            groups.append(group)
            left = [each for each in left if each not in group]
    return (*groups, tuple(left))


def draw_sizes(choices: Choices, dimensions: Sequence[Dimension], groups: Groups) -> Sizes:
    """Mostly each group has a size of its own. Sometimes all are equal, and sometimes the groups are ignored."""
    if not dimensions:
        return {}
    if choices.chance(25) or not groups:
        pool = choices.repeat(lambda: choices.pick(SMALL), 50, 3, 1)
        return {each: choices.pick(pool) for each in dimensions}
    unused: list[int] = []
    sizes = []
    for _ in groups:
        unused = unused or list(SMALL)
        sizes.append(unused.pop(choices.below(len(unused))))
    large = choices.below(len(groups))
    is_square = len({at for at, _ in groups[large]}) < len(groups[large])  # work could grow with the cube of the size
    if choices.chance(35):
        sizes[large] = choices.pick(LARGE[:3] if is_square else LARGE)
    return {each: size for group, size in zip(groups, sizes, strict=True) for each in group}

"""The widths of integers at which a rule's own numbers make something happen."""

from collections.abc import Sequence

from eggfold.rules.language.syntax import Expr, subforms

WIDEST = 1024
LARGEST_USUAL = 128


def special_widths(exprs: Sequence[Expr], shifts: Sequence[Expr]) -> list[int]:
    """Where a number is the greatest or the least, or wraps, and where the shifts no longer push every bit out.

    `shifts` has the count of each shift. One that is no plain number may be as large as any number of the rule.
    """
    terms = [each for each in subforms(*exprs) if each.head != "result"]
    numbers = [item for each in terms for item in each[1:] if isinstance(item, int) and each.head[-4:] != "cmpi"]
    lengths = [(~number if number < 0 else number).bit_length() for number in numbers]
    largest = max((number for number in numbers if number <= WIDEST), default=0)
    counts = []
    for count in shifts:
        own = [item for each in subforms(count) if each.head == "Int" for item in each[2:]]
        counts.append(own[0] if len(own) == 1 and isinstance(own[0], int) and own[0] >= 0 else largest)
    found = {length + step for length in lengths for step in (0, 1)}
    found |= {count + 1 for count in counts} | {sum(counts), sum(counts) + 1}
    if sum(lengths) + sum(counts) >= LARGEST_USUAL:  # a product of constants shifts too
        found.add(sum(lengths) + sum(counts) + 1)
    return sorted(width for width in found if 1 < width <= WIDEST)

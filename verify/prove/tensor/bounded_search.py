"""Checks a tensor rule on every case up to a bound on rank and size, and raises the bound while its budget lasts.

A case is one choice of types and attributes that the rule matches. What is left of the budget goes on random cases
beyond the last bound.
"""

import random
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import cycle

from eggfold.rules.language.literals import value_of_text
from eggfold.rules.language.rule import Rule
from eggfold.rules.language.syntax import Text, subforms
from eggfold.rules.language.vocabulary import Vocabulary
from eggfold.tensor.types import Tensor, element_of
from eggfold.verify.prove.tensor.cases import Case, Matcher, OutOfWork, Work
from eggfold.verify.prove.tensor.pattern import Pattern, type_name
from eggfold.verify.prove.tensor.promises import narrowing
from eggfold.verify.prove.tensor.sides import Sides, size_of, subtrees, work_of
from eggfold.verify.prove.tensor.space import Bound, Space
from eggfold.verify.prove.widths import special_widths

ELEMENTS = ("f32", "i32", "i1", "ui8", "f16", "bf16", "f64", "i8", "i16", "i64", "ui32", "ui64")
ODD_ELEMENTS = {2: ("i2", "ui2"), 4: ("i4", "ui4"), 16: ("ui16",)}
COMMON = 4  # how many of ELEMENTS are tried at the bounds after FIRST
FIRST = (Bound(0, (1,)), Bound(1, (1, 2)))  # at every element type
LATER = tuple(
    Bound(rank, tuple(range(least, most + 1)))
    for rank, least, most in (
        *((1, 0, 2), (2, 2, 2), (2, 1, 2), (3, 2, 2), (1, 0, 4), (2, 0, 2), (3, 1, 2), (2, 2, 3), (2, 0, 3)),
        *((3, 0, 2), (4, 2, 2), (1, 0, 6), (3, 1, 3), (4, 1, 2), (3, 0, 3), (2, 0, 4), (4, 0, 2), (4, 0, 3)),
    )
)
SAMPLED = (Bound(2, (1, 2, 3, 4, 5, 6)), Bound(3, (2, 3)), Bound(3, (0, 1, 2, 3, 4)), Bound(4, (1, 2, 3)))
SAMPLES_SHARE = 0.3  # of the work
LEAST_WORK = 40_000  # for one bound and one instance, while nothing has been proved
MAX_NAMED_SIZE = 256


@dataclass(slots=True, eq=False)
class Instance:
    """A rule with one member for each of its sets, and one count for each repeat."""

    stronger: Pattern  # without the conditions that only bound the search
    pattern: Pattern
    pinned: dict[str, str] = field(default_factory=dict)
    first: Case | None = None

    def pin(self) -> None:
        if self.first and not self.pinned:
            self.pinned = {name: self.first.bindings[type_name(name)].element for name in self.pattern.values}


def named_in(rules: Sequence[Rule]) -> tuple[list[Bound], list[str]]:
    """The bounds and element types at which a rule that spells some out can match."""
    forms = list(subforms(*(fact for rule in rules for fact in rule.query)))
    items = [value_of_text(x.value) if isinstance(x, Text) else x for each in forms for x in each[1:]]
    types = [each for each in items if isinstance(each, Tensor)]
    lists = [each for each in forms if each.head in ("list", "tensor")]
    axes = [x + 1 for each in lists if each.head == "list" for x in each if isinstance(x, int) and x < 6]
    rank = max([0, *axes, *(each.rank for each in types), *(len(each) - 1 - (each.head == "tensor") for each in lists)])
    numbers = {each for each in (*items, *(size for type_ in types for size in type_.shape)) if isinstance(each, int)}
    sizes = {each for each in numbers if 2 < each <= MAX_NAMED_SIZE}
    found = [Bound(min(rank, 6), (2,))] if rank > 2 else []
    for named in (sizes, sizes | {size + 1 for size in sizes}) if sizes else ():
        found += [Bound(each, tuple(sorted({2, *named}))) for each in sorted({1, min(max(rank, 2), 6)})]
    texts = [*(each.element for each in types), *(each for each in items if isinstance(each, str))]
    spelt = {x.value for each in forms for x in each if isinstance(x, Text)} | {each.element for each in types}
    return found, [each for each in dict.fromkeys(texts) if each in spelt and element_of(each).kind]


def special_elements(rules: Sequence[Rule]) -> list[str]:
    """The further integer types of StableHLO in which a number of a user's rule is extreme, or wraps."""
    exprs = [each for rule in rules if not rule.built_in for each in (*rule.query, *rule.actions)]
    widths = special_widths([each for each in subforms(*exprs) if each.head in ("Int", "splat")], ())
    return [name for width, names in ODD_ELEMENTS.items() if width in widths for name in names]


class BoundedSearch:
    """The state of the search for one rule: the bounds that were covered, and any counterexample."""

    def __init__(self, rules: Sequence[Rule], vocabulary: Vocabulary, work: float) -> None:
        self.sides = {reals: Sides(reals) for reals in (False, True)}
        self.left = work * len(rules) ** 0.5
        self.has_reals = self.has_floats = False  # in some case
        self.instances = [
            Instance(Pattern(rule, vocabulary, heuristics=False), Pattern(rule, vocabulary, heuristics=True))
            for rule in rules
        ]
        self.named, elements = named_in(rules)
        self.elements = tuple(dict.fromkeys((*elements, *ELEMENTS, *special_elements(rules))))
        self.common = self.elements[: len(elements) + COMMON]
        self.seen: set[object] = set()
        self.wide: dict[Bound, set[str]] = {}  # the element types that had cases within each
        self.deep: list[Bound] = []
        self.cases, self.samples, self.is_proved = 0, 0, True
        self.refuted: tuple[Case, Instance, str] | None = None

    @property
    def holds_at_any_shape(self) -> bool:
        """Whether the proof extends to all shapes, because each element is computed alone and in the same way."""
        patterns = [each.pattern for each in self.instances]
        mixes_ranks = any(each.heads() & {"stablehlo.select", "stablehlo.clamp"} for each in patterns)
        return FIRST[mixes_ranks] in self.wide and all(each.ignores_shapes() for each in patterns)

    def run(self) -> None:
        sampling, failed = self.left * SAMPLES_SHARE, list[Bound]()
        self.left -= sampling
        for bound in (*FIRST, *self.named, *LATER):
            if self.is_settled() or any(bound.covers(each) for each in failed):
                continue
            is_wide = not any(each.pinned for each in self.instances)
            if not self.exhaust(bound, self.elements if bound in FIRST else self.common):
                for instance in self.instances:
                    instance.pin()
                failed += [] if is_wide and self.exhaust(bound, self.common) else [bound]
        if not self.is_settled():
            self.sample(Work(sampling + max(self.left, 0) / 4 if self.cases else max(sampling, LEAST_WORK)))

    def is_settled(self) -> bool:
        return not size_of(self.refuted[0])[0] if self.refuted else self.holds_at_any_shape

    def exhaust(self, bound: Bound, elements: tuple[str, ...]) -> bool:
        """Checks every case within the bound. False if there are too many."""
        is_wide = not any(each.pinned for each in self.instances)
        is_proved_so_far = self.wide or self.deep
        allowed = max(
            self.left * 0.6, 0 if is_proved_so_far and bound not in FIRST else LEAST_WORK * len(self.instances)
        )
        found = self.listed(bound, elements, Work(allowed), stronger=True)
        if found is None and any(each.stronger.facts != each.pattern.facts for each in self.instances):
            found = self.listed(bound, elements, Work(allowed), stronger=False)
        if found is None:
            return False
        work = Work(allowed * 2)
        try:
            for case, instance in sorted(found, key=lambda each: size_of(each[0])):
                work.spend(work_of(case))
                self.settle(case, instance, work)
                self.cases += 1
                if self.is_settled():
                    break
        except OutOfWork:
            return False
        finally:
            self.left -= work.done
        if is_wide and found:
            types = (value for case, _ in found for value in case.bindings.values() if isinstance(value, Tensor))
            self.wide[bound] = {each.element for each in types}
        elif self.cases:
            self.deep.append(bound)
        for instance in self.instances if bound.rank else ():
            instance.pin()
        return True

    def listed(
        self, bound: Bound, elements: tuple[str, ...], work: Work, *, stronger: bool
    ) -> list[tuple[Case, Instance]] | None:
        """The cases within the bound that are yet to be checked, or None if they would take too much work."""
        found, ahead = [], 0.0
        try:
            for instance in self.instances:
                space = Space(bound, tuple(dict.fromkeys(instance.pinned.values())) or elements)
                pattern = instance.stronger if stronger else instance.pattern
                for case in Matcher(pattern, space, work, instance.pinned).cases():
                    instance.first = instance.first or case
                    if key_of(case, instance) not in self.seen:
                        found.append((case, instance))
                        ahead += (cost := work_of(case))
                        work.spend(cost)
        except OutOfWork:
            return None
        finally:
            self.left -= min(work.done, work.allowed) - ahead
        return found

    def settle(self, case: Case, instance: Instance, work: Work) -> None:
        holds, counterexample = self.sides[case.reals].settle(case, work)
        if holds is not False and case.reals and not instance.pattern.rule.built_in and (loss := narrowing(case)):
            holds, counterexample = False, loss
        self.has_reals |= case.reals
        self.has_floats |= any(each.type.kind == "float" for each in subtrees(*(left for left, _ in case.sides)))
        self.seen.add(key_of(case, instance))
        self.is_proved &= holds is not None
        if holds is False and not (self.refuted and size_of(self.refuted[0]) <= size_of(case)):
            self.refuted = case, instance, counterexample

    def sample(self, work: Work) -> None:
        """Checks random cases. It goes on after a counterexample, to find a smaller one."""
        rng = random.Random(0)
        instances = [each for each in self.instances if each.first] or self.instances
        matchers = [
            (each, Matcher(each.stronger, Space(bound, elements, rng), work, {}))
            for each in instances
            for bound in (*SAMPLED, *self.named)
            for elements in (self.elements, tuple(dict.fromkeys(each.pinned.values())) or self.common)
        ]
        rng.shuffle(matchers)
        with suppress(OutOfWork):
            for instance, matcher in cycle(matchers):
                work.spend(1)
                case = next(matcher.cases(), None)
                if case and key_of(case, instance) not in self.seen and work_of(case) < work.allowed / 4:
                    work.spend(work_of(case))
                    self.settle(case, instance, work)
                    self.samples += 1


def key_of(case: Case, instance: Instance) -> object:
    return instance, *(str(each) if isinstance(each, float) else each for each in case.bindings.values())

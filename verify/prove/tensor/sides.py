"""Both sides of one case, element by element, and what tells them apart."""

import math
import random
import sys
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from eggfold.rules.language.functions import infer_as
from eggfold.tensor.operations import operation
from eggfold.tensor.types import Array, Dense, Tensor
from eggfold.verify.prove.tensor.cases import Application, Case, Splat, Tree, Unknown, Work
from eggfold.verify.prove.tensor.equality import Judge, Values, evaluate
from eggfold.verify.prove.tensor.index_values import Recorder, further_values
from eggfold.verify.prove.tensor.meaning import Number, fitted
from eggfold.verify.prove.tensor.space import ANY
from eggfold.verify.prove.tensor.terms import NeedsValues, Term, Terms, array_of, subterms
from eggfold.verify.prove.verdict import Finding

EVALUATION = 8  # the work of one op, besides its elements
MAX_INDICES = 2  # with more in one case, their values are drawn at random
INDEX_DRAWS = 4


def subtrees(*trees: Tree) -> Iterator[Tree]:
    for tree in trees:
        yield tree
        if isinstance(tree, Application):
            yield from subtrees(*tree.operands)


def trees_of(case: Case) -> list[Tree]:
    return list(subtrees(*(side for sides in case.sides for side in sides)))


def work_of(case: Case) -> float:
    total = 0.0
    for tree in trees_of(case):
        sizes = [each.type.size for each in (tree, *getattr(tree, "operands", ())) if isinstance(each.type, Tensor)]
        total += EVALUATION + max(sizes, default=0) ** 1.3 / 2 if isinstance(tree, Application) else 1
    return total


def size_of(case: Case) -> tuple[bool, int, int]:
    """Orders counterexamples: small ones first, but those with an empty tensor last, as they explain least."""
    types = [each.type for each in subtrees(*(left for left, _ in case.sides))]
    return any(not each.size for each in types), max(each.rank for each in types), sum(each.size for each in types)


class Sides:
    def __init__(self, reals: bool, terms: Terms | None = None) -> None:
        self.reals, self.terms, self.judge = reals, terms or Terms(reals), Judge(reals)
        self.fixed: dict[Term, Term] = {}  # the values of indices
        self.has_indices = False

    def elements(self, tree: Tree) -> Dense:
        type_, terms = tree.type, self.terms
        if isinstance(tree, Application):
            meaning, operands = operation(tree.op), [self.elements(each) for each in tree.operands]
            assert meaning and meaning.evaluate
            terms.in_any_order = not meaning.elementwise
            found = np.asarray(meaning.evaluate(terms, type_, *operands, *tree.attributes), object)
            is_open = terms.in_any_order and meaning.copies == 0 and type_.kind == "float" and not self.reals
            return Dense(type_, self.rounded_once(tree, operands, found) if is_open else found)
        if isinstance(tree, Unknown):
            made = (terms.variable(tree.name, 0 if tree.is_splat else k, type_.element) for k in range(type_.size))
            return Dense(type_, array_of((self.fixed.get(each, each) for each in made), type_.shape))
        numbers = np.full(type_.shape, tree.number, object) if isinstance(tree, Splat) else tree.array
        return Dense(type_, terms.numbers(type_.element, numbers))

    def rounded_once(self, tree: Application, operands: list[Dense], stepwise: Array) -> Array:
        """A sum of finite constants has the most precise of its right results, which is the one that a fold gives."""
        meaning, given = operation(tree.op), [term for each in operands for term in each.array.flat]
        if not (meaning and meaning.evaluate and all(x.op == "constant" and math.isfinite(x.data) for x in given)):
            return stepwise
        reals, data = Terms(reals=True), np.frompyfunc(lambda term: term.data, 1, 1)
        known = [Dense(each.type, reals.numbers(each.type.element, data(each.array))) for each in operands]
        exact = np.asarray(meaning.evaluate(reals, tree.type, *known, *tree.attributes), object)

        def rounded(precise: Term, rough: Term) -> Term:
            # A real zero has no sign, so the stepwise sum is kept there.
            is_zero = precise.data == 0 == evaluate(subterms(rough), {}, reals=False)[rough]
            is_known = precise.op == "constant" and abs(precise.data) <= sys.float_info.max
            return self.terms.constant(tree.type.element, float(precise.data)) if is_known and not is_zero else rough

        return array_of(map(rounded, exact.flat, stepwise.flat), tree.type.shape)

    def settle(self, case: Case, work: Work) -> Finding:
        for tree in subtrees(*(right for _, right in case.sides)):
            if isinstance(tree, Application):
                types = [each.type for each in tree.operands]
                if not isinstance(tree.type, Tensor) or not infer_as(tree.type, tree.op, *types, *tree.attributes):
                    fields = ", ".join(map(spelt, (*types, *tree.attributes)))
                    invalid = f"it builds '{tree.op}' of type {tree.type} from {fields}, which is no valid op"
                    return Finding(False, f"with {', '.join(self.given(case, {}))}, {invalid}")
        return self.at_each_index(case, {}, work)

    def index_values(self, case: Case) -> tuple[list[int], bool]:
        """The values of an index to try, given how both sides use it, and whether they stand for all others."""
        sides = Sides(self.reals, recorder := Recorder(self.reals))
        results = [term for pair in case.sides for side in pair for term in sides.elements(side).array.flat]
        further, is_complete = further_values(recorder.recorded, results)
        largest = max(size for tree in trees_of(case) for size in (1, *tree.type.shape))
        return [*range(-1, largest + 1), *further], is_complete

    def at_each_index(
        self, case: Case, fixed: dict[Term, Term], work: Work, values: tuple[list[int], bool] | None = None
    ) -> Finding:
        self.fixed = fixed
        try:
            return self.compare(case)
        except NeedsValues as error:
            unknown = error.variables
        self.has_indices = True
        places, proved = values = values or self.index_values(case)
        options = [list(dict.fromkeys(self.terms.constant(x.element, k) for k in places)) for x in unknown]
        choices: Any = product(*options)
        if len(unknown) + len(fixed) > MAX_INDICES:
            rng = random.Random(len(options))
            choices = [list(map(rng.choice, options)) for _ in range(1 if fixed else INDEX_DRAWS)]
        for chosen in choices:
            work.done += work_of(case)
            finding = self.at_each_index(case, fixed | dict(zip(unknown, chosen, strict=True)), work, values)
            if finding.holds is False:
                return finding
            proved &= bool(finding.holds)
        return Finding(proved or None)

    def compare(self, case: Case) -> Finding:
        proved = True
        for sides in case.sides:
            left, right = map(self.elements, sides)
            if left.type != right.type:
                return Finding(False, self.report(case, left, right, {}))
            for pair in zip(left.array.ravel().tolist(), right.array.ravel().tolist(), strict=True):
                equal, values = self.judge.compare(*pair)
                if equal is False:
                    return Finding(False, self.report(case, left, right, values))
                proved &= bool(equal)
        return Finding(proved or None)

    def report(self, case: Case, left: Dense, right: Dense, values: Values) -> str:
        given = ", ".join(self.given(case, values))
        before, after = (self.shown(each, values) for each in (left, right))
        return f"{f'with {given}, ' if given else ''}the left side gives {before} and the right side {after}"

    def given(self, case: Case, values: Values) -> Iterator[str]:
        """Variables that have no value yet get 1, 2, 3 and so on."""
        leaves = {each.name: each for each in trees_of(case) if isinstance(each, Unknown)}
        for name, leaf in leaves.items():
            elements = self.elements(leaf)
            for term in elements.array.flat:
                values.setdefault(term, fitted(term.element, len(values) + 1, self.reals))
            yield f"{spoken(name)} = {self.shown(elements, values)}"
        for name, value in case.bindings.items():
            if isinstance(value, Dense) and not name.startswith("#"):
                yield f"{spoken(name)} = {self.shown(self.elements(value), values)}"
            elif not (name.startswith("#") or name.endswith("#type") or value is ANY):
                yield f"{spoken(name)} = {spelt(value)}"

    def shown(self, elements: Dense, values: Values) -> str:
        terms = subterms(*elements.array.flat)
        found = evaluate(terms, {each: values[each] for each in terms if each.op == "variable"}, self.reals)
        numbers = array_of(
            (spelt_number(found[each], each.element) for each in elements.array.flat), elements.type.shape
        )
        return f"{spelt(numbers.tolist())} : {elements.type}"


def spoken(name: str) -> str:
    return name.replace("#", "")


def spelt(value: object) -> str:
    return f"[{', '.join(map(spelt, value))}]" if isinstance(value, list | tuple) else str(value)


def spelt_number(number: Number | None, element: str) -> Any:
    if number is None or isinstance(number, int):
        return "unspecified" if number is None else str(bool(number)).lower() if element == "i1" else number
    with np.errstate(all="ignore"):
        return (np.float64 if element == "f64" else np.float32)(number)

"""The verdict on a rule on tensors, in words that say how far it was looked at."""

from collections.abc import Iterator, Sequence

from eggfold.rules.language.preparing import prepared
from eggfold.rules.language.rule import Rule
from eggfold.rules.language.syntax import show
from eggfold.rules.language.vocabulary import Vocabulary
from eggfold.verify.prove.tensor.bounded_search import ELEMENTS, BoundedSearch
from eggfold.verify.prove.tensor.promises import gained_promise, has_new_default_product, lost_precision
from eggfold.verify.prove.tensor.sides import MAX_INDICES
from eggfold.verify.prove.tensor.solves import MAX_ORDER
from eggfold.verify.prove.verdict import RuleVerdict, Unmodelled

WORK, USERS_WORK = 70_000, 400_000  # for one rule; there are many of ours


def judge_tensor_rule(plain: Sequence[Rule], vocabulary: Vocabulary) -> RuleVerdict:
    """`plain` has all that one rule stands for."""
    rules = [prepared(each, vocabulary) for each in plain]
    search = BoundedSearch(rules, vocabulary, WORK if plain[0].built_in else USERS_WORK)
    search.run()
    if search.refuted:
        return refutation(search)
    for pattern in (each.pattern for each in search.instances if each.first and not plain[0].built_in):
        if fault := gained_promise(pattern) or (search.has_floats and lost_precision(pattern)):
            if pattern.ignored:
                raise Unmodelled(f"it rests on {show(pattern.ignored[0])}, which has no model: {fault}")
            return RuleVerdict("refuted", fault)
    return proof(search)


def refutation(search: BoundedSearch) -> RuleVerdict:
    assert search.refuted
    _, instance, counterexample = search.refuted
    if instance.pattern.ignored:
        raise Unmodelled(f"it rests on {show(instance.pattern.ignored[0])}, which has no model: {counterexample}")
    if len(search.instances) > 1:
        ops = dict.fromkeys(node.head for node in instance.pattern.nodes.values())
        counterexample = f"for {', '.join(ops)}, {counterexample}"
    return RuleVerdict("refuted", counterexample)


def proof(search: BoundedSearch) -> RuleVerdict:
    if not (search.cases or search.samples):
        raise Unmodelled("no shapes, attributes and element types that were tried meet its conditions")
    if not (extent := "; ".join(extents(search))):
        return RuleVerdict("tested", f"on {search.cases + search.samples} cases, as there are too many to try all")
    patterns = [each.pattern for each in search.instances]
    draws_numbers = any(not each.is_index(name) for each in patterns for name in each.drawn)
    notes = [f"{search.cases} cases" + f", and {search.samples} more at random" * bool(search.samples)]
    if any(each.drawn for each in patterns):
        notes.append(f"its constant {'operands' if draws_numbers else 'indices'} come from a list")
    if any(each.has_indices for each in search.sides.values()):
        notes.append(f"up to {MAX_INDICES} indices take each value from -1 to the size, and more are drawn at random")
    met = {op for each in search.instances if each.first for op in each.pattern.heads()}
    if unmet := sorted({op for each in patterns for op in each.heads()} - met):
        notes.append(f"no case met its conditions with {', '.join(unmet)}")
    if search.has_floats and any(map(has_new_default_product, patterns)) and not patterns[0].rule.built_in:
        notes.append("a back end may compute its new product less precisely, unless that asks for HIGHEST")
    if any(op.startswith("lapack.") for op in met):
        notes.append(f"no factorization fails, and none has more than {MAX_ORDER} rows")
    if search.has_reals:
        notes.append("floats are real numbers" + " where it needs fast math" * (not patterns[0].rule.fast_math))
    if search.is_proved and not draws_numbers:
        return RuleVerdict("proved", f"for all values {extent} ({'; '.join(notes)})")
    return RuleVerdict("tested", f"on some values {extent} ({'; '.join(notes)})")


def extents(search: BoundedSearch) -> Iterator[str]:
    widest, found = list(search.wide.items())[-1] if search.wide else (None, set[str]())
    elements = ", ".join(each for each in search.elements if each in found)
    elements = f"{len(found)} element types" if found >= set(ELEMENTS) else elements
    if search.holds_at_any_shape:
        yield f"of {elements}, at any rank and size"
        return
    largest = {a for a in search.deep if not any(b and b != a and b.covers(a) for b in (*search.deep, widest))}
    if largest - {widest}:
        chosen = {element for each in search.instances for element in each.pinned.values()}
        pinned = chosen.pop() if len(chosen) == 1 else "one choice of element types"
        yield f"of {pinned} up to {', or '.join(map(str, sorted(largest - {widest}, reverse=True)))}"
    if widest:
        yield f"of {elements} up to {widest}"

"""The verdict on a rule on tensors, in words that say how far it was looked at."""

from collections.abc import Iterator, Sequence

from eggfold.rules.language.preparing import prepared
from eggfold.rules.language.rule import Rule
from eggfold.rules.language.syntax import show
from eggfold.rules.language.vocabulary import Vocabulary
from eggfold.verify.prove.tensor.ladder import ELEMENTS, Ladder
from eggfold.verify.prove.tensor.sides import MAX_INDICES
from eggfold.verify.prove.verdict import RuleVerdict, Unmodelled

WORK, USERS_WORK = 70_000, 400_000  # for one rule; there are many of ours


def judge_tensor_rule(plain: Sequence[Rule], vocabulary: Vocabulary) -> RuleVerdict:
    """`plain` has all that one rule stands for."""
    rules = [prepared(each, vocabulary) for each in plain]
    ladder = Ladder(rules, vocabulary, WORK if plain[0].built_in else USERS_WORK)
    ladder.climb()
    return refutation(ladder) if ladder.refuted else proof(ladder)


def refutation(ladder: Ladder) -> RuleVerdict:
    assert ladder.refuted
    _, instance, counterexample = ladder.refuted
    if instance.pattern.ignored:
        raise Unmodelled(f"it rests on {show(instance.pattern.ignored[0])}, which has no model: {counterexample}")
    if len(ladder.instances) > 1:
        ops = dict.fromkeys(node.head for node in instance.pattern.nodes.values())
        counterexample = f"for {', '.join(ops)}, {counterexample}"
    return RuleVerdict("refuted", counterexample)


def proof(ladder: Ladder) -> RuleVerdict:
    if not (ladder.cases or ladder.samples):
        raise Unmodelled("no shapes, attributes and element types that were tried meet its conditions")
    if not (extent := "; ".join(extents(ladder))):
        return RuleVerdict("tested", f"on {ladder.cases + ladder.samples} cases, as there are too many to try all")
    patterns = [each.pattern for each in ladder.instances]
    draws_numbers = any(not each.is_index(name) for each in patterns for name in each.drawn)
    notes = [f"{ladder.cases} cases" + f", and {ladder.samples} more at random" * bool(ladder.samples)]
    if any(each.drawn for each in patterns):
        notes.append(f"its constant {'operands' if draws_numbers else 'indices'} come from a list")
    if any(each.has_indices for each in ladder.sides.values()):
        notes.append(f"up to {MAX_INDICES} indices take each value from -1 to the size, and more are drawn at random")
    met = {op for each in ladder.instances if each.first for op in each.pattern.heads()}
    if unmet := sorted({op for each in patterns for op in each.heads()} - met):
        notes.append(f"no case met its conditions with {', '.join(unmet)}")
    if ladder.has_reals:
        notes.append("floats are real numbers" + " where it needs fast math" * (not patterns[0].rule.fast_math))
    if ladder.is_proved and not draws_numbers:
        return RuleVerdict("proved", f"for all values {extent} ({'; '.join(notes)})")
    return RuleVerdict("tested", f"on some values {extent} ({'; '.join(notes)})")


def extents(ladder: Ladder) -> Iterator[str]:
    widest, found = list(ladder.wide.items())[-1] if ladder.wide else (None, set[str]())
    elements = ", ".join(each for each in ladder.elements if each in found)
    elements = f"{len(found)} element types" if found == set(ELEMENTS) else elements
    if ladder.holds_at_any_shape:
        yield f"of {elements}, at any rank and size"
        return
    largest = {a for a in ladder.deep if not any(b and b != a and b.covers(a) for b in (*ladder.deep, widest))}
    if largest - {widest}:
        chosen = {element for each in ladder.instances for element in each.pinned.values()}
        pinned = chosen.pop() if len(chosen) == 1 else "one choice of element types"
        yield f"of {pinned} up to {', or '.join(map(str, sorted(largest - {widest}, reverse=True)))}"
    if widest:
        yield f"of {elements} up to {widest}"

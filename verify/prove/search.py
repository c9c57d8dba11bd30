"""Asks Z3 for values that break one claim."""

import operator
from dataclasses import replace

import z3

from eggfold.ir.flags import Flag
from eggfold.rules.language.literals import float_of
from eggfold.rules.language.scalar_types import FLOATS, width_of
from eggfold.rules.model import MODELLED, Outcome, Term, apply, number_of
from eggfold.verify.interpret.values import POISON, Datum, signed
from eggfold.verify.prove import whole_numbers
from eggfold.verify.prove.claims import Application, Claim, Leaf, sort_of
from eggfold.verify.prove.flags import is_broken
from eggfold.verify.prove.integers import is_impossible
from eggfold.verify.prove.solver import EFFORT, Solver
from eggfold.verify.prove.types import CHOICE
from eggfold.verify.prove.verdict import Finding, Unmodelled

Tree = Leaf | Application
MAX_CASES = 64
UNDEFINED = "undefined behaviour"


class SeveralResults(Unmodelled):
    """The left side has several right results. The model knows only one of them, and so does the interpreter."""


def by_bits(tree: Tree) -> Tree:
    """A bitcast keeps every bit, but Z3's floats lose those of a NaN. So a float between two of them is left out."""
    if isinstance(tree, Leaf):
        return tree
    operands = tuple(map(by_bits, tree.operands))
    if tree.op == "arith.bitcast" and isinstance(inner := operands[0], Application) and inner.op == tree.op:
        operands = inner.operands
    is_idle = tree.op == "arith.bitcast" and operands[0].type == tree.type
    return operands[0] if is_idle else replace(tree, operands=operands)


def outcome_of(tree: Tree) -> Outcome:
    if isinstance(tree, Leaf):
        return Outcome(tree.value, tree.poison)
    if tree.op == CHOICE:
        condition, first, second = map(outcome_of, tree.operands)
        taken = Outcome(*(z3.If(condition.value == 1, *pair) for pair in zip(first, second, strict=True)))
        undefined = z3.Or(condition.undefined, condition.poison, taken.undefined)
        return taken._replace(undefined=undefined, unspecified=z3.Or(condition.unspecified, taken.unspecified))
    if "#" in tree.op:
        return result_of(tree)
    if tree.op not in MODELLED:
        raise Unmodelled(f"there is no model of '{tree.op}'")
    operands = [outcome_of(operand) for operand in tree.operands]
    own = apply(tree.op, sort_of(tree.type), *(each.value for each in operands), *tree.attributes.values())
    poison, undefined = z3.Or([each.poison for each in operands]), own.undefined
    unspecified = z3.Or([each.unspecified for each in operands])
    if tree.op == "arith.select":
        condition, first, second = operands
        poison = z3.Or(condition.poison, z3.If(condition.value == 1, first.poison, second.poison))
        unspecified = z3.Or(condition.unspecified, z3.If(condition.value == 1, first.unspecified, second.unspecified))
    if undefined is not False:  # a division; a poison dividend may be the least integer
        signed_by_minus_one = z3.And(tree.op.endswith("si"), operands[1].value == -1, operands[0].poison)
        undefined = z3.Or(undefined, operands[1].poison, signed_by_minus_one)
    if tree.flags:
        poison = z3.Or(poison, is_broken(tree.op, tree.flags, own.value, [each.value for each in operands]))
    return Outcome(
        own.value,
        z3.Or(poison, own.poison),
        z3.Or(undefined, *(each.undefined for each in operands)),
        z3.Or(own.unspecified, unspecified),
    )


def result_of(tree: Application) -> Outcome:
    """The outcome of one result of an extended sum or product."""
    (name, position), operands = tree.op.split("#"), list(map(outcome_of, tree.operands))
    width = operands[0].value.size()
    combine = operator.add if name == "arith.addui_extended" else operator.mul
    extend = z3.SignExt if name == "arith.mulsi_extended" else z3.ZeroExt
    if position == "0":
        value = combine(*(each.value for each in operands))
    else:
        whole = combine(*(extend(width, each.value) for each in operands))
        value = z3.Extract(width + width_of(tree.type) - 1, width, whole)
    return Outcome(value, *(z3.Or(doubts) for doubts in zip(*(each[1:] for each in operands), strict=True)))


def nan_of(tree: Tree) -> Term:
    """Z3 has one NaN. This numbers the bits that a NaN has here: 0 if they are open, and negated with the sign."""
    if isinstance(tree, Leaf):
        bits = z3.Int(f"the bits of {tree.value}")
        return z3.IntVal(0) if z3.is_fp_value(tree.value) else z3.If(bits == 0, 1, bits)
    if tree.op in ("arith.select", CHOICE):
        return z3.If(outcome_of(tree.operands[0]).value == 1, nan_of(tree.operands[1]), nan_of(tree.operands[2]))
    return -nan_of(tree.operands[0]) if tree.op == "arith.negf" else z3.IntVal(0)


def divides(tree: Tree) -> bool:
    return isinstance(tree, Application) and ("div" in tree.op or "rem" in tree.op or any(map(divides, tree.operands)))


def divisors(claim: Claim, *trees: Tree) -> list[list[tuple[Term, Term]]]:
    """Z3 is slow to divide by an unknown. Where the conditions leave few constants, each is a case of its own."""
    if not claim.numbers or not any(map(divides, trees)):
        return [[]]
    unknowns, solver = [claim.unknowns[name].value for name in claim.numbers], Solver(EFFORT // 6, *claim.conditions)
    cases: list[list[tuple[Term, Term]]] = []
    while len(cases) <= MAX_CASES and (answer := solver.check()) != z3.unknown:
        if answer == z3.unsat:
            return cases
        cases.append([(each, solver.model().eval(each, model_completion=True)) for each in unknowns])
        solver.add(z3.Or([unknown != value for unknown, value in cases[-1]]))
    return [[]]


def are_one_op(*trees: Tree) -> bool:
    """Whether the trees are the same op on leaves alone, and so have the same results to choose from."""
    ops = [each.op for each in trees if isinstance(each, Application) and all(type(x) is Leaf for x in each.operands)]
    return len(ops) == len(trees) and len(set(ops)) == 1


def prove(claim: Claim, before: Tree, after: Tree, *, everywhere: bool) -> Finding:
    """With `everywhere`, the two must also agree in the model's values where `before` is poison or undefined."""
    if whole_numbers.holds(claim, before, after):
        return Finding(True)
    before, after = by_bits(before), by_bits(after)
    old, new = outcome_of(before), outcome_of(after)
    differ = z3.Not(old.value == new.value) if old.value.sort() == new.value.sort() else z3.BoolVal(True)
    if before.type == after.type and before.type in FLOATS and not z3.is_int_value(bits := z3.simplify(nan_of(before))):
        differ = z3.Or(differ, z3.And(z3.fpIsNaN(old.value), bits != 0, bits != nan_of(after)))
    if isinstance(before, Application) and Flag.nsz in before.flags and before.type == after.type in FLOATS:
        differ = z3.And(differ, z3.Not(z3.And(z3.fpIsZero(old.value), z3.fpIsZero(new.value))))
    opens = z3.And(new.unspecified, z3.Not(z3.And(old.unspecified, are_one_op(before, after))))
    worse = z3.Or(new.undefined, z3.And(z3.Not(old.poison), z3.Or(new.poison, opens, differ)))
    broken = z3.Or(z3.And(z3.Not(old.undefined), worse), z3.And(everywhere and not claim.is_local, differ))
    broken = z3.And(*claim.conditions, broken)
    if claim.valued and is_impossible(broken):
        return Finding(True)
    effort = EFFORT if everywhere else EFFORT // 6  # a user is waiting
    for case in divisors(claim, before, after):
        solver = Solver(effort, z3.substitute(broken, *case), *(unknown == value for unknown, value in case))
        if (answer := solver.check()) != z3.unsat:
            break
    else:
        return Finding(True)
    if answer != z3.sat:
        return Finding(None)
    is_open = z3.is_true(solver.model().eval(z3.Or(old.unspecified), model_completion=True))
    if is_open and solver.check(z3.Not(old.unspecified)) != z3.sat:
        raise SeveralResults("its left side can have several right results, and the model knows only one of them")
    model = solver.model()
    sound = [z3.Not(leaf.poison) for leaf in claim.unknowns.values() if leaf.poison is not False]
    if solver.check(*sound, z3.Not(old.unspecified)) == z3.sat:
        model = solver.model()  # plain numbers explain more

    def shown(outcome: Outcome, type_: str) -> str:
        for flag, text in (
            (outcome.undefined, UNDEFINED),
            (outcome.poison, "poison"),
            (outcome.unspecified, "any of two"),
        ):
            if z3.is_true(model.eval(z3.Or(flag), model_completion=True)):
                return text
        return spelt(datum(model.eval(outcome.value, model_completion=True), type_), type_)

    values = {name: shown(Outcome(leaf.value, leaf.poison), leaf.type) for name, leaf in claim.unknowns.items()}
    left, right = shown(old, before.type), shown(new, after.type)
    return Finding(False, report(values, left, "a NaN of another sign or payload" if left == right else right))


def datum(value: Term, type_: str) -> Datum:
    return float_of(number_of(value)) if type_ in FLOATS else number_of(value) % (1 << width_of(type_))


def spelt(value: Datum, type_: str) -> str:
    if value is POISON or isinstance(value, str):
        return "poison" if value is POISON else value
    return f"{value if type_ in FLOATS else signed(value, width_of(type_))} : {type_}"


def report(values: dict[str, str], before: str, after: str) -> str:
    given = ", ".join(f"{name} = {value}" for name, value in values.items())
    return f"{f'with {given}, ' if given else ''}the left side gives {before} and the right side {after}"

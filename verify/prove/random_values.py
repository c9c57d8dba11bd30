"""Tests one claim on random values in the interpreter, where Z3 has no model of it or gives up."""

import math
import random
from contextlib import suppress

import z3
from hypothesis import strategies as st

from eggfold.ir.flags import Flag, attributes_for
from eggfold.rules.language.literals import float_bits
from eggfold.rules.language.scalar_types import FLOATS, width_of
from eggfold.rules.model import constant
from eggfold.verify.interpret import scalars
from eggfold.verify.interpret.values import POISON, Datum, Undefined, Unsupported
from eggfold.verify.prove.claims import Application, Claim, Leaf
from eggfold.verify.prove.search import UNDEFINED, Tree, datum, report, spelt
from eggfold.verify.prove.types import CHOICE
from eggfold.verify.prove.verdict import Finding, Unmodelled
from eggfold.verify.searching import smallest

EXAMPLES = 200


def numbers(type_: str) -> st.SearchStrategy[int]:
    if type_ in FLOATS:
        return (st.floats(width=32) | st.sampled_from([0.0, -0.0, 1.0, -1.0, 2.0, 0.5, math.inf, math.nan])).map(
            float_bits
        )
    width = width_of(type_)
    powers = st.integers(0, width - 1).map(lambda exponent: 1 << exponent)
    return st.integers(-8, 8) | powers | powers.map(lambda power: power - 1) | st.integers(0, (1 << width) - 1)


def test(claim: Claim, before: Tree, after: Tree) -> Finding:
    compared = 0

    def difference(drawn: dict[str, int]) -> str | None:
        nonlocal compared
        pairs = [(leaf.value, constant(drawn[name], leaf.value.sort())) for name, leaf in claim.unknowns.items()]
        if not z3.is_true(z3.simplify(z3.substitute(z3.And(True, *claim.conditions), *pairs))):
            return None

        def run(tree: Tree) -> Datum:
            if isinstance(tree, Leaf):
                return datum(z3.substitute(tree.value, *pairs), tree.type)
            attributes = {name: f"{number} : i64" for name, number in tree.attributes.items()}
            types = [operand.type for operand in tree.operands]
            if tree.op == CHOICE:
                if (condition := run(tree.operands[0])) is POISON:
                    raise Undefined("a branch on poison")
                return run(tree.operands[1 if condition else 2])
            (name, _, position), operands = tree.op.partition("#"), list(map(run, tree.operands))
            if position:
                return scalars.evaluate(name, attributes, types, [types[0], tree.type], operands)[int(position)]
            attributes |= attributes_for(tree.flags, "arith")
            return scalars.evaluate(name, attributes, types, [tree.type], operands)

        results = [UNDEFINED, UNDEFINED]
        with suppress(Undefined):
            results[0] = spelt(run(before), before.type)
            results[1] = spelt(run(after), after.type)
        if isinstance(before, Application) and Flag.nsz in before.flags:
            results = [each.replace("-0.0 :", "0.0 :") for each in results]
        compared += results[0] not in (UNDEFINED, "poison")
        if results[0] in (UNDEFINED, results[1]) or (results[0] == "poison" and results[1] != UNDEFINED):
            return None
        return report({name: spelt(run(leaf), leaf.type) for name, leaf in claim.unknowns.items()}, *results)

    draws = st.fixed_dictionaries({name: numbers(leaf.type) for name, leaf in claim.unknowns.items()})
    try:
        found = smallest(draws, lambda drawn: bool(difference(drawn)), random.Random(0), EXAMPLES)
    except Unsupported as error:
        raise Unmodelled(str(error)) from None
    return Finding(False, difference(found) or "") if found is not None else Finding(True if compared else None)

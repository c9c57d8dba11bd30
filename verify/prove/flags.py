"""What flags mean to a proof. Most make an op poison where their promise is false; the rest allow other results."""

import operator

import z3

from eggfold.ir.flags import Flag
from eggfold.rules.model import Term

# These allow other results, and have a model only all together: as `fast`, under which floats are real numbers.
REWRITING = Flag.arcp | Flag.contract | Flag.afn | Flag.reassoc
WIDENED = {"addi": operator.add, "subi": operator.sub, "muli": operator.mul}


def is_broken(op: str, flags: Flag, result: Term, operands: list[Term]) -> Term:
    """Whether the promise of any of these flags is false."""
    name, x, y, broken = op.partition(".")[2], operands[0], operands[-1], []
    for flag, extend, shift in ((Flag.nsw, z3.SignExt, operator.rshift), (Flag.nuw, z3.ZeroExt, z3.LShR)):
        if flag in flags and name in WIDENED:
            spare = x.size() if name == "muli" else 1
            broken.append(WIDENED[name](extend(spare, x), extend(spare, y)) != extend(spare, result))
        elif flag in flags:
            broken.append(shift(result, y) != x if name == "shli" else extend(x.size() - result.size(), result) != x)
    if Flag.exact in flags:
        remainders = {"divsi": z3.SRem, "divui": z3.URem}
        broken.append(remainders[name](x, y) != 0 if name in remainders else result << y != x)
    if Flag.nneg in flags:
        broken.append(x < 0)
    if Flag.disjoint in flags:
        broken.append(x & y != 0)
    floats = list(filter(z3.is_fp, [result] if name == "select" else [result, *operands]))
    for flag, test in ((Flag.nnan, z3.fpIsNaN), (Flag.ninf, z3.fpIsInf)):
        broken += map(test, floats) if flag in flags else ()
    return z3.Or(broken)

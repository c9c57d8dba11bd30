"""The flags that rules can ask for and set, such as `nsw`, whichever way a dialect spells them."""

import re
from enum import IntFlag, auto

from iree.compiler import ir

from eggfold.ir.model import Op
from eggfold.ir.tables import Traits


class Flag(IntFlag):
    nsw = 1  # these two as LLVM numbers them
    nuw = 2
    exact = auto()
    nneg = auto()
    disjoint = auto()
    nnan = auto()
    ninf = auto()
    nsz = auto()
    arcp = auto()
    contract = auto()
    afn = auto()
    reassoc = auto()
    fast = nnan | ninf | nsz | arcp | contract | afn | reassoc


NO_FLAGS, OVERFLOW = Flag(0), Flag.nsw | Flag.nuw
# An attribute -> the flags that it holds.
HOLDERS = {
    "overflowFlags": OVERFLOW,
    "isExact": Flag.exact,
    "nonNeg": Flag.nneg,
    "isDisjoint": Flag.disjoint,
    "fastmath": Flag.fast,
    "fastmathFlags": Flag.fast,
}
# The flags that each integer op of `arith` takes, as do the ops that are modelled on it.
ON_INTEGERS = {
    **dict.fromkeys(("addi", "subi", "muli", "shli", "trunci"), OVERFLOW),
    **dict.fromkeys(("divsi", "divui", "shrsi", "shrui"), Flag.exact),
    **dict.fromkeys(("extui", "uitofp", "index_castui"), Flag.nneg),
    "ori": Flag.disjoint,
}


def spelt(flags: Flag) -> list[str]:
    singles = [str(flag.name) for flag in (flags & ~Flag.fast if Flag.fast in flags else flags)]
    return singles + ["fast"] * (Flag.fast in flags)


def flags_taken(traits: Traits) -> Flag:
    """The flags that an op with these traits may have."""
    listed = Flag(sum({HOLDERS[name] for name in traits.flags & HOLDERS.keys()}))
    dialect, _, name = traits.meaning.partition(".")
    in_arith = ON_INTEGERS.get(name, Flag.fast if name.endswith("f") else NO_FLAGS)
    return listed & in_arith if dialect == "arith" else listed


def flags_of(op: Op) -> Flag:
    found = NO_FLAGS
    for name in op.traits.flags & op.attributes.keys() & HOLDERS.keys():
        attribute = op.attributes[name]
        if isinstance(attribute, ir.UnitAttr):
            found |= HOLDERS[name]
        elif isinstance(attribute, ir.IntegerAttr):
            found |= HOLDERS[name] & OVERFLOW & attribute.value
        else:
            words = re.findall(r"\w+", str(attribute).partition("<")[2])
            found |= HOLDERS[name] & sum({Flag[word] for word in words if word in Flag.__members__})
    return found


def attributes_for(flags: Flag, dialect: str) -> dict[str, str]:
    """The text of each attribute that holds some of `flags`, by name. Only `arith` spells overflow in words."""
    fast = ", ".join(spelt(flags & Flag.fast))
    overflow = f"#arith.overflow<{', '.join(spelt(flags & OVERFLOW))}>"
    texts = {
        "overflowFlags": overflow if dialect == "arith" else f"{int(flags & OVERFLOW)} : i32",
        "fastmath": f"#arith.fastmath<{fast}>",
        "fastmathFlags": f"#{dialect}.fastmath<{fast}>",
    }
    return {name: texts.get(name, "unit") for name, held in HOLDERS.items() if flags & held}


def add_flags(op: Op, flags: Flag) -> None:
    for name, text in attributes_for(flags_of(op) | flags, op.dialect).items():
        if name in op.traits.flags and flags & HOLDERS[name]:
            op.set(name, ir.Attribute.parse(text))
            op.properties |= {name}

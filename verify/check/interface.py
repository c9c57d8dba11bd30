"""What can be compared without running anything: the public symbols, and all that is said about the module."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from eggfold.ir import schema
from eggfold.ir.model import Op, Program, walk
from eggfold.verify.interpret.constants import spelt
from eggfold.verify.interpret.promises import MODELLED, attributes_of
from eggfold.verify.interpret.remarks import PROMISES, remarks_on
from eggfold.verify.interpret.scalars import flags_of
from eggfold.verify.interpret.stablehlo.accuracy import leeway_of
from eggfold.verify.interpret.symbols import DESCRIPTIONS, is_external, is_global, is_private, symbols_of, top_level
from eggfold.verify.interpret.tensors import element_of

FLAGS = re.compile("overflowFlags|fastmath|isExact|nonNeg|isDisjoint|indices_are_sorted|unique_indices")
Remarks = dict[tuple[str, str], str]  # by what they are on, and their name


def interface(program: Program) -> dict[str, str]:
    """The type of each public symbol that the module defines."""
    types = {}
    with program.inside():
        for name, op in symbols_of(program).items():
            role = op.traits.role
            if isinstance(role, schema.Function) and any(op.regions) and not is_private(op):
                types[name] = f"a function {op.attributes.get(role.type)}"
            elif is_global(op) and not is_private(op) and not is_external(op):
                role = role if isinstance(role, schema.Global) else schema.Global()
                types[name] = f"a global {op.attributes.get(role.type)}"
    return types


def interface_change(before: Program, after: Program) -> str | None:
    new = interface(after)
    for name, old in interface(before).items():
        if new.get(name) != old:
            return f"public @{name} is {old} in BEFORE, and {new.get(name, 'private or missing')} in AFTER"
    return None


def symbol_remarks(name: str, op: Op) -> Remarks:
    is_own = is_private(op) and (is_global(op) or any(op.regions))
    if op.name in DESCRIPTIONS:
        return {}
    # A twin that stays may take the stricter alignment of one that goes.
    found = {(f"@{name}", key): text for key, text in remarks_on(op, ["alignment"] * is_own).items()}
    if is_own:  # its parameters may move, so what is said of them is compared as it runs
        return found
    if is_global(op):
        role = op.traits.role
        constant = not op.meets(role.mutable) if isinstance(role, schema.Global) else "constant" in op.attributes
        found |= {(f"@{name}", "constant"): "unit"} if constant else {}
    if str(op.attributes.get("unnamed_addr", 0))[0] != "0":
        found[f"@{name}", "unnamed_addr"] = str(op.attributes["unnamed_addr"])
    for kind, key in (("argument", "arg_attrs"), ("result", "res_attrs")):
        for position, entry in enumerate(attributes_of(op, key)):
            found |= {(f"{kind} {position} of @{name}", each): entry[each] for each in entry.keys() - MODELLED}
    return found


def module_remarks(program: Program) -> Remarks:
    found = {("the module", key): text for key, text in remarks_on(program.root).items()}
    for op in top_level(program):
        if op.name in DESCRIPTIONS and not any(op.regions):
            for key, text in remarks_on(op).items():
                found[op.name, key] = found.get((op.name, key), "") + text
    for name, op in symbols_of(program).items():
        is_modelled = is_global(op) or isinstance(op.traits.role, schema.Function) or op.name in DESCRIPTIONS
        if not (is_modelled or is_private(op)):
            found |= {(f"{op.name} @{name}", key): spelt(value) for key, value in op.attributes.items()}
    return found


def selectors(program: Program) -> dict[str, Op]:
    """The symbols inside descriptions, such as the groups of a comdat."""
    inner = (each for op in top_level(program) if op.name in DESCRIPTIONS for each in walk(op)[1:])
    return {op.attributes["sym_name"].value: op for op in inner if "sym_name" in op.attributes}


def unexplained_change(before: Program, after: Program) -> str | None:
    """An attribute with no model that differs between the modules, or between symbols of one name."""
    pairs = [(symbols_of(before), symbols_of(after)), (selectors(before), selectors(after))]
    sides = []
    for side, program in enumerate((before, after)):
        with program.inside():
            sides.append(module_remarks(program))
            for pair in pairs:
                for name in pair[0].keys() & pair[1].keys():
                    sides[-1] |= symbol_remarks(name, pair[side][name])
    old, new = sides
    for place, name in sorted(old.keys() | new.keys()):
        was, becomes = old.get((place, name)), new.get((place, name))
        if was != becomes and (becomes or name not in PROMISES | {"unnamed_addr"}):
            change = "loses" if becomes is None else "gains" if was is None else "changes"
            return f"no model of '{name}' on {place}, which AFTER {change}"
    return None


@lru_cache(maxsize=1)
def narrower_float(before: Program, after: Program, *, is_new: bool = False) -> str | None:
    """A float type, narrower than BEFORE's widest, to which AFTER converts or in which it computes more often.

    With `is_new`, BEFORE never does.
    """
    old, new = (Counter(use for op in walk(each.root) for use in float_uses(op)) for each in (before, after))
    widest = max((type_.width for type_ in before.types.known.values() if type_.is_float), default=0)
    gained = new.keys() - old.keys() if is_new else new - old
    return next((text for width, text, _ in sorted(gained) if width < widest), None)


def float_uses(op: Op) -> set[tuple[int, str, bool]]:
    """The width and the name of each float type that it gives, and whether it takes that type too."""
    taken, given = ({value.type.scalar for value in values} for values in (op.operands, op.results))
    return {(type_.width, type_.text, type_ in taken) for type_ in given if type_.is_float and taken}


def gained_flag(before: Program, after: Program) -> str | None:
    """A flag, or a lower precision, that more ops of one name have in AFTER. A run on the runtime need not show it."""
    old, new = (Counter(flagged(each)) for each in (before, after))
    for name, flag in sorted(new - old):
        if flag and not 0 < old[name, flag] == old[name, ""]:  # copies of ops that all had it are no gain
            return f"AFTER has more of '{name}' with {flag}, and IREE's runtime does not show what that allows"
    return None


def flagged(program: Program) -> Iterator[tuple[str, str]]:
    """Each op's name with each of its flags, and once with none."""
    with program.inside():
        for op in walk(program.root):
            texts = {key: str(value) for key, value in op.attributes.items() if FLAGS.search(key)}
            flags = {f"the flag {flag}" for flag in flags_of(texts) - {"none"}}
            flags |= {key for key in ("indices_are_sorted", "unique_indices") if texts.get(key) == "true"}
            if op.dialect == "stablehlo" and op.results and (element := element_of(op.results[0].type.scalar.text)):
                flags |= leeway_of(op, op.name.partition(".")[2], element) or set()
            yield from ((op.name, flag) for flag in ("", *flags))

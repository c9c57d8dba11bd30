"""The attributes of an op, wherever they stand: on it, in a list, on an argument or on a result."""

from collections.abc import Container, Iterator

from iree.compiler import ir

from eggfold.ir.hooks import hooks
from eggfold.ir.meanings import POSITIONAL, Meaning
from eggfold.ir.model import Op, string_of
from eggfold.ir.schema import Call, Choice, For, Function, Global, While

PROMISES = (Meaning.PROMISE, Meaning.SCOPED, Meaning.SUMMARY)
# A table must explain the attributes of these roles. Any other op merges only with one that has the same attributes.
RESHAPED = (Function, Call, Global, Choice, For, While)


def entry_name(entry: ir.Attribute) -> str:
    head = entry[0] if isinstance(entry, ir.ArrayAttr) and len(entry) else entry
    return string_of(head) if isinstance(head, ir.StringAttr) else str(head)


def named(op: Op, key: str) -> Iterator[tuple[str, ir.Attribute]]:
    """The name and value of the op's attribute `key` or, if that is a list of attributes, of each one in it."""
    attribute = op.attributes[key]
    if not isinstance(attribute, ir.ArrayAttr):
        yield key, attribute
    elif key in POSITIONAL and all(isinstance(entry, ir.DictAttr) for entry in attribute):
        yield from ((each.name, each.attr) for entry in attribute for each in entry)
    elif op.traits.attributes[key] is Meaning.LIST:
        yield from ((entry_name(entry), entry) for entry in attribute)
    else:
        yield key, attribute


def meaning(op: Op, *wanted: Meaning) -> dict[str, ir.Attribute]:
    """The attributes that have one of these meanings."""
    meanings = op.traits.attributes
    return {name: value for key in op.attributes for name, value in named(op, key) if meanings[name] in wanted}


def copied_arguments(op: Op) -> set[int]:
    """The positions of the arguments that the callee does not receive as they were passed, such as `byval` ones."""
    meanings, entries = op.traits.attributes, enumerate(op.attributes.get("arg_attrs", ()))
    return {position for position, entry in entries if any(meanings[each.name] is Meaning.COPY for each in entry)}


def objections(op: Op, key: str) -> tuple[str | None, str | None]:
    """Two names from attribute `key` or those in it: the first that no table explains, and the first that fixes a
    signature. Either may be None."""
    meanings = op.traits.attributes
    if meanings[key] is Meaning.PER_RESULT:
        return (key if for_results(op.attributes[key], [], len(op.results)) is None else None), None
    names = [name for name, _ in named(op, key)]
    unexplained = (name for name in names if meanings[name] in (None, Meaning.LIST))
    return next(unexplained, None), next((name for name in names if meanings[name] is Meaning.FIXES_SIGNATURE), None)


def at(op: Op, key: str, position: int) -> dict[str, ir.Attribute]:
    """The attributes of one argument, if `key` is `arg_attrs`, or of one result, if it is `res_attrs`."""
    entries = op.attributes.get(key, ())
    return {each.name: each.attr for each in entries[position]} if position < len(entries) else {}


def promises(op: Op) -> dict[str, ir.Attribute]:
    """The op's own attributes that are promises, flags included. Those of its arguments and results are left out."""
    return {name: value for name, value in op.attributes.items() if op.traits.attributes[name] in PROMISES}


def promises_at(op: Op, key: str, position: int) -> dict[str, ir.Attribute]:
    return {name: value for name, value in at(op, key, position).items() if op.traits.attributes[name] in PROMISES}


def drop_at(op: Op, key: str, position: int, names: set[str]) -> None:
    if names & (found := at(op, key, position)).keys():
        entries = list(op.attributes[key])
        entries[position] = ir.DictAttr.get({name: value for name, value in found.items() if name not in names})
        set_positional(op, key, entries)


def set_positional(op: Op, key: str, entries: list[ir.Attribute]) -> None:
    if any(len(entry) for entry in entries):
        op.set(key, ir.ArrayAttr.get(entries))
    else:
        op.drop([key])


def drop_named(op: Op, names: Container[str]) -> None:
    """Removes the attributes with these names from the op, and from its lists of attributes."""
    op.drop([key for key in op.attributes if key in names])
    for key in [key for key in op.attributes if op.traits.attributes[key] is Meaning.LIST]:
        op.set(key, ir.ArrayAttr.get([entry for name, entry in named(op, key) if name not in names]))


def drop_summaries(op: Op) -> None:
    drop_named(op, meaning(op, Meaning.SUMMARY))


def scoped_promises(op: Op) -> set[str]:
    """The names of the promises that cover a function's whole body or a loop. Those on arguments are left out."""
    names = (name for key in op.attributes if key not in POSITIONAL for name, _ in named(op, key))
    return {name for name in names if op.traits.attributes[name] is Meaning.SCOPED}


def for_results(attribute: ir.Attribute, kept: list[int], count: int) -> ir.Attribute | None:
    """An attribute with an entry for each of `count` results, cut down to these. None if it has no such form."""
    if isinstance(attribute, ir.ArrayAttr):
        return ir.ArrayAttr.get([attribute[position] for position in kept]) if len(attribute) == count else None
    found = (dialect.for_results(attribute, kept, count) for dialect in hooks("results").values())
    return next((each for each in found if each is not None), None)


def keep_results(op: Op, kept: list[int]) -> None:
    """Cuts the op's per-result attributes down to the `kept` results. Call it before the other results are removed."""
    for key in [key for key in op.attributes if op.traits.attributes[key] is Meaning.PER_RESULT]:
        if kept:
            op.set(key, for_results(op.attributes[key], kept, len(op.results)))
        else:
            op.drop([key])

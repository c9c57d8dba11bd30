"""What a relation or a function says of its fields: `(meaning (positive x) (> (signed x) 0))`."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from eggfold.ir.errors import InputError, suggestion
from eggfold.rules.language.compute import ARITHMETIC, ORDERINGS, PRIMITIVES
from eggfold.rules.language.own_names import OWN, TABLES
from eggfold.rules.language.syntax import Expr, Form, show, subforms, substitute, variables

USAGE = "as in (meaning (positive x) (> (signed x) 0)) or (meaning (= n (bound x)) (<= (signed x) n))"


class Meaning(NamedTuple):
    declaration: Form
    sorts: tuple[Expr, ...]
    parameters: tuple[str, ...]  # a function's value is the last
    conditions: tuple[Expr, ...]

    def of(self, *fields: Expr) -> list[Expr]:
        return [substitute(each, dict(zip(self.parameters, fields, strict=True))) for each in self.conditions]

    @property
    def merge(self) -> Expr:
        """A function's `:merge` expression, over `old` and `new`."""
        options = self.declaration[4:]
        return options[options.index(":merge") + 1] if ":merge" in options[:-1] else "old"


def read_meanings(commands: Sequence[Form], file: str) -> dict[str, Meaning]:
    declared = {each[1]: each for each in commands if each.head in TABLES and len(each) > 2}
    meanings: dict[str, Meaning] = {}
    for command in (each for each in commands if each.head == "meaning"):
        try:
            meaning = read_meaning(command, declared)
            if meanings.setdefault(str(meaning.declaration[1]), meaning) is not meaning:
                raise ValueError("it has a meaning already; write all its conditions in one")
        except ValueError as error:
            raise InputError(f"{file}:{command.line}: error: {str(error).replace(OWN, '')}") from None
    return meanings


def read_meaning(command: Form, declared: Mapping[Expr, Form]) -> Meaning:
    match command[1:]:
        case [("=", value, (str(name), *fields)), _, *_]:
            kind, parameters = "function", [*fields, value]
        case [(str(name), *parameters), _, *_] if name != "=":
            kind = "relation"
        case _:
            raise ValueError(f"'meaning' takes a fact and its conditions, {USAGE}")
    if not (declaration := declared.get(name)):
        raise ValueError(f"this file declares no relation or function '{name}'{suggestion(name, map(str, declared))}")
    sorts = declaration[2] if isinstance(declaration[2], Form) else ()
    if declaration.head != kind or len(parameters) != len(sorts) + (kind == "function"):
        raise ValueError(f"'{name}' is declared as {show(declaration)}; write its fact {USAGE}")
    if variables(*parameters) != parameters:
        raise ValueError(f"each field of '{name}' must be a variable of its own here")
    conditions, names = [], dict[str, Expr]()
    for condition in (substitute(each, names) for each in command[2:]):
        match condition:
            case ("=", str(new), value) if new not in parameters:
                names[new] = value
            case Form():
                conditions.append(condition)
            case _:
                raise ValueError(f"each condition stands in parentheses, {USAGE}")
    for unbound in (each for each in variables(*conditions) if each not in parameters):
        raise ValueError(f"unbound variable '{unbound}': it is no field of '{name}'")
    values = {name for name, sort in zip(parameters, sorts, strict=False) if sort == "Value"}
    for each in (each for each in subforms(*conditions) if each.head in PRIMITIVES):
        needs_numbers = each.head in ARITHMETIC | ORDERINGS or int in map(type, each)
        for value in (x for x in each[1:] if x in values and needs_numbers):
            raise ValueError(f"'{value}' is a value; its number is (signed {value}) or (unsigned {value})")
    return Meaning(declaration, tuple(sorts), tuple(map(str, parameters)), tuple(conditions))

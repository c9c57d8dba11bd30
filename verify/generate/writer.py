"""The text of one generated function, and the values in scope at its end."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple


class Var(NamedTuple):
    name: str
    type: str

    def __str__(self) -> str:
        return self.name


Vars = Sequence[Var]
Arm = Callable[[], Vars]
LoopBody = Callable[[Var, Vars], Vars]  # from the counter and the carried values to the next ones


@dataclass
class Line:
    text: str
    variants: Sequence[str] = ()  # what a near twin of the function may have instead


def names(values: Vars) -> str:
    return ", ".join(value.name for value in values)


def types(values: Vars) -> str:
    return ", ".join(value.type for value in values)


def typed(values: Vars) -> str:
    return f"{names(values)} : {types(values)}" if values else ""


def declared(values: Vars) -> str:
    return ", ".join(f"{value.name}: {value.type}" for value in values)


def target(label: str, values: Vars) -> str:
    return f"{label}({typed(values)})" if values else label


@dataclass
class Writer:
    lines: list[Line] = field(default_factory=list)
    scope: list[Var] = field(default_factory=list)
    used: set[Var] = field(default_factory=set)
    indent: int = 1
    count: int = 0

    @property
    def can_branch(self) -> bool:
        """The regions of `scf` hold one block."""
        return self.indent == 1

    def fresh(self, *types_: str) -> list[Var]:
        self.count += len(types_)
        return [Var(f"%v{number}", type_) for number, type_ in enumerate(types_, self.count - len(types_))]

    def label(self) -> str:
        self.count += 1
        return f"^b{self.count - 1}"

    def emit(self, text: str, *result_types: str, variants: Sequence[str] = ()) -> list[Var]:
        """Write an op. Its results are not in scope until they are offered."""
        results = self.fresh(*result_types)
        start = "  " * self.indent + (f"{names(results)} = " if results else "")
        self.lines.append(Line(start + text.rstrip(), [start + variant for variant in variants]))
        return results

    def value(self, text: str, type_: str, variants: Sequence[str] = ()) -> Var:
        return self.emit(text, type_, variants=variants)[0]

    def block(self, label: str, arguments: Vars = ()) -> None:
        header = f"{label}({declared(arguments)}):" if arguments else f"{label}:"
        self.lines.append(Line("  " * (self.indent - 1) + header))

    def offer(self, values: Vars) -> None:
        self.scope += values

    @contextmanager
    def nested(self, indent: int = 0) -> Iterator[None]:
        """What is defined inside does not dominate what follows."""
        size = len(self.scope)
        self.indent += indent
        yield
        self.indent -= indent
        del self.scope[size:]

"""The Python functions that rules call. Each folder's `functions.py` is imported when a rule first needs one."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from eggfold.rules.language.own_names import OWN

Function = Callable[..., Any]
Registered = TypeVar("Registered", bound=Function)
FUNCTIONS: dict[str, Function] = {}


def name_of(function: Function) -> str:
    return str(getattr(function, "__name__", "")).strip("_").replace("_", "-")


def function(registered: Registered) -> Registered:
    """Registers a function. Rules call it by its name, with dashes for underscores."""
    assert name_of(registered) not in FUNCTIONS, f"two functions are named '{name_of(registered)}'"
    FUNCTIONS[name_of(registered)] = registered
    return registered


@cache
def import_libraries() -> None:
    for path in sorted(Path(__file__).parents[1].glob("*/functions.py")):
        import_module(f"eggfold.rules.{path.parent.name}.functions")


def is_on_tensors(op: str) -> bool:
    """Whether the op is of a reference dialect for tensors: StableHLO, its companion CHLO, or our terms for LAPACK."""
    return op.startswith(("stablehlo.", "chlo.", "lapack."))


class Functions(Mapping[str, Function]):
    """The built-in functions and a user's own. The user's names get a suffix, so that the two cannot clash."""

    def __init__(self, own: Iterable[Function] = ()) -> None:
        self.own = {name_of(each) + OWN: each for each in own}
        self.own_names = {name.removesuffix(OWN) for name in self.own}
        self.bound: dict[str, Function] = {}  # ours, that depend on the tables in use

    def __getitem__(self, name: str) -> Function:
        import_libraries()
        return self.own.get(name) or self.bound.get(name) or FUNCTIONS[name]

    def __iter__(self) -> Iterator[str]:
        import_libraries()
        return iter(FUNCTIONS | self.bound | self.own)

    def __len__(self) -> int:
        return len([*iter(self)])

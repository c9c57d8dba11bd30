"""The part of a rule that runs in Python: calls, lists, and the arithmetic around them."""

import operator
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from eggfold.ir.integers import fits_i64
from eggfold.rules.language.literals import value_of_text
from eggfold.rules.language.own_names import OWN
from eggfold.rules.language.registry import Function
from eggfold.rules.language.syntax import Expr, Form, Text, variables
from eggfold.tensor.types import NoMatch, Tensor

Bindings = dict[str, Any]
PATTERNS = ("list", "tensor")  # they take a value apart as well as build one


def quotient(a: int, b: int) -> int | None:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1) if b else None


# As egglog has them: on 64 signed bits, with no result on overflow.
ARITHMETIC: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": quotient,
    "%": lambda a, b: None if (whole := quotient(a, b)) is None else a - b * whole,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": lambda a, b: ((a << b) + (1 << 63)) % (1 << 64) - (1 << 63) if 0 <= b < 64 else None,
    ">>": lambda a, b: a >> b if 0 <= b < 64 else None,
    "not-i64": operator.invert,
    "log2": lambda a: a.bit_length() - 1 if a > 0 else None,
    "abs": abs,
    "min": min,
    "max": max,
}
ORDERINGS: dict[str, Callable[..., Any]] = {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge}
EQUALITIES: dict[str, Callable[..., Any]] = {"=": operator.eq, "!=": operator.ne}
PRIMITIVES = ARITHMETIC | ORDERINGS | EQUALITIES
BOOLEANS = ("bool-=", "bool-<", "bool->", "bool-<=", "bool->=", "and", "or", "not", "xor")  # egglog's alone


def primitive(name: str, arguments: Sequence[Any]) -> Any:
    """Applies one of egglog's primitives, or raises NoMatch. On lists it works item by item, with a lone number used
    for every item, and an ordering must hold for all."""
    lists = [each for each in arguments if isinstance(each, tuple)]
    if lists and name not in EQUALITIES:
        if any(len(each) != len(lists[0]) for each in lists):
            raise NoMatch
        columns = [each if isinstance(each, tuple) else [each] * len(lists[0]) for each in arguments]
        results = tuple(primitive(name, row) for row in zip(*columns, strict=True))
        return results if name in ARITHMETIC else True
    if name not in EQUALITIES and not all(isinstance(each, int | float) for each in arguments):
        raise NoMatch
    try:
        result = PRIMITIVES[name](*arguments)
    except (ArithmeticError, TypeError):
        raise NoMatch from None
    if result is None or result is False or (isinstance(result, int) and not fits_i64(result)):
        raise NoMatch
    return result


def binds(pattern: Expr) -> set[str]:
    if isinstance(pattern, Form):
        return set().union(*map(binds, pattern[1:])) if pattern.head in PATTERNS else set()
    return set(variables(pattern))


def is_open(expr: Expr, bound: Collection[str]) -> bool:
    return expr == "_" or (
        any(is_open(each, bound) for each in expr[1:])
        if isinstance(expr, Form)
        else any(name not in bound for name in variables(expr))
    )


def as_step(fact: Expr, bound: set[str]) -> tuple[Expr, Expr] | None:
    """A fact as (pattern, expression whose value it must match), or None if it needs a variable not in `bound`."""
    if not isinstance(fact, Form) or fact.head != "=" or len(fact) != 3:
        return None if is_open(fact, bound) else ("_", fact)
    for pattern, known in (fact[1:], fact[:0:-1]):
        if not is_open(known, bound) and set(variables(pattern)) <= bound | binds(pattern):
            return pattern, known
    return None


def in_order(facts: Sequence[Expr], bound: set[str]) -> tuple[list[tuple[Expr, Expr]], list[Expr]]:
    """Orders facts as steps, each after those that bind its variables. Returns the steps and the facts left over, and
    adds the variables to `bound`."""
    steps, waiting = [], list(facts)
    while ready := next(((i, step) for i, fact in enumerate(waiting) if (step := as_step(fact, bound))), None):
        del waiting[ready[0]]
        steps.append(ready[1])
        bound |= binds(ready[1][0])
    return steps, waiting


def plain(value: Any) -> Any:
    """The value with lists as tuples, and NumPy's numbers as Python's, so that equal answers are one value."""
    if type(value) in (list, tuple, range):
        return tuple(map(plain, value))
    return value.item() if getattr(value, "ndim", None) == 0 else value


class CallError(Exception):
    """A function that a rule called raised an exception, which is this one's `__cause__`."""

    def __init__(self, call: Form, arguments: Sequence[Any]) -> None:
        self.call, self.arguments = call, arguments

    def __str__(self) -> str:
        given, cause = " ".join(str(each)[:60] for each in self.arguments), self.__cause__
        return f"'{self.call.head.removesuffix(OWN)}' failed on {given or 'nothing'}: {type(cause).__name__}: {cause}"


class Computer:
    def __init__(self, functions: Mapping[str, Function]) -> None:
        self.functions = functions

    def value(self, expr: Expr, bindings: Bindings) -> Any:
        if isinstance(expr, str):
            return bindings[expr] if expr not in ("true", "false") else expr == "true"
        if not isinstance(expr, Form):
            return value_of_text(expr.value) if isinstance(expr, Text) else expr
        head, arguments = expr.head, [self.value(each, bindings) for each in expr[1:]]
        if head == "list":
            return tuple(arguments)
        if head == "tensor":
            element, *sizes = arguments
            if not isinstance(element, str) or not all(isinstance(size, int) and size >= -1 for size in sizes):
                raise NoMatch
            return Tensor(tuple(sizes), element)
        if head in PRIMITIVES:
            return primitive(head, arguments)
        try:
            result = plain(self.functions[head](*arguments))
        except (NoMatch, MemoryError):
            raise
        except Exception as error:
            raise CallError(expr, arguments) from error
        if result is None or result is False:
            raise NoMatch
        return result

    def match(self, pattern: Expr, value: Any, bindings: Bindings) -> bool:
        if isinstance(pattern, str) and pattern not in ("true", "false"):
            return pattern == "_" or bindings.setdefault(pattern, value) is value or bindings[pattern] == value
        if not isinstance(pattern, Form) or pattern.head not in PATTERNS:
            try:
                return bool(self.value(pattern, bindings) == value)
            except NoMatch:
                return False
        if not isinstance(value, tuple if pattern.head == "list" else Tensor):
            return False
        parts = (value.element, *value.shape) if isinstance(value, Tensor) else value
        pairs = zip(pattern[1:], parts, strict=False)
        return len(parts) == len(pattern) - 1 and all(self.match(each, part, bindings) for each, part in pairs)

    def run(self, steps: Sequence[tuple[Expr, Expr]], bindings: Bindings) -> bool:
        try:
            return all(self.match(pattern, self.value(expr, bindings), bindings) for pattern, expr in steps)
        except NoMatch:
            return False

    def solve(self, facts: Sequence[Expr], bindings: Bindings) -> bool:
        """Whether the facts hold. What they bind is added. Raises KeyError if one needs a variable that none binds."""
        steps, waiting = in_order(facts, bound := set(bindings))
        if waiting:
            raise KeyError(next((name for name in variables(*waiting) if name not in bound), "_"))
        return self.run(steps, bindings)

"""Rules and their files, as records."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from eggfold.ir.errors import InputError
from eggfold.ir.flags import Flag
from eggfold.rules.language.meanings import Meaning
from eggfold.rules.language.syntax import Expr, Form, rebuilt, show, subforms, substitute

ROOT = "root#"  # the variable for what a rewrite matched
MAX_RULE_LENGTH = 10_000
Place = tuple[int, ...]  # the path to an op in a term: which operand to go to, at each step from the top


@dataclass(frozen=True, slots=True, eq=False)
class Rule:
    name: str
    file: str
    line: int
    identity: str  # the comment above it
    query: tuple[Expr, ...]
    actions: tuple[Expr, ...]
    subsumes: bool = False
    both_ways: bool = False  # it is one direction of a `birewrite`
    built_in: bool = False
    ruleset: str = ""  # if built in, when it runs: see rule_set.py
    fast_math: bool = False  # it holds only for real, finite numbers
    is_definition: bool = False  # it goes from a defined op to what that equals, or back
    any_type: bool = False  # if built in, it is argued for the types that its proof leaves out
    sets: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # of ops, as its file declares them
    meanings: Mapping[str, Meaning] = field(default_factory=dict)  # of its file's relations and functions
    matched_flags: Mapping[Place, Flag] = field(default_factory=dict)  # those that its left side must have
    built_flags: Mapping[Place, Flag] = field(default_factory=dict)  # those that its right side gets

    @property
    def has_flags(self) -> bool:
        return bool(self.matched_flags or self.built_flags)

    @property
    def topic(self) -> str:
        return self.file.removesuffix(".egg") if self.built_in and not self.is_definition else Path(self.file).stem

    @property
    def full_name(self) -> str:
        return f"{self.topic}/{self.name}"

    @property
    def is_commute(self) -> bool:
        """Whether it is the built-in `commute`, which stands for one rule for each commutative op."""
        return self.built_in and self.name == "commute"

    def error(self, cause: str, where: Expr | None = None) -> InputError:
        line = where.line if isinstance(where, Form) and where.line else self.line
        return InputError(f"{self.file}:{line}: error: {cause}")

    def forms(self) -> list[Form]:
        """Every form of the query and the actions, outermost first."""
        return subforms(*self.query, *self.actions)

    def patterns(self) -> dict[str, Expr]:
        """The variables that the query binds to a term."""
        bindings = [fact for fact in self.query if isinstance(fact, Form) and fact.head == "=" and len(fact) == 3]
        pairs = (pair for fact in bindings for pair in (fact[1:], fact[:0:-1]))
        terms = ((a, b) for a, b in pairs if isinstance(b, Form) and ("." in b.head or b.head[:1].isupper()))
        return {a: b for a, b in terms if isinstance(a, str)}

    def expand(self, expr: Expr) -> Expr:
        """The expression with each variable of `patterns` replaced by its term."""
        patterns = self.patterns()
        for name in (*patterns, *reversed(patterns)):
            expr = substitute(expr, {name: patterns[name]}) if len(show(expr)) < MAX_RULE_LENGTH else expr
        return expr

    def equations(self) -> Iterator[tuple[str, Form, Expr]]:
        """For each union with something that the query matched: its variable, its pattern and the other side."""
        patterns = self.patterns()
        for action in self.actions:
            if isinstance(action, Form) and action.head == "union" and len(action) == 3:
                for root, other in (action[1:], action[:0:-1]):
                    if isinstance(root, str) and isinstance(pattern := patterns.get(root), Form):
                        yield root, pattern, other
                        break


@dataclass(frozen=True, slots=True, eq=False)
class RuleFile:
    name: str
    declarations: tuple[Form, ...]
    rules: tuple[Rule, ...]
    tested_by: str  # what its `; Tested by` line names

    @property
    def folder(self) -> str:
        return self.name.partition("/")[0]


def exact(rules: Sequence[Rule]) -> tuple[Rule, ...]:
    """The rules that hold without fast math. Those that regroup are restricted to integers."""
    return tuple(map(on_integers, (rule for rule in rules if not rule.fast_math)))


@lru_cache(maxsize=4096)
def on_integers(rule: Rule) -> Rule:
    def narrowed(each: Form) -> Form:
        return Form(("integral", *each[1:]), each.line) if each.head == "reassociable" else each

    if not any(each.head == "reassociable" for each in subforms(*rule.query)):
        return rule
    return replace(rule, query=tuple(rebuilt(fact, narrowed) for fact in rule.query))

"""A rule cut short at each piece of its pattern and each condition. The longest that matches shows what stopped it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count

from eggfold.rules.language.compute import in_order
from eggfold.rules.language.rule import Rule
from eggfold.rules.language.sorts import Grammar, Sort, Sorts
from eggfold.rules.language.syntax import Expr, Form, form, is_op, subforms, variables

Path = tuple[int, ...]
DECLARED = {Sort.VALUE: "Value", Sort.TYPE: "Type"}


@dataclass(frozen=True, slots=True, eq=False)
class Probe:
    rule: Rule  # it puts the values of `columns` in a relation of its own name
    columns: dict[str, Sort]  # the first is what the whole pattern matched
    progress: float  # the share of the rule that has matched
    obstacle: Expr | None  # the next piece or condition, if there is one
    place: str | None = None  # of that piece, in words. The second column is then what stands there

    @property
    def declaration(self) -> Form:
        return form("relation", self.rule.name, Form(DECLARED.get(sort, "i64") for sort in self.columns.values()))


def is_term(expr: Expr) -> bool:
    return isinstance(expr, Form) and (is_op(expr) or expr.head[:1].isupper())


class Prober:
    def __init__(self, grammar: Grammar) -> None:
        self.grammar, self.names = grammar, map("Probe#{}".format, count())

    def probes(self, rule: Rule) -> Iterator[Probe]:
        """The probes of a rule whose shorthand has been expanded."""
        root, pattern = next(iter(rule.patterns().items()), (None, None))
        if not root or not isinstance(pattern, Form):
            return
        conditions = [fact for fact in rule.query if fact not in (("=", root, pattern), ("=", pattern, root))]
        pieces = [path for path in self.paths(pattern) if self.constrains(pattern, path)]
        whole = len(pieces) + len(conditions)
        for done, path in enumerate(pieces):
            parent = at(pattern, path[:-1])
            assert isinstance(parent, Form)
            is_number = parent.head in ("Int", "Float") and path[-1] == 2
            place = f"{'its number' if is_number else self.grammar.slots(parent)[path[-1] - 1].name} of {parent.head}"
            query = (form("=", root, cut(pattern, pieces[done:])),)
            yield self.probe(rule, query, [root, hole(path)], done / whole, at(pattern, path), place)
        query = (form("=", root, pattern),)
        for done, fact in enumerate(in_turn(conditions, set(variables(*query))), len(pieces)):
            known = [name for name in variables(fact) if name in variables(*query)]
            yield self.probe(rule, query, [root, *known], done / whole, fact)
            query += (fact,)  # type: ignore[assignment]
        yield self.probe(rule, query, [root], 1, None)

    def probe(
        self,
        rule: Rule,
        query: tuple[Expr, ...],
        names: list[str],
        progress: float,
        obstacle: Expr | None,
        place: str | None = None,
    ) -> Probe:
        name = next(self.names)
        probe = replace(rule, name=name, query=query, actions=(), subsumes=False, any_type=True, is_definition=False)
        sorts = Sorts(probe, self.grammar).variables
        columns = {each: sorts.get(each, Sort.DATA) for each in names if sorts.get(each) is not Sort.OTHER}
        return Probe(replace(probe, actions=(form(name, *columns),)), columns, progress, obstacle, place)

    def paths(self, pattern: Form) -> list[Path]:
        """The path of each field, from the top down. The ops of a level come before its types, which say less."""
        found, level = list[Path](), [tuple[int, ...]()]
        while level:
            terms = [(path, term) for path in level if isinstance(term := at(pattern, path), Form) and is_term(term)]
            level = [(*path, place) for path, term in terms for place in range(1, len(term))]
            found += sorted(level, key=lambda path: not is_term(at(pattern, path)))
        return found

    def constrains(self, pattern: Form, path: Path) -> bool:
        """Whether the piece at this path narrows the match. A variable does so only where it is repeated."""
        piece, paths = at(pattern, path), self.paths(pattern)
        return not isinstance(piece, str) or any(at(pattern, each) == piece for each in paths[: paths.index(path)])


def in_turn(conditions: list[Expr], bound: set[str]) -> Iterator[Expr]:
    """As written, but that each comes after those which bind its variables."""
    waiting = list(conditions)
    while waiting:
        ready = (each for each in waiting if in_order([each], set(bound))[0] or any(map(is_term, subforms(each))))
        waiting.remove(fact := next(ready, waiting[0]))
        bound.update(variables(fact))
        yield fact


def at(expr: Expr, path: Path) -> Expr:
    for place in path:
        assert isinstance(expr, Form)
        expr = expr[place]
    return expr


def hole(path: Path) -> str:
    return f"at#{'-'.join(map(str, path))}"


def cut(expr: Expr, left_out: list[Path], path: Path = ()) -> Expr:
    """With a new variable for each piece that is left out."""
    if path in left_out:
        return hole(path)
    if not isinstance(expr, Form) or not is_term(expr):
        return expr
    return Form(
        (expr[0], *(cut(item, left_out, (*path, place)) for place, item in enumerate(expr) if place)), expr.line
    )

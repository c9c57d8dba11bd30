"""egglog, behind the few operations that eggfold needs."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING, Any

from eggfold.engine.agenda import Agenda
from eggfold.engine.encode.terms import UNION, Row
from eggfold.engine.native import bindings, fill, table_sizes
from eggfold.ir.errors import InputError, InternalError
from eggfold.rules.language.rule_set import FOLD, PendingRule, RulePart, RuleSet, on_each_row, row_of
from eggfold.rules.language.syntax import Form, form, show
from eggfold.rules.language.translate import SUBSUMED

if TYPE_CHECKING:
    from eggfold.engine.trial_process import TrialProcess

Class = Any  # egglog's opaque value
HEAD = re.compile(r'(?:\(unstable-fn "|\()([^\s()"]+)')
SORTS = ("Value", "Column", "Type", "Shape")


@cache
def loader(declaration: Form) -> RulePart:
    """A relation of integers that `input` can fill, and the rule that turns its rows into terms."""
    kind, name, fields, *result = declaration
    assert isinstance(fields, Form)
    has_value = kind == "function" and result[0] != "Unit"
    sorts = [*fields, *result[:has_value]]
    columns = [f"c{position}" for position in range(len(sorts))]
    terms = [f"({sort}Id {column})" if sort in SORTS else column for sort, column in zip(sorts, columns, strict=True)]
    if kind == "constructor":
        columns.insert(0, "handle")
        action = f"(union ({result[0]}Id handle) ({name} {' '.join(terms)}))"
    elif kind == "function":
        action = f"(set ({name} {' '.join(terms[: len(fields)])}) {terms[-1] if has_value else '()'})"
    else:
        action = f"({name} {' '.join(terms)})"
    row = f"({name}.row {' '.join(columns)})"
    rule = f"(rule ({row}) ({action} (delete {row})) :ruleset load#{name})"
    return RulePart("load", f"load#{name}", f"(relation {name}.row ({'i64 ' * len(columns)})) {rule}")


@cache
def watcher(declaration: Form) -> str:
    """A rule that matches each new or changed row of a table, so that its count of matches shows whether there are any.
    It also gives each new term its type."""
    kind, name, fields, *result = declaration
    row = show(row_of(name, fields))
    is_term = kind == "constructor" and result == ["Value"] and isinstance(fields, Form) and fields.head == "Type"
    query, action = row if kind == "relation" else f"(= e {row})", "(set (type-of e) f0)" if is_term else ""
    return f'(rule ({query}) ({action}) :ruleset watch :name "{name}")'


def eraser(declaration: Form, ruleset: str) -> PendingRule:
    kind, name, fields, *_ = declaration
    assert isinstance(fields, Form) and isinstance(name, str)
    columns = " ".join(f"c{position}" for position in range(len(fields)))
    row = f"({name} {columns})"
    erased = " ".join(f"(delete ({each} {columns}))" for each in {name, name.removesuffix(SUBSUMED)})
    return on_each_row(name, ruleset, row if kind == "relation" else f"(= value {row})", erased)


def as_lines(rows: list[Row]) -> str:
    line = "\t".join(["%d"] * len(rows[0])) + "\n"
    return line * len(rows) % tuple(chain.from_iterable(rows))


class EGraph:
    def __init__(self, rule_set: RuleSet, trial_process: "TrialProcess | None" = None) -> None:
        self.egraph, self.trial_process = bindings.EGraph(), trial_process
        self.declarations = {**rule_set.declarations, UNION: Form(("relation", UNION, Form(("Value", "Value"))))}
        self.parsed: dict[str, list[object]] = {}
        self.integers: dict[int, Class] = {}
        self.asked: dict[Row, bool] = {}  # whether each question had an answer
        self.loaded: list[dict[str, list[Row]]] | None = None  # kept only while it can be erased
        self.kept, self.erasures = 0, 0
        self.known_sizes: Counter[str] | None = None
        self.undeclared = frozenset(name for name, each in rule_set.declarations.items() if each.head != "sort")
        sorts = [each for each in rule_set.declarations.values() if each.head == "sort"]
        handles = [form("constructor", f"{sort}Id", form("i64"), sort) for sort in SORTS]
        self.declare("".join(map(show, [*sorts, *handles, form("ruleset", FOLD), form("ruleset", "watch")])))
        for command in rule_set.commands:
            self.declare(command.text, command.place)
        tables = [*handles, *(each for each in rule_set.declarations.values() if each.head != "sort")]
        erasers = [eraser(self.declarations["Ask"], "answered"), eraser(self.declarations["Decided"], "read")]
        erasers += [eraser(each, "erase") for each in tables]
        self.agenda = Agenda(rule_set.pending + erasers)
        self.always_awake = {FOLD, *rule_set.users_rules}
        self.defined: dict[str | tuple[str, ...], str] = {}  # the ruleset of each part, and of each set of them
        self.pushed: list[tuple[dict[str | tuple[str, ...], str], frozenset[str]]] = []  # a pop takes these away too

    def define(self, part: RulePart) -> None:
        if part.name not in self.defined:
            self.defined[part.name] = part.name
            self.declare(f"(ruleset {part.name}) {part.text}")

    def prepare(self, *rulesets: str, parts: Iterable[RulePart] = ()) -> str:
        """The command for one iteration of these parts, and of what can match in the rulesets."""
        names = [ruleset for ruleset in rulesets if ruleset in self.always_awake]
        for part in chain(parts, *map(self.agenda.due, rulesets)):
            names.append(part.name)
            self.define(part)
        if (key := tuple(names)) not in self.defined:
            self.defined[key] = f"together#{len(self.defined)}"
            self.declare(f"(unstable-combined-ruleset {self.defined[key]} {' '.join(key)})")
        return f"(run {self.defined[key]} 1)"

    def run(self, *rulesets: str, place: str = "", parts: Iterable[RulePart] = ()) -> Any:
        """Runs one iteration, and returns egglog's report. None if no rule was due."""
        command = self.prepare(*rulesets, parts=parts)
        self.agenda.ran(*rulesets)
        if command == self.prepare() and not self.trial_process:  # whose copy has taken the step, and so expects it
            return None
        report = self.command(command, place)[0].report
        if report.updated:
            self.watch()
        return report

    def watch(self) -> None:
        """Tells the agenda which tables have changed."""
        report = self.command("(run watch 1)")[0].report
        self.agenda.note(table for table, count in report.num_matches_per_rule.items() if count)
        self.agenda.note(["type-of"] if report.updated else [])

    @contextmanager
    def guard(self, place: str) -> Iterator[None]:
        try:
            yield
        except (KeyboardInterrupt, SystemExit, MemoryError):
            raise
        except BaseException as error:  # a Rust panic is not an Exception
            lines = str(getattr(error, "context", error)).strip().splitlines()
            cause = " ".join(line.strip() for line in lines if not line.startswith("In ")) or lines[-1]
            cause = re.sub(r"(?<=\w)/\d+\b|\?(?=\w)", "", cause)[:500]
            raise (InputError(f"{place}: error: {cause}") if place else InternalError(f"egglog: {cause}")) from None

    def command(self, text: str, place: str = "") -> list[Any]:
        """Runs a command that may change rows. Its parse is cached, as it is likely to come again."""
        self.known_sizes = None
        return self.execute(text, place, self.parsed)

    def declare(self, text: str, place: str = "") -> list[Any]:
        """Runs a command that changes no row."""
        return self.execute(text, place, {})

    def execute(self, text: str, place: str, parsed: dict[str, list[object]]) -> list[Any]:
        if needed := self.undeclared.intersection(HEAD.findall(text)):  # a table takes time, and most are never used
            self.undeclared -= needed
            tables = [self.declarations[name] for name in sorted(needed)]
            self.declare("".join([*map(show, tables), *map(watcher, tables)]))
        if self.trial_process:
            self.trial_process.journal.append(text)
        with self.guard(place):
            if text not in parsed:
                parsed[text] = self.egraph.parse_program(text)
            return list(self.egraph.run_program(*parsed[text]))

    def reset(self, *, undoes_by_erasing: bool) -> None:
        """Empties the e-graph for a new program. With `undoes_by_erasing`, `undo` erases and reloads: egglog's push
        copies every rule, which costs more than to load a small program again."""
        self.erase()
        self.agenda.clear()
        self.loaded = [] if undoes_by_erasing else None

    def mark(self) -> None:
        if self.loaded is None:
            self.command("(push)")
            self.pushed.append((dict(self.defined), self.undeclared))
        else:
            self.kept = len(self.loaded)

    def undo(self) -> None:
        """Goes back to what was loaded at `mark`. What rules derived from it may have to be found again."""
        if self.loaded is None:
            self.pop()
            return
        kept = self.loaded[: self.kept]
        self.erase()
        self.load({table: [row for rows in kept for row in rows.get(table, ())] for rows in kept for table in rows})

    def pop(self) -> None:
        self.command("(pop)")
        self.defined, self.undeclared = self.pushed.pop()
        self.integers.clear()
        self.asked.clear()
        self.agenda.note(self.agenda.filled)  # what was due at the push is due again

    def erase(self) -> None:
        while self.pushed:
            self.pop()
        self.agenda.note(self.sizes())
        self.run("erase")
        self.asked.clear()
        self.loaded, self.erasures = [], self.erasures + 1
        if self.sizes():
            raise InternalError("egglog: the e-graph was not emptied")

    def load(self, rows: dict[str, list[Row]], *rulesets: str) -> None:
        """Loads the rows into the e-graph, and empties `rows`. The rulesets run in the same iteration."""
        if not rows:
            if rulesets:
                self.run(*rulesets)
            return
        if self.loaded is not None:
            self.loaded.append(dict(rows))
        loaders = [loader(self.declarations[table]) for table in sorted(rows)]
        for part in loaders:
            self.define(part)
        relations = {f"{table}.row": as_lines(each) for table, each in rows.items()}
        if self.trial_process:
            self.trial_process.journal.append(relations)
        with self.guard(""):
            fill(self.egraph, relations)
        rows.clear()
        self.run(*rulesets, parts=loaders)

    def step(self, ruleset: str, place: str = "") -> tuple[bool, Counter[int]]:
        """Runs one iteration. Returns whether anything changed, and the matches of each rule, by its number."""
        matches: Counter[int] = Counter()
        if not (report := self.run(ruleset, place=place)):
            return False, matches
        for name, count in report.num_matches_per_rule.items():
            if count and (number := name.partition("#")[0]).isdigit():
                matches[int(number)] += count
        return report.updated, matches

    def sizes(self) -> Counter[str]:
        if self.known_sizes is None:
            self.known_sizes = Counter(table_sizes(self.egraph))
        return self.known_sizes

    def classes(self, handles: Iterable[int]) -> dict[int, Class]:
        found = {}
        for handle in handles:
            if handle not in self.integers:
                literal = bindings.Lit(bindings.PanicSpan(), bindings.Int(handle))
                self.integers[handle] = self.egraph.eval_expr(literal)[1]
            found[handle] = self.egraph.lookup_function("ValueId", [self.integers[handle]])
        return found

    def numbers(self, relation: str, count: int) -> list[Row]:
        """The first `count` rows of a relation that holds only integers."""
        if relation in self.undeclared:
            return []
        printed = self.declare(f"(print-function {relation} {count})")[0]
        dag = printed.termdag
        return [tuple(dag.get(field).value.value for field in dag.get(row).args) for row, _ in printed.terms]

    def freeze(self) -> Callable[[str], list[Any]]:
        """Takes a snapshot, and returns a function from a table's name to its rows."""
        tables = self.egraph.freeze().functions
        return lambda name: list(tables[name].rows) if name in tables else []

    def close(self) -> None:
        """Frees egglog's e-graph now. That must happen in the thread that made it, and the collector may run in any."""
        del self.egraph
        if self.trial_process:
            self.trial_process.stop()

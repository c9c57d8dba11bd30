"""What became of a global, a function or a value, and why."""

from collections import defaultdict
from collections.abc import Iterator

from eggfold.engine.classes import Classes, describe
from eggfold.extract.cost import CostModel
from eggfold.ir.analysis.symbols import Symbols, is_symbol, name_of
from eggfold.ir.errors import InputError, suggestion
from eggfold.ir.io.lift import place
from eggfold.ir.model import Op, Program, Value, walk
from eggfold.ir.schema import Global
from eggfold.report.obstacles import Obstacles
from eggfold.report.why.derivations import Derivations
from eggfold.report.why.steps import by
from eggfold.runs import run_on
from eggfold.setup import Setup

BOOKKEEPING = ("duplicate-argument", "duplicate-result", "duplicate-carried", "fuse-globals", "fuse-held-globals")


def explain(program: Program, names: dict[Value, str], name: str, setup: Setup) -> list[str]:
    with program.inside():
        symbols = Symbols(program)
        explainer = Explainer(program, names, find(name, symbols, names), setup.cost)
        run_on(program, setup, explainer)
        return list(explainer.story())


def find(name: str, symbols: Symbols, names: dict[Value, str]) -> list[Op | Value]:
    """`@symbol`, `%value` in every function that has one, or `@function:%value`."""
    known: dict[str, list[Op | Value]] = defaultdict(list)
    for members in symbols.members.values():
        for text, symbol in members.items():
            known[f"@{text}"] += [] if symbol in known[f"@{text}"] else [symbol]
    for function in symbols.functions:
        scope = f"@{name_of(function)}:" if is_symbol(function) else ""
        for value in filter(names.__contains__, values_in(function)):
            for key in {names[value], names[value].partition("#")[0]}:
                for prefix in {"", scope}:
                    known[prefix + key].append(value)
    spelt = name.replace('"', "")
    for key in (spelt, f"@{spelt}", f"%{spelt}"):
        if key in known:
            return known[key]
    cause = f"no global, function or value is named '{name}'"
    raise InputError(f"{symbols.program.name}: error: {cause}{suggestion(spelt, known)}")


def values_in(root: Op) -> Iterator[Value]:
    for op in walk(root):
        yield from op.results
        yield from (argument for region in op.regions for block in region for argument in block.args)


class Explainer(Derivations):
    """Keeps the latest thing that was known of each subject, for it may be gone by the next round."""

    def __init__(self, program: Program, names: dict[Value, str], subjects: list[Op | Value], cost: CostModel) -> None:
        super().__init__(names, cost, [each for each in subjects if isinstance(each, Value)])
        self.program, self.asked = program, subjects
        self.parts = {each: self.parts_of(each) for each in subjects if isinstance(each, Op)}
        self.watched = [*subjects, *(part for parts in self.parts.values() for part in parts)]
        self.labels = {each: self.label(each) for each in self.watched}
        self.fates: dict[Op | Value, str] = {}
        self.obstacles: dict[Op | Value, list[str]] = {}

    def parts_of(self, symbol: Op) -> list[Value]:
        return list(symbol.regions[0][0].args) if symbol.isolated and symbol.regions and symbol.regions[0] else []

    def label(self, subject: Op | Value) -> str:
        if isinstance(subject, Op):
            return f"@{name_of(subject)} ({place(subject, self.program.name)})"
        return f"{self.names.get(subject, 'a value')} ({place(subject.op or subject.block.parent, self.program.name)})"

    def merged(self, survivors: dict[Op, Op]) -> None:
        for subject in survivors.keys() & self.watched:
            self.fates[subject] = f"merged into its twin @{name_of(survivors[subject])}, by the pass merge-twins"

    def saturated(self, classes: Classes) -> None:
        obstacles = Obstacles(classes, self.names)
        for subject in self.watched:
            handle = (classes.encoding.globals if isinstance(subject, Op) else classes.encoding.handles).get(subject)  # type: ignore[arg-type]
            if handle is not None:
                self.fates[subject] = self.fate(subject, classes.of_handle[handle], classes)
            if (handle is not None or isinstance(subject, Op)) and not classes.encoding.analysis.part.left_out:
                self.obstacles[subject] = list(obstacles.of(subject))

    def fate(self, subject: Op | Value, number: int, classes: Classes) -> str:
        """What to say of the subject if this round removes it."""
        encoding, fired = classes.encoding, classes.fired[number]
        telling = [rule for rule in fired if rule.name not in BOOKKEEPING]
        if literal := classes.constants.get(number):
            return f"became the constant {describe(literal)}, {by(telling)}"
        handles: dict[Op, int] | dict[Value, int] = encoding.globals if isinstance(subject, Op) else encoding.handles
        first = next(each for each, handle in handles.items() if classes.of_handle[handle] == number)
        if isinstance(first, Value) and self.label(first) == self.labels[subject] and first is not subject:
            return f"merged with another of its name, {by(telling or fired)}"
        if first is not subject:
            return f"{'fused with' if isinstance(first, Op) else 'became'} {self.label(first)}, {by(telling or fired)}"
        if symbol := classes.finals.get(number):
            return f"became a load of @{name_of(symbol)}, {by(telling)}"
        for function, (position,) in classes.conclusions["LoadMoves"]:
            if function.regions[0][0].args[position] is subject:
                symbol = encoding.analysis.symbols.accessed[encoding.loads_to_move[function, position]]
                return f"became a load of @{name_of(symbol)} in the callee, by the rule load-moves-in"
        if isinstance(subject, Value) and telling and subject.op in encoding.named:
            return f"was rewritten, or left unused, {by(telling)}"
        return ""

    def story(self) -> Iterator[str]:
        present = {*walk(self.program.root), *values_in(self.program.root)}

        def tell(subject: Op | Value, indent: str) -> Iterator[str]:
            if subject in present:
                yield f"{indent}{self.labels[subject]} stayed"
                yield from (f"{indent}  {line}" for line in self.obstacles.get(subject, ()))
                return
            is_global = isinstance(subject, Op) and isinstance(subject.traits.role, Global)
            unused = "nothing that matters reads it" if is_global else "nothing that matters uses it"
            fate = self.fates.get(subject) or f"was removed: {unused}"
            is_rewritten = isinstance(subject, Value) and self.steps(subject) and not fate.startswith("became")
            yield f"{indent}{self.labels[subject]} {'was rewritten' if is_rewritten else fate}"

        for subject in self.asked:
            yield from tell(subject, "")
            yield from (f"  {line}" for line in (self.lines(subject) if isinstance(subject, Value) else ()))
            for part in self.parts[subject] if isinstance(subject, Op) and subject in present else ():
                yield from tell(part, "  ")

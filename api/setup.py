"""Options, with the files that they name read and checked."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from iree.compiler import ir

from eggfold.extract.cost import CostModel, built_in_names, load_cost
from eggfold.ir.errors import InputError
from eggfold.ir.io.lift import Lift, lift
from eggfold.ir.io.reading import parse_program
from eggfold.ir.io.text import verified
from eggfold.ir.model import Program, walk
from eggfold.ir.tables import Tables, load_tables
from eggfold.options import Settings
from eggfold.passes.schedule import TOPICS
from eggfold.rules.language.catalogue import default_files, named_files, optional_files, our_files, select
from eggfold.rules.language.expansion import expansion_of
from eggfold.rules.language.loader import parse_rules
from eggfold.rules.language.python_api import as_text
from eggfold.rules.language.rule import Rule, RuleFile, exact
from eggfold.rules.language.rule_set import RuleSet, compile_rules
from eggfold.rules.language.vocabulary import FEW, Signature, Vocabulary, own_signature


def file_names(topic: str) -> set[str]:
    return {topic, f"{topic}.egg", f"rules/{topic}.egg"}


PASS_NAMES = {*TOPICS, *(f"{topic}/{name}" for name, topic in TOPICS.items())}


@dataclass(frozen=True, slots=True)
class Setup:
    options: Settings
    tables: Tables
    files: tuple[RuleFile, ...]
    rules: tuple[Rule, ...]
    cost: CostModel

    @classmethod
    def of(cls, options: Settings, cost: CostModel | None = None) -> "Setup":
        cost = cost or load_cost(options.cost)
        implied = {"tensor": options.fast_math, "regroup": cost.file.path}
        wanted = (*cost.file.rules, *(name for name, is_on in implied.items() if is_on))
        built_in = (*default_files(), *(file for name in wanted for file in our_files(name)))
        files = tuple(dict.fromkeys((*(built_in if options.default_rules else ()), *rule_files(options.rules))))
        disabled = [name for name in options.disable if name not in PASS_NAMES]
        rules = select(files, disabled, (*default_files(), *optional_files()) if disabled else ())
        return cls(options, load_tables(options.dialects), files, rules if options.fast_math else exact(rules), cost)

    def passes(self, cost: CostModel) -> set[str]:
        """The names of the enabled passes. A pass goes on and off with the rules of its topic, and a user's rule of its
        name turns it on too."""
        options = self.options
        offered = TOPICS.keys() if options.default_rules else TOPICS.keys() & {rule.name for rule in self.rules}
        named = {name: {name, f"{TOPICS[name]}/{name}", *file_names(TOPICS[name])} for name in offered}
        switches = {"hoist": options.hoist, "inline": options.inline or cost.file.inline}
        switches |= {name: names.isdisjoint(options.disable) for name, names in named.items()}
        return {name for name, is_on in switches.items() if is_on}

    def parse(self, source: str | bytes, name: str, lift: Lift = lift) -> Program:
        unregistered = self.options.allow_unregistered_dialect or bool(self.options.dialects)
        return parse_program(
            source, name, allow_unregistered=unregistered, foreign=self.options.foreign, tables=self.tables, lift=lift
        )

    def program_of(self, source: Any) -> Program:
        if isinstance(source, ir.Module) and not self.options.foreign:
            return lift(verified(source, "<input>"), self.tables, "<input>")
        if hasattr(source, "operation"):  # another package's module, or an op
            generic = self.options.foreign
            source = source.operation.get_asm(print_generic_op_form=generic, enable_debug_info=True)
        if not isinstance(source, str | bytes):
            raise TypeError(f"expected MLIR text, bytecode or a module, not {type(source).__name__}")
        return self.parse(source, "<input>")

    def rule_set(self, program: Program, *, traced: bool = False) -> RuleSet:
        dialects = {"arith", *(name.partition(".")[0] for name in program.examples)}  # any dialect's rules may build it
        if all(rule.built_in for rule in self.rules):
            named = (*self.tables.fields, *filter(self.tables.is_commutative, program.examples))
            ruled = {name.partition(".")[0] for name in named} & dialects
            dialects = ruled if self.tables is load_tables() else dialects
            variadic = {name for name in program.examples if (f := self.tables.fields.get(name)) and f.operands is None}
            ops = (
                op for op in (walk(program.root) if variadic else ()) if op.name in variadic and len(op.operands) > FEW
            )
            long = frozenset(Signature(op.name, len(op.operands), ()) for op in ops)
            return built_in_rule_set(self.files, self.rules, self.tables, frozenset(dialects), long, traced)
        seen = set(map(own_signature, walk(program.root)))
        vocabulary = Vocabulary(self.tables, program.examples, self.options.functions, seen)
        return compile_rules(self.files, self.rules, vocabulary, dialects, traced)

    def check_definitions(self, program: Program) -> None:
        """Raises InputError if two definitions of an op clash at types or attributes that this program has."""
        for op in walk(program.root) if any(table.semantics for table in self.tables.of_users.values()) else ():
            expansion_of(op)

    def check_cost(self, program: Program) -> None:
        """Raises InputError if a user's cost file names an op or a dialect that neither MLIR,
        a table nor the program has."""
        if self.cost.name in built_in_names():
            return
        vocabulary, file = Vocabulary(self.tables, program.examples), self.cost.file
        for table, names, check in (
            ("ops", file.ops, vocabulary.check_op),
            ("path.ops", file.path.ops if file.path else (), vocabulary.check_op),
            ("dialects", file.dialects, vocabulary.check_dialect),
        ):
            for name in names:
                try:
                    check(name)
                except ValueError as error:
                    raise InputError(f'{self.cost.name}: error: {table}."{name}": {error}') from None


@lru_cache(maxsize=16)
def built_in_rule_set(
    files: tuple[RuleFile, ...],
    rules: tuple[Rule, ...],
    tables: Tables,
    dialects: frozenset[str],
    seen: frozenset[Signature],
    traced: bool,
) -> RuleSet:
    return compile_rules(files, rules, Vocabulary(tables, {}, (), seen), dialects, traced)


def rule_files(sources: Iterable[Any]) -> Iterator[RuleFile]:
    for number, source in enumerate(sources, 1):
        if isinstance(source, Path) or (isinstance(source, str) and ("(" not in source or source.endswith(".egg"))):
            yield from named_files(source)
        else:
            yield parse_rules(source if isinstance(source, str) else as_text(source), f"<rules-{number}>")

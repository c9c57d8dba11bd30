"""What the dialect tables say about an op, looked up by its name."""

from collections.abc import Callable, Iterable, Sized
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache
from pathlib import Path

from eggfold.ir import schema
from eggfold.ir.fields import Fields
from eggfold.ir.files import read_own_toml, read_toml
from eggfold.ir.hooks import FOLDER, hooks
from eggfold.ir.meanings import Meaning, Meanings, is_literal, matches, of_role, of_section, stem
from eggfold.ir.migrations import migrated
from eggfold.ir.schema import Access, Call, Condition, Constant, Dataflow, Definition, Embeds, Function, Role, Table

HELPER_DIALECT = "eggfold"  # ops that stand for part of another op's operands, and are never written
HELPER_PREFIX = f"{HELPER_DIALECT}."


class Effect(IntEnum):
    """What an op does besides giving results, its regions aside."""

    PURE = 0
    READS = 1
    UNIQUE = 2  # may go when unused, but two never merge
    WRITES = 3
    UNKNOWN = 4


EFFECT_OF_LIST = {
    **dict.fromkeys(("speculatable", "pure"), Effect.PURE),
    "reads": Effect.READS,
    "unique": Effect.UNIQUE,
    "writes": Effect.WRITES,
    "effects": Effect.UNKNOWN,
}
EFFECT_OF_ROLE: dict[type, Effect] = {
    **dict.fromkeys((schema.Constant, schema.Indexing, schema.Return, schema.Join, schema.Await), Effect.PURE),
    **dict.fromkeys((schema.Branch, schema.Choice, schema.For, schema.While), Effect.PURE),
    **dict.fromkeys((schema.Function, schema.Call, schema.Global, schema.Captures, schema.Command), Effect.UNKNOWN),
    schema.Load: Effect.READS,
    schema.Store: Effect.WRITES,
}


@dataclass(frozen=True, slots=True)
class Traits:
    effect: Effect | None
    impure: schema.Impure | None
    role: Role | None
    meaning: str  # the `arith` op that it computes the same as, or its own name
    slot: str | None  # the attribute that names its callee or its global
    definition: Definition | None
    fields: Fields | None
    embeds: Embeds | None
    dataflow: Dataflow | None
    flags: frozenset[str]
    ignored: frozenset[str]
    references: frozenset[str]
    attributes: Meanings
    inlined_when: Condition
    calls_back: bool  # where its effect is unknown, a public function may run during it
    hoistable: bool
    divides: bool
    shifts: bool
    commutative: bool
    poison_free: bool
    same_type: bool  # as its last operand
    waits: bool
    affine: bool
    open: bool
    isolated: bool
    implied_body: bool
    plain: bool
    helper: bool
    described: bool  # a table says that its regions are code. Any other region may be data
    self_contained: bool  # its regions may use no outer value but a constant
    stays_in_function: bool
    tables: "Tables"
    obstacle: str | None = None  # an attribute of this op that no table explains
    fixed_by: str | None = None  # one that fixes its signature

    def only_gives_shape(self, operands: Sized) -> bool:
        """Whether it is a pure op with no operands and no attributes, whose result therefore has only a shape."""
        return self.effect is Effect.PURE and bool(self.fields and not operands and not self.fields.data)

    def left_alone(self, obstacle: str) -> "Traits":
        """The traits of an op with the unexplained attribute `obstacle`: it stays put, and may call back. The body of a
        function is still treated as code."""
        function = isinstance(self.role, Function)
        return replace(self, obstacle=obstacle, calls_back=True, hoistable=False, open=function)


@cache
def matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """A test of whether a name matches any of the patterns. It tries plain names and prefixes first, as compiling a
    pattern is slow."""
    names, wild = frozenset(patterns), [pattern for pattern in patterns if not is_literal(pattern)]
    stems = tuple(map(stem, wild))
    return lambda name: name in names or (name.startswith(stems) and any(matches(name, each) for each in wild))


class Tables:
    def __init__(self, ours: dict[Path, Table], of_users: dict[Path, Table]) -> None:
        self.ours, self.of_users = ours, of_users
        self.tables = tables = [*ours.values(), *of_users.values()]
        sources = (*ours.items(), *of_users.items())
        # Each file of definitions, and whether it is ours.
        self.semantics = {path.parent / table.semantics: path in ours for path, table in sources if table.semantics}
        self.roles = {name: role for table in tables for name, role in table.roles().items()}
        self.fields = {name: entry for table in tables for name, entry in table.fields.items()}
        self.sets: dict[str, list[str]] = {}
        for name, members in (entry for table in tables for entry in table.sets.items()):
            self.sets[name] = [*self.sets.get(name, ()), *members]
        self.models: dict[str, dict[str, str]] = {}  # a dialect -> an op of another -> its own op that acts the same
        for name, entry in (each for table in ours.values() for each in table.fields.items()):
            if entry.model and entry is self.fields[name]:
                self.models.setdefault(name.partition(".")[0], {})[entry.model] = name
        self.definitions = {name: entry for table in tables for name, entry in table.definition.items()}
        self.labels = {name: end for table in tables for name, end in table.labels.items()}
        self.embeds = {name: entry for table in tables for name, entry in table.embeds.items()}
        graphs = [table.dataflow for table in tables if table.dataflow]
        self.dataflow = {name: entry for entry in graphs for names in entry.ops.values() for name in names}
        self._traits: dict[str, Traits] = {}
        self._lists: dict[str, Callable[[str], bool]] = {}

    def __getitem__(self, name: str) -> Traits:
        if name not in self._traits:
            self._traits[name] = self._gather(name)
        return self._traits[name]

    def names(self) -> set[str]:
        """Every op that a table spells out."""
        keys = (*EFFECT_OF_LIST, "hoistable", "divisions", "shifts", "commutative")
        listed = {name for table in self.tables for key in keys for name in getattr(table, key) if is_literal(name)}
        return listed | self.roles.keys() | self.fields.keys()

    def is_commutative(self, name: str) -> bool:
        """Whether the op is commutative, found without gathering all its traits, which is slow over a whole dialect."""
        return self._list("commutative")(name) and getattr(self.fields.get(name), "operands", None) in (None, 2)

    def _list(self, key: str) -> Callable[[str], bool]:
        if key not in self._lists:
            self._lists[key] = matcher(tuple(pattern for table in self.tables for pattern in getattr(table, key)))
        return self._lists[key]

    def _gather(self, name: str) -> Traits:
        def listed(key: str, *others: str) -> bool:
            return any(map(self._list(key), (name, *others)))

        def attributes(key: str) -> frozenset[str]:
            entries = (entry for table in self.tables for entry in getattr(table, key).items())
            return frozenset(each for pattern, names in entries if matches(name, pattern) for each in names)

        role = self.roles.get(name)
        constant, function = isinstance(role, Constant), isinstance(role, Function)
        effect, fields = self._effect(name), self.fields.get(name)
        meaning = (fields and fields.model) or name
        is_open = function or listed("hoist_from")
        has_code = isinstance(role, schema.Control | schema.Captures) or name in self.definitions or is_open
        conditions = [entry for table in self.tables for entry in table.inlined_when.items() if matches(name, entry[0])]
        impurities = (entry for table in reversed(self.tables) for entry in table.impure.items())
        return Traits(
            effect=EFFECT_OF_ROLE.get(type(role)) if effect is None else effect,
            impure=next((entry for pattern, entry in impurities if matches(name, pattern)), None),
            role=role,
            meaning=meaning,
            slot=role.callee if isinstance(role, Call) else role.symbol if isinstance(role, Access) else None,
            definition=self.definitions.get(name),
            fields=fields,
            embeds=self.embeds.get(name),
            dataflow=self.dataflow.get(name),
            flags=attributes("flags"),
            ignored=attributes("ignored"),
            references=attributes("references"),
            attributes=self._meanings(name, attributes("flags"), attributes("ignored")),
            inlined_when={key: texts for _, condition in conditions for key, texts in condition.items()},
            calls_back=listed("callback") or not listed("no_callback"),
            hoistable=constant or listed("speculatable") or listed("hoistable"),
            divides=listed("divisions", meaning),
            shifts=listed("shifts", meaning),
            commutative=self.is_commutative(name),
            poison_free=listed("poison_free"),
            same_type=listed("same_type", meaning),
            waits=listed("waits"),
            affine=listed("affine"),
            open=is_open,
            isolated=function or listed("isolated"),
            implied_body=listed("implied_body"),
            plain=any(name.partition(".")[0] in table.plain_dialects for table in self.tables),
            helper=name.startswith(HELPER_PREFIX),
            described=has_code or listed("code_regions") or listed("self_contained") or listed("isolated"),
            self_contained=listed("self_contained"),
            stays_in_function=listed("stays_in_function") or listed("affine") or name in self.labels,
            tables=self,
        )

    def _meanings(self, name: str, flags: frozenset[str], ignored: frozenset[str]) -> Meanings:
        sections = [each for table in self.tables for each in table.attributes if matcher(tuple(each.on))(name)]
        entries = [(each, Meaning.PROMISE) for each in flags] + [(each, Meaning.HARMLESS) for each in ignored]
        entries += [*of_role(self.definitions.get(name)), *of_role(self.roles.get(name))]
        return Meanings(entries + [entry for section in sections for entry in of_section(section)])

    def _effect(self, name: str) -> Effect | None:
        """The effect that the tables list for an op.
        An exact name wins, then the longest pattern, then the latest table."""
        found = [
            (pattern == name, len(pattern), position, effect)
            for key, effect in EFFECT_OF_LIST.items()
            if self._list(key)(name)
            for position, table in enumerate(self.tables)
            for pattern in getattr(table, key)
            if matches(name, pattern)
        ]
        return max(found)[-1] if found else None


@cache
def built_in() -> Tables:
    written = {path: read_own_toml(path, Table) for path in sorted(FOLDER.rglob("*.toml"))}
    return Tables({FOLDER / dialect: hook.table() for dialect, hook in hooks("table").items()} | written, {})


def load_tables(paths: Iterable[Path] = ()) -> Tables:
    extra = {path: read_toml(path, Table, migrated) for path in paths}
    return Tables(built_in().ours, extra) if extra else built_in()

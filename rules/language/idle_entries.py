"""The entries of a user's dialect table that can have no effect, each with the reason."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from eggfold.ir.errors import suggestion
from eggfold.ir.fields import Fields
from eggfold.ir.meanings import is_literal
from eggfold.ir.model import SEGMENT_SPELLINGS, Op
from eggfold.ir.registered import has_dialect, is_registered
from eggfold.ir.schema import Role, Table
from eggfold.ir.tables import EFFECT_OF_LIST, Effect, Tables
from eggfold.rules.language.attributes import field_of, misfit, read_spelt, scratch_context
from eggfold.rules.language.definition_syntax import model_misfit
from eggfold.rules.language.registry import Functions
from eggfold.rules.language.vocabulary import Vocabulary, definitions

Idle = tuple[str, str]  # an entry's key, and why it does nothing
NOT_OF_OPS = ("plain_dialects", "attributes", "sets")
NEED_PURITY = ("fields", "hoistable", "commutative", "same_type", "poison_free")


def idle_entries(tables: Tables, ops: Iterable[Op] = (), *, foreign: bool = False) -> list[str]:
    """A warning for each. A program's `ops` reveal more of them. Under `foreign`, no op is reported as unknown."""
    by_name = defaultdict(list)
    for op in ops if tables.of_users else ():
        by_name[op.name].append(op)
    warnings = []
    for path, table in tables.of_users.items():
        idle = [*(() if foreign else unknown_ops(table, by_name)), *overruled(table)]
        idle += impure_ops(table, tables, by_name)
        for name, fields in table.fields.items():
            idle += idle_fields(name, fields, tables, by_name[name])
        warnings += [f"{path}: warning: {key} has no effect: {cause}" for key, cause in idle]
    return warnings


def named_ops(table: Table) -> Iterator[tuple[str, str]]:
    """Each op that the table names in full, as a pair of its list or section and its name."""
    for key, entries in table:
        if isinstance(entries, list | dict) and key not in NOT_OF_OPS:
            yield from ((key.removesuffix("_"), op) for op in entries if is_literal(op))
    yield from (("attributes", op) for section in table.attributes for op in section.on if is_literal(op))


def unknown_ops(table: Table, present: dict[str, list[Op]]) -> Iterator[Idle]:
    for key, op in named_ops(table):
        (dialect, _, rest), context = op.partition("."), scratch_context()
        if not rest:
            yield f'{key}."{op}"', "an op is written with its dialect"
        elif not present.get(op) and has_dialect(dialect, context) and not is_registered(op, context):
            yield f'{key}."{op}"', f"'{dialect}' has no such op{suggestion(op, definitions(dialect))}"


def overruled(table: Table) -> Iterator[Idle]:
    """The entries that another overrides, since an op has only one effect and one role."""
    effects = [(key, op, effect) for key, effect in EFFECT_OF_LIST.items() for op in getattr(table, key)]
    for key, op, effect in effects:
        if stronger := [other for other, same, more in effects if same == op and more > effect]:
            yield f'{key}."{op}"', f"it is also under '{stronger[0]}'"
    roles, sections = table.roles(), ((key, each) for key, each in table if isinstance(each, dict))
    for key, op, entry in ((key, *entry) for key, section in sections for entry in section.items()):
        if isinstance(entry, Role) and roles[op] is not entry:
            yield f'{key.removesuffix("_")}."{op}"', "it has another role too"


def impure_ops(table: Table, tables: Tables, present: dict[str, list[Op]]) -> Iterator[Idle]:
    for key, op in named_ops(table):
        effect = min((each.effect for each in present.get(op, ())), default=tables[op].effect)
        is_unknown = effect is None and not has_dialect(op.partition(".")[0], scratch_context())
        if key in NEED_PURITY and (is_unknown or effect in (Effect.WRITES, Effect.UNKNOWN)):
            yield f'{key}."{op}"', "the op may have effects; list it under 'pure' or 'speculatable' if it has none"
        elif key == "commutative" and (fields := tables[op].fields) and fields.operands not in (None, 2):
            yield f'{key}."{op}"', "only an op of two operands can swap them"


def idle_fields(name: str, fields: Fields, tables: Tables, ops: Sequence[Op]) -> Iterator[Idle]:
    key = f'fields."{name}"'
    if fields.model and (cause := model_misfit(name, tables)):
        yield f"{key}.model", cause
    if fields.terminator and not fields.combiners:
        yield f"{key}.terminator", "the op has no combiners"
    for attribute in fields.names.keys() - {*fields.attributes}:
        yield f"{key}.names.{attribute}", "it is not among the op's attributes"
    for attribute, text in fields.defaults.items():
        if text and read_spelt(text) is None:
            yield f"{key}.defaults.{attribute}", f"MLIR cannot read '{text}' as an attribute"
    for attribute, function in fields.implied.items():
        if function not in Functions():
            yield f"{key}.implied.{attribute}", f"no function is named '{function}'"
            return
    causes = [mismatch(op, fields, Vocabulary(tables, {})) for op in ops if op.effect <= Effect.READS]
    if misfits := list(filter(None, causes)):
        some = f"{len(misfits)} of the program's {len(causes)} such ops do not fit it"
        yield key, f"{'no such op of the program fits it' if all(causes) else some}, as {misfits[0]}"


def mismatch(op: Op, fields: Fields, vocabulary: Vocabulary) -> str | None:
    """Why rules cannot see this op."""
    if fields.operands not in (None, len(op.operands)):
        return f"the first has {len(op.operands)} operands, not {fields.operands}"
    if vocabulary.values(op, vocabulary.signature_of(op)) is not None:
        return None
    for name in fields.attributes:
        if (value := field_of(op, name)) is None:
            return f"the first has no '{name}'{suggestion(name, op.attributes)}"
        if name in fields.kinds and (wanted := misfit(value, fields, name)):
            return f"the first's '{name}' is {op.attributes[name]}, and not {wanted}"
    known = {*fields.attributes, *op.traits.flags, *op.traits.ignored, *SEGMENT_SPELLINGS}
    if extra := sorted(op.attributes.keys() - known):
        return f"the first also has '{extra[0]}': add it to attributes or defaults, or to [ignored]"
    return "the first has a region, or results, that the entry does not describe"

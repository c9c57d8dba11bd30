"""A rule's shorthand, spelt out: sets of ops, `...`, fields left out, and `_`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count, product

from eggfold.ir.fields import Fields, Syntax
from eggfold.ir.tables import Tables
from eggfold.rules.language.attributes import default_of, read, read_spelt
from eggfold.rules.language.catalogue import helper_term
from eggfold.rules.language.definition_rules import type_of
from eggfold.rules.language.definition_syntax import from_models, in_users_files
from eggfold.rules.language.own_names import owned
from eggfold.rules.language.repeats import unrolled
from eggfold.rules.language.rule import Rule
from eggfold.rules.language.syntax import (
    REPEAT,
    Expr,
    Form,
    Text,
    form,
    is_op,
    literal,
    rebuilt,
    subforms,
    substitute,
    variables,
)
from eggfold.rules.language.vocabulary import Vocabulary
from eggfold.tensor.operations import operation

MAX_INSTANCES = 10_000


def changed(rule: Rule, change: Callable[[Form], Expr]) -> Rule:
    query, actions = (tuple(rebuilt(each, change) for each in part) for part in (rule.query, rule.actions))
    return replace(rule, query=query, actions=actions)


def with_named_wildcards(rule: Rule) -> Rule:
    """Each `_` that is matched is a variable of its own."""
    names = map("_#{}".format, count())

    def named(each: Form) -> Form:
        return Form([next(names) if item == "_" else item for item in each], each.line)

    return replace(rule, query=tuple(rebuilt(fact, named) for fact in rule.query))


def fields_in(forms: Iterable[Form], tables: Tables) -> list[Fields]:
    """The table entries of the ops among these forms."""
    return [tables.fields[each.head] for each in forms if each.head in tables.fields]


def syntaxes_in(rule: Rule, tables: Tables) -> list[Syntax]:
    """The syntax of each attribute of a dialect's own that the rule's ops have."""
    entries = fields_in(rule.forms(), tables)
    return [kind for entry in entries for kind in entry.kinds.values() if isinstance(kind, Syntax)]


def with_numbers(rule: Rule, tables: Tables) -> Rule:
    """Replaces the names of an integer attribute's cases, such as "slt", by their numbers.

    A name that is not a field of an op is looked up in all ops of the rule.
    """
    words = {word for kind in syntaxes_in(rule, tables) for word in kind.words}  # these stay words

    def numbered(item: Expr, within: Form) -> Expr:
        if not isinstance(item, Text) or (not is_op(within) and item.value in words):
            return item
        entries = fields_in([within] if is_op(within) else rule.forms(), tables)
        cases = [names for entry in entries for names in entry.names.values()]
        numbers = {names.index(item.value) for names in cases if item.value in names}
        if len(numbers) > 1:
            raise rule.error(f'"{item.value}" means different things to the ops of this rule; write its number', within)
        return numbers.pop() if numbers else item

    return changed(rule, lambda each: Form((numbered(item, each) for item in each), each.line))


def members(name: str, rule: Rule, vocabulary: Vocabulary, within: tuple[str, ...] = ()) -> list[str]:
    """The ops of a set, which may list other sets. Empty for any other name."""
    if name in within:
        raise rule.error(f"the set '{name}' holds itself")
    listed = rule.sets.get(name) or vocabulary.tables.sets.get(name, ())
    found = (op for each in listed for op in members(each, rule, vocabulary, (*within, name)) or [each])
    return list(dict.fromkeys(found))


def sets_in(rule: Rule, vocabulary: Vocabulary) -> dict[str, list[str]]:
    """The sets that a rule names, each with its ops."""
    heads = dict.fromkeys(each.head for each in rule.forms())
    return {head: ops for head in heads if (ops := members(head, rule, vocabulary))}


def has_shorthand(rule: Rule, vocabulary: Vocabulary) -> bool:
    tables = vocabulary.tables
    return REPEAT in rule.query or any(
        "_" in each
        or REPEAT in each
        or each.head in rule.sets
        or each.head in tables.sets
        or ((fields := tables.fields.get(each.head)) and (fields.kinds or fields.defaults))
        for each in rule.forms()
    )


def instances(rule: Rule, vocabulary: Vocabulary) -> Iterator[Rule]:
    """One plain rule for each op of its sets and each number of repeats."""
    if not rule.built_in and (own := vocabulary.functions.own_names):
        rule = changed(rule, lambda each: owned(each, own))
    if not has_shorthand(rule, vocabulary):
        yield rule
        return
    rule = with_named_wildcards(rule)
    sets = sets_in(rule, vocabulary)
    left = {item for each in subforms(*rule.query) for item in (each if rule.built_in else each[:1])}
    for name in sets.keys() - left:
        raise rule.error(f"the set '{name}' must be on the left too, which says the op that it stands for")
    made = 0
    for tried, choice in enumerate(product(*sets.values())):
        chosen = with_members(rule, dict(zip(sets, choice, strict=True)), vocabulary)
        for each in unrolled(chosen, vocabulary) if chosen else ():
            made += 1
            yield Completer(each, vocabulary).complete()
        if max(made, tried) > MAX_INSTANCES:
            raise rule.error(f"its sets and repeats stand for more than the limit of {MAX_INSTANCES} rules")
    if not made:
        raise rule.error("it can never match: none of the ops that it names takes that many operands")


def with_members(rule: Rule, ops: dict[str, str], vocabulary: Vocabulary) -> Rule | None:
    """The rule with one op in place of each set, or None if an op takes another number of operands.

    A set's term has only a type and operands, so the op's attributes are added as variables that all its uses share.
    Where a set's name is a field, it becomes a list of the op's name and those variables.
    """
    misfits = []

    def named(item: Expr) -> Expr:
        if not (rule.built_in and isinstance(item, str) and item in ops):
            return item
        _, attributes = vocabulary.declared(ops[item]) or (None, ())
        return form("list", Text(ops[item]), *(f"{item}#{name}" for name in attributes))

    def member(each: Form) -> Form:
        each = Form((each[0], *map(named, each[1:])), each.line) if each else each
        if (op := ops.get(each.head)) is None:
            return each
        if "." not in op:
            raise rule.error(f"'{op}', in the set '{each.head}', is neither an op nor a set", each)
        operands, attributes = vocabulary.declared(op) or (None, ())
        if REPEAT not in each and operands not in (None, len(each) - 2):
            misfits.append(op)
        return Form((op, *each[1:], *(f"{each.head}#{name}" for name in attributes)), each.line)

    chosen = changed(rule, member)
    return None if misfits else chosen


class Completer:
    """Fills in what a plain rule leaves out: optional fields, and the types that are written `_`."""

    def __init__(self, rule: Rule, vocabulary: Vocabulary) -> None:
        self.rule, self.vocabulary, self.tables = rule, vocabulary, vocabulary.tables
        self.conditions: list[Expr] = []  # under which the inferred types exist
        self.inferring: list[str] = []  # the defined ops whose types are being inferred
        self.syntaxes = syntaxes_in(rule, self.tables)

    def complete(self) -> Rule:
        rule = changed(self.rule, self.read_texts)
        self.rule = rule = replace(rule, query=tuple(rebuilt(fact, self.filled) for fact in rule.query))
        actions = tuple(map(self.action, rule.actions))
        return replace(rule, query=(*rule.query, *self.conditions), actions=actions)

    def read_texts(self, each: Form) -> Form:
        """A dialect's own attribute, as MLIR spells it, becomes its word or its parts."""

        def as_value(item: Expr) -> Expr:
            if isinstance(item, Text) and item.value.startswith("#") and (spelt := read_spelt(item.value)) is not None:
                values = (read(spelt, syntax) for syntax in self.syntaxes)
                return next((literal(value) for value in values if value != str(spelt)), item)
            return item

        return Form(map(as_value, each), each.line)

    def type_of(self, term: Expr) -> Expr:
        return term[1] if isinstance(term, Form) and term[1:] and helper_term(term.head) else type_of(term)

    def filled(self, op: Form) -> Form:
        """The op with defaults for the optional fields that it leaves out, which are taken to be the last ones."""
        fields = self.tables.fields.get(op.head)
        if not fields or fields.operands is None:
            return op
        start = 2 + fields.operands
        missing = start + len(fields.data) - len(op)
        if not 0 <= missing <= len(fields.optional):
            return op
        left_out, given = fields.optional[::-1][:missing], iter(op[start:])
        items = list(op[:start])
        for name in fields.data:
            is_needed = name in fields.defaults and (name in left_out or name in fields.implied)
            default = literal(default_of(fields, name)) if is_needed else None
            item = default if name in left_out else next(given)
            if isinstance(item, Text) and fields.kinds.get(name) in ("array", "matrix"):
                item = item if (spelt := read_spelt(item.value)) is None else literal(read(spelt, fields.kinds[name]))
            if name in fields.implied and item in (None, default):
                item = form(fields.implied[name], self.type_of(op[2]))
            assert item is not None
            items.append(item)
        return Form(items, op.line)

    def action(self, action: Expr) -> Expr:
        if not isinstance(action, Form) or action.head != "union" or len(action) != 3:
            return self.built(action)
        patterns, (left, right) = self.rule.patterns(), action[1:]
        types = [self.type_of(patterns.get(side, side)) if isinstance(side, str) else None for side in (right, left)]
        return Form(("union", *map(self.built, (left, right), types)), action.line)

    def built(self, expr: Expr, stated: Expr | None = None) -> Expr:
        """A term of the right side, with defaults and types filled in. `stated` is the type of the left side."""
        if not isinstance(expr, Form):
            return expr
        term = self.filled(Form(map(self.built, expr), expr.line))
        if term.head == "type-of" and len(term) == 2:
            return self.type_of(term[1])
        if term[1:2] != ("_",):
            return term
        return Form((term[0], self.inferred(term, stated), *term[2:]), term.line)

    def operands(self, term: Form) -> Sequence[Expr]:
        if not is_op(term):
            fields = declaration[2] if (declaration := helper_term(term.head)) else ()
            return term[2 : 2 + fields.count("Value")] if isinstance(fields, Form) else ()
        try:
            return term[2 : 2 + self.vocabulary.signature(term.head, len(term) - 1).operands]
        except ValueError as error:
            raise self.rule.error(str(error), term) from None

    def inferred(self, term: Form, stated: Expr | None) -> Expr:
        types = [self.type_of(each) for each in self.operands(term)]
        if is_op(term) and self.tables[term.head].same_type and types:
            *others, last = [*types[self.tables[term.head].meaning == "arith.select" :], *filter(None, [stated])]
            self.conditions += [form("=", each, last) for each in dict.fromkeys(others) if each != last]
            return last
        if (meaning := operation(term.head)) and (stated or meaning.infers):
            fields = (Text(term.head), *types, *term[2 + len(types) :])
            return form("infer-as", stated, *fields) if stated else form("infer", *fields)
        if stated:
            return stated
        if types and (type_ := self.by_definition(term, types[0])):
            return type_
        raise self.rule.error(f"the fields of '{term.head}' do not tell its type, so write one in place of '_'", term)

    def by_definition(self, term: Form, first: Expr) -> Expr | None:
        """The type that the op's definition infers. One that reads the type is taken to keep the `first` operand's."""
        written = (rule for rule in (*in_users_files(self.tables), *from_models(self.tables)) if rule.name == term.head)
        _, head, body = next((each for rule in written for each in rule.equations()), (None, None, None))
        if not head or len(head) != len(term) or term.head in self.inferring or not isinstance(body, Form):
            return None
        fields = {name: field for name, field in zip(head[2:], term[2:], strict=True) if isinstance(name, str)}
        if not is_op(body) or body[1] not in ("_", head[1]) or not {*variables(body)} <= {*fields, head[1]}:
            return None
        if head[1] in variables(*body[2:]):
            return first
        self.inferring.append(term.head)
        type_ = self.type_of(self.built(substitute(form(body.head, "_", *body[2:]), fields)))
        self.inferring.pop()
        return type_

"""One rule, from the rule language to plain egglog."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import count, islice, product
from typing import NamedTuple

from eggfold.ir.tables import Effect, Tables
from eggfold.rules.language.catalogue import helper_term
from eggfold.rules.language.compute import BOOLEANS, PRIMITIVES
from eggfold.rules.language.expand import with_numbers
from eggfold.rules.language.literals import Literals, shape_term, type_spelt, value_of_literal
from eggfold.rules.language.lookups import with_lookups
from eggfold.rules.language.questions import PROPERTIES, Question, Splitter, match_row, row_for
from eggfold.rules.language.reversible import harmful_constants, is_reversible
from eggfold.rules.language.rule import Rule
from eggfold.rules.language.skeleton import as_stored, has_epoch, is_choice
from eggfold.rules.language.sorts import Grammar, Sort
from eggfold.rules.language.syntax import Expr, Form, Text, form, is_literal, is_op, subforms, substitute, variables
from eggfold.rules.language.vocabulary import Signature, Vocabulary

MAX_COMMUTED_FORMS = 64
SUBSUMED = ".subsumed"  # no query finds a subsumed node, so a relation of this suffix lists them
EVALUATE = form("evaluate")
EGGLOG_SORTS = {Sort.VALUE: "Value", Sort.TYPE: "Type"}
OPPOSITE: dict[Expr, str] = {"<": ">=", ">=": "<", "=": "!="}


class Translation(NamedTuple):
    """An egglog rule."""

    query: list[Expr]
    actions: list[Expr]
    asks: bool = False


def loses_poison(before: Expr, after: Expr, tables: Tables, operands: Mapping[Form, tuple[Expr, ...]]) -> bool:
    """Whether `before` may be poison, or trap, where `after` is sound. Then it must never be written for `after`."""

    def hazards(side: Expr) -> tuple[set[Expr], int]:
        ops = [each for each in subforms(side) if is_op(each)]
        values: set[Expr] = {operand for op in ops for operand in operands[op] if isinstance(operand, str)}
        partial = [op for op in ops if tables[op.head].divides or tables[op.head].shifts]
        unbounded = sum(not (isinstance(last := operands[op][-1], Form) and last.head == "Int") for op in partial)
        conversions = sum(tables[op.head].meaning.count(".fpto") for op in ops)
        return values if ops else {side}, unbounded + conversions

    traits = [tables[each.head] for each in subforms(before, after) if is_op(each)]
    if any(map(is_choice, traits)):  # it runs only one arm, and traps on a condition that is poison
        return True
    if all(each.poison_free for each in traits):
        return False
    (read, partial), (still_read, still_partial) = hazards(before), hazards(after)
    return (
        not read <= still_read
        or partial > still_partial
        or any(tables[each.head].meaning.endswith(".select") for each in subforms(after) if is_op(each))
    )


def is_at_hand(before: Expr, after: Expr) -> bool:
    """Whether `after` is a constant or a part of `before`, and so can always be written in its place."""
    if isinstance(after, Form) and after.head in ("Int", "Float"):
        return True
    return any(after in op[2:] for op in subforms(before) if is_op(op))


def is_negation(term: Expr, tables: Tables) -> bool:
    return isinstance(term, Form) and is_op(term) and tables[term.head].meaning == "arith.negf"


def subsuming(table: str, fields: list[Expr]) -> list[Expr]:
    return [form("subsume", form(table, *fields)), form(table + SUBSUMED, *fields)]


def matched_once(asking: Translation, acting: Translation, tag: int, sorts: Mapping[str, Sort]) -> list[Translation]:
    """The two halves of a rule with a question. The first hands its matches on, so the second need not find them."""
    rest = acting.query[len(asking.query) :]
    bound = {name: EGGLOG_SORTS.get(sorts.get(name, Sort.DATA), "i64") for name in variables(*asking.query)}
    kept = [name for name in variables(*rest, *acting.actions) if name in bound]
    if not (rows := match_row(tag, kept, bound)):
        return [asking, acting]
    return [asking._replace(actions=[*asking.actions, rows[0]]), acting._replace(query=[rows[1], *rest])]


class Translator:
    def __init__(self, vocabulary: Vocabulary, declared: dict[str, Form]) -> None:
        self.vocabulary, self.tables, self.declared = vocabulary, vocabulary.tables, declared
        self.literals, self.grammar = Literals(), Grammar(vocabulary, declared)
        self.questions: dict[int, Question] = {}  # filled as rules are translated
        self.signatures: dict[Signature, int] = {}
        self.known: dict[tuple[str, int], Signature] = {}
        self.query: list[Expr] = []
        self.fresh = map("v#{}".format, count())

    def survey(self, rule: Rule) -> frozenset[str]:
        """The tables that a rule reads. Notes the ops and literals in it, which the encoder must know of."""
        self.rule, self.query = rule, []
        for each in rule.forms():
            if is_op(each):
                self.signature(each)
            for item in each[1:]:
                if isinstance(item, Text | Form) and is_literal(item):
                    self.literals.number(value_of_literal(item))
                    self.lower(item, building=False)
            if each.head == "Float" and isinstance(each[2], int | float):
                self.literals.spelt_float(each[2])
        heads = (self.stored(each).constructor if is_op(each) else each.head for each in subforms(*rule.query))
        return frozenset(head for head in heads if "." in head or head in self.declared) - PROPERTIES

    def translate(self, rule: Rule, number: int, serial: int, traced: bool) -> list[Translation]:
        """The egglog rules for one rule, in each order of its commutative ops' operands. `serial` numbers its
        question."""
        # egglog refuses a variable that has the name of a function, such as `width`.
        marked: dict[str, Expr] = {name: f"?{name}" for name in variables(*rule.query)}
        query, actions = (tuple(substitute(each, marked) for each in part) for part in (rule.query, rule.actions))
        self.rule = replace(rule, query=query, actions=actions)
        splitter = Splitter(with_numbers(self.rule, self.tables), self.grammar)
        self.rule, question = splitter.split()
        if question:
            self.questions[serial] = question
            types = [name for name, (_, slot) in question.outputs.items() if slot.sort is Sort.TYPE]
            by_number: dict[str, Expr] = {name: form("TypeId", name) for name in types}  # which takes no join
            self.rule = replace(self.rule, actions=tuple(substitute(each, by_number) for each in self.rule.actions))
        translations = []
        for place, facts in enumerate(islice(product(*map(self.commuted, self.rule.query)), MAX_COMMUTED_FORMS)):
            self.query = []
            for fact in facts:
                self.query.append(self.lower(fact, building=False))
            translations += [self.ask(question, serial)] if question else []
            variant, matched = replace(self.rule, query=facts), list(self.query)
            harmful = list(self.harmful_cases(variant))
            for case in harmful:
                self.query = [*matched]
                self.query.append(self.lower(case, building=False))
                translations.append(Translation(self.query, self.actions(variant, number, traced, one_way=True)))
            self.query = matched
            for head, *sides in harmful:
                self.query.append(self.lower(form(OPPOSITE[head], *sides), building=False))
            translations.append(Translation(self.query, self.actions(variant, number, traced)))
            if question and rule.built_in and rule.ruleset != "late":  # a late rule's match may not last
                tag = serial * MAX_COMMUTED_FORMS + place
                translations[-2:] = matched_once(translations[-2], translations[-1], tag, splitter.sorts.variables)
        return [each._replace(query=with_lookups(each.query)) if rule.built_in else each for each in translations]

    def harmful_cases(self, rule: Rule) -> Iterator[Form]:
        """The conditions, such as a shift by too much, under which a user's otherwise reversible rule holds only one
        way."""
        for _, before, after in () if rule.built_in or rule.both_ways else rule.equations():
            if is_op(before) and after != EVALUATE and not self.is_lossy(rule, before, after):
                yield from harmful_constants(rule.expand(before), self.tables, self.operands)

    def columns(self, name: str, sort: Sort | None) -> list[Expr]:
        """The integer columns that stand for a variable in a question or an answer. Adds to the query what ties them to
        it."""
        if sort not in (Sort.TYPE, Sort.VALUE):
            return [name]
        parts: list[Expr] = [next(self.fresh) for _ in range(3 if sort is Sort.VALUE else 1)]
        self.query.append(
            form("Number", name, *parts) if sort is Sort.VALUE else form("=", *parts, form("TypeNumber", name))
        )
        return parts

    def ask(self, question: Question, serial: int) -> Translation:
        """Returns the rule that asks the question, and extends `self.query` to wait for the answer."""
        row = [serial, *(each for name, sort in question.inputs.items() for each in self.columns(name, sort))]
        asking = list(self.query)
        outputs = (
            (name, None if slot.sort is Sort.TYPE else slot.sort) for name, (_, slot) in question.outputs.items()
        )
        answer = [each for output in outputs for each in self.columns(*output)]
        try:
            self.query.append(row_for("Answer", row + answer))
        except ValueError as error:
            raise self.rule.error(str(error)) from None
        return Translation(asking, [row_for("Question", row)], asks=True)

    def signature(self, op: Form) -> Signature:
        if signature := self.known.get((op.head, len(op))):
            return signature
        try:
            signature = self.known[op.head, len(op)] = self.vocabulary.signature(op.head, len(op) - 1)
        except ValueError as error:
            raise self.rule.error(str(error), op) from None
        self.signatures.setdefault(as_stored(signature, self.tables), len(self.signatures))
        return signature

    def stored(self, op: Form) -> Signature:
        return as_stored(self.signature(op), self.tables)

    def operands(self, op: Form) -> tuple[Expr, ...]:
        return op[2 : 2 + self.signature(op).operands]

    def commuted(self, expr: Expr) -> Iterator[Expr]:
        if not isinstance(expr, Form):
            yield expr
            return
        swaps = is_op(expr) and self.tables[expr.head].commutative and len(self.operands(expr)) == 2
        for items in islice(product(*map(self.commuted, expr)), MAX_COMMUTED_FORMS):
            yield Form(items, expr.line)
            if swaps and items[2] != items[3] and not self.rule.is_commute:
                yield Form((*items[:2], items[3], items[2], *items[4:]), expr.line)

    def actions(self, rule: Rule, number: int, traced: bool, *, one_way: bool = False) -> list[Expr]:
        actions: list[Expr] = []
        instead: dict[Expr, Expr] = {}
        for root, before, after in rule.equations():
            if traced and (is_op(before) or self.declared.get(before.head, form(""))[-1] == "Value"):
                actions.append(form("Fired", number, root))
            if rule.is_definition:
                actions += self.expansions(root, before, after) if before.head == rule.name else ()
            elif is_op(before):
                is_refinement = one_way or self.is_lossy(rule, before, after)
                if is_refinement and not rule.built_in and not is_at_hand(rule.expand(before), rule.expand(after)):
                    # After a union, a right side that is not built would leave the left side standing for it.
                    refines = form("Refines", before[1], root, after)
                    instead |= {form("union", root, after): refines, form("union", after, root): refines}
                    actions.append(form("Fired", number, self.lower(after, building=True)))
                    is_refinement = False
                actions += self.retire(root, before, after, is_refinement)
            elif rule.subsumes and helper_term(before.head):
                fields = [self.name(self.lower(each, building=False)) for each in before[1:]]
                actions += subsuming(before.head, fields)
        written = (instead.get(action, action) for action in rule.actions if EVALUATE not in subforms(action))
        return actions + [self.lower(action, building=True) for action in written]

    def expansions(self, root: str, defined: Form, body: Expr) -> Iterator[Expr]:
        """`Expands` facts that link a defined op to each op in its definition that may make poison, so that it counts
        as refined once any of those is."""

        def as_in_refined(op: Form, value: Expr) -> list[Expr]:
            children = [self.lower(each, building=True) for each in self.operands(op)] or [value]
            return [self.signatures[self.stored(op)], value, children[0], children[-1]]

        for op in (each for each in subforms(body) if is_op(each) and not self.tables[each.head].poison_free):
            yield form("Expands", *as_in_refined(defined, root), *as_in_refined(op, self.lower(op, building=True)))

    def is_lossy(self, rule: Rule, before: Expr, after: Expr) -> bool:
        before, after = rule.expand(before), rule.expand(after)
        operands = {op: self.operands(op) for op in subforms(before, after) if is_op(op)}
        if after == EVALUATE or rule.both_ways:
            return False
        # A negation gives a NaN a sign that arithmetic leaves open.
        fixes_sign = is_negation(after, self.tables) and not is_negation(before, self.tables)
        if rule.built_in and is_negation(after, self.tables):
            return fixes_sign
        if fixes_sign or loses_poison(before, after, self.tables, operands):
            return True
        return not (rule.built_in or is_reversible(before, after, self.tables, self.operands))

    def retire(self, root: str, before: Form, after: Expr, is_refinement: bool) -> list[Expr]:
        """The actions on the matched node itself: subsume it, mark it as refined, or ask for it to be evaluated."""
        if not (is_refinement or self.rule.subsumes or after == EVALUATE):
            return []
        signature = self.signature(before)
        fields = [self.name(field) for field in self.lower_op(before, building=False)[1:]]
        children = fields[1 : 1 + signature.operands] or [root]
        subsumed = subsuming(self.stored(before).constructor, fields)
        if after == EVALUATE:
            if signature.operands not in (1, 2, 3) or len(signature.attributes) > 1:
                raise self.rule.error(f"eggfold cannot evaluate '{before.head}'", before)
            numbers = [[next(self.fresh) for _ in range(3)] for _ in children]
            self.query += [form("Number", child, *parts) for child, parts in zip(children, numbers, strict=True)]
            self.query += [form("<=", kind, 1) for _, kind, _ in numbers]
            type_, attribute = self.name(form("TypeNumber", fields[0])), fields[-1] if signature.attributes else 0
            columns = (column for each in (numbers * 3)[:3] for column in each)
            return [form("Ask", self.signatures[signature], type_, attribute, *columns), *subsumed]
        marks = [form("Refined", self.signatures[self.stored(before)], root, children[0], children[-1])] * is_refinement
        return [*marks, *subsumed]

    def name(self, expr: Expr) -> Expr:
        """Binds the expression to a fresh variable in the query, where a failure to compute it is just no match."""
        if not isinstance(expr, Form):
            return expr
        variable = next(self.fresh)
        self.query.append(form("=", variable, expr))
        return variable

    def lower(self, expr: Expr, *, building: bool) -> Expr:
        if isinstance(expr, Text) and (type_ := type_spelt(expr.value)):
            return self.literals.spelt_type(type_)
        if isinstance(expr, Text | Form) and is_literal(expr):
            return self.literals.number(value_of_literal(expr))
        return self.lower_form(expr, building=building) if isinstance(expr, Form) else expr

    def lower_form(self, expr: Form, *, building: bool) -> Expr:
        if is_op(expr):
            return self.lower_op(expr, building=building)
        if expr.head == "set" and len(expr) == 3 and isinstance(target := expr[1], Form):
            *keys, value = (self.lower(each, building=True) for each in (*target[1:], expr[2]))
            return form("set", form(target.head, *keys), value)
        head, fields = expr.head, [self.lower(each, building=building) for each in expr[1:]]
        if head == "log2":  # egglog panics below 1, and may compute it before a condition that rules that out
            self.query.append(form(">", number := self.name(fields[0]), 0))
            fields = [form("max", number, 1)]
        if head == "tensor":
            return form("Tensor", fields[0], shape_term(tuple(fields[1:])))
        if head == "Float" and isinstance(fields[1], int | float):
            rounded = form("Rounded", fields[0], self.literals.spelt_float(fields[1]))
            return form(head, fields[0], self.name(rounded))
        if head == "Int" and building:
            return form(head, fields[0], self.wrapped(*fields))
        computed = head in PRIMITIVES or head in BOOLEANS or self.declared.get(head, form("")).head == "function"
        return self.name(form(head, *fields)) if building and computed else form(head, *fields)

    def wrapped(self, type_: Expr, number: Expr) -> Expr:
        self.query.append(form("integer", type_))
        if number in (0, -1):
            return number
        spare = self.name(form("max", 0, form("-", 64, self.name(form("width", type_)))))
        return self.name(form(">>", form("<<", number, spare), spare))

    def lower_op(self, op: Form, *, building: bool) -> Form:
        signature = self.signature(op)
        fields = [
            self.literals.number(value_of_literal(field))
            if isinstance(field, Text) and position > signature.operands
            else self.lower(field, building=building)
            for position, field in enumerate(op[1:])
        ]
        if has_epoch(traits := self.tables[op.head]):  # all the reads of a rule see one state of memory
            fields.insert(1 + signature.operands, "epoch#" if traits.effect is Effect.READS else next(self.fresh))
        return form(self.stored(op).constructor, *fields)

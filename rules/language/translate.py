"""One rule, from the rule language to plain egglog."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import count, islice, product

from eggfold.ir.errors import suggestion
from eggfold.ir.tables import Tables
from eggfold.rules.language.literals import Literals, shape_term
from eggfold.rules.language.loader import Rule
from eggfold.rules.language.syntax import Expr, Form, Text, form, show, subforms, substitute, variables
from eggfold.rules.language.vocabulary import Signature, Vocabulary

MAX_COMMUTED_FORMS = 64
SUBSUMED = ".subsumed"  # no query finds a subsumed node, so a relation of this suffix lists them
EVALUATE = form("evaluate")
ACTIONS = ("union", "set", "subsume")
PRIMITIVES = (
    *("+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", "not-i64", "log2", "abs", "min", "max"),
    *("=", "!=", "<", ">", "<=", ">=", "bool-=", "bool-<", "bool->", "bool-<=", "bool->=", "and", "or", "not", "xor"),
)


def is_op(expr: Expr) -> bool:
    return isinstance(expr, Form) and "." in expr.head


def loses_poison(before: Expr, after: Expr, tables: Tables, operands: Mapping[Form, tuple[Expr, ...]]) -> bool:
    """Whether `before` may be poison, or trap, where `after` is sound. Then it must never be written for `after`."""

    def hazards(side: Expr) -> tuple[set[Expr], int]:
        ops = [each for each in subforms(side) if is_op(each)]
        values: set[Expr] = {operand for op in ops for operand in operands[op] if isinstance(operand, str)}
        partial = [op for op in ops if tables[op.head].divides or tables[op.head].shifts]
        unbounded = sum(not (isinstance(last := operands[op][-1], Form) and last.head == "Int") for op in partial)
        conversions = sum(tables[op.head].meaning.count(".fpto") for op in ops)
        return values if ops else {side}, unbounded + conversions

    (read, partial), (still_read, still_partial) = hazards(before), hazards(after)
    return (
        not read <= still_read
        or partial > still_partial
        or any(tables[each.head].meaning.endswith(".select") for each in subforms(after) if is_op(each))
    )


class Translator:
    def __init__(self, vocabulary: Vocabulary, declared: Mapping[str, Form]) -> None:
        self.vocabulary, self.tables, self.declared = vocabulary, vocabulary.tables, declared
        self.literals = Literals()
        self.signatures: dict[Signature, int] = {}
        self.known: dict[tuple[str, int], Signature] = {}
        self.query: list[Expr] = []
        self.fresh = map("v#{}".format, count())

    def survey(self, rule: Rule) -> frozenset[str]:
        """The tables that a rule reads. Notes the ops and literals in it, which the encoder must know of."""
        self.rule, self.query = rule, []
        for each in subforms(*rule.query, *rule.actions):
            if any(isinstance(item, Text | float) for item in each) or each.head == "Float":
                self.lower(each, building=False)
            elif is_op(each):
                self.signature(each)
        heads = (self.signature(each).constructor if is_op(each) else each.head for each in subforms(*rule.query))
        return frozenset(head for head in heads if "." in head or head in self.declared)

    def translate(self, rule: Rule, number: int, traced: bool) -> list[tuple[list[Expr], list[Expr]]]:
        """A query and its actions for each way round that the rule's commutative ops can stand."""
        self.rule = rule
        if not rule.built_in:
            self.check()
        # egglog refuses a variable that has the name of a function, such as `width`.
        marked: dict[str, Expr] = {name: f"?{name}" for name in variables(*rule.query)}
        query, actions = (tuple(substitute(each, marked) for each in part) for part in (rule.query, rule.actions))
        self.rule = replace(rule, query=query, actions=actions)
        forms = product(*map(self.commuted, query))
        return [self.translate_form(query, number, traced) for query in islice(forms, MAX_COMMUTED_FORMS)]

    def signature(self, op: Form) -> Signature:
        if signature := self.known.get((op.head, len(op))):
            return signature
        try:
            signature = self.known[op.head, len(op)] = self.vocabulary.signature(op.head, len(op) - 1)
        except ValueError as error:
            raise self.rule.error(str(error), op) from None
        self.signatures.setdefault(signature, len(self.signatures))
        return signature

    def operands(self, op: Form) -> tuple[Expr, ...]:
        return op[2 : 2 + self.signature(op).operands]

    def check(self) -> None:
        rule = self.rule
        known = (*self.declared, *PRIMITIVES, *ACTIONS, "tensor", "evaluate")
        for each in subforms(*rule.query, *rule.actions):
            if is_op(each):
                self.signature(each)
            elif each.head not in known:
                names = (*known, *self.tables.names())
                nearest = suggestion(each.head, names) or suggestion(f"arith.{each.head}", names)
                raise rule.error(f"unknown name '{each.head or show(each)}'{nearest}", each)
            elif (
                isinstance(fields := self.declared.get(each.head, form(0, 0, 0))[2], Form)
                and len(fields) != len(each) - 1
            ):
                raise rule.error(f"'{each.head}' takes the fields {show(fields)}, but has {len(each) - 1} here", each)
            elif each == form("tensor"):
                raise rule.error("'tensor' takes an element type, then sizes", each)
        bound = variables(*rule.query)
        for name in variables(*rule.actions):
            if name not in bound:
                where = next(each for each in subforms(*rule.actions) if name in each)
                raise rule.error(f"unbound variable '{name}'{suggestion(name, bound)}", where)

    def commuted(self, expr: Expr) -> Iterator[Expr]:
        if not isinstance(expr, Form):
            yield expr
            return
        swaps = is_op(expr) and self.tables[expr.head].commutative and len(self.operands(expr)) == 2
        for items in islice(product(*map(self.commuted, expr)), MAX_COMMUTED_FORMS):
            yield Form(items, expr.line)
            if swaps and items[2] != items[3] and not self.rule.is_commute:
                yield Form((*items[:2], items[3], items[2], *items[4:]), expr.line)

    def translate_form(self, facts: tuple[Expr, ...], number: int, traced: bool) -> tuple[list[Expr], list[Expr]]:
        rule = replace(self.rule, query=facts)
        self.query = []
        actions: list[Expr] = []
        for fact in facts:
            self.query.append(self.lower(fact, building=False))
        for root, before, after in rule.equations():
            if traced and (is_op(before) or self.declared.get(before.head, "")[3:4] == ("Value",)):
                actions.append(form("Fired", number, root))
            if is_op(before):
                actions += self.retire(root, before, after, self.is_lossy(rule, before, after))
        actions += [self.lower(action, building=True) for action in rule.actions if EVALUATE not in subforms(action)]
        return self.query, actions

    def is_lossy(self, rule: Rule, before: Expr, after: Expr) -> bool:
        before, after = rule.expand(before), rule.expand(after)
        operands = {op: self.operands(op) for op in subforms(before, after) if is_op(op)}
        return after != EVALUATE and loses_poison(before, after, self.tables, operands)

    def retire(self, root: str, before: Form, after: Expr, worse: bool) -> list[Expr]:
        """What happens to the matched node itself."""
        if not (worse or self.rule.subsumes or after == EVALUATE):
            return []
        signature = self.signature(before)
        fields = [self.name(field) for field in self.lower_op(before, building=False)[1:]]
        children = fields[1 : 1 + signature.operands] or [root]
        subsumed = [
            form("subsume", form(signature.constructor, *fields)),
            form(signature.constructor + SUBSUMED, *fields),
        ]
        if after == EVALUATE:
            if signature.operands not in (1, 2) or len(signature.attributes) > 1:
                raise self.rule.error(f"eggfold cannot evaluate '{before.head}'", before)
            numbers = [[next(self.fresh) for _ in range(3)] for _ in children]
            self.query += [form("Number", child, *parts) for child, parts in zip(children, numbers, strict=True)]
            type_, attribute = self.name(form("TypeNumber", fields[0])), fields[-1] if signature.attributes else 0
            return [form("Ask", self.signatures[signature], type_, attribute, *numbers[0], *numbers[-1]), *subsumed]
        marks = [form("Refined", self.signatures[signature], root, children[0], children[-1])] if worse else []
        return [*marks, *subsumed]

    def name(self, expr: Expr) -> Expr:
        """Compute it in the query, where failure is just no match."""
        if not isinstance(expr, Form):
            return expr
        variable = next(self.fresh)
        self.query.append(form("=", variable, expr))
        return variable

    def lower(self, expr: Expr, *, building: bool) -> Expr:
        try:
            if isinstance(expr, Text):
                return self.lower_text(expr.value)
            if not isinstance(expr, Form):
                return next(self.fresh) if expr == "_" else expr
            return self.lower_form(expr, building=building)
        except ValueError as error:
            raise self.rule.error(str(error), expr) from None

    def lower_form(self, expr: Form, *, building: bool) -> Expr:
        if is_op(expr):
            return self.lower_op(expr, building=building)
        if expr.head == "set" and len(expr) == 3 and isinstance(target := expr[1], Form):
            *keys, value = (self.lower(each, building=True) for each in (*target[1:], expr[2]))
            return form("set", form(target.head, *keys), value)
        head, fields = expr.head, [self.lower(each, building=building) for each in expr[1:]]
        if head == "tensor":
            return form("Tensor", fields[0], shape_term(tuple(fields[1:])))
        if head == "Float" and isinstance(fields[1], int | float):
            rounded = form("Rounded", fields[0], self.literals.spelt_float(fields[1]))
            return form(head, fields[0], self.name(rounded))
        if head == "Int" and building:
            return form(head, fields[0], self.wrapped(*fields))
        computed = head in PRIMITIVES or self.declared.get(head, form("")).head == "function"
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
            self.lower_attribute(field.value, op)
            if isinstance(field, Text) and position > signature.operands
            else self.lower(field, building=building)
            for position, field in enumerate(op[1:])
        ]
        return form(signature.constructor, *fields)

    def lower_text(self, text: str) -> Expr:
        try:
            return self.literals.spelt_type(text)
        except ValueError:
            try:
                return self.lower_attribute(text, *filter(is_op, subforms(*self.rule.query, *self.rule.actions)))
            except ValueError:
                raise ValueError(f'"{text}" is neither an MLIR type nor an attribute') from None

    def lower_attribute(self, text: str, *ops: Form) -> int:
        entries = (self.tables[op.head].fields for op in ops)
        cases = [names for entry in entries if entry for names in entry.names.values()]
        numbers = {names.index(text) for names in cases if text in names}
        if len(numbers) > 1:
            raise ValueError(f'"{text}" means different things to the ops of this rule; write its number')
        if numbers:
            return numbers.pop()
        try:
            return self.literals.spelt_attribute(text)
        except ValueError as error:
            raise ValueError(f"{error}{suggestion(text, (name for names in cases for name in names))}") from None

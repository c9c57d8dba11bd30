"""Tells the e-graph the facts that its rules may ask for."""

from eggfold.engine.encode.encoding import Encoding
from eggfold.engine.facts.equations import Equations, width_of
from eggfold.engine.facts.lattice import Facts, unknown
from eggfold.engine.facts.transfer import transfers
from eggfold.ir.integers import fits_i64
from eggfold.ir.model import Op, Value
from eggfold.rules.language.facts import FactRules, waking
from eggfold.rules.language.own_names import FACTS
from eggfold.rules.language.rule import Rule


class FactRows:
    def __init__(self, encoding: Encoding, rules: FactRules) -> None:
        """Solves the equations, if any rule could use the answer."""
        self.encoding, self.terms, self.rules = encoding, encoding.terms, rules
        self.equations = Equations(encoding, transfers(rules))
        self.stated: set[int] = set()
        self.woken: set[str] = set()
        if rules.users_ask or not rules.ops.isdisjoint(each.op for each in set(encoding.named.values())):
            self.equations.solve()
            self.decide_branches()
            for value in encoding.values_from_other_functions():
                if (cell := self.equations.values.get(value)) and cell.facts != unknown(cell.width):
                    encoding.facts_across_calls[value] = cell.facts

    def decide_branches(self) -> None:
        """Replaces the condition of each branch that the facts decide by its constant.
        Call it before rows are loaded."""
        rows, encoding = self.terms.rows.get("Tests", []), self.encoding
        for position, (number, _) in enumerate(rows):
            op = encoding.ops[number]
            if (cell := self.equations.tests.get(op)) and cell.facts and cell.facts.is_constant:
                constant = encoding.constants.number(op.operands[0].type, cell.facts.smin)
                if constant != encoding.handle(op.operands[0]):
                    rows[position] = number, self.terms.node("Known", constant)
                    encoding.pin(op)

    def state(self) -> set[str]:
        """States facts as rows; for built-in rules, only where one could match.
        Returns the names that wake those rules."""
        equations, rules = self.equations, self.rules
        for op, operator in equations.operators.items():
            values, here = [*op.results, *op.operands], [equations.values.get(op.results[0]), *equations.operands[op]]
            anywhere = [self.anywhere(value) for value in values]
            local = [cell.facts if cell else facts for cell, facts in zip(here, anywhere, strict=True)]
            is_narrower = local != anywhere and all(x or not y for x, y in zip(local, anywhere, strict=True))
            wanted: frozenset[Rule] = frozenset()
            if None not in anywhere and (asks := equations.transfers.asks(operator)):
                inner = [each.op for each in op.operands if each.op and each.op in equations.operators]
                if wanted := asks(*anywhere, *[each.traits.meaning for each in inner]):
                    self.wake(op, wanted)
                    self.state_values([*values, *(value for each in inner for value in each.operands)])
                wanted = asks(*local) - wanted if is_narrower else frozenset()
            if wanted or (is_narrower and rules.users_ask and op.name in rules.users_ops):
                self.wake(op, wanted)
                self.narrow(op, local)
        if rules.users_ask:
            self.state_values([value for op in self.encoding.named for value in (*op.results, *op.operands)])
            self.woken.update(waking(rule, op) for rule in rules.asking for op in rules.ops)
        return self.woken

    def wake(self, op: Op, rules: frozenset[Rule]) -> None:
        self.woken.update(waking(rule, op.name) for rule in rules)

    def anywhere(self, value: Value) -> Facts | None:
        if not (width := width_of(value)):
            return None
        handle = self.encoding.handle(value)
        return self.equations.terms[handle].facts if handle in self.equations.terms else unknown(width)

    def state_values(self, values: list[Value]) -> None:
        for value in values:
            self.state_facts(self.encoding.handle(value), self.anywhere(value))

    def state_facts(self, handle: int, facts: Facts | None) -> None:
        if facts and handle not in self.stated:
            self.stated.add(handle)
            for table, number in zip(FACTS, facts[1:], strict=True):
                if fits_i64(number):
                    self.terms.fact(table, handle, number)

    def narrow(self, op: Op, facts: list[Facts | None]) -> None:
        """Gives the op a second term, on new leaves that have the facts of its operands where it stands."""
        encoding, key = self.encoding, self.terms.keys[self.encoding.pure[op]]
        assert key
        leaves: dict[int, int] = {}
        for value, known in zip(op.operands, facts[1:], strict=True):
            handle = encoding.handle(value)
            if known == self.anywhere(value):
                self.state_facts(leaves.setdefault(handle, handle), known)
            elif handle not in leaves:
                leaves[handle] = self.terms.leaf()
                self.terms.fact("type-of", leaves[handle], encoding.constants.type(value.type))
                self.state_facts(leaves[handle], known)
        operands = [leaves[encoding.handle(value)] for value in op.operands]
        if any(handle != leaf for handle, leaf in leaves.items()):
            term = self.terms.node(key[0], key[1][0], *operands, *key[1][1 + len(operands) :])
            self.state_facts(term, facts[0])
            encoding.narrowed[op] = term, operands

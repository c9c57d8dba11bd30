"""Puts the chosen nodes where the program's values were, and reuses a value wherever it dominates."""

from collections import defaultdict
from typing import Any

from eggfold.engine.classes import REFINEMENT, Classes, Node
from eggfold.extract.build import Builder
from eggfold.extract.cost import CostModel
from eggfold.extract.emit.narrowed import Narrowed
from eggfold.extract.emit.promises import Promises, above
from eggfold.extract.plan import Plan
from eggfold.extract.skeleton import complete, terminator_of
from eggfold.ir.analysis.cfg import Cfg
from eggfold.ir.analysis.speculation import is_total
from eggfold.ir.editing.edits import Edits
from eggfold.ir.errors import InternalError
from eggfold.ir.flags import add_flags
from eggfold.ir.integers import integer
from eggfold.ir.model import Block, Op, Value, inputs_of, substitute
from eggfold.ir.schema import Constant
from eggfold.ir.tables import Effect
from eggfold.rules.language.skeleton import RESULT, is_choice

MAX_BUILD_DEPTH = 100


class Scope:
    """The values and ops, by class, that dominate the place which the walk has reached."""

    def __init__(self, function: Op | None, outer: "Scope | None" = None) -> None:
        self.function, self.outer = function, outer
        self.values: dict[int, Value] = {}
        self.ops: dict[int, Op] = {}

    def find(self, number: int) -> Value | None:
        """The value in scope for a class, if any. Only constants are taken from an outer scope."""
        if (value := self.values.get(number)) or not self.outer:
            return value
        value = self.outer.find(number)
        return value if value and value.op and isinstance(value.op.traits.role, Constant) else None

    def mark(self) -> tuple[int, int]:
        return len(self.values), len(self.ops)

    def rewind(self, mark: tuple[int, int]) -> None:
        tables: tuple[dict[int, Any], ...] = (self.values, self.ops)
        for table, size in zip(tables, mark, strict=True):
            while len(table) > size:
                table.popitem()


class Placer:
    def __init__(self, classes: Classes, plan: Plan, cost: CostModel, concluded: Edits) -> None:
        self.cost, self.concluded = cost, concluded
        self.classes, self.encoding, self.choices, self.kept = classes, classes.encoding, plan.nodes, plan.kept
        self.accessed = self.encoding.analysis.symbols.accessed
        self.builder, self.promises = Builder(classes), Promises(classes)
        self.replaced: dict[Value, Value] = {}
        self.placed: dict[Op, int] = {}  # each floating op that is left, and its class
        self.built: list[Op] = []
        self.local: set[Value] = set()  # replaced by what equals them only below a branch
        self.less_defined: set[Value] = set()  # may be poison where others of their classes are not
        self.guarded = {classes.of(value) for op in self.encoding.guarded for value in op.results}
        self.merged: dict[Op, list[Op]] = defaultdict(list)

    def run(self) -> None:
        for root in self.encoding.analysis.part.roots:
            self.regions(root, Scope(None))
            substitute(root, self.replaced)
        self.promises.settle()

    def replace(self, old: Value, new: Value) -> None:
        self.replaced[old] = new = self.replaced.get(new, new)
        self.promises.inherit(new, old)

    def regions(self, op: Op, scope: Scope) -> None:
        if op.isolated:
            scope = Scope(op if op in self.encoding.analysis.calls else scope.function)
        elif op.traits.self_contained:
            scope = Scope(scope.function, scope)
        for region in filter(None, op.regions) if op.traits.described and not op.traits.implied_body else ():
            marks = [scope.mark()]
            for block, depth in Cfg(region).preorder():
                scope.rewind(marks[depth])
                self.block(block, scope)
                marks[depth + 1 :] = [scope.mark()]
            scope.rewind(marks[0])

    def block(self, block: Block, scope: Scope) -> None:
        ops: list[Op] = []
        replaced, pure, callee = self.replaced, self.encoding.pure, self.encoding.analysis.callee
        for argument in block.args:
            self.settle(argument, block, ops, scope)
        for op in block.ops:
            if self.local and not self.local.isdisjoint(inputs_of(op)):
                self.encoding.conditional.add(op)
            if op.operands:
                op.operands = list(map(replaced.get, op.operands, op.operands))
            if not (op.results or op.regions):
                ops.append(op)
                continue
            whole = self.classes.of_handle[pure[op]] if op in pure else None
            is_plain = len(op.results) == 1 and not op.regions and op not in callee
            if is_plain and (whole is not None or op in self.accessed):
                self.place(op, block, ops, scope)
                continue
            if whole is not None and (twin := scope.ops.get(whole)):
                self.merged[twin].append(op)
                for result, other in zip(op.results, twin.results, strict=True):
                    self.replace(result, other)
                continue
            if op in self.encoding.named:
                self.place(op, block, ops, scope)
                continue
            if op.regions:
                self.regions(op, scope)
            ops.append(op)
            if self.less_defined and not self.less_defined.isdisjoint(inputs_of(op)):
                self.less_defined.update(op.results)
            elif whole is not None:
                scope.ops[whole], self.placed[op] = op, ~whole
            for result in () if op.edges else op.results:
                self.settle(result, block, ops, scope)
        block.set_ops(ops)

    def settle(self, value: Value, block: Block, ops: list[Op], scope: Scope) -> None:
        """Replaces a block argument or the result of an unmoved op by an equal value, or else puts it in scope. Unless
        rules matched it as a term, the replacement must be fixed or already in scope."""
        if (number := self.classes.of(value)) is None:
            return
        other = scope.find(number)
        if not other and self.classes.is_fixed(number) and (scope.function, number) not in self.kept:
            other = self.build(number, value.op, block, ops, scope)
        if not other and (node := self.classes.matched.get(value)):
            if (scope.function, number) in self.choices:
                other = self.build(number, value.op, block, ops, scope)
            if self.classes.is_refined(number, node):
                self.less_defined.add(value)
        if other:
            self.replace(value, other)
        elif value not in self.less_defined:
            scope.values[number] = value

    def place(self, op: Op, block: Block, ops: list[Op], scope: Scope) -> None:
        (result,) = op.results
        number = self.classes.of(result)
        assert number is not None
        own = self.classes.own.get(op)
        other = scope.find(number) or self.settlement(op, number, block, ops, scope)
        if not other and (other := self.below_branch(op, block, ops, scope) or self.by_facts(op, block, ops, scope)):
            self.local.add(result)
        if not other and not self.is_chosen(op, own, number, scope):
            other = self.build(number, op, block, ops, scope)
        elif other and other.op and other.op.name == op.name:
            self.merged[other.op].append(op)
        if other:
            self.replace(result, other)
            return
        ops.append(op)
        if own:
            self.mark(op, own, op)
        is_poison = op.traits.shifts and not is_total(op) and integer(op.operands[-1]) is not None
        node = own or self.classes.matched.get(result)
        is_refined = node and self.classes.is_refined(number, node)
        if is_poison or is_refined or not self.less_defined.isdisjoint(op.operands):
            self.less_defined.add(result)
        else:
            scope.values[number] = result
            if (scope.function, number) not in self.kept:
                self.placed[op] = number

    def settlement(self, op: Op, number: int, block: Block, ops: list[Op], scope: Scope) -> Value | None:
        """The operand or constant that a rule with a flag equated this op to, if any. The op must then be replaced,
        whatever that costs: where the flag's promise is false, it differs from its class."""
        site = self.encoding.flag_sites.get(op)
        if not site or site.leaf not in self.classes.settled:
            return None
        operand = next((value for value in site.operands if self.classes.of(value) == number), None)
        if operand and (operand in self.local or operand in self.concluded.values):
            self.local.add(op.results[0])
        value = self.concluded.successors(operand)[-1] if operand else self.build(number, op, block, ops, scope)
        if not value:
            raise InternalError(f"nothing can stand for a '{op.name}' that a rule with a flag replaces")
        return value

    def mark(self, op: Op, node: Node, replaced: Op) -> None:
        """Sets the flags that a rule puts on this node where it stands for `replaced`."""
        site = self.encoding.flag_sites.get(replaced)
        if site and (flags := self.classes.marks.get((site.leaf, op.name, node.children))):
            add_flags(op, flags)
            self.promises.proved.add((op.results[0], replaced.results[0]))

    def below_branch(self, op: Op, block: Block, ops: list[Op], scope: Scope) -> Value | None:
        """A value that equals the op's result only here, given the conditions of the branches above it, or None."""
        if op not in self.encoding.below:
            return None
        number = self.classes.of_handle[self.encoding.below[op]]
        return self.build(number, op, block, ops, scope) if number in self.classes.constants else scope.find(number)

    def by_facts(self, op: Op, block: Block, ops: list[Op], scope: Scope) -> Value | None:
        if op not in self.encoding.narrowed or self.classes.is_fixed(self.classes.of(op.results[0])):
            return None
        made: list[Op] = []
        narrowed = Narrowed(op, self.classes, self.cost, self.builder)
        value = narrowed.better(lambda number: self.build(number, op, block, ops, scope), made)
        if not value or not all(admits(block, each) for each in made):
            return None
        ops += made
        self.built += made
        self.encoding.pin(block.parent)
        return value

    def is_chosen(self, op: Op, own: Node | None, number: int, scope: Scope) -> bool:
        if self.kept and (scope.function, number) in self.kept:
            return True
        if number in self.classes.constants:
            return isinstance(op.traits.role, Constant)
        if symbol := self.classes.finals.get(number):
            return self.accessed.get(op) is symbol
        node = self.choices.get((scope.function, number))
        if not node or node == own:
            return True
        return bool(own) and op.traits.commutative and node._replace(children=node.children[::-1]) == own

    def build(
        self, number: int, replaced: Op | None, block: Block, ops: list[Op], scope: Scope, depth: int = 0
    ) -> Value | None:
        """A value for class `number`: one in scope, or one built from the chosen nodes and added to `ops`. None if it
        cannot stand here; what was built on the way is then dead, and removed later."""
        if value := scope.find(number):
            return value
        if literal := self.classes.constants.get(number):
            made = [self.builder.constant(literal, replaced, scope.function)]
        elif symbol := self.classes.finals.get(number):
            made = self.builder.load(symbol, replaced or block.parent) if scope.function else []
        elif replaced and depth < MAX_BUILD_DEPTH and (node := self.choices.get((scope.function, number))):
            if number in self.guarded and replaced not in self.encoding.guarded:
                return None
            operands, has_arms = [], is_choice(self.encoding.program.tables[node.signature.op])
            for child in node.children[:1] if has_arms else node.children:
                if not (value := self.build(child, replaced, block, ops, scope, depth + 1)):
                    return None
                operands.append(value)
            if node.signature == REFINEMENT:
                scope.values[number] = operands[0]
                return operands[0]
            if node.signature.op == RESULT:
                assert operands[0].op
                scope.values[number] = value = operands[0].op.results[node.attributes[0]]
                return value
            if self.classes.is_refined(number, node) or not self.builder.can_build(node):
                return None
            made = [self.builder.node(node, operands)]
            if has_arms and not self.build_arms(made[0], node, replaced, scope, depth):
                return None
            if not (has_arms or complete(made[0], node, replaced, self.encoding)):
                return None
            if may_trap(made[0]) and not any(map(may_trap, [replaced, *(value.op for value in above(replaced))])):
                return None
            self.mark(made[0], node, replaced)
            self.built += made
        else:
            return None
        if not made or not admits(block, made[-1]):
            return None
        for op in made:
            op.origins = (replaced or block.parent).origins
        ops += made
        scope.values[number], self.placed[made[-1]] = made[-1].results[0], number
        return made[-1].results[0]

    def build_arms(self, choice: Op, node: Node, replaced: Op, scope: Scope, depth: int) -> bool:
        """Builds both arms of a new choice, each computing what it yields unless that is in scope. False on failure."""
        choice.regions = ([Block(choice)], [Block(choice)])
        for (arm,), child in zip(choice.regions, node.children[1:], strict=True):
            mark, ops = scope.mark(), list[Op]()
            value = self.build(child, replaced, arm, ops, scope, depth + 1)
            scope.rewind(mark)
            if not value:
                return False
            arm.set_ops([*ops, self.encoding.program.make(terminator_of(node, self.encoding), [value], {})])
        return True


def may_trap(op: Op | None) -> bool:
    return op is not None and (not is_total(op) or op.effect is Effect.READS or is_choice(op.traits))


def admits(block: Block, op: Op) -> bool:
    """Whether a new op may be put in this block. A region that we do not know may allow only certain ops."""
    parent = block.parent
    if parent.traits.open or op.traits.helper:
        return True
    if parent.traits.role or parent.isolated:
        return any(other.dialect == op.dialect for other in block.ops)
    return any(other.name == op.name for other in block.ops)

"""A program as equations between facts, at two levels.

The facts of a term hold everywhere, and so hold of its whole class. The facts of a value also use the conditions of the
branches above it, and may be false of an equal value elsewhere.
"""

from collections.abc import Callable, Iterable
from functools import partial

from eggfold.engine.encode.encoding import Encoding
from eggfold.engine.facts.lattice import Facts, join, unknown
from eggfold.engine.facts.solver import Cell, solve
from eggfold.engine.facts.transfer import PREDICATES, Operator, Transfers
from eggfold.ir.analysis.cfg import Cfg
from eggfold.ir.analysis.flows import Span, block_flow, is_structured, structured_flows
from eggfold.ir.analysis.loops import constant_bounds
from eggfold.ir.functions import returns_of
from eggfold.ir.integers import case_numbers
from eggfold.ir.model import Block, Edge, Op, Value
from eggfold.ir.schema import Branch, Choice, For, While

Shown = dict[int, Cell]  # by handle: the values of which the branches above a place say more
MAX_SHOWN = 32  # values kept in a `Shown`, the innermost, as each edge of each branch copies them
MAX_DEPTH = 4  # ops, from a condition back to a value that it says something of
COPIES = ("At", "Final", "Stored")  # each has the value of its last field
ADDITION = Operator("arith.addi", "arith.addi", 2, (), True)


def width_of(value: Value) -> int:
    """The bit width of an integer value, or 0 if no facts are kept about its type."""
    type_ = value.type
    return 0 if type_.is_float or type_.width > 64 or 0 in type_.shape else type_.width


def comparison(predicate: str) -> Operator:
    return Operator("arith.cmpi", "arith.cmpi", 2, (PREDICATES.index(predicate),), False)


class Equations:
    def __init__(self, encoding: Encoding, transfers: Transfers) -> None:
        self.encoding, self.transfers, self.handles = encoding, transfers, encoding.handles
        self.phis = {phi.symbol: phi for phi in encoding.phis}
        self.cells: list[Cell] = []
        self.settled: dict[Facts, Cell] = {}
        self.terms: dict[int, Cell] = {}  # by handle
        self.values: dict[Value, Cell] = {}
        self.results: dict[int, Cell] = {}  # of functions, by handle
        self.shown: dict[Block, Shown] = {}
        self.operators: dict[Op, Operator] = {}
        self.operands: dict[Op, list[Cell | None]] = {}  # of each named op, where it stands
        self.tests: dict[Op, Cell] = {}
        self.later: list[Callable[[], None]] = []  # what needs a part of the program that is yet to come

    def solve(self) -> None:
        for root in self.encoding.analysis.part.roots:
            self.regions(root, {})
        for action in self.later:
            action()
        solve(self.cells)

    def known(self, facts: Facts | None, width: int) -> Cell:
        if not facts:
            return Cell(width)
        return self.settled.get(facts) or self.settled.setdefault(facts, Cell(width, facts=facts))

    def top(self, width: int) -> Cell:
        return self.known(unknown(width), width)

    def constant(self, number: int, width: int) -> Cell:
        return self.known(self.transfers.constant(width, number), width)

    def added(self, cell: Cell) -> Cell:
        """Registers a cell with the solver, or evaluates it at once if all its inputs are settled."""
        if cell.function and cell.index < 0:
            cell.inputs = [self.added(each) if each.function else each for each in cell.inputs]
            if cell.inputs and not any(each.function for each in cell.inputs):
                cell.facts, cell.function = cell.evaluate(), None
            else:
                cell.index = len(self.cells)
                self.cells.append(cell)
        return cell

    def phi(self, width: int, inputs: Callable[[], Iterable[Cell]], *, always_exists: bool = False) -> Cell:
        cell = self.added(Cell(width, join, always_exists=always_exists))
        self.later.append(lambda: cell.inputs.extend(x if x.width == width else self.top(width) for x in inputs()))
        return cell

    def term(self, handle: int, width: int) -> Cell:
        if cell := self.terms.get(handle):
            return cell
        keys, source = self.encoding.terms.keys, handle
        while (key := keys[source]) and key[0] in COPIES and source not in self.terms:
            source = key[1][-1]
        if not (cell := self.terms.get(source)):
            if phi := self.phis.get(source):
                cell = self.phi(width, lambda: (self.term(each, width) for each in phi.supplied), always_exists=True)
            else:
                cell = self.constant(key[1][1], width) if key and key[0] == "Int" else self.top(width)
        self.terms[handle] = self.terms[source] = cell
        return cell

    def use(self, value: Value, shown: Shown) -> Cell:
        handle = self.handles.get(value, 0)
        if cell := shown.get(handle):
            return self.added(cell)
        return self.values.get(value) or (self.term(handle, width_of(value)) if handle else self.top(width_of(value)))

    def regions(self, op: Op, shown: Shown) -> None:
        role = op.traits.role
        if not is_structured(op):
            if op in self.encoding.analysis.calls:
                self.arguments(op)
            for region in () if op.traits.implied_body else filter(None, op.regions):
                self.cfg(self.encoding.control.cfgs[region[0]]) if len(region) > 1 else self.block(region[0], {})
        elif isinstance(role, Choice):
            for region, inner in zip(op.regions, self.ways(op, len(op.regions), shown), strict=True):
                self.block(region[0], inner) if region else None
            (flow,) = structured_flows(op)
            self.meet(flow.targets[0], [(span, self.shown[span.op.block]) for span in flow.sources if span.op.block])
        elif isinstance(role, For):
            self.counted_loop(op, role, shown)
        elif isinstance(role, While) and role.forwards:
            self.loop(op, shown)
        else:
            for (block,) in op.regions:
                self.block(block, shown)

    def block(self, block: Block, shown: Shown) -> None:
        self.shown[block], named, callee = shown, self.encoding.named, self.encoding.analysis.callee
        rules = self.transfers.rules
        for op in block.ops:
            if op.regions:
                self.regions(op, shown)
            elif op in named:
                if rules.users_ask or op.traits.meaning in rules.named:
                    self.op(op, shown)
            elif op.results and op in callee:
                self.call(op, callee[op])

    def op(self, op: Op, shown: Shown) -> None:
        handle, result = self.encoding.pure[op], op.results[0]
        widths, key = [width_of(each) for each in op.operands], self.encoding.terms.keys[handle]
        if not any(widths) or not key:  # a leaf, which a rule with a flag may replace by a different value
            return
        attributes = key[1][1 + len(widths) :]
        operator = Operator(op.name, op.traits.meaning, len(widths), attributes, op.traits.commutative)
        here = [self.use(x, shown) if width else None for x, width in zip(op.operands, widths, strict=True)]
        self.operators[op], self.operands[op] = operator, here
        anywhere = [self.term(self.handles[x], width) for x, width in zip(op.operands, widths, strict=True) if width]
        if not (width := width_of(result)) or 0 in widths or not (function := self.transfers.to(operator, 0)):
            return
        top = self.top(width)
        if handle not in self.terms:
            self.terms[handle] = self.added(Cell(width, function, [top, *anywhere]))
        if here == anywhere:
            self.values[result] = self.terms[handle]
        else:
            self.values[result] = self.added(Cell(width, function, [top, *filter(None, here)]))

    def ways(self, op: Op, count: int, shown: Shown) -> list[Shown]:
        """For each edge or arm of a branch or a choice, the facts that hold there, given its condition."""
        if not op.operands or not width_of(op.operands[0]) or not (numbers := case_numbers(op)):
            return [shown] * count
        self.tests[op] = self.use(op.operands[0], shown)
        return [shown if number is None else self.given(op.operands[0], number, shown) for number in numbers]

    def given(self, value: Value, number: int, shown: Shown) -> Shown:
        inner = dict(shown) if len(shown) <= MAX_SHOWN else dict(list(shown.items())[-MAX_SHOWN // 2 :])
        self.show(value, self.constant(number, width_of(value)), inner, MAX_DEPTH)
        return inner

    def show(self, value: Value, cell: Cell, shown: Shown, depth: int) -> None:
        """Records that a value has the facts of `cell` below a branch, and works back to its operands, `depth` ops
        deep. Nothing is computed until an op below the branch uses it."""
        handle = self.handles.get(value, 0)
        shown.pop(handle, None)
        shown[handle] = cell
        if depth and (op := value.op) and (operator := self.operators.get(op)) and None not in self.operands[op]:
            inputs = [cell, *[self.use(each, shown) for each in op.operands]]
            for place, operand in enumerate(op.operands, 1):
                old = inputs[place]
                if not (old.facts and old.facts.is_constant) and (function := self.transfers.to(operator, place)):
                    self.show(operand, Cell(old.width, function, inputs), shown, depth - 1)

    def meet(self, target: Span, sources: list[tuple[Span, Shown]]) -> list[tuple[int, Value, Cell]]:
        """Makes a cell that joins the sources, for each target that has facts. Returns (position, value, cell) for
        each, so that more inputs can be added."""
        phis = []
        for position, value in enumerate(target.values[target.start :]):
            if (width := width_of(value)) and self.handles.get(value) in self.phis:
                inputs = [self.use(span.values[span.start + position], shown) for span, shown in sources]
                self.values[value] = cell = self.added(Cell(width, join))
                cell.inputs += inputs
                phis.append((position, value, cell))
        return phis

    def enter_loop(self, target: Span, entries: list[tuple[Span, Shown]]) -> Callable[[Span, Shown], None]:
        """Makes cells for a loop's phis, and returns a function that adds a back edge. A loop's phi can equal only what
        enters it, so its term may have the facts that branches give on its back edges."""
        phis = self.meet(target, entries)
        for position, value, cell in () if self.may_recur_elsewhere(target.op) else phis:
            first = [self.term(self.handles[span.values[span.start + position]], cell.width) for span, _ in entries]
            self.terms[self.handles[value]] = self.added(Cell(cell.width, join, [cell, *first], always_exists=True))
        return partial(self.add_edge, phis)

    def may_recur_elsewhere(self, op: Op | None) -> bool:
        """Whether a pure op around this one stands below a branch. An equal op, which shares its terms, may then stand
        where the branch's condition does not hold."""
        while op and op.block:
            if op in self.encoding.pure and self.shown.get(op.block):
                return True
            op = op.parent
        return False

    def add_edge(self, phis: list[tuple[int, Value, Cell]], source: Span, shown: Shown) -> None:
        for position, _, cell in phis:
            cell.inputs.append(self.use(source.values[source.start + position], shown))

    def cfg(self, cfg: Cfg) -> None:
        along: dict[Edge, Shown] = {}
        back_edges = []
        for block in cfg.order:
            incoming, dominator = cfg.incoming[block], cfg.dominator.get(block)
            if dominator and block.args and (flow := block_flow(block, cfg)):
                edges = [(span, edge) for span, (_, edge) in zip(flow.sources, incoming, strict=True)]
                entries = [(span, along[edge]) for span, edge in edges if edge in along]
                if len(entries) == len(edges):
                    self.meet(flow.targets[0], entries)
                else:
                    add = self.enter_loop(flow.targets[0], entries)
                    back_edges += [(add, span, edge) for span, edge in edges if edge not in along]
            shown = {} if not dominator else along[incoming[0][1]] if len(incoming) == 1 else self.shown[dominator]
            self.block(block, shown)
            if edges_out := block.edges:
                end, count = block.ops[-1], len(edges_out)
                ways = self.ways(end, count, shown) if isinstance(end.traits.role, Branch) else [shown] * count
                along.update(zip(edges_out, ways, strict=True))
        for add, span, edge in back_edges:
            add(span, along[edge])

    def loop(self, op: Op, shown: Shown) -> None:
        (carried, forwarded), ((before,), (after,)) = structured_flows(op), op.regions
        add_back_edge = self.enter_loop(carried.targets[0], [(carried.sources[0], shown)])
        self.block(before, shown)
        goes_on, ends = (self.given(before.ops[-1].operands[0], number, shown) for number in (-1, 0))
        self.meet(forwarded.targets[0], [(forwarded.sources[0], goes_on)])
        self.block(after, goes_on)
        add_back_edge(carried.sources[1], goes_on)
        self.meet(forwarded.targets[1], [(forwarded.sources[0], ends)])

    def counted_loop(self, op: Op, role: For, shown: Shown) -> None:
        (flow,), block = structured_flows(op), op.regions[0][0]
        counter = block.args[0]
        if (width := width_of(counter)) and counter in self.handles:
            order = "u" if role.unsigned in op.attributes else "s"
            if role.bounds == "operands":
                bounds = [self.term(self.encoding.handle(each), width) for each in op.operands[:3]]
                self.terms[self.handles[counter]] = self.counter(order, *bounds, always_exists=True)
                self.values[counter] = self.counter(order, *[self.use(each, shown) for each in op.operands[:3]])
            elif role.bounds == "maps" and (numbers := constant_bounds(op, role)):
                lower, upper = (self.constant(number, width) for number in numbers)
                cell = self.counter(order, lower, upper, self.top(width), always_exists=True)
                self.terms[self.handles[counter]] = cell
        phis = self.meet(flow.targets[0], [(flow.sources[0], shown)])
        self.block(block, shown)
        self.add_edge(phis, flow.sources[1], shown)
        self.meet(flow.targets[1], [(span, shown) for span in flow.sources])

    def counter(self, order: str, lower: Cell, upper: Cell, step: Cell, *, always_exists: bool = False) -> Cell:
        """The cell of a loop's counter: the lower bound, or a step past its last value, with lower <= counter <
        upper."""
        width, true = lower.width, self.constant(-1, 1)

        def applied(op: Operator, place: int, *inputs: Cell) -> Cell:
            function = self.transfers.to(op, place)
            return self.added(Cell(width, function, [*inputs])) if function else inputs[place]

        phi = self.added(Cell(width, join))
        above = applied(comparison(f"{order}le"), 2, true, lower, phi)
        counter = applied(comparison(f"{order}lt"), 1, true, above, upper)
        phi.inputs += [lower, applied(ADDITION, 0, self.top(width), counter, step)]
        return self.added(Cell(width, join, [counter], always_exists=always_exists))

    def arguments(self, function: Op) -> None:
        calls = self.encoding.analysis.calls[function]
        for position, value in enumerate(function.regions[0][0].args if function.regions[0] else ()):
            if (width := width_of(value)) and self.handles.get(value) in self.phis:
                self.values[value] = self.phi(width, partial(self.supplied, calls, position))

    def call(self, op: Op, function: Op) -> None:
        for position, value in enumerate(op.results):
            key = self.encoding.terms.keys[self.handles.get(value, 0)]
            if (width := width_of(value)) and key and key[0] == "At" and (symbol := key[1][1]) in self.phis:
                if symbol not in self.results:
                    self.results[symbol] = self.phi(width, partial(self.supplied, returns_of(function), position))
                self.values[value] = self.results[symbol]

    def supplied(self, ops: list[Op], position: int) -> list[Cell]:
        """The cell of each op's operand at this position. It may have no facts, as an operand need only be compatible
        with what it is passed to."""
        pairs = ((op.operands[position], self.shown.get(op.block, {}) if op.block else {}) for op in ops)
        return [self.use(value, shown) if width_of(value) else Cell(0) for value, shown in pairs]

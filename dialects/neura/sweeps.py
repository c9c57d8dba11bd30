"""A Neura kernel, in either form, compiled to one Python function whose loop is a sweep.

A dataflow graph looks at every op in every sweep, and closures would be several times too slow for that. The source
holds only names that are made here, and no text of the program's. None is the value that is not valid.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from eggfold.dialects.neura.payloads import MEMORY_OPS, Cells, Embedded, embedded, meaning, name_of, operands_of
from eggfold.ir.analysis.cfg import reverse_postorder
from eggfold.ir.model import Block, Edge, Op, Value
from eggfold.verify.interpret.values import Datum, Stop, mention, modelling

# From the cells, the arguments and a limit, to the results (None at the limit) and the number of sweeps.
Kernel = Callable[[Cells, Sequence[Datum], int], tuple[list[Datum] | None, int]]
NEEDS_NO_TRIGGER = ("constant", "reserve", "yield", "grant_once", "grant_always", "return")


class Broken(Stop):
    """A graph breaks a condition of dataflow form."""


def broken(message: str) -> None:
    raise Broken(message)


def compile_kernel(function: Op, file: str) -> Kernel:
    """Raises `Unsupported` or `Broken`."""
    blocks = function.regions[0]
    compiler = Compiler(blocks[0].args, file)
    is_graph = str(function.attributes.get("dataflow_mode")) == '"predicate"'
    if is_graph and len(blocks) > 1:
        raise Broken(f"{mention(function, file)} is in dataflow form, and has more than one block")
    sweep = list(compiler.graph(blocks[0]) if is_graph else compiler.cfg(blocks))
    arguments = compiler.listed(blocks[0].args)
    lines = [
        "def kernel(cells, arguments, limit):",
        *(f" {name} = None" for name in compiler.names.values()),
        f" [{arguments}], at, sent = arguments, 0, {{}}",
        " for sweep in range(limit):",
        *(f"  {line}" for line in sweep),
        " return None, limit",
    ]
    exec("\n".join(lines), compiler.known)
    kernel: Kernel = compiler.known["kernel"]
    return kernel


def fault_of(op: Op, targets: set[Value]) -> str | None:
    """What can be seen to be wrong with an op of a dataflow graph before it runs."""
    name = name_of(op)
    if not op.operands and name not in NEEDS_NO_TRIGGER:
        return "has no trigger"
    if name == "reserve" and op.results[0] not in targets:
        return "has no ctrl_mov"
    if any(not operand.op for operand in op.operands):
        return "takes an argument as an operand"
    if name in ("phi_start", "ctrl_mov") and not ((target := op.operands[1].op) and name_of(target) == "reserve"):
        return "has a second operand that is not a reserve"
    return None


class Compiler:
    def __init__(self, arguments: list[Value], file: str) -> None:
        self.arguments, self.file = arguments, file
        self.names: dict[Value, str] = {}
        self.known: dict[str, Any] = {"broken": broken}

    def name(self, value: Value | Embedded) -> str:
        if isinstance(value, Embedded):
            return self.constant(value.value)
        return self.names.setdefault(value, f"v{len(self.names)}")

    def constant(self, thing: object) -> str:
        self.known[name := f"k{len(self.known)}"] = thing
        return name

    def listed(self, values: Sequence[Value | Embedded]) -> str:
        return ", ".join(map(self.name, values))

    def report(self, op: Op, fault: str) -> str:
        return f"broken({self.constant(f'{mention(op, self.file)} {fault}')})"

    def call(self, op: Op) -> str:
        if len(embedded(op)) > 1:
            raise Broken(f"{mention(op, self.file)} embeds more than one operand")
        operands = operands_of(op, self.arguments)
        function = self.constant(meaning(op, [operand.type for operand in operands]))
        cells = "cells, " if name_of(op) in MEMORY_OPS else ""
        return f"{function}({cells}{self.listed([operand.source for operand in operands])})"

    def result(self, op: Op) -> str:
        return self.name(op.results[0]) if op.results else "_"

    def cfg(self, blocks: list[Block]) -> Iterator[str]:
        """The lines of one sweep over the blocks. Only a jump backwards waits for the next sweep."""
        numbers = {block: number for number, block in enumerate(reverse_postorder(blocks))}

        def jump(edge: Edge) -> str:
            return f"at, [{self.listed(edge.target.args)}] = {numbers[edge.target]}, [{self.listed(edge.args or ())}]"

        for block, number in numbers.items():
            yield f"if at == {number}:"
            for op in block.ops:
                with modelling(op, self.file):
                    match name_of(op):
                        case "return":
                            yield f" return [{self.listed(op.operands)}], sweep + 1"
                        case "br":
                            yield f" {jump(op.edges[0])}"
                        case "cond_br":
                            yield f" if {self.name(op.operands[0])}: {jump(op.edges[0])}"
                            yield f" else: {jump(op.edges[1])}"
                        case _:
                            yield f" {self.result(op)} = {self.call(op)}"

    def graph(self, block: Block) -> Iterator[str]:
        targets = {target for op in block.ops if op.name == "neura.ctrl_mov" for target in op.operands[1:]}
        yield "held, sent, results = sent, {}, None"
        for op in block.ops:
            with modelling(op, self.file):
                if fault := fault_of(op, targets):
                    raise Broken(f"{mention(op, self.file)} {fault}")
                yield from self.fire(op)
        yield "if results is not None:"
        yield f" if sent: {self.report(block.parent, 'returns in a sweep in which a ctrl_mov fires')}"
        yield " return results, sweep + 1"
        yield f"if not sent: {self.report(block.parent, 'has a sweep in which no return and no ctrl_mov fires')}"

    def fire(self, op: Op) -> Iterator[str]:
        live, result = [self.name(operand) for operand in op.operands], self.result(op)
        valid = " and ".join(f"{name} is not None" for name in live) or "True"
        match name := name_of(op):
            case "reserve":
                yield f"{result} = held.get('{result}')"
            case "ctrl_mov":
                yield f"if {live[0]} is not None:"
                yield f" if '{live[1]}' in sent: {self.report(op, 'sends a second value to its reserve')}"
                yield f" sent['{live[1]}'] = {live[0]}"
            case "phi" | "phi_start":
                yield f"{result} = {live[0]}"
                clash = self.report(op, "sees two valid inputs in one sweep")
                for other in live[1:]:
                    yield f"if {other} is not None: {result} = {other} if {result} is None else {clash}"
            case "grant_predicate":
                yield f"{result} = {live[0]} if {live[1]} else None"
            case "grant_once" | "grant_always":
                ((source, _),) = operands_of(op, self.arguments)
                yield f"{result} = {self.name(source)}" + (" if sweep == 0 else None" if name == "grant_once" else "")
            case "return" | "return_value" | "return_void":
                yield f"if {valid}{' and not sent' if name == 'return' else ''}:"
                yield f" if results is not None: {self.report(op, 'is the second return to fire')}"
                yield f" results = [{'' if name == 'return_void' else ', '.join(live)}]"
            case _ if name != "yield":
                yield f"{result} = {self.call(op)} if {valid} else None"

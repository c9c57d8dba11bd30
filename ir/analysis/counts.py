"""The size of a program."""

from collections import Counter

from eggfold.ir.analysis.effects import is_initializer
from eggfold.ir.analysis.twins import definition_bodies
from eggfold.ir.functions import has_body, returns_of
from eggfold.ir.model import Op, Program, walk
from eggfold.ir.schema import Function, Global


def is_executable(op: Op) -> bool:
    return bool(op.traits.definition and op.traits.definition.executable)


def signature_of(function: Op) -> tuple[int, int]:
    """How many arguments and results a private function with a body has; none for any other op."""
    role = function.traits.role
    if not isinstance(role, Function) or not has_body(function) or not function.meets(role.private):
        return 0, 0
    return len(function.regions[0][0].args), next((len(op.operands) for op in returns_of(function)), 0)


def count(program: Program) -> Counter[str]:
    ops = [op for op in walk(program.root)[1:] if not op.traits.helper]
    executables = [op for op in ops if is_executable(op)]
    in_executables = {inner for op in executables for inner in walk(op)}
    counts = Counter(ops=len(ops), executables=len(executables))
    for op in ops:
        role = op.traits.role
        if isinstance(role, Global) or (op.traits.definition and not is_executable(op)):
            counts["globals"] += 1
        if op.regions:
            counts["block_arguments"] += sum(len(block.args) for region in op.regions for block in region[1:])
            if isinstance(role, Function) and has_body(op) and not is_initializer(op) and op not in in_executables:
                arguments, results = signature_of(op)
                counts.update(functions=1, arguments=arguments, results=results)
    bodies = definition_bodies(executables, program)
    counts["unique_executables"] = len({bodies.get(op, op) for op in executables})
    counts["duplicate_executables"] = len(executables) - counts["unique_executables"]
    return counts

"""What is left to do once the chosen nodes are in place."""

from collections import Counter

from eggfold.dialects.neura.dataflow import kind_of
from eggfold.dialects.neura.operands import gather_operands, operands_of, sole_trigger
from eggfold.engine.classes import Classes
from eggfold.ir.editing.edits import Edits
from eggfold.ir.model import walk


def finish(classes: Classes) -> None:
    move_grants(classes)
    gather_operands(classes.encoding.program)


def move_grants(classes: Classes) -> None:
    """From an op's result to its constant operand, if nothing else uses the op, which then fires less often."""
    if not (allowed := {op for op, _ in classes.conclusions["GrantMoves"]}):
        return
    program, edits = classes.encoding.program, Edits()
    ops = walk(program.root)
    uses = Counter(value for op in ops for value in op.uses())
    for grant in filter(allowed.__contains__, ops):
        (granted,) = grant.operands
        if not (op := granted.op) or uses[granted] > 1 or not (trigger := sole_trigger(granted)):
            continue
        if trigger.op and kind_of(trigger.op) == "constant" and trigger.op.operands:
            moved = program.make(grant.name, list(trigger.op.operands), grant.attributes, trigger.type)
            moved.origins = grant.origins
            op.operands = [moved.results[0] if each is trigger else each for each in operands_of(op)]
            edits.before[op].append(moved)
            edits.replace(grant, [], [granted])
    edits.apply(program.root)

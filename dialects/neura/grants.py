"""Moves a grant from an op's result to its constant operand, where a rule allows it and nothing else uses the op."""

from collections import Counter

from eggfold.dialects.neura.dataflow import kind_of
from eggfold.dialects.neura.operands import operands_of, sole_trigger
from eggfold.engine.classes import Classes
from eggfold.ir.edits import Edits
from eggfold.ir.model import walk


def move_grants(classes: Classes) -> None:
    """After placement, as the op then fires less often than its class says."""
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

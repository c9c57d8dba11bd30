"""Brings Neura's ops back to their usual spelling, once the chosen nodes are in place."""

from eggfold.dialects.neura.dataflow import kind_of
from eggfold.dialects.neura.operands import body_of, gather_operands, kernels, operands_of, sole_trigger, spell_numbers
from eggfold.engine.classes import Classes
from eggfold.ir.editing.edits import Edits
from eggfold.ir.model import Program, use_counts, walk


def finish(classes: Classes) -> None:
    program = classes.encoding.program
    if kernels(program):
        spell_numbers(program)
        move_grants(classes)
        respell_starts(program)
        gather_operands(program)


def respell_starts(program: Program) -> None:
    """Neura takes a `phi_start` to begin with a `grant_once`, and writes any other loop header as a `phi`."""
    edits = Edits()
    for op in (op for function in kernels(program) for op in body_of(function) if op.name == "neura.phi_start"):
        if len(op.operands) == 2 and (start := op.operands[0].op) and start.name != "neura.grant_once":
            phi = program.make("neura.phi", op.operands[::-1], op.attributes, op.results[0].type)
            phi.origins = op.origins
            edits.replace(op, [phi], phi.results)
    edits.apply(program.root)


def move_grants(classes: Classes) -> None:
    """Moves a `grant_once` from an op's result to its constant operand, so that the op fires less often."""
    if not (allowed := {op for op, _ in classes.conclusions["GrantMoves"]}):
        return
    program, edits = classes.encoding.program, Edits()
    ops, uses = walk(program.root), use_counts(program.root)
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

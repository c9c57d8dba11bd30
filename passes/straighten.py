"""Removes control flow that decides nothing: a needless jump, an empty else, a test that the last op just made."""

from collections import Counter
from collections.abc import Container
from dataclasses import replace

from eggfold.ir.analysis.cfg import reverse_postorder
from eggfold.ir.analysis.flows import is_structured
from eggfold.ir.attributes import drop_named, meaning, scoped_promises
from eggfold.ir.editing.edits import copy_of, jump_along
from eggfold.ir.integers import case_numbers
from eggfold.ir.meanings import Meaning
from eggfold.ir.model import Block, Edge, Op, Program, Value, blocks_of, substitute, walk
from eggfold.ir.schema import Branch, Choice, Constant


def straighten(program: Program, frozen: Container[Op]) -> int:
    """Simplifies the control flow, and returns how many branches and choices went."""
    ops = control_ops(program.root, frozen)
    allowed = set(filter(can_go, ops))
    if not (before := len(allowed)):
        return 0
    merged: dict[Value, Value] = {}
    for op in ops:
        role = op.traits.role
        if isinstance(role, Choice) and role.on == "condition" and role.select and op in allowed and not op.results:
            op.regions[1][:] = [block for block in op.regions[1] if len(block.ops) > 1]
        for region in op.regions if op.traits.described else ():
            if len(region) > 1:
                if op.traits.open:
                    lift_constants(region, allowed)
                skip_forwarders(region, allowed, program)
                merged |= join_blocks(region, allowed)
    substitute(program.root, merged)
    if any(op.regions for op in allowed):
        for block in reversed(blocks_of(program.root)):
            merged |= combine_choices(block, allowed)
        substitute(program.root, merged)
    return before - sum(map(can_go, control_ops(program.root, frozen)))


def control_ops(root: Op, frozen: Container[Op]) -> list[Op]:
    return [op for op in walk(root) if (op.regions or op.edges) and op not in frozen]


def can_go(op: Op) -> bool:
    return type(op.traits.role) is Branch or is_plain_choice(op)


def is_plain_choice(op: Op) -> bool:
    return type(op.traits.role) is Choice and is_structured(op) and not meaning(op, Meaning.PER_RESULT)


def is_jump(op: Op, allowed: set[Op]) -> bool:
    """Whether the op is an unconditional branch that may be removed. One with attributes, such as loop hints, stays."""
    return op in allowed and len(op.edges) == 1 and not op.operands and not op.attributes


def lift_constants(region: list[Block], allowed: set[Op]) -> None:
    """Moves constants to the entry block, out of the blocks that would otherwise hold only a jump."""
    lifted = []
    for block in region[1:]:
        *body, end = block.ops
        if is_jump(end, allowed) and all(isinstance(op.traits.role, Constant) and not op.operands for op in body):
            lifted += body
            block.ops = [end]
    region[0].insert(0, lifted)


def skip_forwarders(region: list[Block], allowed: set[Op], program: Program) -> None:
    uses = Counter([value for op in walk(region[0].parent) for value in op.uses() if not value.op])
    forwards: dict[Block, Edge] = {}
    rank = {block: rank for rank, block in enumerate(reverse_postorder(region))}
    back_edges = [(block, edge.target) for block in rank for edge in block.edges if rank[edge.target] <= rank[block]]
    headers = {header for _, header in back_edges}
    for block in reversed(rank):
        end = block.ops[-1]
        for edge in block.edges:
            if edge.args is not None and (onward := forwards.get(edge.target)):
                if rank[onward.target] <= rank[block] and not give_up_promises([end]):
                    continue  # a branch's promises hold for every loop that it closes
                passed = dict(zip(edge.target.args, edge.args, strict=True))
                uses.subtract(edge.args)
                edge.target, edge.args = onward.target, [passed.get(value, value) for value in onward.args or ()]
                uses.update(edge.args)
        ways = {(edge.target, *(edge.args or ())) for edge in block.edges}
        if end in allowed and isinstance(role := end.traits.role, Branch) and role.jump and len(ways) == 1:
            end = block.ops[-1] = jump_along(end, end.edges[0], program)
            allowed.add(end)
        if len(block.ops) == 1 and is_jump(end, allowed) and end.edges[0].target is not block:
            passed_on = Counter(end.uses())
            if any(uses[argument] != passed_on[argument] for argument in block.args):
                continue
            # If both blocks head loops, skipping one merges the loops, and the promises of each would cover both.
            pair = {block, end.edges[0].target}
            if not pair <= headers or give_up_promises([each.ops[-1] for each, to in back_edges if to in pair]):
                forwards[block] = end.edges[0]


def give_up_promises(branches: list[Op]) -> bool:
    """Drops these branches' promises about their loops. If one has a hint too, which is worth keeping a jump for, it
    changes nothing and returns False."""
    promising = [op for op in branches if scoped_promises(op)]
    for op in promising:
        if not isinstance(role := op.traits.role, Branch) or not role.unhinted or not op.meets(role.unhinted):
            return False
    for op in promising:
        drop_named(op, scoped_promises(op))
    return True


def join_blocks(region: list[Block], allowed: set[Op]) -> dict[Value, Value]:
    order = reverse_postorder(region)
    entries = Counter(edge.target for block in order for edge in block.edges)
    left = set(order)
    merged: dict[Value, Value] = {}
    for block in order:
        while block in left and is_jump(block.ops[-1], allowed) and entries[block.edges[0].target] == 1:
            (edge,) = block.ops.pop().edges
            merged.update(zip(edge.target.args, edge.args or (), strict=True))
            block.insert(len(block.ops), edge.target.ops)
            left.remove(edge.target)
    region[:] = [block for block in region if block in left]
    return merged


def combine_choices(block: Block, allowed: set[Op]) -> dict[Value, Value]:
    """Merges adjacent choices that make the same test, region by region. Returns the new value for each old result."""
    ops: list[Op] = block.ops[:1]
    merged: dict[Value, Value] = {}
    for op in block.ops[1:]:
        first = ops[-1]
        alike = (op.name, op.operands, op.attributes) == (first.name, first.operands, first.attributes)
        if not (alike and op in allowed and first in allowed and op.regions and case_numbers(op)):
            ops.append(op)
            continue
        both = ops[-1] = replace(first, operands=list(op.operands), regions=(), origins=first.origins + op.origins)
        both.results = [Value(result.type, both) for result in first.results + op.results]
        for halves in zip(first.regions, op.regions, strict=True):
            blocks = [each for half in halves for each in half]
            if halves[0]:
                given = dict(zip(first.results, halves[0][0].ops[-1].operands, strict=True))
                for inner in halves[1][0].ops if halves[1] else ():
                    substitute(inner, given)
            both.regions += ([Block(both)] if blocks else [],)
            if blocks:
                end = copy_of(blocks[0].ops[-1], [value for each in blocks for value in each.ops[-1].operands])
                both.regions[-1][0].set_ops([inner for each in blocks for inner in each.ops[:-1]] + [end])
        merged.update(zip(first.results + op.results, both.results, strict=True))
    block.ops = ops
    return merged

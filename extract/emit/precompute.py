"""Folds the large new ops on constants, which were priced as done once.

The rule `tensor-evaluate` folds only small constants, as it must try every form in the e-graph. These are the few that
were chosen. Left to XLA, one product of two 512 x 512 matrices would take seconds to compile.
"""

from iree.compiler import ir

from eggfold.engine.encode.constants import Literal
from eggfold.extract.cost import CostModel
from eggfold.extract.emit.placement import Placer
from eggfold.extract.fixed import Fixity, fixities
from eggfold.extract.work import work_of_op
from eggfold.ir.graphs import component_numbers
from eggfold.ir.model import Op, Program, sources, substitute
from eggfold.ir.schema import Constant
from eggfold.ir.work import SLOW_TO_FOLD, elements_of
from eggfold.rules.language.attributes import field_of
from eggfold.tensor.dense import read_dense, write_dense
from eggfold.tensor.types import MAX_ELEMENTS, Dense, NoMatch, Tensor, type_value


def precompute(placer: Placer, cost: CostModel) -> bool:
    """Replaces large new ops on constants by their results.
    False if work that is slow to fold is left to the back end."""
    if cost.file.fixed_factor == 1 or not (large := list(filter(is_large, placer.built))):
        return True
    program, replaced = placer.encoding.program, {}
    fixity = fixities(program)
    wanted = [op for op in large if fixity.get(op) == Fixity.STORED]
    values: dict[Op, Dense | None] = {}
    at_start_up: set[Op] = set()  # what reads a global
    for op in component_numbers(wanted, sources):
        if op in placer.accessed or not at_start_up.isdisjoint(sources(op)):
            at_start_up.add(op)
        else:
            values[op] = value_of(op, values, program)
    for op in (op for op in wanted if op not in at_start_up):
        if dense := values[op]:
            replaced[op.results[0]] = insert_constant(dense, op, placer).results[0]
        elif work_of_op(op).flops > SLOW_TO_FOLD:
            return False
    substitute(program.root, replaced)
    return True


def is_large(op: Op) -> bool:
    return any(elements_of(value.type) > MAX_ELEMENTS for value in (*op.operands, *op.results))


def value_of(op: Op, values: dict[Op, Dense | None], program: Program) -> Dense | None:
    """The constant that an op gives, from the `values` of the ops that it reads. None if it cannot be folded."""
    from eggfold.tensor.fold import fold_any_size  # NumPy is slow to import

    result, role, fields = type_value(op.results[0].type), op.traits.role, op.traits.fields
    if not (isinstance(result, Tensor) and result.kind):
        return None
    if isinstance(role, Constant):
        attribute = program.contents(op.attributes.get(role.value))
        return read_dense(result, attribute) if isinstance(attribute, ir.DenseElementsAttr) else None
    operands = [values[each] for each in sources(op)]
    if not fields or len(operands) != len(op.operands):
        return None
    given = [*operands, *(field_of(op, name) for name in fields.data)]
    try:
        return None if None in given else fold_any_size(op.name, result, *given)
    except NoMatch:
        return None


def insert_constant(dense: Dense, before: Op, placer: Placer) -> Op:
    constant = placer.builder.constant(Literal(before.results[0].type, write_dense(dense)), before, None)
    assert before.block
    constant.origins = before.origins
    before.block.insert(before.block.ops.index(before), [constant])
    return constant

"""An operand that an op embeds as an attribute is an operand like any other.

While we optimize, such an attribute is the result of a free `eggfold.literal` op. An op that has a choice of operands
takes them all through one `eggfold.operands` op, for which rules offer other lists, made of:

    eggfold.operand(x, list) {position}     the list with x put in at that position; one value is a list of one
    eggfold.single(x)                       a list of one that is not the value itself
    eggfold.during(x) {clock}               x, or whatever has its payload whenever that clock ticks
    eggfold.number() {high, low}            a literal that a rule made, by the two halves of its bits
"""

from dataclasses import replace

from iree.compiler import ir

from eggfold.dialects.neura.dataflow import is_dataflow, kind_of
from eggfold.ir.editing.edits import Edits
from eggfold.ir.errors import InputError
from eggfold.ir.io.lift import place
from eggfold.ir.model import SEGMENT_SPELLINGS, Op, Program, Value, walk
from eggfold.ir.schema import Embeds, Function
from eggfold.ir.tables import HELPER_PREFIX, Effect
from eggfold.rules.language.literals import float_of, number_attribute

LITERAL, OPERANDS, OPERAND, DURING = (HELPER_PREFIX + name for name in ("literal", "operands", "operand", "during"))
SINGLE, NUMBER = HELPER_PREFIX + "single", HELPER_PREFIX + "number"
LISTS = (OPERANDS, OPERAND, SINGLE, DURING)
NO_TYPE = "none"


def kernels(program: Program) -> list[Op]:
    """The functions with ops that can embed, or that run in sweeps."""
    names = {name for name in program.examples if program.tables[name].embeds or program.tables[name].dataflow}
    if not names:
        return []
    functions = (op for op in walk(program.root) if isinstance(op.traits.role, Function) and op.regions)
    return [function for function in functions if any(op.name in names for op in body_of(function))]


def body_of(function: Op) -> list[Op]:
    return [op for block in function.regions[0] for op in block.ops]


def is_literal(value: Value) -> bool:
    return value.op is not None and value.op.name == LITERAL


def is_defined(op: Op) -> bool:
    """Whether arithmetic.egg defines it. A definition is about payloads and must not match the op itself, so such an
    op is given a list of operands even if it has only one."""
    return bool(op.traits.fields) and kind_of(op) in ("ordinary", "negation")


def operands_of(op: Op) -> list[Value]:
    """The op's real operands, with each helper list replaced by its members."""
    return [each for value in op.operands for each in _listed(value)]


def sole_trigger(value: Value) -> Value | None:
    """The one live operand of the ordinary op that gives this value, if it has only one."""
    operands = operands_of(value.op) if value.op and kind_of(value.op) == "ordinary" else []
    live = [each for each in operands if not is_literal(each)]
    return live[0] if len(live) == 1 else None


def _listed(value: Value) -> list[Value]:
    inserted = []
    while value.op and value.op.name == OPERAND:
        inserted.append(value.op)
        value = value.op.operands[1]
    values = list(value.op.operands) if value.op and value.op.name in LISTS else [value]
    for helper in reversed(inserted):
        values.insert(helper.attributes["position"].value, *_listed(helper.operands[0]))
    return values


def open_operands(program: Program) -> None:
    for function in kernels(program):
        entry, literals, constants = function.regions[0][0], dict[ir.Attribute, Op](), list[Op]()
        for spelling in sorted({op.traits.embeds.argument for op in body_of(function) if op.traits.embeds}):
            for position, argument in enumerate(entry.args):
                name = ir.StringAttr.get(spelling.replace("{}", str(position)))
                literals[name] = _helper(LITERAL, [argument], name, program)
        for op in body_of(function):
            if obstacle := _unknown_spelling(op):
                op.traits = replace(op.traits.left_alone(obstacle), embeds=None, dataflow=None)
                op.effect = Effect.UNKNOWN
            if not (embeds := op.traits.embeds) or not _has_own_type(op, embeds):
                continue
            op.drop_operands(frozenset(_dummies(op)))
            op.drop(SEGMENT_SPELLINGS)
            for position, name in _embedded(op).items():
                attribute = op.attributes[name]
                if attribute not in literals:
                    literals[attribute] = _helper(LITERAL, [], attribute, program)
                value = literals[attribute].results[0]
                if not embeds.writes(position):
                    constants.append(_constant(embeds.others_become, literals[attribute], op, program))
                    value = constants[-1].results[0]
                op.operands.insert(position, value)
                op.drop([name])
        entry.insert(0, [*literals.values(), *constants])
    gather_operands(program)


def _constant(name: str, literal: Op, user: Op, program: Program) -> Op:
    """A constant op that holds the literal. Its type carries a predicate if the result of `user` does."""
    held = literal.attributes["value"]
    if not (literal.operands or isinstance(held, ir.IntegerAttr | ir.FloatAttr)):
        raise InputError(f"{place(user, program.name)}: error: '{user.name}' embeds {held}, which has no type")
    text = literal.operands[0].type.text if literal.operands else str(held.type)
    before, _, after = user.traits.dataflow.type.partition("{}") if user.traits.dataflow else ("", "", "")
    if any(result.type.text.startswith(before) for result in user.results):
        text = before + text + after
    constant = program.make(name, list(literal.results), {}, program.types.parse(text))
    constant.origins = user.origins
    return constant


def _helper(name: str, operands: list[Value], attribute: ir.Attribute, program: Program) -> Op:
    return program.make(name, operands, {"value": attribute}, program.types.parse(NO_TYPE))


def _embedded(op: Op) -> dict[int, str]:
    """The name of each embedded operand, by its position."""
    assert op.traits.embeds
    names = map(op.traits.embeds.name_at, range(len(op.operands) + len(op.attributes)))
    return {position: name for position, name in enumerate(names) if name in op.attributes}


def _dummies(op: Op) -> list[int]:
    """The positions of the operands that a parser left in place of embedded ones. The segment sizes count them."""
    sizes = op.segments() or []
    return [sum(sizes[:position]) for position in _embedded(op) if position < len(sizes) - 1 and sizes[position]]


def _unknown_spelling(op: Op) -> str | None:
    """An unknown attribute's name, or "operands" if those do not fit. The op is then of another version of Neura."""
    embeds, fields = op.traits.embeds, op.traits.fields
    if not embeds and kind_of(op) not in ("ordinary", "negation"):
        return None
    known = {*SEGMENT_SPELLINGS, *(fields.attributes if fields else ()), *(_embedded(op).values() if embeds else ())}
    unknown = [name for name in op.attributes if name not in known]
    return unknown[0] if unknown else "operands" if embeds and not _is_well_formed(op, embeds) else None


def _is_well_formed(op: Op, embeds: Embeds) -> bool:
    for sizes in (op.attributes[name] for name in SEGMENT_SPELLINGS if name in op.attributes):
        if not isinstance(sizes, ir.DenseI32ArrayAttr) or len(sizes) != embeds.segments or not embeds.segments:
            return False
        if sum(sizes) != len(op.operands) or min(sizes) < 0 or not set(list(sizes)[:-1]) <= {0, 1}:
            return False
    embedded = _embedded(op)
    count = len(op.operands) - len(_dummies(op)) + len(embedded)
    fits = count >= embeds.segments - 1 if embeds.segments else count == len(embeds.attributes)
    return fits and all(position < count for position in embedded) and not op.regions and not op.edges


def _has_own_type(op: Op, embeds: Embeds) -> bool:
    """False for a constant whose number and result differ in type. Embedded, it would have the number's width."""
    number = op.attributes.get(embeds.name_at(0)) if len(embeds.attributes) == 1 and not op.operands else None
    if not isinstance(number, ir.IntegerAttr | ir.FloatAttr):
        return True
    dataflow, text = op.traits.dataflow, str(number.type)
    return all(each.type.text in (text, dataflow and dataflow.type.replace("{}", text)) for each in op.results)


def gather_operands(program: Program) -> None:
    """Gives each op that has a choice of operands one list of its own, in place of whatever rules built."""
    for function in kernels(program):
        _scatter(function)
        sweeps = is_dataflow(function)
        for block in function.regions[0]:
            ops = []
            for op in block.ops:
                has_choice = op.traits.embeds or (sweeps and kind_of(op) in ("ordinary", "gate"))
                if (len(op.operands) > 1 and has_choice) or (op.operands and is_defined(op)):
                    ops.append(_helper(OPERANDS, op.operands, ir.StringAttr.get(op.name), program))
                    op.operands = list(ops[-1].results)
                ops.append(op)
            block.set_ops(ops)


def _scatter(function: Op) -> None:
    for block in function.regions[0]:
        block.ops = [op for op in block.ops if op.name not in LISTS]
        for op in block.ops:
            op.operands = operands_of(op)


def spell_numbers(program: Program) -> None:
    """Turns each number that a rule made into a literal."""
    edits = Edits()
    for op in (op for function in kernels(program) for op in body_of(function) if op.name == NUMBER):
        bits, type_ = op.attributes["high"].value << 32 | op.attributes["low"].value, op.results[0].type
        literal = _helper(LITERAL, [], number_attribute(type_, float_of(bits) if type_.is_float else bits), program)
        edits.replace(op, [literal], literal.results)
    edits.apply(program.root)


def close_operands(program: Program) -> None:
    for function in kernels(program):
        _scatter(function)
        for block in function.regions[0]:
            block.ops = [op for op in block.ops if op.name != LITERAL]
            for op in block.ops:
                if op.traits.embeds and not _embedded(op):
                    _embed(op, op.traits.embeds)


def _embed(op: Op, embeds: Embeds) -> None:
    if embeds.segments:
        singles = embeds.segments - 1
        op.set(SEGMENT_SPELLINGS[0], ir.DenseI32ArrayAttr.get([1] * singles + [len(op.operands) - singles]))
        op.properties |= {SEGMENT_SPELLINGS[0]}
    if embeds.properties:
        op.properties |= set(embeds.attributes)
    literals = {position: value.op for position, value in enumerate(op.operands) if value.op and is_literal(value)}
    for position, literal in literals.items():
        op.set(embeds.name_at(position), literal.attributes["value"])
    op.drop_operands(frozenset(literals))

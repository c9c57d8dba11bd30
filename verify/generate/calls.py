"""Generated functions and calls."""

import re
from collections.abc import Callable

from eggfold.verify.generate.builder import Builder, Function
from eggfold.verify.generate.control import choose
from eggfold.verify.generate.scalar import arithmetic, binary_name, flagged
from eggfold.verify.generate.state import some_global
from eggfold.verify.generate.writer import Line, Var, Vars


def new_function(b: Builder) -> Function:
    """Its results may be constant, repeated, or an argument passed through."""

    def body(parameters: Vars) -> Vars:
        b.statements(55, 3)
        arithmetic(b)
        results = b.loose_ends(min(2, b.syntax.most_results))
        extras: list[Callable[[], Var]] = [
            lambda: results[0],
            lambda: b.any_constant(b.main),
            lambda: b.choices.pick(parameters),
        ]
        results = results + b.choices.repeat(lambda: b.choices.pick(extras)(), 30, 2)
        return results[-b.syntax.most_results :]

    b.functions.append(b.function(b.symbol("f"), b.some_types(4, 2), body))
    return b.functions[-1]


def some_function(b: Builder) -> Function:
    return b.choices.pick(b.functions[::-1]) if b.functions and b.choices.chance(40) else new_function(b)


def offer_some(b: Builder, results: Vars) -> None:
    b.out.offer([result for result in results if not b.choices.chance(15)])


def argument_plan(b: Builder, type_: str) -> Callable[[Vars], Var]:
    """How every call supplies one argument, given the arguments before it."""
    match b.choices.below(6):
        case 1:
            return lambda earlier: next((each for each in earlier if each.type == type_), None) or b.operand(type_)
        case 2:
            value = b.number(type_)
            return lambda earlier: b.constant(value, type_)
        case 3:
            same = b.operand(type_)
            return lambda earlier: same
        case 4 if (global_ := some_global(b, mutable=False)).type == type_:
            return lambda earlier: b.load(global_)
    return lambda earlier: b.operand(type_)


def calls(b: Builder) -> None:
    """Several calls whose arguments follow one plan, from which any of them may stray."""
    function = some_function(b)
    plans = [argument_plan(b, type_) for type_ in function.parameters]

    def call() -> None:
        arguments: list[Var] = []
        for plan, type_ in zip(plans, function.parameters, strict=True):
            arguments.append(b.operand(type_) if b.choices.chance(15) else plan(arguments))
        offer_some(b, b.call(function, arguments))

    b.choices.repeat(call, 65, 3, 1)


def equal_calls(b: Builder) -> None:
    function = some_function(b)
    arguments = b.operands(function.parameters)
    offer_some(b, b.call(function, arguments))
    b.statements(30, 1)
    offer_some(b, b.call(function, arguments))


def twin_of(b: Builder, function: Function) -> Function:
    """A copy that may call twins of its own, and may differ in one constant, flag or order of operands."""
    renamed = {function.name: b.symbol("twin")}
    for callee in list(b.functions):
        if callee is not function and any(f"@{callee.name}(" in line.text for line in function.lines):
            renamed[callee.name] = twin_of(b, callee).name if b.choices.chance(50) else callee.name
    texts = [line.text for line in function.lines]
    variable = [position for position, line in enumerate(function.lines) if line.variants]
    if variable and b.choices.chance(50):
        position = b.choices.pick(variable)
        texts[position] = b.choices.pick(function.lines[position].variants)
    lines = [Line(re.sub(r"(?<=@)\w+", lambda found: renamed.get(found[0], found[0]), text)) for text in texts]
    b.definitions += lines
    return Function(renamed[function.name], function.parameters, function.results, lines)


def twins(b: Builder) -> None:
    function = some_function(b)
    arguments = b.operands(function.parameters)
    for callee in (function, twin_of(b, function)):
        offer_some(b, b.call(callee, b.operands(function.parameters) if b.choices.chance(60) else arguments))


def twins_once_rewritten(b: Builder) -> None:
    """Two functions that are equal if the second one's last argument is neutral, which it mostly is."""
    name, (extra, neutral) = binary_name(b, b.main), b.choices.pick((("addi", 0), ("muli", 1), ("andi", -1)))

    def body(parameters: Vars) -> Vars:
        x, y, *rest = parameters
        value = flagged(b, name, x, y)
        return [b.apply("subi", b.apply(extra, value, *rest) if rest else value, x)]

    first, second = (b.function(b.symbol("f"), [b.main] * count, body) for count in (2, 3))
    last = b.constant(neutral + b.choices.chance(20), b.main)
    b.out.offer(b.call(first, b.operands(first.parameters)) + b.call(second, [*b.operands(first.parameters), last]))


def recursion(b: Builder) -> None:
    """A function that counts down, and passes its last argument to itself unchanged, or nearly so."""
    itself = Function(b.symbol("recurse"), [b.main] * 3, [b.main])

    def body(parameters: Vars) -> Vars:
        count, total, stride = parameters

        def deeper() -> Vars:
            b.statements(35, 1)
            passed = b.operand() if b.choices.chance(25) else stride
            less = b.apply("subi", count, b.constant(1, b.main))
            return b.call(itself, [less, flagged(b, binary_name(b, b.main), total, stride), passed])

        return choose(b, b.compare("sgt", count, b.constant(0, b.main)), [b.main], deeper, lambda: [total])

    function = b.function(itself.name, itself.parameters, body)
    for callee in [function, twin_of(b, function)] if b.choices.chance(25) else [function]:
        stride = b.operand() if b.choices.chance(30) else b.any_constant(b.main)
        b.out.offer(b.call(callee, [b.small(b.main), b.operand(), stride]))


def external_call(b: Builder) -> None:
    function = b.choices.pick((Function("log", [b.main], []), Function("ask", [b.main], [b.main])))
    b.out.offer(b.external(function, b.operand()))


def indirect_call(b: Builder) -> None:
    """A call through the address of a function, or of its twin, which is also called directly."""
    function = some_function(b)
    signature = f"({', '.join(function.parameters)}) -> ({', '.join(function.results)})"
    address = b.syntax.function_address(b.out, function.name, signature)
    if b.choices.chance(50):
        other = b.syntax.function_address(b.out, twin_of(b, function).name, signature)
        address = b.apply("select", b.condition(), address, other)
    call = b.syntax.indirect_call(address, b.operands(function.parameters), signature)
    offer_some(b, b.out.emit(call, *function.results))
    offer_some(b, b.call(function, [b.any_constant(type_) for type_ in function.parameters]))


SHAPES = {calls: 7, equal_calls: 2, twins: 2, twins_once_rewritten: 1, recursion: 1, external_call: 3, indirect_call: 1}

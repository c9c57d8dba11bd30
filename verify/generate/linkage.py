"""Generated symbols that the linker may replace, that live in a section, or that have an attribute nobody knows."""

from eggfold.verify.generate.builder import Builder
from eggfold.verify.generate.scalar import binary_name
from eggfold.verify.generate.syntax import Global, LlvmSyntax, Marks, number
from eggfold.verify.generate.writer import Vars

UNKNOWN = "my.position = 1 : i32"  # it might name a parameter, so a function that has it must keep its signature


def linked_twins(b: Builder) -> None:
    """Two equal functions, of which one is less available. Their result may be a constant."""
    name, value, is_constant = binary_name(b, b.main), b.number(b.main), b.choices.chance(30)
    options = [Marks("weak"), Marks("linkonce"), Marks("weak_odr"), Marks("linkonce_odr")]
    options += [Marks(attribute='section = ".init.text"')] * 2 * isinstance(b.syntax, LlvmSyntax)
    marks = [b.choices.pick(options), Marks()][:: b.choices.pick((1, -1))]

    def body(own: Vars) -> Vars:
        return [b.constant(value, b.main) if is_constant else b.apply(name, *own)]

    functions = [b.function(b.symbol("f"), [b.main] * 2, body, each) for each in marks]
    for function in b.choices.pick((functions, functions[:1], functions[1:])):
        b.out.offer(b.call(function, b.operands(function.parameters)))


def linked_constants(b: Builder) -> None:
    """Two equal constants whose addresses do not matter, of which one is less available."""
    value = number(b.number(b.main), b.main)
    kinds = [
        b.choices.pick((("weak", ""), ("linkonce", ""), ("external", ' {section = ".init.data"}'))),
        ("private", ""),
    ]
    for linkage, section in kinds[:: b.choices.pick((1, -1))]:
        table = Global(b.symbol("table"), b.main, mutable=False)
        b.declarations.append(
            f"llvm.mlir.global {linkage} unnamed_addr constant @{table.name}({value}){section} : {b.main}"
        )
        if linkage == "private" or b.choices.chance(50):
            zero = b.apply("andi", b.small(b.syntax.index), b.constant(4, b.syntax.index))
            b.out.offer([b.syntax.read(b.out, b.syntax.table_address(b.out, table.name, b.main), zero, b.main)])


def unknown_attribute(b: Builder) -> None:
    """A function with an unused parameter and a constant one, which only its attribute keeps."""
    name = binary_name(b, b.main)
    hidden = 'passthrough = [["my-position", "1"]]' if isinstance(b.syntax, LlvmSyntax) else UNKNOWN
    marks = Marks(attribute=b.choices.pick((UNKNOWN, hidden)))
    function = b.function(b.symbol("odd"), [b.main] * 3, lambda own: [b.apply(name, *own[1:])], marks)
    b.out.offer(b.call(function, [b.operand(), b.operand(), b.any_constant(b.main)]))


SHAPES = {linked_twins: 1, linked_constants: 1, unknown_attribute: 1}

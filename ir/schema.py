"""The format of a dialect table. docs/dialect-tables.md explains each key."""

from typing import Annotated, Literal

from eggfold.ir.entries import Checked, Entry, NonNegativeInt
from eggfold.ir.fields import Fields
from eggfold.ir.hooks import hooks

# Attribute name -> the texts that it may have. An absent attribute has the text "".
Condition = dict[str, list[str]]


def known_syntax(name: str) -> str:
    if name not in (known := ["builtin", *hooks("signatures")]):
        raise ValueError(f"it must be one of {', '.join(known)}")
    return name


class Symbol(Entry):
    private: Condition = {"sym_visibility": ['"private"', '"nested"']}
    final: Condition = {}  # the linker cannot swap it for another definition
    stands_in: list[Condition] = [{}]  # if it meets one, a reference to it cannot end up at another definition

    def visibility(self) -> list[str]:
        """The attributes in which a private symbol and a public one may differ, and be equal."""
        return [name for name, texts in self.private.items() if texts != [""]]


class Function(Symbol):
    type: str = "function_type"
    type_syntax: Annotated[str, Checked(after=known_syntax)] = "builtin"
    initializer: bool = False
    reentrant: bool = True
    harmless: list[str] = []


class Call(Entry):
    callee: str = "callee"
    type: str | None = None
    when: Condition = {}


class Return(Entry):
    pass


class Global(Symbol):
    type: str = "type"
    initial: str = "initial_value"
    mutable: Condition = {"is_mutable": ["unit"]}
    zero_by_default: bool = True
    harmless: list[str] = []
    harmless_on_scalars: list[str] = []
    pins: Condition | None = None  # the symbols that it names are needed under those very names


class Access(Entry):
    symbol: str = "global"
    address: NonNegativeInt | None = None
    when: Condition = {}


class Load(Access):
    pass


class Store(Access):
    value: NonNegativeInt = 0


class Constant(Entry):
    value: str = "value"
    builds: bool = True
    stands_for: str | None = None


class Branch(Entry):
    on: Literal["nothing", "condition", "cases"] = "nothing"
    cases: str = "case_values"
    segments: str = "case_operand_segments"
    jump: str | None = None
    unhinted: Condition = {}  # if met, its loop attributes hold no hints, and may be dropped to save a jump


class Choice(Entry):
    on: Literal["unknown", "condition", "cases", "index"] = "unknown"
    cases: str = "cases"
    select: str | None = None


class For(Entry):
    bounds: Literal["unknown", "operands", "maps"] = "unknown"
    maps: tuple[str, str] = ("lowerBoundMap", "upperBoundMap")
    unsigned: str = "unsignedCmp"


class While(Entry):
    forwards: bool = True


class Join(Entry):
    pass


class Await(Entry):
    pass


class Captures(Entry):
    pass


class Command(Entry):
    ranges: list[tuple[NonNegativeInt, NonNegativeInt, NonNegativeInt]]


class Indexing(Entry):
    indices: str
    dynamic: int
    bits: NonNegativeInt = 32


class Definition(Symbol):
    when: Condition = {}
    value: str = "initial_value"
    executable: bool = False


class Embeds(Entry):
    attributes: list[str]  # by the position of the operand that each stands for
    others: str = ""  # for any later position, which goes in its braces
    others_become: str = ""  # the constant op that takes each of those over, so that none is written
    properties: bool = False
    segments: NonNegativeInt = 0  # each holds one operand, and the last the rest
    argument: str = "%arg{}"

    def writes(self, position: int) -> bool:
        return position < len(self.attributes) or bool(self.others and not self.others_become)

    def name_at(self, position: int) -> str:
        listed = position < len(self.attributes)
        return self.attributes[position] if listed else self.others.replace("{}", str(position))


class Attributes(Entry):
    """What attributes mean on some ops, on their arguments and on their results."""

    on: list[str]
    prefix: str = ""  # that each name may also have
    harmless: list[str] = []
    promises: list[str] = []
    scoped: list[str] = []
    summaries: list[str] = []
    context: list[str] = []
    never_inlined: list[str] = []
    copies: list[str] = []
    fixes_signature: list[str] = []
    per_result: list[str] = []
    lists: list[str] = []


class Update(Entry):
    """An op that changes nothing but one buffer, or frees it."""

    buffer: int  # the operand's position, or -1 for the last
    when: Condition = {}


class Impure(Entry):
    """When an op may do anything, whatever MLIR says of it."""

    when: list[Condition] = []
    types: list[str] = []  # of any operand or result


DataflowKind = Literal["ordinary", "constant", "negation", "once", "gate", "phi", "reserve", "back_edge", "when_idle"]


class Dataflow(Entry):
    when: Condition  # of the function
    type: str = "{}"
    ops: dict[DataflowKind, list[str]]


Control = Branch | Choice | For | While
Asynchronous = Join | Await | Captures | Command
Role = Function | Call | Return | Global | Load | Store | Constant | Indexing | Control | Asynchronous


class Table(Entry):
    format: Literal[1] = 1
    semantics: str | None = None  # a file of definitions, relative to the table

    speculatable: list[str] = []
    pure: list[str] = []
    reads: list[str] = []
    unique: list[str] = []
    writes: list[str] = []
    effects: list[str] = []
    no_callback: list[str] = []
    callback: list[str] = []

    hoistable: list[str] = []
    divisions: list[str] = []
    shifts: list[str] = []
    commutative: list[str] = []
    poison_free: list[str] = []
    same_type: list[str] = []
    waits: list[str] = []
    affine: list[str] = []
    allocations: list[str] = []
    views: list[str] = []

    hoist_from: list[str] = []
    isolated: list[str] = []
    implied_body: list[str] = []
    code_regions: list[str] = []
    self_contained: list[str] = []
    stays_in_function: list[str] = []

    plain_dialects: list[str] = []
    impure: dict[str, Impure] = {}
    updates: dict[str, Update] = {}
    attributes: list[Attributes] = []
    inlined_when: dict[str, Condition] = {}
    flags: dict[str, list[str]] = {}
    ignored: dict[str, list[str]] = {}
    references: dict[str, list[str]] = {}
    fields: dict[str, Fields] = {}
    sets: dict[str, list[str]] = {}
    definition: dict[str, Definition] = {}
    labels: dict[str, str] = {}
    embeds: dict[str, Embeds] = {}
    dataflow: Dataflow | None = None

    function: dict[str, Function] = {}
    call: dict[str, Call] = {}
    return_: dict[str, Return] = {}
    global_: dict[str, Global] = {}
    load: dict[str, Load] = {}
    store: dict[str, Store] = {}
    constant: dict[str, Constant] = {}
    indexing: dict[str, Indexing] = {}
    branch: dict[str, Branch] = {}
    choice: dict[str, Choice] = {}
    for_: dict[str, For] = {}
    while_: dict[str, While] = {}
    join: dict[str, Join] = {}
    await_: dict[str, Await] = {}
    captures: dict[str, Captures] = {}
    command: dict[str, Command] = {}

    def roles(self) -> dict[str, Role]:
        sections = (section for _, section in self if isinstance(section, dict))
        return {name: entry for section in sections for name, entry in section.items() if isinstance(entry, Role)}

"""The fields that an op has in the rule language: its type, its operands, then its required attributes."""

import importlib
import importlib.util
import inspect
import re
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from iree.compiler import ir

from eggfold.ir.errors import suggestion
from eggfold.ir.io.text import has_dialect, is_registered, new_context
from eggfold.ir.model import SEGMENT_SPELLINGS, Op
from eggfold.ir.tables import Tables


class Signature(NamedTuple):
    op: str
    operands: int
    attributes: tuple[str, ...]

    @property
    def constructor(self) -> str:
        return f"{self.op}/{self.operands}"


@cache
def scratch_context() -> ir.Context:
    return new_context(allow_unregistered=True)


@cache
def definitions(dialect: str) -> dict[str, type]:
    """MLIR's generated class for each op of a dialect, where the bindings ship them."""
    module = f"iree.compiler.dialects._{dialect}_ops_gen"
    if not dialect.isidentifier() or not importlib.util.find_spec(module):
        return {}
    classes = vars(importlib.import_module(module)).values()
    return {
        each.OPERATION_NAME: each
        for each in classes
        if hasattr(each, "_ODS_REGIONS") and hasattr(each, "OPERATION_NAME")
    }


def defined_fields(definition: type) -> tuple[int | None, tuple[str, ...]]:
    """The generated builder sets each required operand and attribute on a line of its own."""
    source = inspect.getsource(definition.__init__)  # type: ignore[misc]
    builder = inspect.signature(definition).parameters.values()
    operands = [each for each in builder if "Value" in str(each.annotation)]
    fixed = all(each.default is each.empty and "Sequence" not in str(each.annotation) for each in operands)
    return len(operands) if fixed else None, tuple(re.findall(r'^ *attributes\["(\w+)"\] =', source, re.MULTILINE))


class Vocabulary:
    def __init__(self, tables: Tables, examples: Mapping[str, Op]) -> None:
        self.tables, self.examples = tables, examples
        self._defaults: dict[str, dict[str, ir.Attribute]] = {}

    def defaults(self, name: str) -> dict[str, ir.Attribute]:
        if name not in self._defaults:
            fields = self.tables[name].fields
            texts = fields.defaults if fields else {}
            self._defaults[name] = {key: ir.Attribute.parse(text) for key, text in texts.items()}
        return self._defaults[name]

    def fits(self, op: Op, signature: Signature) -> bool:
        """The op has nothing that its constructor would lose, flags aside."""
        if len(op.results) != 1 or (op.regions and not op.traits.implied_body):
            return False
        if not op.attributes:
            return not signature.attributes
        defaults, flags, ignored = self.defaults(op.name), op.traits.flags, op.traits.ignored
        return all(name in op.attributes for name in signature.attributes) and all(
            name in flags
            or name in signature.attributes
            or name in ignored
            or (value == defaults[name] if name in defaults else name in SEGMENT_SPELLINGS and set(value) == {1})
            for name, value in op.attributes.items()
        )

    def signature_of(self, op: Op) -> Signature:
        return Signature(op.name, len(op.operands), self._fields(op.name)[1])

    def signature(self, name: str, fields: int) -> Signature:
        """Raises ValueError with the cause."""
        operands, attributes = self._fields(name)
        given = fields - 1 - len(attributes)
        if given < 0 or operands not in (None, given):
            count = "its operands" if operands is None else f"{operands} operand{'s' * (operands != 1)}"
            parts = ["a type", count, *(f"the attribute '{attribute}'" for attribute in attributes)]
            wanted = f"{', '.join(parts[:-1])} and {parts[-1]}"
            raise ValueError(f"'{name}' takes {wanted}, but has {fields} field{'s' * (fields != 1)} here")
        return Signature(name, given, attributes)

    def _fields(self, name: str) -> tuple[int | None, tuple[str, ...]]:
        dialect, traits = name.partition(".")[0], self.tables[name]
        if traits.fields:
            return traits.fields.operands, tuple(traits.fields.attributes)
        if definition := definitions(dialect).get(name):
            return defined_fields(definition)
        if example := self.examples.get(name):
            aside = traits.flags | traits.ignored | set(SEGMENT_SPELLINGS)
            return None, tuple(sorted(key for key in example.attributes if key not in aside and "." not in key))
        self.check_op(name)
        return None, ()

    def check_op(self, name: str) -> None:
        dialect = name.partition(".")[0]
        listed = self.tables[name].effect is not None and not has_dialect(dialect, scratch_context())
        if not (name in self.examples or listed or is_registered(name, scratch_context())):
            known = self.tables.names() | self.examples.keys() | definitions(dialect).keys()
            raise ValueError(f"unknown op '{name}'{suggestion(name, known)}")

    def check_dialect(self, name: str) -> None:
        known = {op.partition(".")[0] for op in self.tables.names() | self.examples.keys()}
        if name not in known and not has_dialect(name, scratch_context()):
            raise ValueError(f"unknown dialect '{name}'{suggestion(name, known)}")

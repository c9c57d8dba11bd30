"""The fields that an op has in the rule language: its type, its operands, then its attributes."""

import importlib
import importlib.util
import inspect
import re
from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from functools import cache
from typing import Any, NamedTuple, get_origin

from iree.compiler import ir

from eggfold.ir.errors import suggestion
from eggfold.ir.hooks import hooks
from eggfold.ir.model import SEGMENT_SPELLINGS, Op
from eggfold.ir.registered import has_dialect, is_registered
from eggfold.ir.tables import Tables
from eggfold.rules.language.attributes import field_of, misfit, scratch_context
from eggfold.rules.language.registry import Function, Functions

FEW = 4  # operands: a rule with `...` is always made for up to so many


class Signature(NamedTuple):
    op: str
    operands: int
    attributes: tuple[str, ...]

    @property
    def constructor(self) -> str:
        return f"{self.op}/{self.operands}"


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


@cache
def defined_fields(definition: type) -> tuple[int | None, tuple[str, ...]]:
    """An op's number of operands, if fixed, and its required attributes, read from its generated builder, which sets
    each on a line of its own."""
    source = inspect.getsource(definition.__init__)  # type: ignore[misc]
    builder = inspect.signature(definition).parameters.values()
    operands = [each for each in builder if "Value" in str(each.annotation)]
    fixed = all(each.default is each.empty and "Sequence" not in str(each.annotation) for each in operands)
    return len(operands) if fixed else None, tuple(re.findall(r'^ *attributes\["(\w+)"\] =', source, re.MULTILINE))


@cache
def result_count(name: str) -> int:
    """How many results MLIR's definition requires, or 0 without one. The generated class has a property for each."""
    definition = definitions(name.partition(".")[0]).get(name)
    getters = (each.fget for each in vars(definition).values() if isinstance(each, property)) if definition else ()
    given = (getattr(each, "__annotations__", {}).get("return") for each in getters)
    return sum((get_origin(each) or each) is ir.OpResult for each in given)


def own_signature(op: Op) -> Signature:
    """The signature of an op that nothing declares, taken from its own operands and attributes."""
    aside = op.traits.flags | op.traits.ignored | set(SEGMENT_SPELLINGS)
    names = sorted(name for name in op.attributes if name not in aside and "." not in name)
    return Signature(op.name, len(op.operands), tuple(names))


class Vocabulary:
    """Looks up the fields of ops. `seen` has the `own_signature`s of a program, on which no rule's validity depends."""

    def __init__(
        self,
        tables: Tables,
        examples: Mapping[str, Op],
        functions: Iterable[Function] = (),
        seen: Collection[Signature] = (),
    ) -> None:
        self.tables, self.examples, self.functions, self.seen = tables, examples, Functions(functions), sorted(seen)
        self._defaults: dict[str, dict[str, ir.Attribute]] = {}
        self._values: dict[tuple[Any, ...], tuple[Any, ...] | None] = {}

    def defaults(self, name: str) -> dict[str, ir.Attribute]:
        """The default values of an op's attributes that are not fields."""
        if name not in self._defaults:
            fields = self.tables[name].fields
            texts = {k: text for k, text in fields.defaults.items() if k not in fields.attributes} if fields else {}
            self._defaults[name] = {key: ir.Attribute.parse(text) for key, text in texts.items()}
        return self._defaults[name]

    def values(self, op: Op, signature: Signature) -> tuple[Any, ...] | None:
        """The values of an op's fields after its operands. None if its term would lose anything other than flags."""
        fields = op.traits.fields
        if fields and fields.is_derived:
            hook = hooks("regions").get(op.dialect)
            return hook and hook.read(op)
        if len(op.results) != 1 or (op.regions and not (op.traits.implied_body or (fields and fields.combiners))):
            return None
        if not (op.attributes or signature.attributes):
            return ()
        if op.regions:
            return self._read(op, signature)
        key = (signature, *op.attributes.items(), op.operands[0].type if fields and fields.implied else None)
        if key not in self._values:
            self._values[key] = self._read(op, signature)
        return self._values[key]

    def _read(self, op: Op, signature: Signature) -> tuple[Any, ...] | None:
        defaults, traits = self.defaults(op.name), op.traits
        values = {name: field_of(op, name) for name in signature.attributes}
        is_whole = all(
            name in traits.flags
            or name in values
            or name in traits.ignored
            or (value == defaults[name] if name in defaults else name in SEGMENT_SPELLINGS and set(value) == {1})
            for name, value in op.attributes.items()
        )
        kinds = traits.fields.kinds if traits.fields else {}
        if not is_whole or None in values.values() or any(misfit(values[name], traits.fields, name) for name in kinds):
            return None
        return tuple(values.values())

    def signature_of(self, op: Op) -> Signature:
        declared = self.declared(op.name)
        return Signature(op.name, len(op.operands), declared[1]) if declared else own_signature(op)

    def declared(self, name: str) -> tuple[int | None, tuple[str, ...]] | None:
        """How many operands it has, if that is fixed, and its other fields."""
        if fields := self.tables[name].fields:
            return fields.operands, fields.data
        definition = definitions(name.partition(".")[0]).get(name)
        return defined_fields(definition) if definition else None

    def arities(self, name: str, most: int) -> list[int]:
        """The numbers of operands for which a rule with `...` is made: a few, and those that the program has."""
        if (declared := self.declared(name)) and declared[0] is not None:
            return [declared[0]]
        return sorted({*range(1, FEW + 1), *(s.operands for s in self.seen if s.op == name and s.operands <= most)})

    def signature(self, name: str, fields: int) -> Signature:
        """The signature of an op that a rule writes with this many fields. Raises ValueError if there is none."""
        if not (declared := self.declared(name)):
            self.check_in_rule(name)
            if not fields:
                raise ValueError(f"'{name}' takes a type, then its operands")
            alike = (s for s in self.seen if s.op == name and 1 + s.operands + len(s.attributes) == fields)
            return next(alike, Signature(name, fields - 1, ()))
        operands, attributes = declared
        given = fields - 1 - len(attributes)
        if given < 0 or operands not in (None, given):
            count = "its operands" if operands is None else f"{operands} operand{'s' * (operands != 1)}"
            optional = entry.optional if (entry := self.tables[name].fields) else []
            parts = ["a type", count, *(f"{'optionally ' * (each in optional)}'{each}'" for each in attributes)]
            wanted = f"{', '.join(parts[:-1])} and {parts[-1]}"
            raise ValueError(f"'{name}' takes {wanted}, but has {fields} field{'s' * (fields != 1)} here")
        return Signature(name, given, attributes)

    def check_in_rule(self, name: str) -> None:
        """Raises ValueError for an unknown op. Some input may have any op of a dialect that MLIR does not know, so
        there only a near miss is refused."""
        dialect, _, rest = name.partition(".")
        known = self.tables.names()
        meant = [each.partition(".")[0] for each in known if each.endswith(f".{rest}") and each != name]
        is_malformed = not (dialect and rest)
        if is_malformed or has_dialect(dialect, scratch_context()) or get_close_matches(dialect, meant, 1, 0.8):
            self.check_op(name)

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

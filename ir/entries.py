"""Records that come from TOML or from a caller. pydantic checks what users write, and is imported only for that: it
takes longer to load than a small program takes to optimize."""

from collections.abc import Callable, Hashable, Iterator
from functools import cache
from inspect import get_annotations
from types import UnionType
from typing import Annotated, Any, ClassVar, Self, TypeVar, Union, cast, dataclass_transform, get_args, get_origin

from eggfold.ir.errors import InputError, suggestion

Model = TypeVar("Model")


class Checked:
    """In `Annotated`: functions to run before and after a value is checked, and keywords of `pydantic.Field`."""

    def __init__(
        self, before: Callable[[Any], Any] | None = None, after: Callable[[Any], Any] | None = None, **limits: Any
    ) -> None:
        self.before, self.after, self.limits = before, after, limits

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pydantic import AfterValidator, BeforeValidator, Field

        steps = [Field(**self.limits)]
        steps += [BeforeValidator(self.before)] if self.before else []
        steps += [AfterValidator(self.after)] if self.after else []
        return handler.generate_schema(Annotated[source, *steps])


NonNegativeInt = Annotated[int, Checked(ge=0)]


def key_of(name: str) -> str:
    """The TOML key of a field: its name, less the underscore that follows a Python keyword."""
    return name.removesuffix("_")


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Entry:
    """A record whose fields are its annotations; a misspelt key is an error. Never change one: defaults are shared."""

    hints: ClassVar[dict[str, Any]]

    def __init_subclass__(cls) -> None:
        bases = [base for base in reversed(cls.__mro__) if base is not Entry]
        cls.hints = {name: hint for base in bases for name, hint in get_annotations(base).items()}

    def __init__(self, **values: Any) -> None:
        defaults = {name: getattr(self, name) for name in self.hints.keys() - values.keys()}
        for name, value in (defaults | values).items():
            setattr(self, name, value)

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        return ((name, getattr(self, name)) for name in self.hints)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self)})"

    def replace(self, **changes: Any) -> Self:
        return type(self)(**vars(self) | changes)

    def check(self) -> None:
        """Raises ValueError if fields that are each valid do not go together."""

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        def build(values: dict[str, Any]) -> Entry:
            (entry := cls(**values)).check()
            return entry

        fields = {
            name: core_schema.typed_dict_field(
                handler.generate_schema(hint), required=not hasattr(cls, name), validation_alias=key_of(name)
            )
            for name, hint in cls.hints.items()
        }
        table = core_schema.typed_dict_schema(fields, extra_behavior="forbid")
        return core_schema.no_info_after_validator_function(build, table)


def trusted(data: Any, hint: Any) -> Any:
    """Builds what `validated` would, with no checks and no pydantic, for our own files. A test holds the two equal."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return trusted(arguments[1].before(data) if arguments[1].before else data, arguments[0])
    if origin in (Union, UnionType):
        entries = [each for each in arguments if is_entry(each)] if isinstance(data, dict) else []
        return trusted(data, (entries or arguments)[0])
    if origin is dict:
        return {key: trusted(value, arguments[1]) for key, value in data.items()}
    if origin is list and arguments[0] is not str:
        return [trusted(item, arguments[0]) for item in data]
    if origin is tuple or hint is float:
        return (origin or hint)(data)
    if is_entry(hint):
        names = hint.hints
        fields = {key if key in names else f"{key}_": value for key, value in data.items()}
        return hint(**{name: trusted(value, names[name]) for name, value in fields.items()})
    return data


def is_entry(hint: Any) -> bool:
    return isinstance(hint, type) and issubclass(hint, Entry)


def validated(data: object, model: type[Model], place: str) -> Model:
    from pydantic import ValidationError

    try:
        entry: Model = adapter(cast(Hashable, model)).validate_python(data)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(f'"{part}"' if "." in str(part) else str(part) for part in first["loc"] if part != "[key]")
        cause = first["msg"].removeprefix("Value error, ")
        if first["type"] == "extra_forbidden":
            cause = "unknown key" + suggestion(str(first["loc"][-1]), keys_in(model) - {first["loc"][-1]})
        raise InputError(f"{place}: error: {key}: {cause}") from None
    return entry


@cache
def adapter(model: Any) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(model)


def keys_in(hint: Any) -> set[str]:
    fields = hint.hints if is_entry(hint) else {}
    return set(map(key_of, fields)).union(*map(keys_in, (*fields.values(), *get_args(hint))))

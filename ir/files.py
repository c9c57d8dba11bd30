"""Reading the files that users write, and replacing the files that eggfold writes."""

import io
import os
import shutil
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from eggfold.ir.entries import Model, trusted, validated
from eggfold.ir.errors import InputError

MAX_SETTINGS_BYTES = 4 << 20


@contextmanager
def reading(path: Path) -> Iterator[BinaryIO]:
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise InputError(f"{path}: error: cannot read it: {error.strerror}") from None


def check_size(size: int, limit: int, name: object) -> None:
    if size > limit:
        raise InputError(f"{name}: error: larger than the limit of {limit >> 20} MiB")


def read_bytes(path: Path, limit: int) -> bytes:
    with reading(path) as file:
        check_size(os.fstat(file.fileno()).st_size, limit, path)  # a pipe's is known only afterwards
        data = file.read()
    check_size(len(data), limit, path)
    return data


def decode(data: bytes, name: str) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}:{line}: error: not UTF-8 text; save the file as UTF-8") from None


def read_text(path: Path) -> str:
    with reading(path) as file:
        data = file.read(MAX_SETTINGS_BYTES + 1)
    check_size(len(data), MAX_SETTINGS_BYTES, path)
    return io.StringIO(decode(data, str(path)), newline=None).read()


def read_toml(path: Path, model: type[Model], migrate: Callable[[dict[str, Any]], object] = dict) -> Model:
    try:
        return validated(migrate(tomllib.loads(read_text(path))), model, str(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: error: {error}") from None
    except RecursionError:
        raise InputError(f"{path}: error: nested too deeply") from None


def read_own_toml(path: Path, model: type[Model]) -> Model:
    entry: Model = trusted(tomllib.loads(read_text(path)), model)
    return entry


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Opens a file that replaces `path` on success, so `path` has the old contents or the new, whatever stops us."""
    try:
        if path.exists() and not path.is_file():  # a device or a pipe cannot be swapped
            with path.open("wb") as file:
                yield file
            return
        target = path.resolve()
        draft = target.with_name(f".eggfold-{os.urandom(6).hex()}")
        try:
            with draft.open("xb") as file:
                yield file
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"{path}: error: cannot write it: {error.strerror}") from None

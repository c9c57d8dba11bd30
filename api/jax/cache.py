"""What each module became: kept in memory, and in JAX's persistent cache where that is on."""

import json
import zlib
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jax._src import compilation_cache
from jax.extend.backend import get_backend
from jax.interpreters.mlir import ir

import eggfold
from eggfold.jax.weights import STAND_IN, bytes_of, put_back, without_weights
from eggfold.setup import Setup
from eggfold.verify.measure.backends import describe

LIBRARIES = ("jax", "jaxlib", "egglog", "iree-base-compiler")
SOURCES = (".py", ".egg", ".toml")
SEAL_BYTES = sha256().digest_size


@dataclass(frozen=True, slots=True)
class Kept:
    bytecode: bytes = b""  # with stand-ins for the module's own weights; none if the module stays as it is
    warnings: tuple[str, ...] = ()
    measured: str = ""  # how it was chosen, if by its time
    rank: int = 0  # among the cheapest programs

    def applied_to(self, module: Any) -> Any:
        if not self.bytecode:
            return module
        return put_back(ir.Module.parse(self.bytecode, module.context), ir, without_weights(module, ir)[1])


class Cache:
    def __init__(self, setup: Setup, memory: dict[str, Kept]) -> None:
        self.memory, self.settings = memory, settings_of(setup)
        # We cannot tell whether a user's Python function has changed since another process stored an entry.
        self.persists = not (callable(setup.options.cost) or setup.options.functions)

    def keys(self, module: Any) -> tuple[str, str]:
        """The keys of the cheapest program, and of the fastest on this machine. They ignore source locations."""
        digest, (bare, weights) = sha256(self.settings.encode()), without_weights(module, ir)
        text = bare.get_asm(print_generic_op_form=True)
        digest.update(STAND_IN.sub(r"\1", text).encode())
        for weight in weights.values():
            digest.update(bytes_of(weight, ir))
        plain = digest.hexdigest()
        digest.update(describe("xla").encode())
        return plain, digest.hexdigest()

    def get(self, key: str) -> Kept | None:
        if key not in self.memory and (store := self.store()):
            name = name_of(key)
            with suppress(OSError):
                if (entry := store.get(name)) is None:
                    return None
                if entry[:SEAL_BYTES] == seal(name, entry[SEAL_BYTES:]):
                    head, _, bytecode = zlib.decompress(entry[SEAL_BYTES:]).partition(b"\n")
                    warnings, measured, rank = json.loads(head)
                    self.memory[key] = Kept(bytecode, tuple(warnings), measured, rank)
                else:
                    (store.path / f"{name}-cache").unlink()  # JAX never writes over an entry
        return self.memory.get(key)

    def put(self, key: str, kept: Kept) -> Kept:
        self.memory[key] = kept
        if store := self.store():
            name, head = name_of(key), json.dumps([kept.warnings, kept.measured, kept.rank]).encode()
            body = zlib.compress(head + b"\n" + kept.bytecode, level=1)
            with suppress(OSError):  # JAX itself warns of a cache that cannot be written
                store.put(name, seal(name, body) + body)
        return kept

    def store(self) -> Any:
        if self.persists and compilation_cache.is_persistent_cache_enabled():
            with suppress(OSError):
                return compilation_cache._get_cache(get_backend())
        return None


def settings_of(setup: Setup) -> str:
    """The settings as text for a key. It has the contents of the user's files, as they were read, not their paths."""
    options = setup.options.replace(rules=(), cost="", dialects=())
    rules = [(file.declarations, file.rules) for file in setup.files if not all(rule.built_in for rule in file.rules)]
    tables = setup.tables.tables if setup.options.dialects else ()
    return repr((options, rules, setup.cost.file, tables))


@cache
def build() -> str:
    """A hash of eggfold's source and its libraries' versions. Our own version number would not tell commits apart."""
    digest, folder = sha256(repr([version(name) for name in LIBRARIES]).encode()), Path(eggfold.__file__).parent
    for path in sorted(path for top in folder.iterdir() for path in (top, *top.glob("**/*"))):
        if path.suffix in SOURCES:
            digest.update(path.read_bytes())
    return digest.hexdigest()


def name_of(key: str) -> str:
    return f"eggfold-{sha256(f'{build()}{key}'.encode()).hexdigest()}"


def seal(name: str, body: bytes) -> bytes:
    return sha256(name.encode() + body).digest()

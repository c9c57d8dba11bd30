"""What becomes of each module that one decorated function is lowered to."""

import os
import warnings
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

from iree.compiler import ir as our_ir
from jax._src import source_info_util, traceback_util
from jax._src.lib import xla_client
from jax.interpreters.mlir import ir, module_to_bytecode

from eggfold.ir.errors import InputError
from eggfold.ir.model import Program
from eggfold.ir.process import working
from eggfold.jax.cache import Cache, Kept, settings_of
from eggfold.jax.lowering import PARTITIONS, Lowering, Rewrite
from eggfold.jax.measuring import Call, can_measure, contest
from eggfold.jax.weights import buffer_of, copied, large_constants, number_of, put_back, take_out, without_weights
from eggfold.optimizer import Result, optimize_program
from eggfold.options import Settings
from eggfold.runs import check_input
from eggfold.setup import Setup

COSTS = {"cpu": "tensor", "tpu": "tensor-tpu"}
CAUTIOUS = "tensor-gpu"  # for any other platform, and for several at once
SEVERAL_DEVICES = "On several devices, only the body of a shard_map is rewritten, unless every array is replicated."

# Our frames are not the user's source lines, in locations or in tracebacks.
source_info_util.register_exclusion(os.path.dirname(__file__))
traceback_util.register_exclusion(os.path.dirname(__file__))


class Unreadable(Exception):
    """eggfold cannot read what JAX wrote."""


class Explanation(str):
    """A string that shows the same at a prompt as when it is printed."""

    __repr__ = str.__str__


class Rewriter:
    def __init__(self, name: str, settings: Settings, follows_platform: bool, measures: bool) -> None:
        self.name, self.settings, self.follows_platform, self.measures = name, settings, follows_platform, measures
        self.setup = Setup.of(settings.replace(allow_unregistered_dialect=True))
        self.warned = set[str]()
        self.offered = ContextVar[Call | None]("offered", default=None)
        self.instead = ContextVar[Callable[[Lowering, Cache], Any] | None]("instead", default=None)

    def __reduce__(self) -> tuple[Any, ...]:
        return Rewriter, (self.name, self.settings, self.follows_platform, self.measures)

    def named(self, name: str) -> "Rewriter":
        """A copy of this rewriter, for a function of another name."""
        other = object.__new__(Rewriter)
        vars(other).update(vars(self), name=name)
        return other

    def identity(self) -> Hashable:
        """A key that is equal for rewriters that do the same to every module. A Python function counts by its `id`,
        which stays valid as the settings keep it alive."""
        functions = [each for each in (self.settings.cost, *self.settings.functions) if callable(each)]
        return settings_of(self.setup), self.follows_platform, self.measures, *map(id, functions)

    def setup_for(self, platforms: Sequence[str]) -> Setup:
        if not self.follows_platform:
            return self.setup
        names = {COSTS.get(platform, CAUTIOUS) for platform in platforms}
        name = names.pop() if len(names) == 1 else CAUTIOUS
        cost = Setup.of(Settings(cost=name)).cost  # the user's files are not read again
        return replace(self.setup, options=self.setup.options.replace(cost=name), cost=cost)

    def for_one_trace(self) -> Rewrite:
        return partial(self.rewrite, {})

    def rewrite(self, memory: dict[str, Kept], lowering: Lowering) -> Any:
        module, setup = lowering.module, self.setup_for(lowering.platforms)
        cache = Cache(setup, memory)
        if lowering.is_whole and (instead := self.instead.get()):
            return instead(lowering, cache)
        plain, measured = cache.keys(module)
        kept, call = cache.get(measured) if self.measures else None, self.offered.get()
        if kept is None and lowering.is_whole and call and can_measure(call):
            candidates = self.cheapest(module, setup)
            kept = cache.put(measured, contest(candidates, partial(self.lowered_as, call), call, setup))
        once = replace(setup, options=setup.options.replace(best=1))
        kept = kept or cache.get(plain) or cache.put(plain, self.cheapest(module, once)[0])
        for warning in set(kept.warnings) - self.warned:
            self.warned.add(warning)
            warn(f"eggfold: {self.name}: {warning}")
        return kept.applied_to(module)

    def lowered_with(self, call: Call, rewrite: Callable[[Lowering, Cache], Any]) -> Any:
        with setting(self.instead, rewrite):
            return call.lower()

    def lowered_as(self, call: Call, kept: Kept) -> Any:
        return self.lowered_with(call, lambda lowering, _: kept.applied_to(lowering.module))

    def read(self, module: Any) -> Program:
        """Parses JAX's module from its generic form, which differs least between JAX's MLIR and ours."""
        bare, weights = without_weights(module, ir)
        try:
            program = self.setup.parse(bare.get_asm(print_generic_op_form=True, enable_debug_info=True), self.name)
            program.contents = lru_cache(partial(contents_of, weights))
            with program.inside():
                check_input(program)
        except InputError as error:
            raise Unreadable(str(error).partition("\n")[0]) from None
        return program

    def cheapest(self, module: Any, setup: Setup) -> list[Kept]:
        """The cheapest programs for a module. A fault in the user's rules or costs is raised. On any other, the module
        stays as it is, with a warning."""
        try:
            with working():
                result = optimize_program(self.read(module), setup)
            notes = tuple(warning.replace("warning: ", "") for warning in result.report.warnings)
            results, count = (result, *result.alternatives), len(large_constants(module, ir))
            return [Kept(bytecode_of(each, count), notes, rank=rank) for rank, each in enumerate(results)]
        except InputError:
            raise
        except Exception as error:
            if os.environ.get("EGGFOLD_TRACEBACK"):
                raise
            cause = "eggfold cannot read it" if isinstance(error, Unreadable) else "of a fault in eggfold"
            return [Kept(warnings=(f"runs as under jax.jit, because {cause}: {str(error)[:500]}",))]

    def explain(self, module: Any, call: Call) -> Explanation:
        """`module` is what `jax.jit` makes of the call."""
        from eggfold.report.story import story

        kept, setup = Kept(), self.setup

        def note(lowering: Lowering, cache: Cache) -> Any:
            nonlocal kept, setup
            kept = (cache.get(cache.keys(lowering.module)[1]) if self.measures else None) or kept
            setup = self.setup_for(lowering.platforms)
            return lowering.module

        self.lowered_with(call, note)
        try:
            with working():
                program = self.read(module)
                with program.inside():
                    partitions = program.root.attributes[PARTITIONS].value
                program.root.drop([PARTITIONS])  # as in `describe_devices`, the shardings of a whole program say all
                lines = story(program, {}, setup, kept.rank if kept.measured else None)
            lines += ["", SEVERAL_DEVICES] if partitions > 1 else []
        except Unreadable as cause:
            lines = [f"{self.name}: runs as under jax.jit, because eggfold cannot read it: {cause}"]
        lines += ["", f"That is program {kept.rank + 1}. As measured, {kept.measured}."] if kept.measured else []
        return Explanation("\n".join(lines))


def contents_of(weights: dict[int, Any], value: Any) -> Any:
    """The weight, as an attribute of ours, if `value` is its stand-in."""
    number = number_of(value, our_ir)
    return value if number is None or not buffer_of(weights[number]) else copied(weights[number], our_ir, value.context)


def bytecode_of(result: Result, taken: int) -> bytes:
    """The result as JAX's bytecode, or empty if it is no cheaper than the input. The stand-ins for the input's weights,
    whose numbers are below `taken`, stay in it."""
    if result.report.after.cost == result.report.before.cost:
        return b""
    folded = take_out(result.module, our_ir, taken, only=buffer_of)
    module = ir.Module.parse(result.print(generic=True, debuginfo=True))
    weights = {number: copied(each, ir, module.context) for number, each in folded.items()}
    return bytes(module_to_bytecode(put_back(module, ir, weights)))


@contextmanager
def setting(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def warn(message: str) -> None:
    """Warns at the user's line that called the function."""
    frame = source_info_util.user_frame(xla_client.Traceback.get_traceback())
    warnings.warn_explicit(message, UserWarning, *((frame.file_name, frame.start_line) if frame else ("<jax>", 0)))

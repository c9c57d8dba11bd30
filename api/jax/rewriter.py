"""What becomes of each module that one decorated function is lowered to."""

import os
import warnings
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import replace
from functools import wraps
from typing import Any

import jax
from jax._src import source_info_util
from jax._src.lib import xla_client
from jax._src.util import fun_name
from jax.interpreters.mlir import ir, module_to_bytecode

from eggfold.ir.errors import InputError
from eggfold.ir.model import Program
from eggfold.ir.process import working
from eggfold.jax.cache import Cache, Kept
from eggfold.jax.lowering import Marked, Rewrite
from eggfold.jax.measuring import Arguments, can_measure, contest
from eggfold.optimizer import Result, optimize_program
from eggfold.runs import check_input
from eggfold.setup import Setup

STATIC = ("static_argnums", "static_argnames")

source_info_util.register_exclusion(os.path.dirname(__file__))  # our frames are not the user's source lines


class Unreadable(Exception):
    """eggfold cannot read what JAX wrote."""


class Explanation(str):
    """Reads the same at a prompt as when printed."""

    __repr__ = str.__str__


class Rewriter:
    def __init__(self, fun: Callable[..., Any], jit_options: dict[str, Any], setup: Setup) -> None:
        self.fun, self.jit_options, self.name = fun, jit_options, fun_name(fun)
        self.setup = replace(setup, options=setup.options.replace(allow_unregistered_dialect=True))
        self.cache, self.warned = Cache(setup), set[str]()
        self.arguments = ContextVar[Arguments | None]("arguments", default=None)
        self.instead = ContextVar[Rewrite | None]("instead", default=None)
        marked = alias(fun)
        marked.__name__ = Marked(self.name, self.rewrite)
        self.marked = jax.jit(marked, **{name: jit_options[name] for name in STATIC if name in jit_options})

    def new_jit(self) -> Any:
        """Each is lowered afresh, but all share one trace."""
        outer = alias(self.marked)
        outer.__name__ = str(self.name)
        return jax.jit(outer, **self.jit_options)

    def offering_arguments(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Should a call lead to a new module, that can then be measured on the call's arguments."""
        arguments = self.arguments

        def offering(*args: Any, **kwargs: Any) -> Any:
            token = arguments.set((args, kwargs))
            try:
                return function(*args, **kwargs)
            finally:
                arguments.reset(token)

        return offering

    def lowered_with(self, rewrite: Rewrite, arguments: Arguments) -> Any:
        """A jit whose program for these arguments is what `rewrite` makes it."""
        jitted, token = self.new_jit(), self.instead.set(rewrite)
        try:
            jitted.lower(*arguments[0], **arguments[1])
        finally:
            self.instead.reset(token)
        return jitted

    def rewrite(self, module: Any) -> Any:
        if instead := self.instead.get():
            return instead(module)
        plain, measured = self.cache.keys(module)
        kept, arguments = self.cache.get(measured), self.arguments.get()
        if kept is None and arguments and can_measure(self.new_jit(), arguments):
            kept = self.cache.put(measured, self.fastest(module, arguments))
        kept = kept or self.cache.get(plain) or self.cache.put(plain, self.cheapest(module, 1)[0])
        for warning in set(kept.warnings) - self.warned:
            self.warned.add(warning)
            warn(f"eggfold: {self.name}: {warning}")
        return kept.applied_to(module)

    def read(self, module: Any) -> Program:
        """In generic form, which differs least between JAX's MLIR and ours."""
        text = module.operation.get_asm(print_generic_op_form=True, enable_debug_info=True)
        try:
            program = self.setup.parse(text, self.name)
            with program.inside():
                check_input(program)
        except InputError as error:
            raise Unreadable(str(error).partition("\n")[0]) from None
        return program

    def cheapest(self, module: Any, count: int) -> list[Kept]:
        """A fault in the user's rules or costs is raised. Any other leaves the module as it is."""
        try:
            with working():
                setup = replace(self.setup, options=self.setup.options.replace(best=count))
                result = optimize_program(self.read(module), setup)
            notes = tuple(warning.replace("warning: ", "") for warning in result.report.warnings)
            return [
                Kept(bytecode_of(each), notes, rank=rank) for rank, each in enumerate((result, *result.alternatives))
            ]
        except InputError:
            raise
        except Exception as error:
            if os.environ.get("EGGFOLD_TRACEBACK"):
                raise
            cause = "eggfold cannot read it" if isinstance(error, Unreadable) else "of a fault in eggfold"
            return [Kept(warnings=(f"runs as under jax.jit, because {cause}: {str(error)[:500]}",))]

    def fastest(self, module: Any, arguments: Arguments) -> Kept:
        candidates = self.cheapest(module, self.setup.options.best)
        return contest(candidates, lambda kept: self.lowered_with(kept.applied_to, arguments), arguments)

    def explain(self, *args: Any, **kwargs: Any) -> Explanation:
        """What eggfold changes in the function for these arguments, and why. Nothing is run."""
        from eggfold.report.story import story

        kept = self.as_measured((args, kwargs)) or Kept()
        # Only the outermost function keeps the names of its arguments.
        module = jax.jit(self.fun, **self.jit_options).lower(*args, **kwargs).compiler_ir()
        try:
            with working():
                lines = story(self.read(module), {}, self.setup, kept.rank if kept.measured else None)
        except Unreadable as cause:
            lines = [f"{self.name}: runs as under jax.jit, because eggfold cannot read it: {cause}"]
        lines += ["", f"That is program {kept.rank + 1}. As measured, {kept.measured}."] if kept.measured else []
        return Explanation("\n".join(lines))

    def as_measured(self, arguments: Arguments) -> Kept | None:
        found: list[Kept | None] = []

        def note(module: Any) -> Any:
            found.append(self.cache.get(self.cache.keys(module)[1]))
            return module

        self.lowered_with(note, arguments)
        return found[0] if found else None


def bytecode_of(result: Result) -> bytes:
    """Empty for what costs as much as the input, and so is the input or no different."""
    if result.report.after.cost == result.report.before.cost:
        return b""
    return bytes(module_to_bytecode(ir.Module.parse(result.print(generic=True, debuginfo=True))))


def alias(fun: Callable[..., Any]) -> Any:
    """To JAX it is another function, with the same signature and source."""

    @wraps(fun, updated=())
    def call(*args: Any, **kwargs: Any) -> Any:
        return fun(*args, **kwargs)

    return call


def warn(message: str) -> None:
    """At the line that called the function."""
    frame = source_info_util.user_frame(xla_client.Traceback.get_traceback())
    warnings.warn_explicit(message, UserWarning, *((frame.file_name, frame.start_line) if frame else ("<jax>", 0)))

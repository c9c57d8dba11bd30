"""From a module to a file."""

import io
from typing import Any, BinaryIO

from iree.compiler import ir

from eggfold.ir.errors import InputError
from eggfold.ir.io.text import print_module, printing_flags
from eggfold.ir.model import Program
from eggfold.ir.registered import has_dialect


class Sink(io.RawIOBase):
    """A file wrapper that holds the first write error in `error`, as an exception must not unwind through MLIR's
    printer."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.error: BaseException | None = None

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        try:
            if not self.error:
                self.file.write(data)
        except BaseException as error:
            self.error = error
        return len(data)


def check_bytecode(program: Program, module: ir.Module) -> None:
    """Raises InputError if the result cannot be written as bytecode, which holds what was parsed: a change that got the
    input past the parser can be undone only in text."""
    if not has_dialect("func", module.context):
        cause = "with --foreign"
    elif program.spell is not str and program.spell(text := print_module(module)) != text:
        cause = "for this module, which has ops of a dialect that this MLIR lacks"
    else:
        return
    raise InputError(f"{program.name}: error: cannot write bytecode {cause}; write text, and let their-opt convert it")


def write_program(
    program: Program, module: ir.Module, file: BinaryIO, *, bytecode: bool, generic: bool, debuginfo: bool
) -> None:
    """Writes the module as text or bytecode.
    It is streamed where possible, so the weights' text is never all in memory."""
    sink = Sink(file)
    with io.BufferedWriter(sink, 1 << 16) as buffer:  # the printer writes each token on its own
        if bytecode:
            check_bytecode(program, module)
            module.operation.write_bytecode(buffer)
        elif program.spell is str:
            flags = printing_flags(module, generic=generic, debuginfo=debuginfo)
            module.operation.print(file=buffer, binary=True, assume_verified=True, **flags)
        else:
            buffer.write(program.spell(print_module(module, generic=generic, debuginfo=debuginfo)).encode())
    if sink.error:
        raise sink.error

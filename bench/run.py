"""Sizes and times beside the peers', from one run: python bench/run.py [SECTION]...

Needs ../shared. With no section, runs `corpus`. `speed` is every section that has a target, and `whole` those on
whole programs.
`xdsl` needs xDSL: uv run --with xdsl python bench/run.py xdsl
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import click
import speed
from iree.compiler.tools.binaries import find_tool
from measure import EGGFOLD, SHARED, heading, in_turns, iree_cleanup, row, usage

import eggfold
from eggfold.verify.check.runtime import TARGET

KEYS = ("ops", "globals", "executables", "signature")


def models():
    for name, figures in json.loads((SHARED / "corpus/baseline.json").read_text()).items():
        yield SHARED / "corpus" / name, figures


def corpus(folder):
    from count import count

    heading("file", *(f"{key}: input / IREE / eggfold" for key in KEYS), "IREE s", "eggfold s", "ratio")
    for path, figures in models():
        ours, theirs = folder / "ours.mlir", folder / "theirs.mlir"
        cleanup = iree_cleanup(path.stem.rpartition(".")[2], figures["rounds"])
        own, peer = in_turns([*EGGFOLD, path, "-o", ours], [*cleanup, path, "-o", theirs])
        sizes = [count(each.read_text()) for each in (path, theirs, ours)]
        columns = (" / ".join(str(size[key]) for size in sizes) for key in KEYS)
        row(path.stem, *columns, f"{peer.seconds:.2f}", f"{own.seconds:.2f}", f"{own.seconds / peer.seconds:.1f}")


def outputs(folder):
    heading("file", "on IREE's runtime")
    for path, _ in models():
        usage(*EGGFOLD, path, "-o", folder / "ours.mlir")
        command = [sys.executable, "-B", SHARED / "corpus/run.py", path, folder / "ours.mlir"]
        done = subprocess.run(command, capture_output=True, text=True)
        row(path.stem, (done.stdout or done.stderr).splitlines()[0])


def upstream(_):
    heading("file", "chunks", "ops: input", "upstream", "eggfold", "chunks where eggfold's is larger")
    for name, figures in json.loads((SHARED / "iree-tests/baseline.json").read_text()).items():
        texts = re.split(r"^// -----$", (SHARED / "iree-tests" / name).read_text(), flags=re.MULTILINE)
        chunks = figures["chunks"]
        ours = [eggfold.optimize(texts[each["index"]], allow_unregistered_dialect=True) for each in chunks]
        ops = [result.report.after.ops for result in ours]
        larger = [str(each["index"]) for each, size in zip(chunks, ops, strict=True) if size > each["output"]["ops"]]
        totals = (sum(each[side]["ops"] for each in chunks) for side in ("input", "output"))
        row(name, len(chunks), *totals, sum(ops), ", ".join(larger))


def build(folder):
    """What eggfold changes in a real build, when it runs after IREE's flow phase."""
    heading("model", "artifact bytes: without", "with", "build s: without", "with")
    compiler = [find_tool("iree-compile"), *TARGET]
    for name in ("lstm_calls", "mlp_adam", "decoder_calls"):
        flow, folded, artifact = (folder / each for each in ("flow.mlir", "folded.mlir", "model.vmfb"))
        source = SHARED / f"corpus/{name}.flow.mlir"
        first = usage(*compiler, "--compile-from=dispatch-creation", "--compile-to=flow", source, "-o", flow).seconds
        extra = usage(*EGGFOLD, flow, "-o", folded).seconds
        sizes, seconds = [], []
        for module, spent in ((flow, first), (folded, first + extra)):
            seconds.append(f"{spent + usage(*compiler, '--compile-from=flow', module, '-o', artifact).seconds:.1f}")
            sizes.append(artifact.stat().st_size)
        row(name, *sizes, *seconds)


def c_bytes(folder):
    """The size of the code that clang makes of four C libraries, each one whole module, at -Oz."""
    from pipeline import lower, pipe, size

    def built(module):
        program = str(folder / "program")
        compiler = ["clang-22", "-w", "-Oz", "-xir", "-", "-lm", "-o", program]
        pipe(module, ["mlir-translate-22", "--mlir-to-llvmir"], compiler)
        return int(pipe("", ["llvm-size-22", program]).split()[6])

    heading("program", "ops: input", "eggfold", "bytes: without", "with", "change")
    for path in sorted(SHARED.glob("c/*.c")):
        before = lower(path)
        after = pipe(before, [*EGGFOLD, "--foreign"])
        old, new = built(before), built(after)
        row(path.name, size(before)["ops"], size(after)["ops"], old, new, f"{new / old - 1:+.1%}")


SECTIONS = {each.__name__: each for each in (corpus, outputs, upstream, build, c_bytes, *speed.SECTIONS)}
GROUPS = {"all": list(SECTIONS), "speed": [each.__name__ for each in speed.TARGETS], "whole": ["model", "small", "c"]}


@click.command(help=__doc__)
@click.argument("sections", nargs=-1, type=click.Choice([*GROUPS, *SECTIONS]))
def main(sections):
    with tempfile.TemporaryDirectory() as scratch:
        for name in sections or ["corpus"]:
            for section in GROUPS.get(name, [name]):
                SECTIONS[section](Path(scratch))


if __name__ == "__main__":
    main()

"""The sections of run.py that measure time and memory on large inputs."""

import gzip
import json
import os
import shutil
import subprocess
import sys
from statistics import median

from measure import EGGFOLD, IREE_OPT, ROOT, SHARED, heading, in_turns, iree_cleanup, row, usage
from parts import LIBRARIES

MODEL = SHARED / "corpus/mobilebert24.stream.mlir"
COLUMNS = ("work", "eggfold", "beside", "which took", "time ratio", "memory ratio")


def compare(work, own, peer_name, peer):
    row(work, own, peer_name, peer, f"{own.seconds / peer.seconds:.2f}", f"{own.megabytes / peer.megabytes:.2f}")


def written(folder, text, name="in"):
    (folder / f"{name}.mlir").write_text(text)
    return folder / f"{name}.mlir"


def ten_copies(folder):
    from scale import scaled

    return written(folder, scaled(MODEL.read_text(), 10))


def beside_iree(path, runs):
    return in_turns([*EGGFOLD, path], [*iree_cleanup("stream", 2), path], runs=runs)


def model(folder):
    heading(*COLUMNS)
    one, peer = beside_iree(MODEL, runs=9)
    compare("`mobilebert24.stream`", one, "IREE", peer)
    ten, peer = beside_iree(ten_copies(folder), runs=3)
    compare("ten copies", ten, "IREE", peer)
    compare("ten copies", ten, "one copy", one)


def small(_):
    heading(*COLUMNS)
    importing = [sys.executable, "-c", "import iree.compiler.ir"]
    own, peer = in_turns([*EGGFOLD, SHARED / "corpus/bert12.flow.mlir"], importing, runs=9)
    compare("`bert12.flow`", own, "importing MLIR's bindings", peer)


def c(folder):
    """Needs LLVM 22 and the libraries that ../shared/c names."""
    from pipeline import lower

    heading(*COLUMNS)
    fmt = gzip.decompress((SHARED / "c/fmt.mlir.gz").read_bytes()).decode()
    for name, text in (("fmt.mlir.gz", fmt), ("png.c", lower(SHARED / "c/png.c"))):
        path, translated = written(folder, text), folder / "in.ll"
        usage("mlir-translate-22", "--mlir-to-llvmir", path, "-o", translated)
        own, peer = in_turns([*EGGFOLD, "--foreign", path], ["opt-22", "-Oz", "-S", translated])
        compare(f"`{name}`", own, "`opt-22 -Oz`", peer)


def profile(folder):
    """The floor is what would be left if eggfold's own Python took no time."""
    columns = []
    for path, runs in ((MODEL, 9), (ten_copies(folder), 3)):
        samples = []
        for _ in range(runs):
            parts = json.loads(subprocess.check_output([sys.executable, ROOT / "bench/parts.py", path]))
            floor = {part: parts.pop(part) for part in LIBRARIES}
            totals = {"**the floor**": sum(floor.values()), "**in all**": sum(floor.values()) + sum(parts.values())}
            peer = usage(*iree_cleanup("stream", 2), path).seconds
            samples.append({**floor, **parts, **totals, "IREE": peer})
        columns.append({part: median(sample[part] for sample in samples) for part in samples[0]})
    heading("part", "one copy: s", "times IREE", "ten copies: s", "times IREE")
    for part in columns[0]:
        row(part, *(f"{each[part] / unit:.2f}" for each in columns for unit in (1, each["IREE"])))


def function(name, body, arguments="%0: i32", visibility="private"):
    return f"util.func {visibility} @{name}({arguments}) -> i32 {{\n{body}\n}}\n"


def main(steps):
    """Each step makes value i + 1 from value i."""
    body = "\n".join(step.replace("OLD", f"%{i}").replace("NEW", f"%{i + 1}") for i, step in enumerate(steps))
    return function("main", f"{body}\nutil.return %{len(steps)} : i32", visibility="public")


def call(name):
    return f"NEW = util.call @{name}(OLD) : (i32) -> i32"


def scaling(name, factor, last="%x"):
    return function(name, f"%k = arith.constant {factor + 2} : i32\n%x = arith.muli %0, %k : i32\n{last}")


def functions(n):
    bodies = (scaling(f"f{i}", i, "util.return %x : i32") for i in range(n))
    return "".join(bodies) + main([call(f"f{i}") for i in range(n)])


def call_sites(n):
    return scaling("f", 1, "util.return %x : i32") + main([call("f")] * n)


def call_depth(n):
    onward = "%y = util.call @f{}(%x) : (i32) -> i32\nutil.return %y : i32"
    bodies = (scaling(f"f{i}", 1, onward.format(i + 1) if i < n else "util.return %x : i32") for i in range(n + 1))
    return "".join(bodies) + main([call("f0")])


def arguments(n):
    steps = "\n".join(f"%s{i + 1} = arith.muli %s{i}, %a{i} : i32" for i in range(n))
    parameters = ", ".join(["%s0: i32", *(f"%a{i}: i32" for i in range(n))])
    passed = f"NEW = util.call @f({', '.join(['OLD'] * (n + 1))}) : ({', '.join(['i32'] * (n + 1))}) -> i32"
    return function("f", f"{steps}\nutil.return %s{n} : i32", parameters) + main([passed])


def globals_(n):
    step = "%v{0} = util.global.load @g{0} : i32\nNEW = arith.muli OLD, %v{0} : i32\nutil.global.store %0, @g{0} : i32"
    declared = "".join(f"util.global private mutable @g{i} = {i // 2} : i32\n" for i in range(n))
    return declared + main([step.format(i) for i in range(n)])


def blocks(n):
    step = """%c{0} = arith.cmpi slt, OLD, %0 : i32
    cf.cond_br %c{0}, ^then{0}, ^join{0}(OLD, %0 : i32, i32)
    ^then{0}: %p{0} = arith.muli OLD, OLD : i32
    cf.br ^join{0}(%p{0}, %0 : i32, i32)
    ^join{0}(NEW: i32, %same{0}: i32):"""
    return main([step.format(i) for i in range(n // 2)])


def executables(n):
    executable = """flow.executable private @e{0} {{ flow.executable.export public @k{0}
    builtin.module {{ func.func @k{0}(%x: i32) -> i32 {{ %k = arith.constant {1} : i32
    %y = arith.muli %x, %k : i32 return %y : i32 }} }} }}\n"""
    declared = "".join(executable.format(i, i // 2 + 2) for i in range(n))
    return declared + main([f"NEW = flow.dispatch @e{i}::@k{i}(OLD) : (i32) -> i32" for i in range(n)])


def growth(folder):
    heading(*COLUMNS)
    for shape in (functions, call_sites, arguments, globals_, blocks, executables, call_depth):
        few, many = in_turns(*([*EGGFOLD, written(folder, shape(size), size)] for size in (1000, 10_000)))
        compare(f"{shape.__name__.replace('_', ' ').strip()}: 10,000", many, "1,000", few)


def chains(folder):
    def chain(name, step):
        return [*EGGFOLD, written(folder, main([f"%k = arith.constant 3 : i32\n{step}", *[step] * 99_999]), name)]

    heading(*COLUMNS)
    sums, products = (
        chain("sums", "NEW = arith.addi OLD, %k : i32"),
        chain("products", "NEW = arith.muli OLD, %0 : i32"),
    )
    own, peer = in_turns(sums, products, runs=1)
    compare("`x = x + 3`, 100,000 times", own, "`x = x * y`", peer)


def weights(folder):
    count, size, path = 50, 10_000_000, folder / "in.mlir"
    type_ = f"tensor<{size}xi8>"
    with path.open("w") as file:
        for i in range(count):
            file.write(f"util.global public @w{i} = dense_resource<w{i}> : {type_}\n")
        file.write("{-# dialect_resources: { builtin: {\n")
        for i in range(count):
            file.write(f'{"," * bool(i)} w{i}: "0x01000000{os.urandom(size).hex()}"\n')
        file.write("} } #-}\n")
    heading(*COLUMNS)
    out = folder / "out.mlir"
    own, peer = in_turns([*EGGFOLD, path, "-o", out], [IREE_OPT, path, "-o", out])
    compare("500 MB of weights", own, "parse and print", peer)


RULES = """(rewrite (arith.addi t x (Int t 0)) x :name "add-zero")
(rewrite (arith.muli t x (Int t 1)) x :name "mul-one")"""
PATTERN = """pdl.pattern : benefit(1) {{
  %x = pdl.operand
  %t = pdl.type
  %value = pdl.attribute = {1} : i32
  %constant = pdl.operation "arith.constant" {{"value" = %value}} -> (%t : !pdl.type)
  %k = pdl.result 0 of %constant
  %op = pdl.operation "arith.{0}" (%x, %k : !pdl.value, !pdl.value) -> (%t : !pdl.type)
  pdl.rewrite %op {{ pdl.replace %op with (%x : !pdl.value) }}
}}
"""


def xdsl(folder):
    if not (tool := shutil.which("xdsl-opt")):
        raise SystemExit("needs xDSL: uv run --with xdsl python bench/run.py xdsl")
    steps = ["NEW = arith.addi OLD, %zero", "NEW = arith.muli OLD, %one", "NEW = arith.subi OLD, %0"]
    steps = [f"{step} : i32" for step in [*steps, "NEW = arith.xori OLD, %0"] * 2500]
    steps[0] = f"%zero = arith.constant 0 : i32\n%one = arith.constant 1 : i32\n{steps[0]}"
    path = written(folder, main(steps).replace("util.", "func.").replace("public ", ""))
    rules, patterns, matcher = (folder / name for name in ("rules.egg", "patterns.mlir", "matcher.mlir"))
    rules.write_text(RULES)
    patterns.write_text(PATTERN.format("addi", 0) + PATTERN.format("muli", 1))
    usage(tool, patterns, "-p", "convert-pdl-to-pdl-interp,convert-pdl-interp-to-eqsat-pdl-interp", "-o", matcher)
    passes = f'eqsat-create-eclasses,apply-eqsat-pdl-interp{{pdl_interp_file="{matcher}"}},'
    ours, theirs = folder / "ours.mlir", folder / "theirs.mlir"
    peer = usage(tool, path, "-p", passes + "eqsat-add-costs{default=1},eqsat-extract", "-o", theirs)
    own = usage(*EGGFOLD, path, "--no-default-rules", "--rules", rules, "-o", ours)
    left = " and ".join(str(each.read_text().count("arith.")) for each in (ours, theirs))
    heading(*COLUMNS)
    compare(f"10,000 `arith` ops, leaving {left}", own, "xDSL", peer)


def start(_):
    command = [sys.executable, "-X", "importtime", "-m", "eggfold", "--help"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    heading("command", "eggfold", "loads MLIR or egglog")
    row(
        "`--help`",
        *in_turns([*EGGFOLD[:-1], "--help"]),
        "yes" if "iree" in imported or "egglog" in imported else "no",
    )


TARGETS = (model, small, chains, c, growth)
SECTIONS = (*TARGETS, profile, weights, xdsl, start)

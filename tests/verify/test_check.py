import random

import pytest
from case_files import CASES, read
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from support import SCALE

import eggfold
from eggfold.cli.commands.check import check as command
from eggfold.testing import Inconclusive, assert_equivalent
from eggfold.verify.check.equivalence import check, quick_check

SEEDS = range(SCALE)

# For each case, the edits that make the mistake which its header describes.
MISCOMPILES = {
    "keep_args_equal_at_one_call_only": {"arith.subi %a, %b": "arith.subi %a, %a"},
    "keep_cse_distinct_allocations": {"%d = call @fresh() : () -> memref<i32>": "", "%d[]": "%c[]"},
    "keep_dead_values_callee_after_caller": {"arith.muli %a, %a": "ub.poison"},
    "keep_dedup_address_taken": {
        "constant @twin": "constant @mask",
        "@mask(%x: i32, %bits: i32) -> i32 {": "@mask(%x: i32, %_: i32) -> i32 {\n%bits = arith.constant 12 : i32",
    },
    "keep_division_guarded": {"%q = arith.divsi %a, %b : i32": "", "%c0 =": "%q = arith.divsi %a, %b : i32\n%c0 ="},
    "keep_fold_ceildiv_minimum": {"arith.ceildivsi %min, %c5": "arith.constant 25"},
    "keep_fold_globals_no_initial_value": {"load @columns": "load @rows"},
    "keep_fold_reassociate_nsw": {"constant 90": "constant -66", "addi %0, %c90": "addi %x, %c90"},
    "keep_fuse_globals_divergent_store": {"load @cursor": "load @origin", ", @cursor": ", @origin"},
    "keep_global_read_between_stores": {"load @b": "load @a", "util.global.store %x, @b : i32": ""},
    "keep_ipo_mixed_constant_arg": {
        "%0 = arith.muli %x, %by": "%six = arith.constant 6 : i32\n%0 = arith.muli %x, %six"
    },
    "keep_signed_zero": {"return %0, %1": "return %x, %1"},
    "keep_store_that_restores": {"util.global.store %saved, @depth : i32": ""},
}

TABLE = """
pure = ["my.mix", "my.pair"]
commutative = ["my.mix"]
reads = ["my.peek"]
writes = ["my.poke"]
unique = ["my.open"]
flags."my.*" = ["fast"]
ignored."my.*" = ["note"]
"""


def edited(text, edits):
    for old, new in edits.items():
        assert old in text
        text = text.replace(old, new)
    return text


@pytest.fixture
def run(tmp_path, monkeypatch):
    """The command, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def invoke(before, after, *flags):
        (tmp_path / "before.mlir").write_text(before)
        (tmp_path / "after.mlir").write_text(after)
        return CliRunner().invoke(command, ["before.mlir", "after.mlir", *flags], catch_exceptions=False)

    return invoke


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", MISCOMPILES)
def test_miscompile_is_caught(run, name, seed):
    result = run(CASES[name].text, edited(CASES[name].text, MISCOMPILES[name]), "--seed", str(seed))
    assert result.exit_code == 1, result.output


def test_difference_is_shrunk_and_repeats(run, tmp_path):
    text = CASES["keep_fuse_globals_divergent_store"].text
    wrong = edited(text, MISCOMPILES["keep_fuse_globals_divergent_store"])
    output = run(text, wrong, "--seed", "7").output
    assert output.splitlines() == [
        *("different", "calls:", "  advance(1)", "  read()"),
        *("BEFORE returns [0, 1]", "AFTER  returns [1, 1]", "repeat with --seed 7"),
    ]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["after.mlir", "before.mlir"]


def function(body, result="%r", parameters="", prelude=""):
    return f"{prelude}\nfunc.func @main(%x: i32, %y: i32{parameters}) -> i32 {{\n{body}\nreturn {result} : i32\n}}"


def test_same_says_what_was_reached(run):
    text = function("%no = arith.constant false\nscf.if %no {\n%r = arith.addi %x, %y : i32\n}", "%x")
    result = run(text, text, "--examples", "30")
    assert result.exit_code == 0
    assert "30 sequences" in result.output
    assert "60% of the ops" in result.output


def test_comparing_nothing_is_not_a_pass(run):
    text = function("%zero = arith.constant 0 : i32\n%r = arith.divui %x, %zero : i32")
    result = run(text, function("", "%x"), "--examples", "10")
    assert result.exit_code == 3
    assert "division by zero" in result.output


def test_op_without_a_model_is_named(run):
    text = function('"my.region"() ({ "my.end"() : () -> () }) : () -> ()', "%x")
    result = run(text, text, "--allow-unregistered-dialect")
    assert result.exit_code == 3
    assert "'my.region' at before.mlir:3:1" in result.output


def outcome(before, after, **reading):
    return check(read(before, **reading), read(after, **reading), examples=60).outcome


LOG = "func.func private @log(i32)"
PUBLIC = "ml_program.global public mutable @g(0 : i32) : i32"
SET_X, SET_Y = (f"ml_program.global_store @g = {value} : i32\n" for value in ("%x", "%y"))
LOG_X, LOG_Y = (f"call @log({value}) : (i32) -> ()\n" for value in ("%x", "%y"))
BUFFERS = ", %a: memref<i32>, %b: memref<i32>"
PUT_A, PUT_B = "memref.store %x, %a[] : memref<i32>\n", "memref.store %y, %b[] : memref<i32>\n"
PLAIN, PROMISING = (function(f"%r = arith.addi %x, %y {flag} : i32") for flag in ("", "overflow<nsw>"))


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        pytest.param(PROMISING, PLAIN, "same", id="poison goes"),
        pytest.param(PLAIN, PROMISING, "different", id="poison appears"),
        pytest.param(function("%q = arith.divui %x, %y : i32", "%x"), function("", "%x"), "same", id="a trap goes"),
        pytest.param(PLAIN, PLAIN.replace("@main", "@other"), "different", id="public name"),
        pytest.param(PLAIN, PLAIN.replace("%y: i32", "%y: i32, %z: i32"), "different", id="public signature"),
        pytest.param(PLAIN, function("%r = call @main(%x, %y) : (i32, i32) -> i32"), "different", id="never ends"),
        pytest.param(
            *(function(body, "%x", prelude=LOG) for body in (LOG_X + LOG_Y, LOG_Y + LOG_X)), "different", id="trace"
        ),
        pytest.param(*(function(body, "%x", prelude=PUBLIC) for body in (SET_X, "")), "different", id="public global"),
        pytest.param(
            *(function(body + LOG_X + SET_Y, "%x", prelude=f"{LOG}\n{PUBLIC}") for body in (SET_X, "")),
            "different",
            id="public global at an external call",
        ),
        pytest.param(*(function(body, "%x", BUFFERS) for body in (PUT_A, "")), "different", id="buffer contents"),
        pytest.param(
            *(function(body, "%x", BUFFERS) for body in (PUT_A + PUT_B, PUT_B + PUT_A)), "different", id="aliasing"
        ),
    ],
)
def test_what_is_observable(before, after, expected):
    assert outcome(before, after) == expected


def test_another_right_result_is_not_a_difference():
    template = "func.func @main(%x: f32, %y: f32) -> f32 {{\n{}\nreturn %r : f32\n}}".format
    loose = template("%zero = arith.constant 0.0 : f32\n%r = arith.addf %x, %zero fastmath<nsz> : f32")
    assert outcome(loose, template("%one = arith.constant 1.0 : f32\n%r = arith.mulf %x, %one : f32")) == "unknown"
    exponential = template("%e = math.exp %x : f32\n%r = arith.addf %e, %y : f32")
    assert outcome(exponential, exponential.replace("addf", "subf")) == "different"


def test_noundef_holds():
    text = """
    llvm.func internal @f(%x: i32 {llvm.noundef}) { llvm.return }
    llvm.func @main(%x: i32) {
      %p = llvm.mlir.poison : i32
      llvm.call @f(%x) : (i32) -> ()
      llvm.return
    }"""
    unused = text.replace("@f(%x) ", "@f(%p) ")
    assert outcome(text, unused) == "different"
    assert outcome(text, unused.replace("{llvm.noundef}", "")) == "same"


def binary(name, operands="%x, %y", attributes=""):
    return f'%r = "my.{name}"({operands}) {{{attributes}}} : (i32, i32) -> i32\n'


POKE = '"my.poke"(%x) : (i32) -> ()\n'
OPEN_A, OPEN_B = (f'{name} = "my.open"() : () -> !my.file\n' for name in ("%a", "%b"))
USE = '"my.poke"(%a, %b) : (!my.file, !my.file) -> ()\n' + binary("mix")


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (binary("mix", attributes='fast, note = "a"'), binary("mix", "%y, %x"), "same"),
        (binary("pair"), binary("pair", "%y, %x"), "unknown"),
        (binary("mix", attributes="mode = 1"), binary("mix", attributes="mode = 2"), "unknown"),
        (POKE + binary("pair"), binary("pair") + POKE, "same"),
        (POKE + binary("peek"), binary("peek") + POKE, "unknown"),
        (POKE + binary("mix"), binary("mix"), "different"),
        (OPEN_A + OPEN_B + USE, OPEN_A + USE.replace("%b", "%a"), "different"),
        (OPEN_B + OPEN_A + USE.replace("%b", "%a"), OPEN_A + USE.replace("%b", "%a"), "same"),
    ],
)
def test_dialect_known_by_its_table_alone(tmp_path, before, after, expected):
    (tmp_path / "my.toml").write_text(TABLE)
    assert (
        outcome(function(before), function(after), allow_unregistered=True, tables=[tmp_path / "my.toml"]) == expected
    )


ROLES = """
pure = ["my.yield"]
[for."my.for"]
bounds = "operands"
unsigned = "natural"
[choice."my.switch"]
on = "cases"
cases = "labels"
[branch."my.jump"]
on = "cases"
cases = "labels"
"""
YIELD_X, YIELD_Y = (f'{{ "my.yield"({name}) : (i32) -> () }}' for name in ("%x", "%y"))


@pytest.mark.parametrize(
    ("body", "old", "new"),
    [
        (
            """%n = arith.constant -1 : i8
            %z = arith.constant 0 : i8
            %s = arith.constant 100 : i8
            %r = "my.for"(%z, %n, %s, %x) ({ ^b(%i: i8, %c: i32): "my.yield"(%y) : (i32) -> () })
                {natural} : (i8, i8, i8, i32) -> i32
            """,
            "{natural}",
            "",
        ),
        (f'%r = "my.switch"(%x) ({YIELD_X}, {YIELD_Y}) {{labels = array<i64: 1>}} : (i32) -> i32\n', ": 1>", ": 2>"),
        ('"my.jump"(%x)[^a, ^b] {labels = array<i64: 1>} : (i32) -> ()\n^b: return %y : i32\n^a: %r = arith.addi %x, %x : i32\n', ": 1>", ": 2>"),
    ],
    ids=["for", "choice", "branch"],
)  # fmt: skip
def test_a_table_names_the_attributes_of_control_flow(tmp_path, body, old, new):
    (tmp_path / "my.toml").write_text(ROLES)
    given = {"allow_unregistered": True, "tables": [tmp_path / "my.toml"]}
    assert outcome(function(body), function(body), **given) == "same"
    assert outcome(function(body), function(body.replace(old, new)), **given) == "different"


def test_quick_search():
    assert quick_check(read(PROMISING), read(PLAIN), random.Random(0), 30).outcome == "same"
    assert "AFTER  returns [poison]" in quick_check(read(PLAIN), read(PROMISING), random.Random(0), 30).message


def test_assert_equivalent():
    assert_equivalent(read(PROMISING).module, PLAIN, examples=20)
    with pytest.raises(AssertionError, match="poison"):
        assert_equivalent(PLAIN, PROMISING)
    with pytest.raises(Inconclusive, match="no public function"):
        assert_equivalent(LOG, LOG)


@settings(max_examples=3, database=None, deadline=None, derandomize=True)
@given(st.integers(0, 100))
def test_assert_equivalent_inside_a_property(seed):
    with pytest.raises(AssertionError, match="poison"):
        assert_equivalent(PLAIN, PROMISING, seed=seed)


@pytest.mark.parametrize("name", MISCOMPILES)
def test_eggfolds_own_output_passes(run, name):
    result = run(CASES[name].text, eggfold.optimize(CASES[name].text).text, "--examples", "50")
    assert result.exit_code == 0, result.output

"""Users' rules and dialect tables: what they can say, and what happens when they are wrong."""

import random
import re

import egglog
import pytest
from case_files import CASES
from support import ROOT, SCALE, eggfold_command, ops_named

import eggfold
from eggfold.cli.main import run
from eggfold.engine.egraph import EGraph
from eggfold.ir.tables import load_tables
from eggfold.report.explanation import BOOKKEEPING
from eggfold.rules.language.catalogue import default_files, optional_files
from eggfold.rules.language.rule_set import MAIN, compile_rules
from eggfold.rules.language.vocabulary import Signature, Vocabulary
from eggfold.testing import assert_equivalent

DOUBLE = '(rewrite (arith.muli t x (Int t 2)) (arith.addi t x x) :name "double")'
TIMES_TWO = """func.func @f(%x: i32) -> i32 {
  %c2 = arith.constant 2 : i32
  %0 = arith.muli %c2, %x : i32
  return %0 : i32
}"""


def function(arguments, result, *lines):
    return f"func.func @f({arguments}) -> {result} {{\n{chr(10).join(lines)}\nreturn %r : {result} }}"


@pytest.mark.parametrize(
    "saved", [DOUBLE, f"\ufeff; größer\r\n\r\n{DOUBLE}\r\n", DOUBLE.replace(" ", "\n\t"), f"; old\r{DOUBLE}\r"]
)
@pytest.mark.parametrize("default_rules", [True, False])
def test_one_line_is_a_rule_file_and_matches_either_way_round(tmp_path, saved, default_rules):
    (tmp_path / "mine.egg").write_bytes(saved.encode())
    result = eggfold.optimize(TIMES_TWO, rules=[tmp_path / "mine.egg"], default_rules=default_rules)
    assert "arith.addi %arg0, %arg0" in result.text
    assert (result.report.matches["mine/double"], result.report.warnings) == (1, [])


@pytest.mark.parametrize(
    ("rule", "text", "expected"),
    [
        (
            '(rewrite (arith.cmpi t (arith.subi u x y) (Int u 0) "eq") (arith.cmpi t x y "eq"))',
            function(
                "%a: i8, %b: i8",
                "i1",
                "%z = arith.constant 0 : i8",
                "%d = arith.subi %a, %b : i8",
                "%r = arith.cmpi eq, %z, %d : i8",
            ),
            "arith.cmpi eq, %arg0, %arg1",
        ),
        (
            "(rewrite (math.absf t (arith.negf t x)) (math.absf t x))",
            function("%a: f32", "f32", "%n = arith.negf %a : f32", "%r = math.absf %n : f32"),
            "math.absf %arg0",
        ),
        (
            '(rewrite (math.powf t x (Float t 0.5)) (math.sqrt t x) :when ((= (element t) "f32") (= (dim t 0) 4)))',
            function(
                "%a: tensor<4xf32>",
                "tensor<4xf32>",
                "%h = arith.constant dense<0.5> : tensor<4xf32>",
                "%r = math.powf %a, %h : tensor<4xf32>",
            ),
            "math.sqrt %arg0",
        ),
        (
            "(rewrite (stablehlo.add t x (stablehlo.negate t x)) (Int t 0))",
            function(
                "%a: tensor<2xi8>",
                "tensor<2xi8>",
                "%n = stablehlo.negate %a : tensor<2xi8>",
                "%r = stablehlo.add %n, %a : tensor<2xi8>",
            ),
            "stablehlo.constant dense<0>",
        ),
        (
            "(rule ((= e (arith.shrui t (arith.shli t x n) n)) (= n (Int t k)) (= width (width t)) (< 0 k) (< k width))"
            " ((let mask (- (<< 1 (- width k)) 1)) (union e (arith.andi t x (Int t mask)))))",
            function(
                "%a: i16",
                "i16",
                "%n = arith.constant 4 : i16",
                "%l = arith.shli %a, %n : i16",
                "%r = arith.shrui %l, %n : i16",
            ),
            "arith.constant 4095",
        ),
    ],
    ids=range(5),
)
def test_any_pure_op_can_be_matched_and_built(rule, text, expected):
    assert expected in eggfold.optimize(text, rules=[rule]).text


def test_a_rule_of_egglogs_python_api():
    class Type(egglog.Expr, egg_sort="Type"): ...

    class Value(egglog.Expr, egg_sort="Value"): ...

    @egglog.function(egg_fn="Int")
    def integer(t: Type, n: egglog.i64Like) -> Value: ...

    @egglog.function(egg_fn="arith.muli")
    def multiply(t: Type, x: Value, y: Value) -> Value: ...

    @egglog.function(egg_fn="arith.addi")
    def add(t: Type, x: Value, y: Value) -> Value: ...

    t, x = egglog.var("t", Type), egglog.var("x", Value)
    rule = egglog.rewrite(multiply(t, x, integer(t, 2))).to(add(t, x, x))
    for given in (rule, egglog.ruleset(rule)):
        assert "arith.addi %arg0, %arg0" in eggfold.optimize(TIMES_TWO, rules=[given]).text


def test_rules_that_grow_without_end_are_backed_off_and_named():
    rules = """(birewrite (arith.addi t (arith.addi t a b) c) (arith.addi t a (arith.addi t b c)) :name "associate")
    (rewrite (arith.muli t a (arith.addi t b c)) (arith.addi t (arith.muli t a b) (arith.muli t a c)) :name "distribute")"""
    arguments = ", ".join(f"%a{index}: i32" for index in range(12))
    sums = [f"%s{i} = arith.addi {f'%s{i - 1}' if i > 1 else '%a0'}, %a{i} : i32" for i in range(1, 12)]
    text = function(arguments, "i32", *sums, "%r = arith.muli %s11, %s5 : i32")
    result = eggfold.optimize(text, rules=[rules])
    assert "<rules-1>/associate" in result.report.backed_off
    assert "'associate' kept growing" in "".join(result.report.warnings)
    assert result.report.after.ops <= result.report.before.ops
    assert_equivalent(text, result.text, examples=20)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("(rewrite (arith.mull t x y) x)", "2: error: unknown op 'arith.mull'; did you mean 'arith.muli'?"),
        ("(rewrite (muli t x y) x)", "2: error: unknown name 'muli'; did you mean 'arith.muli'?"),
        (
            "(rewrite (arith.muli t x y)\n (arith.addi t x))",
            "3: error: 'arith.addi' takes a type and 2 operands, but has 2",
        ),
        ("(rewrite (math.sqrt t x y) x)", "2: error: 'math.sqrt' takes a type and 1 operand, but has 3"),
        ("(rewrite (arith.muli t left y) lefy)", "2: error: unbound variable 'lefy'; did you mean 'left'?"),
        ("(rewrite (arith.muli t x (Int 2)) x)", "2: error: 'Int' takes the fields (Type i64), but has 1 here"),
        ('(rewrite (arith.cmpi t x y "stl") x)', "did you mean 'slt'?"),
        ("(rewrite (arith.muli t x y) t)", "2: error:"),
        ("(rewrite (arith.muli t x y) x", "2: error: this '(' is never closed"),
        ('(rewrite (arith.muli t x y) x :nmae "a")', "did you mean ':name'?"),
        (f"{DOUBLE}\n{DOUBLE}", "3: error: line 2 already has a rule named 'double'"),
        ("(" * 100_000, "nested deeper than the limit"),
        ('(include "other.egg")', "2: error: 'include' has no place in a rule file"),
        ('(output "stolen.txt" 1)', "2: error: 'output' has no place in a rule file"),
        (
            '(rewrite (arith.muli t x y) (arith.addf t x x) :name "floats")',
            "2: error: the rule 'floats' builds an invalid op",
        ),
        (
            '(rewrite (Int t 2) (Int t 3) :name "off")',
            "two different constants equal: 2 : i32 = 3 : i32. Involved: 'off'",
        ),
    ],
    ids=range(16),
)
def test_a_wrong_rule_file_is_named_with_its_line(tmp_path, monkeypatch, capfd, rule, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.mlir").write_text(TIMES_TWO)
    (tmp_path / "mine.egg").write_text(f"; mine\n{rule}\n")
    assert run(["opt", "in.mlir", "--rules", "mine.egg"]) == 2
    printed = capfd.readouterr()
    assert (printed.out, printed.err[:9]) == ("", "mine.egg:")
    assert message in printed.err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.mlir", "mine.egg"]


def test_a_name_stays_text():
    rule = DOUBLE.replace('"double"', r'"x\") (panic \"y"')
    assert eggfold.optimize(TIMES_TWO, rules=[rule]).report.matches['<rules-1>/x") (panic "y'] == 1


@pytest.mark.parametrize("batch", range(SCALE))
def test_a_damaged_rule_file_works_or_gets_a_message(batch):
    rng = random.Random(batch)
    source = (ROOT / "examples/strength_reduction/strength.egg").read_text()
    rules = [part.partition("\n")[2] for part in source.split("\n\n")[1:]]
    spare = [
        "(",
        ")",
        "()",
        '"',
        '"i32"',
        "-1",
        "1e999",
        "Int",
        "Float",
        "tensor",
        "union",
        "set",
        "let",
        "=",
        "rule",
        "_",
    ]
    spare += ["function", "relation", "(evaluate)", ":when", ":subsume", "subsume", "Sel", "type-of", "a.b", "\0"]
    refused = 0
    for _ in range(120):
        tokens = rng.choice(rules).replace("(", "( ").replace(")", " )").split()
        for _ in range(rng.randint(1, 2)):
            position = rng.randrange(len(tokens))
            tokens[position : position + rng.randint(0, 1)] = [rng.choice(spare + tokens)][: rng.randint(0, 3)]
        try:
            eggfold.optimize(TIMES_TWO, rules=[" ".join(tokens)], default_rules=False)
        except eggfold.InputError as error:
            refused += 1
            assert "error" in str(error)
    assert 0 < refused < 120


def test_a_rule_that_never_matched_gets_a_warning():
    warnings = eggfold.optimize(TIMES_TWO, rules=[DOUBLE.replace("2", "3")]).report.warnings
    assert warnings == [
        "<rules-1>:1: warning: the rule 'double' never matched; `eggfold explain --rule double` says why"
    ]


def test_check_names_the_guilty_rule_and_writes_nothing(tmp_path):
    (tmp_path / "mine.egg").write_text(f'{DOUBLE}\n(rewrite (arith.addi t x x) (arith.muli t x x) :name "square")')
    (tmp_path / "cost.toml").write_text('[ops]\n"arith.addi" = 5')
    flags = ("--rules", "mine.egg", "--cost", "cost.toml", "--check", "-o", "out.mlir")
    done = eggfold_command("opt", *flags, stdin=TIMES_TWO, cwd=tmp_path)
    assert done.returncode == 1
    assert "mine.egg:2: error: the rule 'square' changes what the program does" in done.stderr
    assert not (tmp_path / "out.mlir").exists()


def test_strength_reduction_example():
    text, rules = ((ROOT / "examples/strength_reduction" / name) for name in ("address.mlir", "strength.egg"))
    result = eggfold.optimize(text.read_text(), rules=[rules], cost="latency").text
    assert not any(name in result for name in ("muli", "divui", "remui"))
    assert_equivalent(text.read_text(), result)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_made_up_dialect_is_optimized_from_its_table_alone(tmp_path, line_end):
    folder, table = ROOT / "examples/toy_dialect", tmp_path / "toy.toml"
    table.write_text((folder / "toy.toml").read_text(), encoding="utf-8-sig", newline=line_end)
    done = eggfold_command("opt", folder / "program.mlir", "--dialect", table, "--check")
    assert done.returncode == 0, done.stderr
    assert [len(ops_named(done.stdout, name)) for name in ("toy.cell", "toy.mix")] == [1, 1]
    assert "signature = (i32) -> i32" in done.stdout


def test_a_table_that_misnames_an_attribute_is_refused(tmp_path):
    folder = ROOT / "examples/toy_dialect"
    (tmp_path / "toy.toml").write_text((folder / "toy.toml").read_text().replace('"signature"', '"Signature"'))
    with pytest.raises(eggfold.InputError, match=r"4:1: error: 'toy.proc' has no attribute 'Signature'"):
        eggfold.optimize((folder / "program.mlir").read_text(), dialects=[tmp_path / "toy.toml"])


def test_a_table_can_list_attributes_that_equality_ignores(tmp_path):
    text = function(
        "%a: i8",
        "i8",
        '%0 = arith.muli %a, %a {name = "x"} : i8',
        '%1 = arith.muli %a, %a {name = "y"} : i8',
        "%r = arith.divui %0, %1 : i8",
    )
    (tmp_path / "names.toml").write_text('[ignored]\n"*" = ["name"]')
    assert eggfold.optimize(text).text.count("muli") == 2
    assert eggfold.optimize(text, dialects=[tmp_path / "names.toml"]).text.count("muli") == 0


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("puer = []", "puer: unknown key; did you mean 'pure'?"),
        ('pure = "a.b"', "pure: Input should be a valid list"),
        ("[", "toy.toml"),
    ],
)
def test_a_wrong_table_names_the_key(tmp_path, table, message):
    (tmp_path / "toy.toml").write_text(table)
    with pytest.raises(eggfold.InputError) as error:
        eggfold.optimize("", dialects=[tmp_path / "toy.toml"])
    assert message in str(error.value)


def test_what_encode_prints_is_a_pattern_that_matches():
    printed = eggfold_command("encode", stdin=TIMES_TWO).stdout
    assert printed.splitlines()[2] == '(arith.muli "i32" (Int "i32" 2) x)'
    rule = f'(rewrite {printed.splitlines()[2]} (arith.addi "i32" x x))'
    assert "addi" in eggfold.optimize(TIMES_TWO, rules=[rule]).text


def test_rules_lists_each_with_its_file_and_identity():
    lines = [line.split(maxsplit=2) for line in eggfold_command("rules").stdout.splitlines()]
    assert ["add-zero", "integers.egg:4", "x + 0 = x"] in lines
    assert len({line[0] for line in lines}) == len(lines)


@pytest.mark.parametrize(
    ("case", "name", "phrases"),
    [
        ("fusion_needs_dedup_needs_fusion", "@size", ["fused with @length", "fuse-globals"]),
        ("constant_through_state_cycle", "stride", ["became the constant 4 : i32", "constant-global"]),
        ("dead_cycle_through_global", "@ticks", ["was removed"]),
        ("merging_beats_specializing", "@right", ["merged into its twin @left"]),
        ("loop_counters_in_lockstep", "%limit", ["became %n", "carried-agrees"]),
        ("keep_fuse_globals_divergent_store", "@origin", ["stayed", "in.mlir:15:3 stores to @cursor alone"]),
        ("keep_ipo_mixed_constant_arg", "@scale:%by", ["stayed", "in.mlir:16:8 passes %y", "in.mlir:17:8 passes 6"]),
        ("keep_dedup_address_taken", "@twin", ["stayed", "its address is taken"]),
    ],
)
def test_explain(tmp_path, monkeypatch, capfd, case, name, phrases):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.mlir").write_text(CASES[case].text)
    assert run(["explain", "in.mlir", name]) == 0
    printed = capfd.readouterr().out
    assert [phrase for phrase in phrases if phrase not in printed] == [], printed
    assert run(["explain", "in.mlir", name + "x"]) == 2
    assert "did you mean" in capfd.readouterr().err


def all_built_in_rules():
    tables, files = load_tables(), [*default_files(), *optional_files()]
    dialects = {name.partition(".")[0] for name in tables.names()}
    long = [Signature(op, 11, ()) for op in ("stablehlo.concatenate", "tensor.insert", "memref.load")]
    rules = [rule for file in files for rule in file.rules]
    return compile_rules(files, rules, Vocabulary(tables, {}, seen=long), dialects, True)


def test_every_built_in_rule_compiles():
    """A run compiles only those that its program could match. The encoder has numbered the literals by then."""
    rule_set = all_built_in_rules()
    literals = rule_set.literals
    known = len(literals.values), len(literals.types), len(literals.floats)
    egraph = EGraph(rule_set)
    egraph.command(egraph.prepare(parts=[part for rule in rule_set.pending for part in rule.parts()]))
    assert (len(literals.values), len(literals.types), len(literals.floats)) == known
    assert egraph.step(MAIN) == (False, {})


def test_a_deferred_rule_wakes_as_its_instances_would(monkeypatch):
    def wakings():
        rule_set = all_built_in_rules()
        return {(rule.ruleset, rule.reads) for rule in rule_set.pending if len(rule.reads) > 1 and rule.parts()}

    deferred = wakings()
    monkeypatch.setattr("eggfold.rules.language.rule_set.is_deferred", lambda *_: False)
    assert deferred == wakings()


def test_the_rules_that_explanations_name_exist():
    source = (ROOT / "report/explanation.py").read_text()
    named = {*BOOKKEEPING, *re.findall(r"by the rule ([a-z-]+)", source)}
    assert len(named) > len(BOOKKEEPING)
    assert named <= {rule.name for file in default_files() for rule in file.rules}


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"max_nodes": 0}, "max_nodes: Input should be greater"), ({"max_node": 1}, "did you mean 'max_nodes'")],
)
def test_a_bad_option_is_bad_input(settings, message):
    with pytest.raises(eggfold.InputError, match=message):
        eggfold.optimize("", **settings)


def test_each_hint_of_the_list_of_rules_can_be_followed(capfd):
    assert run(["rules"]) == 0
    hints = set(re.findall(r"only with --rules (\S+)\)", capfd.readouterr().out))
    assert hints
    for name in (*hints, "tensor/products"):
        assert run(["opt", str(ROOT / "examples/jax/train_step.mlir"), "--rules", name]) == 0, name


def test_log2_of_zero_is_no_match():
    text = "func.func @f(%x: i8) -> i8 { %c = arith.constant 0 : i8 %r = arith.remui %x, %c : i8 return %r : i8 }"
    rule = "(rewrite (arith.remui t x (Int t n)) x :when ((= (log2 n) 0)))"
    assert "remui" in eggfold.optimize(text, rules=[rule], default_rules=False).text

"""What no table explains is left alone, `explain` names it, and a table can explain it."""

import pytest
from support import ROOT, read

import eggfold
from eggfold.ir.analysis.inlining import can_inline_body, can_inline_call
from eggfold.ir.analysis.symbols import Symbols
from eggfold.ir.io.names import value_names
from eggfold.options import Settings
from eggfold.report.explanation import explain
from eggfold.setup import Setup

FAULTS = ROOT / "tests/faults"


@pytest.mark.parametrize(
    ("case", "subject", "attribute"),
    [
        ("function", "@g", "my.position"),
        ("function", "@h", "my.flag"),
        ("call", "@g", "my.traced"),
        ("loop", "%dead", "my.reductions"),
        ("global", "@port", "my.mapped"),
    ],
)
def test_explain_names_the_attribute(case, subject, attribute):
    source, setup = (FAULTS / f"attribute_unknown_on_{case}.mlir").read_bytes(), Setup.of(Settings())
    program = setup.parse(source, "in.mlir")
    assert f"'{attribute}'" in "".join(explain(program, value_names(program, source), subject, setup))


@pytest.mark.parametrize(
    ("table", "arguments"),
    [
        ('[[attributes]]\non = ["func.*"]\nharmless = ["my.*"]', 1),
        ('[[attributes]]\non = ["func.*"]\nprefix = "my."\nfixes_signature = ["tag"]', 2),
        ('format = 1\n[ignored]\n"func.func" = ["my.tag"]', 1),
        ('format = 1\n[function."func.func"]\nharmless = ["my.tag"]', 1),
        ('format = 1\n[function."func.func"]\npromises = ["my.tag"]', 1),
        ('format = 1\n[function."func.func"]\nfixed_by = ["my.tag"]', 2),
    ],
)
def test_a_table_explains_an_attribute(table, arguments, tmp_path):
    text = """
    func.func private @unused() attributes {my.tag} { return }
    func.func private @ext(i32)
    func.func private @g(%a: i32, %dead: i32) attributes {my.tag, no_inline} {
      call @ext(%a) : (i32) -> ()
      return
    }
    func.func @f(%x: i32, %y: i32) {
      call @g(%x, %y) : (i32, i32) -> ()
      return
    }"""
    (tmp_path / "my.toml").write_text(table)
    result = eggfold.optimize(text, dialects=[tmp_path / "my.toml"])
    assert (result.report.after.functions, result.report.after.arguments) == (2, arguments)
    assert ("my.tag" in result.text) == ("promises" not in table)


@pytest.mark.parametrize(
    ("argument", "attributes", "body", "inlines"),
    [
        ("{llvm.nonnull}", 'no_unwind, passthrough = ["nosync"]', "", True),
        ("{llvm.byval = i32}", "", "", False),
        ("", "no_inline", "", False),
        ("", 'passthrough = ["mine"]', "", False),
        ("", 'target_features = #llvm.target_features<["+avx"]>', "", False),
        ("", "", "%0 = llvm.alloca %n x i32 : (i32) -> !llvm.ptr", False),
        ("", "", "llvm.call @setjmp(%p) : (!llvm.ptr) -> ()", False),
        ("", "", "llvm.call tail @ext(%p) : (!llvm.ptr) -> ()", False),
        ("", "", "llvm.call @ext(%p) : (!llvm.ptr) -> ()", True),
    ],
)
def test_what_forbids_inlining(argument, attributes, body, inlines):
    program = read(f"""
    llvm.func @ext(!llvm.ptr)
    llvm.func @setjmp(!llvm.ptr) attributes {{returns_twice}}
    llvm.func internal @g(%p: !llvm.ptr {argument}, %n: i32) attributes {{{attributes}}} {{
      {body}
      llvm.return
    }}
    llvm.func @f(%p: !llvm.ptr, %n: i32) {{
      llvm.call @g(%p, %n) : (!llvm.ptr, i32) -> ()
      llvm.return
    }}""")
    with program.inside():
        symbols = Symbols(program)
        callee, caller = symbols.functions
        assert (
            can_inline_body(callee, symbols) and can_inline_call(symbols.inside[caller][0], caller, symbols)
        ) == inlines

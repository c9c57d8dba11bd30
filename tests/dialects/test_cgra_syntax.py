"""Reading Neura's custom syntax, and writing what Neura reads."""

import random
import re

import pytest
from cgra_kernels import AGGRESSIVE, CLAMP, CLAMP_CFG, SCALE, compare, optimize, parse
from loop_nests import kernel

import eggfold
from eggfold.dialects.neura.syntax import to_generic
from eggfold.ir.errors import InputError


def sizes(*numbers):
    return f"<{{operandSegmentSizes = array<i32: {', '.join(map(str, numbers))}>}}>"


@pytest.mark.parametrize(
    ("custom", "generic"),
    [
        ("br to ^next // on", '"neura.br"()[^next] : () -> ()'),
        (
            "cond_br %c : i1 then %x, %y : f32, i8 to ^a else %z : index to ^b",
            f'"neura.cond_br"(%c, %x, %y, %z)[^a, ^b] {sizes(1, 2, 1)} : (i1, f32, i8, index) -> ()',
        ),
        (
            'reserve {note = "a } b"} : !d<i8, i1> loc("f":1:2)',
            '"neura.reserve"() {note = "a } b"} : () -> !d<i8, i1> loc("f":1:2)',
        ),
        ("ctrl_mov %v->%r : !d<a<b>, c> !d<e>", '"neura.ctrl_mov"(%v, %r) : (!d<a<b>, c>, !d<e>) -> ()'),
        ("return_value %a, %b#1 : i8, f64", '"neura.return_value"(%a, %b#1) : (i8, f64) -> ()'),
        (
            'fmin<"minnum"> (%a) {rhs_value = 0.0 : f32} : f32 -> f32',
            '"neura.fmin"(%a) <{nan_semantic = "minnum"}> {rhs_value = 0.0 : f32} : (f32) -> f32',
        ),
        (
            "load_indexed %m[%i, %j : i64, index] memref<2x?xf32> : f32",
            f'"neura.load_indexed"(%m, %i, %j) {sizes(1, 2)} : (memref<2x?xf32>, i64, index) -> f32',
        ),
        (
            'store_indexed %v to [%i : i64]  {rhs_const_value = "%arg3"} : f32',
            f'"neura.store_indexed"(%v, %i) {sizes(1, 0, 1)} {{rhs_value = "%arg3"}} : (f32, i64) -> ()',
        ),
        (
            "store_indexed %m to %m[%i : i64] memref<9xi8> {lhs_value = 5 : i8} : memref<9xi8>",
            f'"neura.store_indexed"(%m, %i) {sizes(0, 1, 1)} {{lhs_value = 5 : i8}} : (memref<9xi8>, i64) -> ()',
        ),
    ],
)
def test_custom_syntax(custom, generic):
    assert to_generic(f"neura.{custom}", "-") == generic


def test_a_dummy_operand_goes():
    types = "(memref<9xi8>, memref<9xi8>, i64)"
    text = f"""func.func @f(%m: memref<9xi8>, %i: i64) {{
        "neura.store_indexed"(%m, %m, %i) {sizes(1, 1, 1)} {{lhs_value = 5 : i8}} : {types} -> ()
        "neura.return"() : () -> ()
    }}"""
    assert f'"neura.store_indexed"(%arg0, %arg1) {sizes(0, 1, 1)} {{lhs_value = 5 : i8}}' in optimize(text).text


def test_the_older_spelling_comes_out_as_todays():
    today = optimize(CLAMP_CFG).text
    older = CLAMP_CFG.replace(sizes(1, 1), "").replace("(%i, %step) : (i64, i64)", "(%i) {rhs_const_value = 1} : (i64)")
    assert optimize(older).text == today


def test_memory_effects_keep_neuras_fields():
    effects = "memory_effects = #llvm.memory_effects<other = none, argMem = readwrite, inaccessibleMem = none>"
    assert effects in optimize(CLAMP.replace("accelerator", f"{effects}, accelerator")).text


@pytest.mark.parametrize("text", [CLAMP, CLAMP_CFG], ids=["graph", "cfg"])
def test_line_ends_marks_and_blank_lines_change_nothing(text):
    variants = [text.replace("\n", "\r\n"), f"\ufeff{text}", text.replace("\n", "\n \n\n"), text.encode("utf-8-sig")]
    assert {eggfold.optimize(each, cost="cgra").text for each in variants} == {optimize(text).text}


@pytest.mark.parametrize("seed", range(20 * SCALE))
def test_an_error_names_its_own_line(seed):
    rng = random.Random(seed)
    lines = kernel(seed, rng.choice(["cfg", "dataflow"])).replace("\n", rng.choice(["\n", "\r\n", "\n\n"])).split("\n")
    at = rng.choice([at for at, line in enumerate(lines) if re.search(r"neura\.\w+\W+%", line)])
    old, new = rng.choice([(r"(neura\.\w+\W+)%\w+", r"\1%missing"), (" : ", " ? "), (r'"?neura\.\w+"?', "neura.what")])
    lines[at] = re.sub(old, new, lines[at], count=1)
    with pytest.raises(InputError, match=rf"^kernel\.mlir:{at + 1}:\d+: error"):
        parse("\n".join(lines))


def damaged(text, rng):
    tokens = re.findall(r"!neura\.data<[^ ]*, i1>|\"[^\"\n]*\"|[%^]?[\w.]+|\s+|.", text)
    for _ in range(rng.randint(1, 2)):
        at = rng.choice([at for at, token in enumerate(tokens) if token.strip()])
        alike = [token for token in tokens if token[:2] == tokens[at][:2] or token[:1] == tokens[at][:1] == "%"]
        tokens[at] = rng.choice([*rng.choices(alike, k=6), "", tokens[at] * 2, rng.choice([*tokens, '"', "<" * 900])])
    return "".join(tokens)


@pytest.mark.parametrize("seed", range(2 * SCALE))
def test_damaged_text_is_refused_or_optimized(seed, monkeypatch):
    monkeypatch.setattr("eggfold.dialects.neura.check.LIMITS", (100,))
    rng = random.Random(seed)
    texts = [CLAMP, CLAMP_CFG, optimize(CLAMP).text, kernel(2, "cfg"), kernel(5, "dataflow")]
    for _ in range(30):
        text = damaged(rng.choice(texts), rng)
        try:
            after = eggfold.optimize(text, cost="cgra", rules=rng.choice([(), AGGRESSIVE])).text
        except InputError as error:
            assert re.match(r"<input>:\d+", str(error))
        else:
            assert compare(text, after, 3).outcome != "different", text

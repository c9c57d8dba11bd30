"""`check` on Neura kernels: it must catch each tempting miscompile, and each graph that is not valid."""

import pytest
from cgra_kernels import CLAMP, CLAMP_CFG, compare, edited, graph

STORE = '"neura.store"(%zero_if, %cell_if) : (I, P) -> ()'
LOAD = '%old = "neura.load"(%cell) : (P) -> I'
ADD = '"neura.add"(%i, %step) : (I, I) -> I'
STEP_BACK = "neura.ctrl_mov %step_again -> %step_back : I I"
RETURN = "neura.return_void %exit : B"

MISCOMPILES = {
    "a store loses its gate": [(STORE, '"neura.store"(%cell) {lhs_value = 0 : i64} : (P) -> ()')],
    "a grant becomes a constant": [('"neura.grant_once"() <{constant_value = 1', '"neura.constant"() <{value = 1')],
    "a ring becomes its first value": [(ADD, ADD.replace("%step", "%step0"))],
    "a condition no longer gates itself": [("return_void %exit", "return_void %done")],
    "two reserves merge": [("%step_back = neura.reserve : I", ""), ("%step_back", "%zero_back")],
    "two reserves merge, with one back edge": [
        ("%step_back = neura.reserve : I", ""),
        (STEP_BACK, ""),
        ("%step_back", "%zero_back"),
    ],
    "an embedded operand changes sides": [
        ('(%old, %zero) <{cmpType = "slt"}> : (I, I)', '(%old) <{cmpType = "slt"}> {lhs_value = 0 : i64} : (I)')
    ],
}
FAULTS = {
    "has no trigger": [(STORE, '"neura.store"() {lhs_value = 0 : i64, rhs_value = "%arg0"} : () -> ()')],
    "has no ctrl_mov": [(STEP_BACK, "")],
    "not a reserve": [("phi_start %step0, %step_back", "phi_start %step0, %zero")],
    "two valid inputs": MISCOMPILES["a grant becomes a constant"],
    "a second value": [(STEP_BACK, f"{STEP_BACK}\n{STEP_BACK}")],
    "in which a ctrl_mov fires": MISCOMPILES["a condition no longer gates itself"],
    "second return": [(RETURN, f"{RETURN}\n{RETURN}")],
    "no return": [(RETURN, "")],
    "an argument as an operand": [(LOAD, '%old = "neura.load"(%arg0) : (!llvm.ptr) -> I')],
}


def test_a_cfg_and_its_graph_agree():
    assert compare(CLAMP_CFG, CLAMP).outcome == compare(CLAMP, CLAMP_CFG).outcome == "same"


def test_an_operand_embedded_on_its_own_side_agrees():
    embedded = edited(CLAMP, *MISCOMPILES["an embedded operand changes sides"]).replace("lhs_value", "rhs_value")
    assert compare(CLAMP, embedded).outcome == "same"


@pytest.mark.parametrize("name", MISCOMPILES)
@pytest.mark.parametrize("before", [CLAMP, CLAMP_CFG], ids=["graph", "cfg"])
def test_miscompiles(before, name):
    assert compare(before, edited(CLAMP, *MISCOMPILES[name])).outcome == "different"


def test_a_load_moves_across_a_store_through_another_pointer():
    start = """
        %p = "neura.grant_once"() <{constant_value = "%arg0"}> : () -> P
        %n = "neura.grant_once"() <{constant_value = "%arg2"}> : () -> I
    """
    load, store = '%x = "neura.load"(%p) : (P) -> I\n', '"neura.store"(%n) {rhs_value = "%arg1"} : (I) -> ()\n'
    before, after = (
        graph(f"{start}{two}neura.return_value %x : I\n", " -> i64") for two in (load + store, store + load)
    )
    assert compare(before, before, 200).outcome == "same"
    assert compare(before, after, 200).outcome == "different"


@pytest.mark.parametrize("fault", FAULTS)
def test_graphs_that_are_not_valid(fault):
    broken = edited(CLAMP, *FAULTS[fault])
    as_after, as_before = compare(CLAMP, broken), compare(broken, CLAMP)
    assert (as_after.outcome, as_before.outcome) == ("different", "unknown")
    assert all(fault in each.message and "kernel.mlir:" in each.message for each in (as_after, as_before))


def test_an_op_with_no_model_is_named():
    verdict = compare(*[CLAMP_CFG.replace("neura.add", "neura.vadd")] * 2)
    assert verdict.outcome == "unknown" and "'neura.vadd' at kernel.mlir:19" in verdict.message


@pytest.mark.parametrize(
    ("op", "expected"),
    [
        ('"neura.div"(%a) {lhs_value = 20 : i32} : (i32) -> i32', "-2 : i32"),
        ('"neura.rem"(%a) {rhs_value = 4 : i32} : (i32) -> i32', "-3 : i32"),
        ('"neura.shl"(%a) {rhs_value = 1 : i32} : (i32) -> i32', "-14 : i32"),
        ('"neura.mul_add"(%a, %a, %a) : (i32, i32, i32) -> i32', "42 : i32"),
        ("neura.zext %a : i32 -> i64", "4294967289 : i64"),
        ("neura.sext %a : i32 -> i64", "-7 : i64"),
        ('"neura.cast"(%x) <{cast_type = "fptosi"}> : (f32) -> i32', "2 : i32"),
        ('"neura.fadd_fadd"(%x, %x, %x) : (f32, f32, f32) -> f32', "7.5 : f32"),
        ('neura.fmax<"maxnum"> (%x, %nan : f32) : f32 -> f32', "2.5 : f32"),
        ('neura.fmin<"minimum"> (%x, %nan : f32) : f32 -> f32', "0x7FC00000 : f32"),
    ],
)
def test_meanings(op, expected):
    type_ = expected.split()[-1]

    def returning(op):
        return f"""func.func @f() -> {type_} {{
            %a = "neura.constant"() <{{value = -7 : i32}}> : () -> i32
            %x = "neura.constant"() <{{value = 2.5 : f32}}> : () -> f32
            %nan = "neura.constant"() <{{value = 0x7FC00000 : f32}}> : () -> f32
            %r = {op}
            "neura.return"(%r) : ({type_}) -> ()
        }}"""

    constant = f'"neura.constant"() <{{value = {expected}}}> : () -> {type_}'
    assert compare(returning(op), returning(constant), 1).outcome == "same"

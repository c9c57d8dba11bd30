"""Optimizing Neura kernels. Every result is run against its input."""

import json
import random
import re

import pytest
from cgra_kernels import AGGRESSIVE, CLAMP, CLAMP_CFG, ROOT, SCALE, bound, compare, edited, graph, optimize, size
from loop_nests import kernel

import eggfold
from eggfold.dialects.neura import clocks

NEURAS = ROOT.parent / "shared/neura/kernels"
needs_neuras_kernels = pytest.mark.skipif(not NEURAS.exists(), reason="Neura's own kernels are not here")


def ring(name, initial, condition="%again", type_="I"):
    """Its head, and its way back."""
    head = f"""
        %{name}0 = "neura.grant_once"() <{{constant_value = {initial}}}> : () -> {type_}
        %{name}_back = neura.reserve : {type_}
        %{name} = neura.phi_start %{name}0, %{name}_back : {type_}, {type_} -> {type_}"""
    tail = f"""
        %{name}_again = neura.grant_predicate %{name}, {condition} : {type_}, B -> {type_}
        neura.ctrl_mov %{name}_again -> %{name}_back : {type_} {type_}"""
    return head, tail


def loop(body, *rings, end="neura.return_void %exit : B"):
    """Eight trips, in which %i counts and %c says whether %x, the cell at %arg0[%i], is odd."""
    counter = ring("i", "0 : i64")
    return graph(f"""{"".join(head for head, _ in (counter, *rings))}
        %cell = "neura.gep"(%i) <{{operandSegmentSizes = array<i32: 0, 1>}}> {{lhs_value = "%arg0"}} : (I) -> P
        %x = "neura.load"(%cell) : (P) -> I
        %bit = "neura.and"(%x) {{rhs_value = 1 : i64}} : (I) -> I
        %c = "neura.icmp"(%bit) <{{cmpType = "eq"}}> {{rhs_value = 1 : i64}} : (I) -> B
        {body}
        %next = "neura.add"(%i) {{rhs_value = 1 : i64}} : (I) -> I
        %again = "neura.icmp"(%next) <{{cmpType = "slt"}}> {{rhs_value = 8 : i64}} : (I) -> B
        {counter[1].replace("%i,", "%next,")}{"".join(tail for _, tail in rings)}
        %done = "neura.not"(%again) : (B) -> B
        %exit = neura.grant_predicate %done, %done : B, B -> B
        {end}
    """)


def count(result, op):
    return result.text.count(f'"neura.{op}"')


def test_invariant_rings_go():
    result = optimize(CLAMP)
    assert (result.report.before.ops - 1, size(result), count(result, "reserve")) == (36, 16, 1)
    assert (result.report.before.cost, result.report.after.cost) == (5037, 3017)
    assert "eggfold." not in result.text


def test_a_cfg_loses_the_block_arguments_that_carry_constants():
    result = optimize(CLAMP_CFG)
    assert (size(result), count(result, "constant"), result.report.after.block_arguments) == (12, 1, 1)
    assert compare(result.text, optimize(CLAMP).text).outcome == "same"


def test_an_argument_embeds():
    text = """func.func @f(%a: i32, %b: i32) -> i32 {
        %0 = "neura.mul"(%b, %b) : (i32, i32) -> i32
        %1 = "neura.sub"(%a, %0) : (i32, i32) -> i32
        "neura.return"(%1) : (i32) -> ()
    }"""
    assert '{lhs_value = "%arg0"}' in optimize(text).text


@pytest.mark.parametrize(
    "rules", [["embed", "pair-embeds-first", "pair-embeds-second", "pair-with-invariant"], ["invariant-ring"]]
)
def test_the_rules_do_the_work(rules):
    assert count(optimize(CLAMP, disable=rules), "reserve") == 5


def test_a_constant_fuses_with_its_grant():
    body = """
        %k = "neura.constant"() <{value = "%arg2"}> : () -> I
        %once = "neura.grant_once"(%k) : (I) -> I
        neura.return_value %once : I
    """
    assert '<{constant_value = "%arg2"}>' in optimize(graph(body, " -> i64")).text


def test_rings_that_no_op_can_embed_merge():
    body = '%s = "neura.sel"(%c, %a, %x) : (B, I, I) -> I\n%u = "neura.mul"(%s, %x) : (I, I) -> I\n'
    body += '%t = "neura.sel"(%c, %u, %b) : (B, I, I) -> I\n'
    text = loop(body + '"neura.store"(%t, %cell) : (I, P) -> ()', ring("a", "7 : i64"), ring("b", "7 : i64"))
    assert count(optimize(text), "reserve") == count(optimize(text), "ctrl_mov") == 2
    assert count(optimize(text, AGGRESSIVE), "reserve") == 1


def test_rings_of_one_loaded_value_merge():
    first = """%p = "neura.constant"() <{value = "%arg1"}> : () -> P
        %loaded = "neura.load"(%p) : (P) -> I
        %a0 = "neura.grant_once"(%loaded) : (I) -> I"""
    body = '%s = "neura.mul"(%a, %b) : (I, I) -> I\n"neura.store"(%s, %cell) : (I, P) -> ()'
    text = edited(
        loop(body, ring("a", "7 : i64"), ring("b", "7 : i64")),
        ('%a0 = "neura.grant_once"() <{constant_value = 7 : i64}> : () -> I', first),
        ("phi_start %b0", "phi_start %a0"),
    )
    assert count(optimize(text), "reserve") == 2
    moved = optimize(text, AGGRESSIVE)
    assert size(moved) == size(optimize(text)) - 1 and not count(moved, "constant")


def test_a_grant_stays_below_a_load_that_has_another_user():
    first = """%p = "neura.constant"() <{value = "%arg1"}> : () -> P
        %loaded = "neura.load"(%p) : (P) -> I
        %a0 = "neura.grant_once"(%loaded) : (I) -> I"""
    body = '%s = "neura.add"(%a, %loaded) : (I, I) -> I\n"neura.store"(%s, %cell) : (I, P) -> ()'
    old = '%a0 = "neura.grant_once"() <{constant_value = 7 : i64}> : () -> I'
    assert count(optimize(edited(loop(body, ring("a", "7 : i64")), (old, first)), AGGRESSIVE), "constant") == 1


def test_rings_with_one_payload_and_two_clocks_stay_apart():
    early = '%early = "neura.icmp"(%i) <{cmpType = "slt"}> {rhs_value = 3 : i64} : (I) -> B\n'
    stores = '"neura.store"(%a, %cell) : (I, P) -> ()\n%s = "neura.sel"(%c, %x, %b) : (B, I, I) -> I\n'
    stores += '"neura.store"(%s) {rhs_value = "%arg1"} : (I) -> ()'
    text = loop(early + stores, ring("a", "7 : i64", "%early"), ring("b", "7 : i64"))
    assert count(optimize(text), "reserve") == 3
    optimize(text, AGGRESSIVE)


def test_a_value_that_takes_both_ways_round_a_branch_is_itself():
    body = """%not = "neura.not"(%c) : (B) -> B
        %then = neura.grant_predicate %i, %c : I, B -> I
        %else = neura.grant_predicate %i, %not : I, B -> I
        %same = "neura.phi"(%then, %else) : (I, I) -> I
        "neura.store"(%same, %cell) : (I, P) -> ()"""
    assert not count(optimize(loop(body)), "phi")


def test_a_store_of_two_invariants_keeps_a_gate():
    body = """%value = neura.grant_predicate %k, %c : I, B -> I
        %address = neura.grant_predicate %p, %c : P, B -> P
        "neura.store"(%value, %address) : (I, P) -> ()"""
    text = loop(body, ring("k", "7 : i64"), ring("p", '"%arg1"', type_="P"))
    assert [count(optimize(text, rules), "reserve") for rules in ((), AGGRESSIVE)] == [1, 1]
    assert count(optimize(text, disable=["gate-of-store"]), "reserve") == 2


def test_one_gate_is_enough_for_an_op():
    body = """%value = neura.grant_predicate %i, %c : I, B -> I
        %address = neura.grant_predicate %cell, %c : P, B -> P
        "neura.store"(%value, %address) : (I, P) -> ()"""
    assert size(optimize(loop(body), AGGRESSIVE)) == size(optimize(loop(body))) - 1


def test_loads_merge_unless_a_store_is_between_them():
    load = '%y = "neura.load"(%cell) : (P) -> I\n'
    store = '"neura.store"(%i) {rhs_value = "%arg1"} : (I) -> ()\n'
    use = '%s = "neura.add"(%x, %y) : (I, I) -> I\n"neura.store"(%s, %cell) : (I, P) -> ()'
    assert [count(optimize(loop(body + use)), "load") for body in (load + store, store + load)] == [1, 2]


def test_a_kernel_that_ends_when_idle_keeps_a_ring():
    body = """%p = "neura.constant"() <{value = "%arg1"}> : () -> P
        %old = "neura.load"(%p) : (P) -> I
        %new = "neura.add"(%old) {rhs_value = 1 : i64} : (I) -> I
        "neura.store"(%new, %p) : (I, P) -> ()"""
    text = loop(body, ring("k", "7 : i64"), end="").replace("neura.yield", '"neura.return"() : () -> ()')
    assert count(optimize(text), "reserve") == 1


def test_a_named_argument_belongs_to_its_function():
    text = """
    func.func private @inner(%unused: i32, %b: i32, %c: i32) -> i32 {
        %0 = "neura.constant"() <{value = "%arg1"}> : () -> i32
        %1 = "neura.sub"(%0, %c) : (i32, i32) -> i32
        return %1 : i32
    }
    func.func @outer(%a: i32, %b: i32) -> i32 {
        %0 = "neura.constant"() <{value = "%arg1"}> : () -> i32
        %1 = func.call @inner(%a, %a, %0) : (i32, i32, i32) -> i32
        return %1 : i32
    }"""
    after = eggfold.optimize(text, cost="cgra").text
    assert "@inner(%arg0, %arg0, %0)" in after and '"neura.sub"(%arg2) {lhs_value = "%arg1"}' in after


def test_a_constant_of_another_width_stays_an_operand():
    text = """func.func @f(%p: !llvm.ptr) {
        %0 = "neura.constant"() <{value = 1 : i64}> : () -> i8
        "neura.store"(%0, %p) : (i8, !llvm.ptr) -> ()
        "neura.return"() : () -> ()
    }"""
    assert "lhs_value" not in optimize(text).text


def test_clocks_past_their_limit_are_only_less_precise(monkeypatch):
    monkeypatch.setattr(clocks, "MAX_STEPS", 5)
    optimize(kernel(4, "dataflow"), AGGRESSIVE)


def test_the_optimal_extractor_closes_rings_too():
    assert size(optimize(CLAMP, AGGRESSIVE, extractor="ilp")) == 16


@pytest.mark.parametrize("seed", range(5 * SCALE))
def test_loop_nests(seed):
    cfg, dataflow = kernel(seed, "cfg"), kernel(seed, "dataflow")
    results = [optimize(cfg), optimize(dataflow), optimize(dataflow, AGGRESSIVE)]
    optimize(kernel(seed, "older"), AGGRESSIVE if seed % 2 else ())
    assert all(result.report.after.ops < result.report.before.ops for result in results)
    assert compare(results[0].text, results[2].text).outcome == "same"


@pytest.mark.parametrize("seed", range(2 * SCALE))
def test_graphs_that_no_lowering_gives(seed):
    """Operands are rewired at random, across clocks, for as long as the graph stays valid."""
    rng = random.Random(seed)
    lines = min((kernel(rng.getrandbits(30), "dataflow") for _ in range(9)), key=lambda text: abs(len(text) - 9000))
    lines = lines.split("\n")
    for _ in range(40):
        at = rng.randrange(len(lines))
        defined = {
            line.split()[0]: line.split("<")[-1] for line in lines[1:at] if line[0] == "%" and "reserve" not in line
        }
        if uses := [found for found in re.finditer(r"(?<=[ (\[])%\d+", lines[at]) if found[0] in defined]:
            use = rng.choice(uses)
            other = rng.choice([name for name, type_ in defined.items() if type_ == defined[use[0]]])
            rewired = [*lines[:at], lines[at][: use.start()] + other + lines[at][use.end() :], *lines[at + 1 :]]
            if is_valid("\n".join(rewired)):
                lines = rewired
    for rules in ((), AGGRESSIVE):
        optimize("\n".join(lines), rules)


def is_valid(text):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("eggfold.dialects.neura.check.LIMITS", (300,))
        return compare(text, text).message.endswith("in 20 runs")


def test_the_engine_knows_no_dialect():
    files = [path for folder in ("engine", "extract") for path in (ROOT / folder).rglob("*.*") if path.suffix != ".pyc"]
    assert files and not [path for path in files if "neura" in path.read_text().lower()]


@needs_neuras_kernels
def test_neuras_kernels_reach_its_best_order():
    totals, bounds = [0, 0], {}
    for name, best in json.loads((NEURAS / "baseline.json").read_text()).items():
        cfg, late = ((NEURAS / f"{name}.{form}.mlir").read_text() for form in ("cfg", "df_bad"))
        runs = [(cfg, ()), (late, ()), (late, AGGRESSIVE)]
        results = [eggfold.optimize(text, cost="cgra", rules=rules) for text, rules in runs]
        assert size(results[0]) <= best["cfg_best"] and size(results[1]) <= best["df_best"], name
        totals = [total + size(result) for total, result in zip(totals, results[1:], strict=True)]
        bounds[name] = bound(results[1].text)
        assert results[1].report.after.cost == 1000 * bounds[name] + results[1].report.after.ops, name
        if SCALE > 1 or "nested" not in name:  # one run of a nest takes seconds
            assert {compare(cfg, result.text, SCALE).outcome for result in results} == {"same"}, name
    assert totals[0] <= 950 and totals[1] <= 700
    assert sum(bounds.values()) - bounds["complex_nested"] <= 86  # that one does not map


@needs_neuras_kernels
@pytest.mark.parametrize(
    ("name", "rules", "most"),
    [
        ("trap_gated_store", (), 22),
        ("trap_gated_store", AGGRESSIVE, 22),
        ("older_late_fold", (), 23),
        ("older_early_fold", (), 23),
        ("older_live_in", (), 15),
    ],
)
def test_neuras_other_listings(name, rules, most):
    assert size(optimize((NEURAS / f"{name}.mlir").read_text(), rules)) <= most

"""Neura's arithmetic, and the cycles between a kernel's iterations. Every result is run against its input."""

import random

import pytest
from cgra_kernels import AGGRESSIVE, CLAMP, ROOT, SCALE, graph, optimize, size

import eggfold
from eggfold.testing import check_rules

STORE = """%cell = "neura.gep"(%i) <{operandSegmentSizes = array<i32: 0, 1>}> {lhs_value = "%arg0"} : (I) -> P
    %x = "neura.load"(%cell) : (P) -> I"""


def op(name, operands, constant=None, test=None, side="rhs"):
    """An op on i64 values, or a comparison of them."""
    attributes = f'<{{cmpType = "{test}"}}> ' * bool(test) + f"{{{side}_value = {constant} : i64}} " * (
        constant is not None
    )
    return (
        f'"neura.{name}"({operands}) {attributes}: ({", ".join("I" * operands.count("%"))}) -> {"B" if test else "I"}'
    )


def do_while(step, test, body="", sum_="%s"):
    """%i goes to %next and %s to `sum_`, until `test` is true."""
    return graph(
        f"""
        %zero = "neura.grant_once"() <{{constant_value = 0 : i64}}> : () -> I
        %i_back = neura.reserve : I
        %i = neura.phi_start %zero, %i_back : I, I -> I
        %s_back = neura.reserve : I
        %s = neura.phi_start %zero, %s_back : I, I -> I
        {STORE}
        %next = {step}
        {body}
        %done = {test}
        %again = "neura.not"(%done) : (B) -> B
        %i_sent = neura.grant_predicate %next, %again : I, B -> I
        neura.ctrl_mov %i_sent -> %i_back : I I
        %s_sent = neura.grant_predicate {sum_}, %again : I, B -> I
        neura.ctrl_mov %s_sent -> %s_back : I I
        %last = neura.grant_predicate {sum_}, %done : I, B -> I
        %result = {op("add", "%last, %x")}
        neura.return_value %result : I
        """,
        " -> i64",
    )


def cycles(result):
    return [path.length for path in result.report.longest_path]


STEP, TEST = op("add", "%i", 1), op("icmp", "%next", 6, "eq")


@pytest.mark.parametrize("extractor", ["greedy", "ilp"])
def test_a_c_loop_takes_three_cycles_with_the_same_ops(extractor):
    result = optimize((ROOT / "tests/faults/neura_loop_test.mlir").read_text(), extractor=extractor)
    assert (cycles(result), result.report.before.cost, result.report.after.cost) == ([5, 3], 5014, 3014)
    assert result.report.extraction_gap == 0 or extractor == "greedy"


@pytest.mark.parametrize(
    ("step", "test", "after"),
    [
        (op("sub", "%i", 2), op("icmp", "%next", -8, "eq"), 3),
        (op("add", "%i", 3, side="lhs"), op("icmp", "%next", 9, "eq", "lhs"), 3),
        (STEP, op("icmp", "%next", 6, "sge"), 4),  # i >= 5 differs where i + 1 wraps
    ],
)
def test_other_counters(step, test, after):
    assert cycles(optimize(do_while(step, test))) == [5, after]


def test_a_bound_that_is_computed_from_an_argument():
    body = f"""%n = "neura.constant"() <{{value = "%arg2"}}> : () -> I
        %few = {op("and", "%n", 7)}
        %bound = {op("or", "%few", 1)}"""
    assert cycles(optimize(do_while(STEP, op("icmp", "%next, %bound", test="eq"), body))) == [5, 3]


def test_what_feeds_no_iteration_is_added_first():
    body = (
        f"%a = {op('add', '%s, %x')}\n%y = {op('mul', '%x, %x')}\n%b = {op('sub', '%a, %y')}\n%c = {op('add', '%b', 7)}"
    )
    result = optimize(do_while(STEP, TEST, body, "%c"))
    assert cycles(result) == [5, 3] and result.report.after.ops <= result.report.before.ops


def test_a_negated_comparison_of_floats_holds_for_nan():
    body = """%f = "neura.load"(%cell) : (P) -> !neura.data<f32, i1>
        %less = "neura.fcmp"(%f, %f) <{cmpType = "olt"}> : (!neura.data<f32, i1>, !neura.data<f32, i1>) -> B
        %not = "neura.not"(%less) : (B) -> B
        "neura.store"(%not, %cell) : (B, P) -> ()"""
    assert 'cmpType = "uge"' in optimize(do_while(STEP, TEST, body)).text


def while_loop(step):
    return graph(f"""
        %zero = "neura.grant_once"() <{{constant_value = 0 : i64}}> : () -> I
        %back = neura.reserve : I
        %head = neura.phi_start %zero, %back : I, I -> I
        %go = {op("icmp", "%head", 5, "slt")}
        %stop = "neura.not"(%go) : (B) -> B
        %exit = neura.grant_predicate %stop, %stop : B, B -> B
        neura.return_void %exit : B
        %i = neura.grant_predicate %head, %go : I, B -> I
        {STORE}
        "neura.store"(%i, %cell) : (I, P) -> ()
        {step}
        neura.ctrl_mov %next -> %back : I I
        """)


def test_only_the_aggressive_rules_move_an_op_above_its_gate():
    text = while_loop(f"%next = {STEP}")
    assert (cycles(optimize(text)), cycles(optimize(text, AGGRESSIVE))) == ([4, 4], [4, 3])


def test_a_division_stays_below_its_gate():
    step = f"%left = {op('sub', '%i', 5, side='lhs')}\n%one = {op('div', '%left', 5, side='lhs')}\n%next = {op('add', '%i, %one')}"
    result = optimize(while_loop(step), AGGRESSIVE)  # above the gate, it would divide by zero
    assert "neura.grant_predicate" in result.report.longest_path[1].ops[:-2]


def test_constants_fold_and_ariths_rules_apply():
    text = """func.func @f(%x: i8) -> i8 {
        %0 = "neura.constant"() <{value = 100 : i8}> : () -> i8
        %1 = "neura.mul"(%0) {rhs_value = 3 : i8} : (i8) -> i8
        %2 = "neura.div"(%1) {rhs_value = -4 : i8} : (i8) -> i8
        %3 = "neura.mul"(%x, %x) : (i8, i8) -> i8
        %4 = "neura.add"(%3, %2) : (i8, i8) -> i8
        %5 = "neura.sub"(%4, %3) : (i8, i8) -> i8
        "neura.return"(%5) : (i8) -> ()
    }"""
    result = optimize(text)
    assert size(result) == 2 and "value = -11 : i8" in result.text


def test_a_rule_on_neuras_ops_is_proved_and_applies():
    rule = "(rewrite (neura.sub t (neura.or t a b) (neura.and t a b)) (neura.RIGHT t a b))"
    assert [each.kind for each in check_rules(rule.replace("RIGHT", "add")).values()] == ["refuted"]
    rule = "(rewrite (neura.add t (neura.or t a b) (neura.and t a b)) (neura.add t a b))"
    assert [each.kind for each in check_rules(rule).values()] == ["proved"]
    body = f"%a = {op('or', '%s, %x')}\n%b = {op('and', '%s, %x')}\n%c = {op('add', '%a, %b')}"
    assert "neura.or" not in optimize(do_while(STEP, TEST, body, "%c"), [rule]).text


def test_a_function_beside_a_kernel_gets_none_of_its_ops():
    host = """func.func @host(%c: i1, %x: i32) -> (i1, i32) {
        %true = arith.constant true
        %0 = arith.xori %c, %true : i1
        %1 = arith.muli %x, %x : i32
        %2 = arith.addi %1, %x : i32
        return %0, %2 : i1, i32
    }"""
    assert "neura" not in eggfold.optimize(CLAMP + host, cost="cgra").text.partition("@host")[2]


def test_a_loop_keeps_its_preheader():
    text = """func.func @f(%c: i1) {
        %zero = "neura.constant"() <{value = 0 : i64}> : () -> i64
        neura.cond_br %c : i1 then to ^enter else to ^skip
    ^enter:
        neura.br %zero : i64 to ^loop
    ^loop(%i: i64):
        %next = "neura.add"(%i) {rhs_value = 1 : i64} : (i64) -> i64
        %go = "neura.icmp"(%next) <{cmpType = "slt"}> {rhs_value = 5 : i64} : (i64) -> i1
        neura.cond_br %go : i1 then %next : i64 to ^loop else to ^end
    ^skip:
        neura.br to ^end
    ^end:
        "neura.return"() : () -> ()
    }"""
    result = optimize(text)
    assert result.text.count('"neura.br"(%') == result.text.count('"neura.br"') == 1 and "eggfold" not in result.text


@pytest.mark.parametrize(
    "newer",
    [
        '"neura.add"(%k, %k) {saturates} : (i64, i64) -> i64',
        '"neura.add"(%k, %k, %k) : (i64, i64, i64) -> i64',
        '"neura.load"() {lhs_value = "%arg0"} : () -> i64',
        '"neura.gep"(%k) <{operandSegmentSizes = array<i32: 0, 1, 0>}> : (i64) -> i64',
    ],
)
def test_an_op_in_a_newer_spelling_is_kept_as_it_is(newer):
    text = f"""func.func @f(%p: !llvm.ptr) -> i64 {{
        %k = "neura.constant"() <{{value = 2 : i64}}> : () -> i64
        %1 = {newer}
        %2 = "neura.mul"(%1, %k) : (i64, i64) -> i64
        "neura.return"(%2) : (i64) -> ()
    }}"""
    after = eggfold.optimize(text, cost="cgra").text
    assert newer.replace("%k", "%0") in after and "rhs_value = 2" in after


def test_the_stored_cost_file_still_counts_ops():
    report = eggfold.optimize(CLAMP, cost=ROOT / "tests/rules/version1/cgra.toml").report
    assert (report.before.cost, report.after.cost, report.longest_path) == (37, 17, None)


@pytest.mark.parametrize("seed", range(2 * SCALE))
def test_generated_arithmetic(seed):
    """Ops on any earlier values, of which some are behind a gate."""
    rng, lines = random.Random(seed), []
    always, gated, tests = ["%i", "%s", "%x", "%next"], [], []
    for name in (f"%v{each}" for each in range(14)):
        a, b, k = rng.choice(always + gated), rng.choice(always + gated), rng.choice([0, 1, -1, 2, 5, -(2**63)])
        operands, k = rng.choice([(f"{a}, {b}", None), (a, k)])
        side, is_gated = rng.choice(["lhs", "rhs"]), not {*operands.split(", ")}.isdisjoint(gated)
        if rng.random() < 0.25:
            lines.append(f"{name}c = {op('icmp', operands, k, rng.choice(['eq', 'ne', 'slt', 'uge']), side)}")
            lines.append(f'{name}n = "neura.not"({name}c) : (B) -> B')
            tests += [f"{name}c", f"{name}n"]
            lines.append(f"{name} = neura.grant_predicate {b}, {rng.choice(tests)} : I, B -> I")
            is_gated = True
        else:
            lines.append(
                f"{name} = {op(rng.choice(['add', 'add', 'sub', 'mul', 'and', 'or']), operands, k, side=side)}"
            )
        (gated if is_gated else always).append(name)
    for place, value in enumerate(gated[-3:]):
        lines.append(f"%i{place} = {op('add', '%i', 10 * place)}")
        lines.append(
            STORE.split("\n")[0].replace("%cell", f"%p{place}").replace("%i", f"%i{place}").replace("arg0", "arg1")
        )
        lines.append(f'"neura.store"({value}, %p{place}) : (I, P) -> ()')
    for rules in ((), AGGRESSIVE):
        before, after = cycles(optimize(do_while(STEP, TEST, "\n".join(lines), always[-1]), rules))
        assert after <= before

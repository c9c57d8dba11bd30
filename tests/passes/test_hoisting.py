"""Where equal ops may meet, and the walls that they may not cross."""

import pytest
from support import ops_named

import eggfold

TABLE = """
pure = ["my.work", "my.lone"]
hoistable = ["my.work"]
effects = ["hlfir.forall", "irdl.operation", "my.open", "my.sealed"]
hoist_from = ["my.open", "my.sealed"]
isolated = ["my.sealed"]
"""


def in_both_branches(op, arguments="%x: i32, %y: i32", type_="i32"):
    """A call comes first, which may never return."""
    branch = f"func.call @note() : () -> ()\n%0 = {op}\nfunc.call @use(%0) : ({type_}) -> ()"
    return f"""func.func private @use({type_})
    func.func private @note()
    func.func @f(%c: i1, {arguments}) {{
      %c3 = arith.constant 3 : i32
      scf.if %c {{ {branch} }} else {{ {branch}\nfunc.call @use(%0) : ({type_}) -> () }}
      return
    }}"""


def copies(text, name, **options):
    return len(ops_named(eggfold.optimize(text, **options).text, name))


GENERIC = """linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
  outs(%t : tensor<4xi32>) { ^bb0(%a: i32): %b = arith.OP %a, %x : i32 linalg.yield %b : i32 } -> tensor<4xi32>"""
ON_TENSORS = ("%t: tensor<4xi32>, %x: i32", "tensor<4xi32>")


@pytest.mark.parametrize(
    ("text", "name", "left"),
    [
        (in_both_branches("arith.muli %x, %y : i32"), "arith.muli", 1),
        (in_both_branches("arith.divsi %x, %c3 : i32"), "arith.divsi", 1),
        (in_both_branches("arith.divsi %x, %y : i32"), "arith.divsi", 2),
        (in_both_branches("math.ipowi %x, %c3 : i32"), "math.ipowi", 1),
        (in_both_branches("math.ipowi %x, %c3 : i32").replace("constant 3", "constant -2"), "math.ipowi", 2),
        (in_both_branches(GENERIC.replace("OP", "muli"), *ON_TENSORS), "linalg.generic", 1),
        (in_both_branches(GENERIC.replace("OP", "divsi"), *ON_TENSORS), "linalg.generic", 2),
        (
            in_both_branches("tensor.extract %t[%i] : tensor<4xi32>", "%t: tensor<4xi32>, %i: index"),
            "tensor.extract",
            2,
        ),
        (
            in_both_branches("affine.apply affine_map<()[s] -> (7 floordiv s)>()[%i]", "%i: index", "index"),
            "affine.apply",
            2,
        ),
        (in_both_branches("gpu.shuffle xor %x, %y, %y : i32").replace("%0 =", "%0, %valid ="), "gpu.shuffle", 2),
    ],
)
def test_only_what_is_safe_leaves_its_branch(text, name, left):
    assert copies(text, name) == left
    assert copies(text, name, hoist=False) == 2


@pytest.mark.parametrize(
    ("op", "arguments", "left"),
    [
        ("arith.divsi %x, %y : i32", "%x: i32, %y: i32", 1),
        ("tensor.extract %t[%i] : tensor<4xi32>", "%t: tensor<4xi32>, %i: index", 1),
        ("gpu.shuffle xor %x, %y, %y : i32", "%x: i32, %y: i32", 2),
    ],
)
def test_what_every_arm_computes_first_is_computed_once(op, arguments, left):
    text = in_both_branches(op, arguments).replace("func.call @note() : () -> ()", "")
    assert copies(text.replace("%0 = gpu", "%0, %valid = gpu"), op.split()[0]) == left


@pytest.mark.parametrize(
    ("cost", "third", "left"), [("size", "addi", 1), ("latency", "addi", 2), ("latency", "muli", 1)]
)
def test_under_latency_no_path_computes_more(cost, third, left):
    arms = [
        f"{{ %0 = arith.{name} %x, %x : i32 func.call @use{number}(%0) : (i32) -> () scf.yield }}"
        for number, name in enumerate(["muli", "muli", third])
    ]
    text = "".join(f"func.func private @use{number}(i32)\n" for number in range(3))
    text += f"func.func @f(%i: index, %x: i32) {{ scf.index_switch %i case 0 {arms[0]} case 1 {arms[1]} default {arms[2]} return }}"
    assert copies(text, "arith.muli", cost=cost) == left


def test_equal_ops_in_sibling_blocks_meet_in_their_dominator():
    text = """func.func @f(%c: i1, %x: i32) -> i32 {
      cf.cond_br %c, ^a, ^b
    ^a:
      %0 = arith.muli %x, %x : i32
      return %0 : i32
    ^b:
      %1 = arith.muli %x, %x : i32
      %2 = arith.addi %1, %x : i32
      return %2 : i32
    }"""
    (product,) = ops_named(eggfold.optimize(text).text, "arith.muli")
    assert product.block is product.parent.regions[0][0]


@pytest.fixture
def table(tmp_path):
    (tmp_path / "my.toml").write_text(TABLE)
    return [tmp_path / "my.toml"]


def nest(names, inner):
    for name in reversed(names):
        inner = f'"{name}"() ({{ {inner} "my.end"() : () -> () }}) : () -> ()\n'
    return inner


WORK = '%0 = "my.work"() : () -> i32\n"my.use"(%0) : (i32) -> ()\n'
ON_X = WORK.replace('"my.work"() : ()', '"my.work"(%x) : (i32)')


@pytest.mark.parametrize(
    ("parent", "left"), [("hlfir.forall", 2), ("irdl.operation", 2), ("my.unlisted", 2), ("my.open", 1)]
)
def test_ops_leave_only_a_region_that_is_known_to_allow_it(table, parent, left):
    text = f"func.func @f(%x: i32) {{ {nest([parent], ON_X) * 2} return }}"
    assert copies(text, "my.work", dialects=table) == left


def test_nothing_is_hoisted_into_a_body_that_may_hold_only_certain_ops(table):
    inner = nest(["hlfir.forall"], ON_X)
    text = f"func.func @f(%x: i32) {{ {nest(['hlfir.forall'], inner * 2)} return }}"
    works = ops_named(eggfold.optimize(text, dialects=table).text, "my.work")
    assert [op.parent.parent.name for op in works] == ["hlfir.forall"] * 2


@pytest.mark.parametrize("depth", [0, 1, 2])
def test_isolation_holds_at_any_depth(table, depth):
    work = '%0 = arith.constant 5 : i32\n"my.use"(%0) : (i32) -> ()\n'
    inside = nest(["my.open"] * (2 - depth), work) if depth < 2 else work
    sealed = nest([*["my.open"] * depth, "my.sealed"], inside + nest(["my.open"], work.replace("%0", "%1")))
    text = f"func.func @f() {{ {work.replace('%0', '%outer')} {sealed * 2} return }}"
    constants = ops_named(eggfold.optimize(text, dialects=table).text, "arith.constant")
    assert [op.parent.name for op in constants] == ["func.func", "my.sealed", "my.sealed"]


def test_an_index_belongs_to_its_own_loop_nest():
    def generic(name, body):
        return f"""%{name} = linalg.generic {{indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}}
        outs(%t : tensor<4xindex>) {{ ^bb0(%{name}0: index): {body} }} -> tensor<4xindex>"""

    inner = generic("inner", "%j = linalg.index 0 : index\n linalg.yield %j : index")
    body = f"%i = linalg.index 0 : index\n {inner}\n %e = tensor.extract %inner[%i] : tensor<4xindex>\n linalg.yield %e : index"
    text = f"func.func @f(%t: tensor<4xindex>) -> tensor<4xindex> {{ {generic('outer', body)}\n return %outer : tensor<4xindex> }}"
    assert copies(text, "linalg.index") == 2


def test_a_loop_or_call_that_may_not_end_stays():
    text = """func.func private @spin(%x: i32) -> i32 {
      %0 = call @spin(%x) : (i32) -> i32
      return %0 : i32
    }
    func.func @f(%x: i32, %c: i1) {
      %0 = call @spin(%x) : (i32) -> i32
      scf.while : () -> () { scf.condition(%c) } do { scf.yield }
      return
    }"""
    assert (copies(text, "func.call"), copies(text, "scf.while")) == (2, 1)


def test_affine_loops_carry_less():
    text = """func.func @f(%x: f32, %m: memref<8xf32>) -> (f32, f32, f32) {
      %0:3 = affine.for %i = 0 to 8 iter_args(%a = %x, %b = %x, %same = %x) -> (f32, f32, f32) {
        %e = affine.load %m[%i] : memref<8xf32>
        %1 = arith.addf %a, %e : f32
        %2 = arith.addf %e, %b : f32
        affine.yield %1, %2, %same : f32, f32, f32
      }
      return %0#0, %0#1, %0#2 : f32, f32, f32
    }"""
    result = eggfold.optimize(text).text
    assert len(ops_named(result, "affine.for")[0].results) == 1
    assert "return %0, %0, %arg0" in result


def test_a_loop_whose_step_is_no_operand_stays_in_its_branch(tmp_path):
    (tmp_path / "mine.toml").write_text('hoistable = ["affine.for"]')
    loop = "affine.for %i = 0 to 4 iter_args(%a = %x) -> i32 { %b = arith.muli %a, %y : i32 affine.yield %b : i32 }"
    assert copies(in_both_branches(loop), "affine.for", dialects=[tmp_path / "mine.toml"]) == 2


def test_an_op_has_the_hazards_of_its_model(tmp_path):
    (tmp_path / "mine.toml").write_text("""pure = ["my.*"]\nhoistable = ["my.*"]\n[fields]
    "my.over" = { operands = 2, model = "arith.divui" }
    "my.times" = { operands = 2, model = "arith.muli" }""")
    for name, left in (("my.over", 2), ("my.times", 1)):
        text = in_both_branches(f'"{name}"(%x, %y) : (i32, i32) -> i32')
        assert copies(text, name, dialects=[tmp_path / "mine.toml"]) == left

"""Executables, constants, and symbols that are named where eggfold cannot follow."""

import pytest
from support import ops_named

import eggfold
from eggfold.ir.analysis.symbols import name_of
from eggfold.ir.model import walk
from eggfold.optimizer import optimize_program
from eggfold.options import Settings
from eggfold.passes.twins import lift_without_twins
from eggfold.setup import Setup


def executable(name, op="addf", visibility="private"):
    return f"""
    flow.executable {visibility} @{name} {{
      flow.executable.export public @{name}_entry
      builtin.module {{
        func.func @{name}_entry(%x: tensor<4xf32>) -> tensor<4xf32> {{
          %0 = arith.{op} %x, %x : tensor<4xf32>
          return %0 : tensor<4xf32>
        }}
      }}
    }}"""


def dispatches(*names, attributes=""):
    calls = "".join(
        f"%{index + 1} = flow.dispatch @{name}::@{name}_entry(%{index}) : (tensor<4xf32>) -> tensor<4xf32>\n"
        for index, name in enumerate(names)
    )
    head = f"util.func public @main(%0: tensor<4xf32>) -> tensor<4xf32> {attributes}"
    return f"{head} {{ {calls} util.return %{len(names)} : tensor<4xf32> }}"


def test_twin_executables_merge_and_nested_references_follow():
    result = eggfold.optimize(executable("a") + executable("b") + executable("c", "mulf") + dispatches("b", "a", "c"))
    assert (result.report.before.duplicate_executables, result.report.before.unique_executables) == (1, 2)
    assert result.report.after.executables == 2
    assert result.text.count("flow.dispatch @a::@a_entry") == 2
    assert "fused" in result.print(debuginfo=True)


@pytest.mark.parametrize(
    ("visibility", "attributes"), [("public", ""), ("private", "attributes {note = @b::@b_entry}")]
)
def test_a_twin_that_must_keep_its_name_is_the_survivor(visibility, attributes):
    text = executable("a") + executable("b", visibility=visibility) + dispatches("a", "b", attributes=attributes)
    result = eggfold.optimize(text).text
    assert result.count("flow.dispatch @b::@b_entry") == 2
    assert "@a" not in result


def test_executables_that_call_different_declarations_differ():
    def calling(name):
        call = f"func.call @{name}_kernel(%x) : (tensor<4xf32>) -> tensor<4xf32>"
        text = executable(name).replace("arith.addf %x, %x : tensor<4xf32>", call)
        return text.replace(
            "builtin.module {", f"builtin.module {{ func.func private @{name}_kernel(tensor<4xf32>) -> tensor<4xf32>"
        )

    assert eggfold.optimize(calling("a") + calling("b") + dispatches("a", "b")).report.after.executables == 2


def calling_out(name):
    """Its body has the same text in each executable, but the callee is the executable's own."""
    body = {"a": "return %x", "b": "%0 = arith.negf %x : tensor<4xf32> return %0"}[name]
    inner = f"func.func @inner(%x: tensor<4xf32>) -> tensor<4xf32> {{ {body} : tensor<4xf32> }}"
    text = executable(name).replace("builtin.module {", f"builtin.module {{ {inner}")
    return text.replace("arith.addf %x, %x : tensor<4xf32>", "func.call @inner(%x) : (tensor<4xf32>) -> tensor<4xf32>")


def unregistered(name, size):
    op = f'"my.op"(%x) <{{size = {size}}}> : (tensor<4xf32>) -> tensor<4xf32>'
    return executable(name).replace("arith.addf %x, %x : tensor<4xf32>", op)


@pytest.mark.parametrize(
    ("text", "read"),
    [
        (executable("a") + executable("b") + executable("c", "mulf") + dispatches("b", "a", "c"), "ac"),
        (executable("a") + executable("b") + executable("c") + dispatches("c", "b"), "ab"),
        (executable("a") + executable("b", visibility="public") + dispatches("a", "b"), "b"),
        (calling_out("a") + calling_out("b") + dispatches("a", "b"), "ab"),
        (unregistered("a", 1) + unregistered("b", 2) + unregistered("c", 1) + dispatches("a", "b", "c"), "ab"),
    ],
    ids=["twins", "unused", "public", "calls", "properties"],
)
def test_twins_that_merge_unread_give_the_same_result(text, read):
    setup = Setup.of(Settings(allow_unregistered_dialect=True))
    program = setup.parse(text, "<input>", lift_without_twins)
    assert "".join(name_of(op) for op in walk(program.root) if op.traits.definition) == read
    assert optimize_program(program, setup).text == eggfold.optimize(text, allow_unregistered_dialect=True).text


def test_like_devices_named_only_inside_attributes_both_stay():
    text = """
    util.global private @first = #hal.device.target<"local"> : !hal.device
    util.global private @second = #hal.device.target<"local"> : !hal.device
    util.global private @unused = #hal.device.target<"local"> : !hal.device
    util.func public @a() attributes {stream.affinity = #hal.device.affinity<@first>} { util.return }
    util.func public @b() attributes {stream.affinity = #hal.device.affinity<@second>} { util.return }
    """
    assert [op.attributes["sym_name"].value for op in ops_named(eggfold.optimize(text).text, "util.global")] == [
        "first",
        "second",
    ]


def test_like_devices_that_are_loaded_do_not_fuse():
    text = """
    util.global private @first = #hal.device.target<"local"> : !hal.device
    util.global private @second = #hal.device.target<"local"> : !hal.device
    util.func public @both() -> (!hal.device, !hal.device) {
      %0 = util.global.load @first : !hal.device
      %1 = util.global.load @second : !hal.device
      util.return %0, %1 : !hal.device, !hal.device
    }"""
    assert eggfold.optimize(text).report.after.globals == 2


@pytest.mark.parametrize(("stores", "loads"), [(True, 2), (False, 1)])
def test_loads_of_a_binding_merge_only_with_no_store_between(stores, loads):
    binding = "!iree_tensor_ext.dispatch.tensor<readwrite:tensor<4xf32>>"
    whole = "offsets = [0], sizes = [4], strides = [1]"
    load = f"iree_tensor_ext.dispatch.tensor.load %b, {whole} : {binding} -> tensor<4xf32>"
    store = f"iree_tensor_ext.dispatch.tensor.store %x, %b, {whole} : tensor<4xf32> -> {binding}"
    text = f"""func.func @f(%b: {binding}, %x: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {{
      %0 = {load}
      {store if stores else ""}
      %1 = {load}
      return %0, %1 : tensor<4xf32>, tensor<4xf32>
    }}"""
    assert len(ops_named(eggfold.optimize(text).text, "iree_tensor_ext.dispatch.tensor.load")) == loads


def test_constant_memrefs_merge_or_go_and_others_stay():
    def table(name, kind, value=" = dense<[1, 2]>"):
        return f'memref.global "private" {kind} @{name} : memref<2xi32>{value}\n'

    names = "abcdef"
    text = (
        table("a", "constant") + table("b", "constant") + table("c", "") + table("d", "") + table("unused", "constant")
    )
    text += (
        table("e", "constant", "")
        + table("f", "constant", "")
        + "func.func private @use(memref<2xi32>)\nfunc.func @main() {"
    )
    for name in names:
        text += f"%{name} = memref.get_global @{name} : memref<2xi32>\ncall @use(%{name}) : (memref<2xi32>) -> ()\n"
    left = ops_named(eggfold.optimize(text + "return }").text, "memref.global")
    assert "".join(op.attributes["sym_name"].value for op in left) == "acdef"


@pytest.mark.parametrize("as_module", [False, True])
def test_equal_blobs_merge(as_module):
    names = ("a", "b", "c", "__elided__", "__elided__")
    text = "".join(
        f"util.global private @g{index} <inlining_policy = #util.inline.never> = dense_resource<{name}> : tensor<2xi8>\n"
        f"util.func public @f{index}() -> tensor<2xi8> {{\n%0 = util.global.load @g{index} : tensor<2xi8>\n"
        "util.return %0 : tensor<2xi8> }\n"
        for index, name in enumerate(names)
    )
    text += '{-# dialect_resources: { builtin: { a: "0x010000000102", b: "0x010000000102", c: "0x010000000103" } } #-}'
    result = eggfold.optimize(eggfold.optimize(text, default_rules=False).module if as_module else text)
    assert result.report.after.globals == 4
    assert (result.text.count("0x010000000102"), result.text.count("0x010000000103")) == (1, 1)


def test_the_first_of_fused_globals_survives_and_inline_never_is_obeyed():
    text = """
    util.global private @z <inlining_policy = #util.inline.never> = 5 : i32
    util.global private @a <inlining_policy = #util.inline.never> = 5 : i32
    util.global private @tagged <inlining_policy = #util.inline.never> {my.tag} = 5 : i32
    util.func public @f() -> (i32, i32, i32) {
      %0 = util.global.load @a : i32
      %1 = util.global.load @z : i32
      %2 = util.global.load @tagged : i32
      util.return %0, %1, %2 : i32, i32, i32
    }"""
    result = eggfold.optimize(text).text
    assert [op.attributes["global"].value for op in ops_named(result, "util.global.load")] == ["z", "tagged"]
    assert "arith.constant" not in result


def test_dropping_an_argument_keeps_ties_and_attributes_in_step():
    text = """
    util.func private @touch(tensor<4xf32>)
    util.func private @f(%unused: i32 {stream.values = [1 : i32]}, %t: tensor<4xf32> {stream.alignment = 4 : index}) -> (i32, %t) {
      util.call @touch(%t) : (tensor<4xf32>) -> ()
      util.return %unused, %t : i32, tensor<4xf32>
    }
    util.func public @main(%x: i32, %t: tensor<4xf32>) -> tensor<4xf32> {
      %0:2 = util.call @f(%x, %t) : (i32, tensor<4xf32>) -> (i32, %t)
      util.return %0#1 : tensor<4xf32>
    }"""
    result = eggfold.optimize(text).text
    assert "@f(%arg0: tensor<4xf32> {stream.alignment = 4 : index}) -> %arg0" in result
    assert "util.call @f(%arg1) : (tensor<4xf32>) -> %arg1" in result


def test_each_nested_module_has_its_own_symbols():
    def module(name, number):
        return f"""module @{name} {{
          func.func private @"größe <1>"() -> i32 {{ %0 = arith.constant {number} : i32 return %0 : i32 }}
          func.func @get() -> i32 {{ %0 = call @"größe <1>"() : () -> i32 return %0 : i32 }}
        }}"""

    result = eggfold.optimize(module("a", 1) + module("b", 2))
    assert [op.attributes["value"].value for op in ops_named(result.text, "arith.constant")] == [1, 2]
    assert result.report.after.functions == 2


def test_an_unknown_op_keeps_its_attributes_properties_and_location():
    op = '"my.op"(%arg0) <{kind = 1 : i64}> {note = @kept} : (i32) -> i32'
    text = f"""func.func private @kept(%x: i32) {{ return }}
    func.func @f(%arg0: i32) {{
      %0 = {op} loc("model.py":3:4)
      %1 = {op}
      return
    }}"""
    printed = eggfold.optimize(text, allow_unregistered_dialect=True).print(debuginfo=True)
    assert printed.count(op) == 2
    assert '"model.py":3:4' in printed
    assert "@kept(%arg0: i32" in printed

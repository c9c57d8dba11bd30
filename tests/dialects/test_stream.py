"""The rules of rules/stream.egg: what each writes, and a real model run on IREE's runtime."""

import pytest
from support import ROOT, ops_named

import eggfold
from eggfold.testing import assert_equivalent

R, T = "!stream.resource<transient>", "!stream.timepoint"


def optimized(body, results):
    head = f"util.func public @f(%r: {R}, %size: index, %a: index, %b: index, %n: index, %t: {T}) -> ({results})"
    zero = "%c0 = arith.constant 0 : index\n%byte = arith.constant 0 : i8"
    text = eggfold.optimize(f"{head} {{ {zero}\n{body} : {results} }}").text
    for position, name in enumerate(("r", "size", "a", "b", "n", "t")):
        text = text.replace(f"%arg{position}", f"%{name}")
    return text.replace(R, "R").replace(T, "T")


def subview(source, size, offset, length="%n"):
    return f"stream.resource.subview {source}[{offset}] : {R}{{{size}}} -> {R}{{{length}}}"


def test_a_subview_folds_into_its_ranges_and_captures_merge():
    text = optimized(
        f"""%v = {subview("%r", "%size", "%a")}
        %0 = stream.cmd.execute with(%v as %x: {R}{{%n}}, %r as %y: {R}{{%size}}) {{
          stream.cmd.copy %x[%b], %y[%c0], %n : {R}{{%n}} -> {R}{{%size}}
          stream.cmd.fill %byte, %x[%c0 for %n] : i8 -> {R}{{%n}}
        }} => {T}
        util.return %0""",
        T,
    )
    assert "subview" not in text
    assert "%0 = arith.addi %a, %b" in text
    assert "with(%r as %arg6: R{%size})" in text
    assert "copy %arg6[%0], %arg6[%c0], %n : R{%size} -> R{%size}" in text
    assert "%arg6[%a for %n] : i8 -> R{%size}" in text


def test_a_whole_subview_goes_and_a_partial_one_stays():
    assert "util.return %r" in optimized(f"%0 = {subview('%r', '%size', '%c0', '%size')}\nutil.return %0", R)
    assert "subview" in optimized(f"%0 = {subview('%r', '%size', '%c0')}\nutil.return %0", R)


@pytest.mark.parametrize("count", [1, 2])
def test_a_subview_moves_to_after_the_wait(count):
    views = ", ".join(["%v", "%u"][:count])
    text = optimized(
        f"""%v = {subview("%r", "%size", "%a")}
        %u = {subview("%r", "%size", "%b")}
        %w:{count} = stream.timepoint.await %t => {views} : {", ".join([f"{R}{{%n}}"] * count)}
        %0 = stream.cmd.execute with(%w#0 as %x: {R}{{%n}}, %w#{count - 1} as %y: {R}{{%n}}) {{
          stream.cmd.copy %x[%c0], %y[%c0], %n : {R}{{%n}} -> {R}{{%n}}
        }} => {T}
        util.return %0""",
        T,
    )
    assert "subview" not in text
    assert "await %t => %r : R{%size}" in text
    assert f"copy %arg6[%a], %arg6[%{'ab'[count - 1]}]" in text


def test_subviews_compose():
    text = optimized(f"%v = {subview('%r', '%size', '%a')}\n%0 = {subview('%v', '%n', '%b', '%b')}\nutil.return %0", R)
    assert "%0 = arith.addi %a, %b" in text
    assert text.count("subview") == text.count("subview %r[%0] : R{%size} -> R{%b}") == 1


def test_a_join_keeps_only_what_nothing_else_covers():
    text = optimized(
        f"""%now = stream.timepoint.immediate => {T}
        %w = stream.timepoint.await %now => %r : {R}{{%size}}
        %freed = stream.resource.dealloca await(%t) => %w : {R}{{%size}} => {T}
        %other = stream.resource.dealloca await(%now) => %r : {R}{{%n}} => {T}
        %0 = stream.timepoint.join max(%t, %freed, %now, %other, %freed) => {T}
        util.return %0""",
        T,
    )
    assert "%0 = stream.resource.dealloca await(%t) => %r" in text
    assert "%1 = stream.resource.dealloca %r" in text
    assert "max(%0, %1)" in text
    assert "immediate" not in text


def test_resources_that_are_updated_in_place_do_not_merge():
    splat = f"stream.async.splat %byte : i8 -> {R}{{%n}}"
    assert optimized(f"%0 = {splat}\n%1 = {splat}\nutil.return %0, %1", f"{R}, {R}").count("splat") == 2


@pytest.mark.parametrize(("stage", "ops"), [("stream", 316), ("flow", 170)])
def test_a_real_model_shrinks_and_computes_the_same(stage, ops):
    text = (ROOT / f"examples/lstm.{stage}.mlir").read_text()
    result = eggfold.optimize(text)
    assert result.report.after.ops <= ops
    assert not ops_named(result.text, "stream.resource.subview")
    assert_equivalent(text, result.text, examples=4)

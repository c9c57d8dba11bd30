"""`check` never says "no difference" of what it did not look at. Each case is a module, and one wrong edit of it."""

import pytest
from support import needs, pipe, read

import eggfold
from eggfold.verify.check.equivalence import check

P = "!llvm.ptr"
BLOB = '{-# dialect_resources: { builtin: { w: "0x0400000001000000" } } #-}'
IS_NULL = f'%n = llvm.mlir.zero : {P}\n%r = llvm.icmp "eq" %p, %n : {P}\nllvm.return %r : i1'
LOAD, STORE = f"%v = llvm.load %p : {P} -> i32\n", f"llvm.store %x, %p : i32, {P}\n"
ADDRESS = f"%p = llvm.mlir.addressof @a : {P}\n"
TWO = "llvm.func internal @a(%x: i32) -> i32 { llvm.return %x : i32 }\nllvm.func internal @b(%x: i32) -> i32 { %r = llvm.mul %x, %x : i32\nllvm.return %r : i32 }\n"
CALL_A = "llvm.func @f(%x: i32) -> i32 { %r = llvm.call @a(%x) : (i32) -> i32\nllvm.return %r : i32 }"
IDENTITY = "llvm.func @f(%x: i32) -> i32 { llvm.return %x : i32 }"
READS_A = f"llvm.func @f() -> i32 {{ {ADDRESS}{LOAD}llvm.return %v : i32 }}"
RETURNS_A = f"llvm.func @f() -> {P} {{ {ADDRESS}llvm.return %p : {P} }}"
WRITES = f"llvm.func @f(%p: {P}, %x: i32) {{ {STORE}llvm.return }}"
STORES_A = f"llvm.mlir.global external @a() : i32\nllvm.func @f(%x: i32) {{ {ADDRESS}{STORE}"
FLAGS = 'llvm.module_flags [#llvm.mlir.module_flag<error, "wchar_size", 4 : i32>]\n'


def globals_(kind, value="0 : i32"):
    return "".join(f"llvm.mlir.global {kind} @{name}({value}) : i32\n" for name in "ab")


# Name -> the module, the text to replace, and what replaces it.
DIFFERENT = {
    "blob": (f"func.func @f() -> vector<1xi32> {{ %c = arith.constant dense_resource<w> : vector<1xi32>\nreturn %c : vector<1xi32> }}\n{BLOB}", "01000000", "02000000"),
    "blob of a global": (f'memref.global "private" constant @g : memref<1xi32> = dense_resource<w>\nfunc.func @f() -> memref<1xi32> {{ %g = memref.get_global @g : memref<1xi32>\nreturn %g : memref<1xi32> }}\n{BLOB}', "01000000", "02000000"),
    "blob on an unknown op": (f'func.func @f() {{ "my.send"() {{data = [dense_resource<w> : tensor<1xi32>]}} : () -> ()\nreturn }}\n{BLOB}', "01000000", "02000000"),
    "external global": (globals_("external", "") + READS_A, "addressof @a", "addressof @b"),
    "store to an external global, and its declaration": (STORES_A + "llvm.return }", STORES_A, "llvm.func @f(%x: i32) { "),
    "external constant": (globals_("external constant", "") + READS_A, "addressof @a", "addressof @b"),
    "external memref": ('memref.global "private" @a : memref<i32>\nmemref.global "private" @b : memref<i32>\nfunc.func @f() -> i32 { %g = memref.get_global @a : memref<i32>\n%v = memref.load %g[] : memref<i32>\nreturn %v : i32 }', "get_global @a", "get_global @b"),
    "public global that the outside writes": (globals_("external") + READS_A, "addressof @a", "addressof @b"),
    "weak constant": (globals_("weak constant") + READS_A, "addressof @a", "addressof @b"),
    "weak function": (TWO.replace("internal", "weak") + CALL_A, "llvm.call @a(%x) : (i32) -> i32", "llvm.or %x, %x : i32"),
    "weak declaration": (f"llvm.func extern_weak @a()\nllvm.func @f() -> i1 {{ {ADDRESS}{IS_NULL} }}", f'llvm.icmp "eq" %p, %n : {P}', "llvm.mlir.constant(false) : i1"),
    "null argument": (f"llvm.func @f(%p: {P}) -> i1 {{ {IS_NULL} }}", f'llvm.icmp "eq" %p, %n : {P}', "llvm.mlir.constant(false) : i1"),
    "null result": (f"llvm.func @get() -> {P}\nllvm.func @f() -> i1 {{ %p = llvm.call @get() : () -> {P}\n{IS_NULL} }}", f'llvm.icmp "eq" %p, %n : {P}', "llvm.mlir.constant(false) : i1"),
    "returned constant": (globals_("external constant") + RETURNS_A, "addressof @a", "addressof @b"),
    "returned private function": (TWO + RETURNS_A, "addressof @a", "addressof @b"),
    "returned public function": (TWO.replace("internal", "").replace("mul", "or") + RETURNS_A, "addressof @a", "addressof @b"),
    "callback": (TWO + f"llvm.func @later({P})\nllvm.func @f() {{ {ADDRESS}llvm.call @later(%p) : ({P}) -> ()\nllvm.return }}", "llvm.return %x", "%y = llvm.add %x, %x : i32\nllvm.return %y"),
    "nonnull": (f"llvm.func @f(%p: {P}) -> i1 {{ {IS_NULL} }}", f"%p: {P}", f"%p: {P} {{llvm.nonnull}}"),
    "dereferenceable": (f"llvm.func @f(%p: {P}) -> i1 {{ {IS_NULL} }}", f"%p: {P}", f"%p: {P} {{llvm.dereferenceable = 4 : i64}}"),
    "range of a result": (IDENTITY, "-> i32", "-> (i32 {llvm.range = #llvm.constant_range<i32, 0, 10>})"),
    "range at a call": (TWO + CALL_A, ": (i32) ->", ": (i32 {llvm.range = #llvm.constant_range<i32, -1, 10>}) ->"),
    "nofpclass": (IDENTITY.replace("i32", "f32"), "%x: f32", "%x: f32 {llvm.nofpclass = 32 : i64}"),
    "returned": (TWO + CALL_A.replace("@a", "@b"), "@b(%x: i32", "@b(%x: i32 {llvm.returned}"),
    "readonly": (WRITES, f"%p: {P}", f"%p: {P} {{llvm.readonly}}"),
    "nocapture": (f"llvm.func @f(%p: {P}) -> {P} {{ llvm.return %p : {P} }}", f"%p: {P}", f"%p: {P} {{llvm.nocapture}}"),
    "noalias": (f"llvm.func @f(%p: {P}, %q: {P}, %x: i32) {{ {STORE}{LOAD.replace('%p', '%q')}llvm.return }}", f"%p: {P}", f"%p: {P} {{llvm.noalias}}"),
    "memory effects": (WRITES, ") {", ") attributes {memory_effects = #llvm.memory_effects<other = none, argMem = read, inaccessibleMem = none, errnoMem = none, targetMem0 = none, targetMem1 = none>} {"),
    "atomic ordering": (WRITES.replace("%p :", "%p atomic seq_cst <alignment = 4> :"), "seq_cst", "monotonic"),
    "constructor": (globals_("internal") + READS_A + f"\nllvm.func internal @set() {{ %x = llvm.mlir.constant(1 : i32) : i32\n{ADDRESS}{STORE}llvm.return }}\nllvm.mlir.global_ctors ctors = [@set], priorities = [0 : i32], data = [#llvm.zero]", "(1 : i32)", "(2 : i32)"),
}  # fmt: skip
UNKNOWN = {
    "alignment": (WRITES.replace("%p :", "%p <alignment = 4> :"), "= 4", "= 16"),
    "attribute of an op": (TWO + CALL_A.replace("@a", "@b"), "%x, %x", "%x, %x {my.promise}"),
    "attribute of a function": (TWO + CALL_A, "@a(%x: i32) -> i32", "@a(%x: i32) -> i32 attributes {no_unwind}"),
    "attribute of a parameter": (IDENTITY.replace("%x: i32", "%x: i32 {llvm.inreg}"), "{llvm.inreg}", ""),
    "convention of an external call": ("llvm.func @a(i32) -> i32\n" + CALL_A.replace(": (i32)", ": (i32 {llvm.signext})"), "{llvm.signext}", ""),
    "linkage": (IDENTITY, "func @f", "func weak @f"),
    "twin in another section": (TWO.replace("mul", "or").replace("i32 { %r", 'i32 attributes {section = ".init"} { %r') + CALL_A, "call @a", "call @b"),
    "module flags": (FLAGS + IDENTITY, "4 : i32", "2 : i32"),
    "symbol with no model": ("emitc.global @k : i32 = 1\n" + IDENTITY, "= 1", "= 2"),
    "callback that is never compared": (f"llvm.func internal @a() {{ llvm.unreachable }}\n{RETURNS_A}", "llvm.unreachable", "llvm.return"),
    "one function is never compared": (IDENTITY + "\nllvm.func @g() { llvm.unreachable }", "llvm.unreachable", "llvm.return"),
}  # fmt: skip


def verdict(before, after, examples=6):
    return check(read(before, allow_unregistered=True), read(after, allow_unregistered=True), examples=examples)


@pytest.mark.parametrize("name", [*DIFFERENT, *UNKNOWN])
def test_a_wrong_edit_does_not_pass(name):
    text, old, new = DIFFERENT.get(name) or UNKNOWN[name]
    assert old in text
    wrong = text.replace(old, new)
    found = verdict(text, wrong, 100)
    assert found.outcome == ("different" if name in DIFFERENT else "unknown"), found.message
    assert found.vacuous or verdict(text, text).outcome == "same"


@pytest.mark.parametrize("name", ["nonnull", "range at a call", "noalias", "attribute of a function", "alignment"])
def test_a_promise_may_go(name):
    text, old, new = DIFFERENT.get(name) or UNKNOWN[name]
    assert verdict(text.replace(old, new), text.replace("<alignment = 4>", "")).outcome == "same"


def test_an_elided_blob_is_not_compared():
    text = DIFFERENT["blob"][0].replace("<w>", "<__elided__>").removesuffix(BLOB)
    assert verdict(text, text).outcome == "unknown"


SOURCE = """
#include <stdio.h>
#include <string.h>
struct S { char a; int b; long c[2]; };
static struct S s = {1, 2, {3, 4}};
static int *p = &s.b;
extern int e;
static int f(struct S t, int x) { t.b ^= x; return t.b + t.c[1]; }
int g(int x) { struct S t; memset(&t, 0, sizeof t); t = s; return f(t, x) ^ *p ^ e; }
int main(void) { fprintf(stderr, "%d\\n", g(3)); return 0; }
"""


@needs("clang-22", "mlir-translate-22")
@pytest.mark.parametrize("flags", [["-O0"], ["-g", "-O1", "-Xclang", "-disable-llvm-passes"]])
def test_what_clang_writes_is_checked(flags):
    before, wrong = (
        pipe(source, ["clang-22", *flags, "-S", "-emit-llvm", "-xc", "-", "-o", "-"], ["mlir-translate-22", "--import-llvm", "--mlir-print-op-generic"])
        for source in (SOURCE, SOURCE.replace("{3, 4}", "{3, 5}"))
    )  # fmt: skip
    for after, outcome in ((eggfold.optimize(before, foreign=True).text, "same"), (wrong, "different")):
        found = check(read(before, foreign=True), read(after, foreign=True), examples=10)
        assert found.outcome == outcome, found.message

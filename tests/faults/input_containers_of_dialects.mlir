// With no dialect registered, MLIR refuses each of these types. They come back as they were, and so does the string.
// run: opt {} --foreign
// has: \(vector<\[4\]x!llvm\.ptr<1>>, memref<4x!my\.cell>, memref<4xf32, strided<\[2\]>, #gpu\.address_space<workgroup>>\)
// has: "vector<2x!a\.b>"
// lacks: eggfold
"func.func"() <{function_type = (vector<[4]x!llvm.ptr<1>>, memref<4x!my.cell>, memref<4xf32, strided<[2]>, #gpu.address_space<workgroup>>) -> (), sym_name = "vector<2x!a.b>"}> ({
}) : () -> ()

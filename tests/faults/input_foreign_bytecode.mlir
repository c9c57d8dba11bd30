// Nothing could read the bytecode of a module with no dialects.
// run: opt {} --foreign --emit-bytecode
// exit: 2
// lacks: .
"builtin.module"() ({
^bb0:
}) : () -> ()

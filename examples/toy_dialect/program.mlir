// @left and @right always hold the same value, so @blend's last two arguments do, so its two mixes are one.
"toy.cell"() <{sym_name = "left", holds = i32, start = 1 : i32, hidden}> : () -> ()
"toy.cell"() <{sym_name = "right", holds = i32, start = 1 : i32, hidden}> : () -> ()
"toy.proc"() <{sym_name = "blend", signature = (i32, i32, i32) -> (i32, i32), hidden}> ({
^entry(%x: i32, %a: i32, %b: i32):
  %0 = "toy.mix"(%x, %a) : (i32, i32) -> i32
  %1 = "toy.mix"(%b, %x) : (i32, i32) -> i32
  "toy.give"(%0, %1) : (i32, i32) -> ()
}) : () -> ()
"toy.proc"() <{sym_name = "main", signature = (i32) -> (i32, i32)}> ({
^entry(%x: i32):
  %a = "toy.get"() <{cell = @left}> : () -> i32
  %b = "toy.get"() <{cell = @right}> : () -> i32
  %0:2 = "toy.invoke"(%x, %a, %b) <{proc = @blend}> : (i32, i32, i32) -> (i32, i32)
  "toy.put"(%0#0) <{cell = @left}> : (i32) -> ()
  "toy.put"(%0#1) <{cell = @right}> : (i32) -> ()
  "toy.give"(%0#0, %0#1) : (i32, i32) -> ()
}) : () -> ()

// Every rank takes part in making a channel, even one that it never uses.
// count: stream.channel.create == 1
// count: stream.channel.split == 1
// count: flow.channel.default == 1
util.func public @f(%base: !stream.channel, %color: index) {
  %0 = stream.channel.create : !stream.channel
  %1 = stream.channel.split %base, %color, %color : !stream.channel -> !stream.channel
  %2 = flow.channel.default : !flow.channel
  util.return
}

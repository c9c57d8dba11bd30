// A struct passed by value is a copy, even when two arguments, or every call, name one object.
// prints: 6 1 1 7
#include <stdio.h>
struct big { long items[8]; };
static struct big original = {{1}};
static long spoil(struct big a, struct big b) { a.items[0] = 5; return a.items[0] + b.items[0]; }
static struct big make(int unused, long first) { struct big made = {{first}}; return made; }
int main(void) {
  long spoilt = spoil(original, original);
  struct big one = make(0, 1), other = make(0, 7);
  printf("%ld %ld %ld %ld", spoilt, original.items[0], one.items[0], other.items[0]);
}

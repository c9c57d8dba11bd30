// A variable with no value yet, and a sum that overflows, are harmless on the path that is taken.
// prints: 5 -2147483648
#include <limits.h>
#include <stdio.h>
static int pick(int set, int x) { int y; if (set) y = x; return set ? y : 5; }
int main(int argc, char **argv) {
  int large = INT_MAX - 1 + argc;
  if (argc > 5) return large + 1;
  printf("%d %d", pick(argc - 1, 8), (int)((unsigned)large + 1u));
}

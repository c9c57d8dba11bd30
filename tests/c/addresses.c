// Equal constants keep their own addresses unless they are unnamed_addr, as string literals are.
// prints: 0 1 9
// has: llvm.mlir.global * 4
#include <stdio.h>
static const int first[] = {1, 2}, second[] = {1, 2};
static int escaped = 1, plain = 1;
static void put(int *to, int x) { *to = x; }
int main(int argc, char **argv) {
  const int *volatile a = first, *volatile b = second;
  int local;
  put(&escaped, 9);
  put(&local, argc);
  printf("%d %d %d", a == b, plain, escaped);
}

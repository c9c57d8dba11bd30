// A label keeps its address when no way to it is left, and when its block joins the entry.
// prints: 1 2 1 1
// has: llvm.blocktag * 4
#include <stdio.h>
void *volatile kept;
static int skips(int jumps, int x) {
  kept = &&far;
  if (jumps) goto far;
  return x;
far:
  return x + 1;
}
static int falls(int x) {
  kept = &&next;
next:
  return x;
}
static int jumps(int i) {
  static void *targets[] = {&&one, &&two};
  goto *targets[i];
one:
  return 1;
two:
  return 2;
}
int main(int argc, char **argv) {
  int first = skips(0, argc), set = kept != 0;
  printf("%d %d %d %d", first, jumps(argc), falls(argc), set);
}

// A callback keeps its signature and sees the globals, and the addresses of twins stay different.
// prints: 1 2 3 1 0
#include <stdio.h>
#include <stdlib.h>
static int compared;
static int order(const void *a, const void *b) { compared = 1; return *(int *)a - *(int *)b; }
static int left(int x, int unused) { return x + 1; }
static int right(int x, int unused) { return x + 1; }
int main(void) {
  int (*volatile one)(int, int) = left, (*volatile other)(int, int) = right;
  int items[] = {3, left(0, 0), one(1, 0)};
  compared = 0;
  qsort(items, 3, sizeof(int), order);
  printf("%d %d %d %d %d", items[0], items[1], items[2], compared, one == other);
}

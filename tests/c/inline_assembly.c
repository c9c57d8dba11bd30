// Assembly may have any effect, and may be handed the address of a global.
// prints: 3 3
// has: llvm.inline_asm * 3
#include <stdio.h>
static int cell = 3;
int main(void) {
  int x = cell;
  __asm__ volatile("" : "+r"(x));
  __asm__ volatile("" : "+r"(x));
  __asm__ volatile("" : : "r"(&cell) : "memory");
  printf("%d %d", x, cell);
}

// Each volatile or atomic access stays, though nothing else reads these globals.
// prints: 4 6
// has: llvm.load volatile * 3
// has: llvm.store volatile * 2
// has: atomic seq_cst * 3
#include <stdio.h>
static volatile int port;
static _Atomic int flag;
int main(void) {
  port = 1;
  port = 2;
  port;
  flag = 3;
  printf("%d %d", port + port, flag + flag);
}

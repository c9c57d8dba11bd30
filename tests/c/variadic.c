// The fixed arguments of a variadic function may go. The rest stay, in order.
// prints: 16 30
// has: @sum(%arg0: i32 {llvm.noundef}, ...) * 1
#include <stdarg.h>
#include <stdio.h>
static int sum(int unused, int base, int count, ...) {
  va_list rest;
  va_start(rest, count);
  while (count--) base += va_arg(rest, int);
  va_end(rest);
  return base;
}
int main(void) { printf("%d %d", sum(1, 10, 3, 2, 2, 2), sum(2, 10, 1, 20)); }

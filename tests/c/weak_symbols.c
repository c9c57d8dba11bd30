// The linker may swap a weak function, so its result is not a constant.
// prints: 8
// has: llvm.call @answer * 2
#include <stdio.h>
__attribute__((weak)) int answer(void) { return 4; }
int main(void) { printf("%d", answer() + answer()); }

/* unwind_file.h: a copy of a library that has its unwind tables, and neither code nor symbols.
 *
 * gdb cannot unwind through a library that it has not read, and it demangles every symbol of one
 * that it reads. For PyTorch's 400,000 that takes seconds. */
#pragma once

#include <libelf.h>

/**
 * Returns the descriptor of such a copy of @elf, in memory. Returns -1 if @elf has too few symbols
 * to be worth it, if it has debug information or a link to that, or if the copy fails.
 */
int rk_unwind_file_make(Elf *elf);

/* read_only.h: keeps an expression from changing the program.
 *
 * gdb itself refuses to call a function, whatever syntax leads to that, and to write to memory.
 * Calls are off for the whole request. Writes are off only in the commands that evaluate, since gdb
 * must still be able to move the breakpoints of ranks that run.
 *
 * No setting protects gdb's variables, nor in gdb 13 a register, where an optimiser may have put
 * the program's variable. So an assignment operator is refused beforehand, also within a macro. */
#pragma once

#include "node/backend/backend.h"

/** These are the operations of RkValueOps with the same names. */
void rk_read_only_set(RkInferior *inferior, bool is_read_only);
const char *rk_read_only_check(RkInferior *inferior, const char *expression);

/* pretests.h: has gdb itself pass the hits whose condition is false, which is several times faster
 * than reporting each.
 *
 * gdb's own conditions will not do: gdb 13 looks their names up in one inferior for all, and each
 * rank has its own convenience variables. So the breakpoint's condition is a function of
 * pretest.py, which evaluates a text for each inferior and address. A hit that is not clearly false
 * is reported, and evaluated again, so a text must have no side effect. */
#pragma once

#include "node/backend/breakpoint_ops.h"

/* See backend/breakpoint_ops.h. */
bool rk_gdb_pretests_begin(RkInferior *inferior, int thread, int number, const char *condition);
GArray *rk_gdb_pretests_end(RkInferior *inferior);

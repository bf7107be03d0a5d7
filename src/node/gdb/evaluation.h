/* evaluation.h: evaluates the user's expression so that its calls and assignments happen once.
 *
 * Reading a value takes several commands, each of which evaluates its source. So the expression is
 * first tried while gdb may neither call nor write. If it needs to, it is evaluated once, and later
 * commands take the result from gdb's history. */
#pragma once

#include "node/gdb/variable_objects.h"

/**
 * Evaluates the source of each of @roots, and reads its text. With @is_read_only, one that would
 * change the program fails.
 *
 * A root that fails is of the kind RK_VALUE_ERROR. It has gdb's reason as its text, unless it has
 * failed before any call or assignment, so that it is harmless to try again.
 */
void rk_roots_evaluate(const RkVarPool *pool, const GPtrArray *roots, bool is_read_only);

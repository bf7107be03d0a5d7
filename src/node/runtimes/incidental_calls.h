/* incidental_calls.h: functions in the user's own files that `step` passes, since the user has not
 * written them, or has not written their call. */
#pragma once

#include "node/symbols/statement.h"

/** Tests whether Cython or the C++ compiler has made up @function, which may be NULL. */
bool rk_function_is_generated(const char *function);

/**
 * Tests whether the user's @function only serves the calls that are written in @statement, as a
 * smart pointer's operator or an argument's copy constructor does.
 */
bool rk_step_is_incidental(const char *function, const RkStatement *statement);

/** Tests whether @statement is the use of a macro that has defined @function, and does not name it.
 */
bool rk_function_is_made_by_macro(const char *function, const RkStatement *statement);

/** Tests whether @function is a lambda's or another object's operator(). */
bool rk_function_is_call_operator(const char *function);

/* python_variables.h: a rank's variables and history (convenience.h) in Python expressions.
 *
 * A number is kept in gdb, so that both languages have it. For any other value of Python's, the
 * rank keeps a Python expression that gives it again. */
#pragma once

#include "node/gdb/inferior_commands.h"

/** What gdb has in a variable whose value only Python has. */
#define RK_PYTHON_PLACEHOLDER "\"<a Python value>\""

/* See backend/command_ops.h for these. */
bool rk_python_variables_need_gdb(RkInferior *inferior, const char *text);
char *rk_python_variables_expand(RkInferior *inferior, const char *text);
void rk_python_variables_keep(RkInferior *inferior, const char *name, const char *expression);
bool rk_variable_is_number(RkInferior *inferior, const char *name);
char *rk_variables_describe(RkInferior *inferior, const char *text);

/* print_commands.h: the commands that show and change values. inspect_commands.c has their table.
 */
#pragma once

#include "front_end/commands/invocation.h"

/** Serves `print` and `output`. Only the value of `print` enters each rank's history. */
bool rk_run_print(const RkInvocation *call, GError **error);

bool rk_run_values(const RkInvocation *call, GError **error);
bool rk_run_examine(const RkInvocation *call, GError **error);
bool rk_run_heap(const RkInvocation *call, GError **error);
bool rk_run_assign(const RkInvocation *call, GError **error);
bool rk_run_display(const RkInvocation *call, GError **error);
bool rk_run_undisplay(const RkInvocation *call, GError **error);

/** Serves `locals` and `args`. */
bool rk_run_variables(const RkInvocation *call, GError **error);

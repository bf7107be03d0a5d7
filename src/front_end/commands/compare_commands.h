/* compare_commands.h: what the other commands need of comparisons at the prompt. */
#pragma once

#include "front_end/commands/invocation.h"
#include "front_end/session/comparison_state.h"

extern const RkDebugCommand rk_compare_commands[];

/** Takes a line of a `build` or `decomposition`. */
bool rk_comparison_state_take_line(const RkInvocation *call, GError **error);

/** These serve `set error WORDS`, `info script WORDS`, and `start $NAME` if that names a script. */
bool rk_set_tolerance(const RkInvocation *call, const char *words, GError **error);
bool rk_show_script(const RkInvocation *call, const char *words, GError **error);
bool rk_is_script(const RkSession *session, const char *name);
bool rk_start_script(const RkInvocation *call, GError **error);

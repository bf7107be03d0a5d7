/* report_commands.h: the commands that sample the ranks' stacks, and show a part of the report.
 * inspect_commands.c has their table. */
#pragma once

#include "front_end/commands/invocation.h"

bool rk_run_backtrace(const RkInvocation *call, GError **error);
bool rk_run_why(const RkInvocation *call, GError **error);
bool rk_run_queues(const RkInvocation *call, GError **error);

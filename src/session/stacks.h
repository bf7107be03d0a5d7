/* stacks.h: the job's side of `rankle stacks`. */
#pragma once

#include "agent/stacks_request.h"
#include "model/report.h"

/** Adds a TARGET to @request: a process id, a core file, or a folder of them. */
bool rk_stacks_add_target(RkStacksRequest *request, const char *target, GError **error);

/** Asks the agents, merges their answers, and draws the verdict. */
RkReport *rk_stacks_collect(const RkStacksRequest *request, GError **error);

/** Has the `rankle run` that holds @request's processes let them go. */
bool rk_stacks_release(const RkStacksRequest *request, GError **error);

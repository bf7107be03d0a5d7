/* stacks.h: the front end of `rankle stacks`. */
#pragma once

#include "common/model/report.h"
#include "common/protocol/stacks_request.h"
#include "front_end/agents/job_search.h"

/** Adds a TARGET to @request: a process id, a core file, or a folder of them. */
bool rk_stacks_add_target(RkStacksRequest *request, const char *target, GError **error);

/** Asks the agents, merges their answers, and draws the verdict. */
RkReport *rk_stacks_collect(RkStacksRequest *request, const RkJobLocation *where,
                            RkProgress progress, GError **error);

/**
 * Only finds the job. Returns the agents, and adds those that have ranks to @nodes. @request then
 * names the job to them.
 */
RkAgents *rk_stacks_find(RkStacksRequest *request, const RkJobLocation *where, RkProgress progress,
                         GPtrArray *nodes, GError **error);

/** Has the `rankle run` that holds the job let it go. */
bool rk_stacks_release(RkStacksRequest *request, const RkJobLocation *where, RkProgress progress,
                       GError **error);

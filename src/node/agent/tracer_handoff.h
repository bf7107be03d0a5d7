/* tracer_handoff.h: a process has only one tracer. So the agent of `rankle run` stops tracing the
 * ranks that a debugger's agent on the same host asks for (handoff_client.h), and traces them again
 * when that agent's connection closes. */
#pragma once

#include "node/watch/job_reader.h"

typedef struct RkHandoffs RkHandoffs;

/** @address is the value of RK_LINK_VARIABLE. If listening fails, no debugger can join. */
RkHandoffs *rk_handoffs_new(const char *address);
void rk_handoffs_free(RkHandoffs *handoffs);

/** Returns a descriptor that is readable when a debugger asks. */
int rk_handoffs_fd(const RkHandoffs *handoffs);

/** Says where the core goes of a failed rank that is too far gone for a debugger to attach. */
void rk_handoffs_set_core_path(RkHandoffs *handoffs, const char *path);

/**
 * Serves a debugger that asks. @is_exiting says that the dying process of @job_reader is too far
 * gone to attach to, so that the debugger gets its core file. Returns whether the dying process has
 * been handed over, and so is held no longer.
 */
bool rk_handoffs_serve(RkHandoffs *handoffs, RkJobReader *job_reader, bool is_exiting);

/** Traces the ranks again if all debuggers have left. Returns whether one was here since the last
 * call. */
bool rk_handoffs_review(RkHandoffs *handoffs, RkProcessTable *process_table);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkHandoffs, rk_handoffs_free)

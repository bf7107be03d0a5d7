/* tracer_internal.h: what tracer.c shares with tracer_hold.c. */
#pragma once

#include "node/target/tracee.h"
#include "node/target/tracer.h"

/** Returns the process @pid if it is followed, or NULL. The tracer owns it. */
RkTracee *rk_tracer_find(const RkTracer *tracer, pid_t pid);

/** Does rk_tracee_resume(), and watches for the end of a process that is left partly untraced. */
void rk_tracer_resume(RkTracer *tracer, RkTracee *tracee, pid_t tid, int stop,
                      RkSignalEffect effect);

/** Waits until a thread may have stopped, for a few milliseconds at most. */
void rk_tracer_await_change(const RkTracer *tracer);

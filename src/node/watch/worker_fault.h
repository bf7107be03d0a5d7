/* worker_fault.h: reads where a rank's worker process is, as it dies of a fault. Nothing is
 * reported then, since the rank may cope. The place is kept in case the rank later hangs. */
#pragma once

#include "node/stacks/stack_reader.h"
#include "node/target/tracer.h"

/** Bounds the time that a job loses whose children crash by design. All zero at first. */
typedef struct {
    unsigned count;
    int64_t next_us;
} RkWorkerFaultBudget;

/** Thread @tid of the worker @pid waits for the agent. Adds its place to the log of @reader. */
void rk_worker_fault_read(RkWorkerFaultBudget *budget, RkTracer *tracer, RkStackReader *reader,
                          pid_t pid, pid_t tid);

#include "node/stacks/child_log.h"

#include "common/base/text.h"
#include "common/rank_interface/reaped.h"
#include "node/target/proc.h"

#include <string.h>

enum {
    KEPT = 4096,
};

struct RkChildLog {
    size_t count; // All so far, also those that the ring has lost.
    RkLoggedChild ring[KEPT];
};

RkChildLog *rk_child_log_new(void)
{
    return g_new0(RkChildLog, 1);
}

void rk_child_log_free(RkChildLog *log)
{
    g_free(log);
}

static RkLoggedChild *add(RkChildLog *log, pid_t pid)
{
    size_t length = 0;
    g_autofree char *arguments = rk_proc_read(pid, "cmdline", &length);
    RkLoggedChild *child = &log->ring[log->count++ % KEPT];
    *child = (RkLoggedChild){pid};
    if (arguments && length > 0) {
        child->program = rk_text_intern(rk_text_basename(arguments));
        child->is_worker =
            memmem(arguments, length, RK_PYTHON_WORKER_COMMAND, strlen(RK_PYTHON_WORKER_COMMAND));
    }
    return child;
}

void rk_child_log_add_program(RkChildLog *log, pid_t pid)
{
    add(log, pid);
}

void rk_child_log_add_fault(RkChildLog *log, pid_t pid, const RkFrame *place)
{
    RkLoggedChild *child = add(log, pid);
    child->is_worker = true;
    child->place = *place;
}

const RkLoggedChild *rk_child_log_find(const RkChildLog *log, pid_t pid)
{
    for (size_t age = 1; age <= MIN(log->count, KEPT); age++) {
        const RkLoggedChild *child = &log->ring[(log->count - age) % KEPT];
        if (child->pid == pid) {
            return child;
        }
    }
    return NULL;
}

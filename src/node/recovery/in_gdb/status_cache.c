#include "node/recovery/in_gdb/status_cache.h"

#include "node/target/proc.h"

#include <string.h>

#define MAX_AGE_US (50 * G_TIME_SPAN_MILLISECOND)

static FILE *open_copy(RkStatusCopy *copy, pid_t pid, const char *name)
{
    int64_t now_us = g_get_monotonic_time();
    if (!copy->text || now_us > copy->read_us + MAX_AGE_US) {
        g_free(copy->text);
        copy->text = rk_proc_read(pid, name, NULL);
        copy->read_us = now_us;
    }
    return copy->text ? fmemopen(copy->text, strlen(copy->text), "r") : NULL;
}

// Reads the id that follows @prefix at the start of @path, and sets @rest to what follows that.
static RkGdbTracee *find_tracee(const RkTracees *tracees, const char *path, const char *prefix,
                                char **rest)
{
    return g_str_has_prefix(path, prefix)
               ? rk_tracees_find(tracees, (pid_t)strtol(path + strlen(prefix), rest, 10))
               : NULL;
}

FILE *rk_status_cache_open(const RkTracees *tracees, const char *path)
{
    char *name, *rest;
    const RkGdbTracee *leader = find_tracee(tracees, path, "/proc/", &name);
    if (!leader || leader->tid != leader->process->pid) {
        return NULL;
    }
    RkGdbTracee *thread = find_tracee(tracees, name, "/task/", &rest);
    if (thread && g_str_equal(rest, "/stat")) {
        return open_copy(&thread->stat, leader->tid, name + 1);
    }
    // The search for zombies reads each file once. Any other reader gets the truth.
    RkStatusCopy *copy = &leader->process->status;
    if (!tracees->is_idle || !g_str_equal(name, "/status") || copy->poll == tracees->n_polls) {
        return NULL;
    }
    copy->poll = tracees->n_polls;
    return open_copy(copy, leader->tid, name + 1);
}

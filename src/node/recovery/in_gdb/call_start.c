#include "node/recovery/in_gdb/call_start.h"

#include "node/target/partial_transfer.h"
#include "node/target/proc.h"

#include <sched.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    PROCESSOR_FIELD = 37, // In /proc/TID/stat, counted from the end of the name.
    CLOCK_ERROR = 1000, // The scheduler's clock is not adjusted, and drifts by less than 1 in this.
};

// A loop may be back in the very same call later. The count of sleeps tells the two calls apart.
static RkCallStart read_call(pid_t tid)
{
    RkCallStart now = {0};
    now.is_in_call = rk_sleeping_thread_read(tid, &now.thread) &&
                     rk_call_fails_after_stop(now.thread.call.number);
    if (now.is_in_call) {
        now.n_sleeps = rk_proc_status_number(tid, "voluntary_ctxt_switches");
    }
    now.since_us = g_get_monotonic_time();
    return now;
}

static bool is_same_call(const RkCallStart *before, const RkCallStart *now, int n_stops)
{
    return before->is_in_call && now->is_in_call &&
           memcmp(&before->thread, &now->thread, sizeof now->thread) == 0 &&
           before->n_sleeps + n_stops == now->n_sleeps;
}

void rk_call_start_sample(RkCallStart *start, pid_t tid)
{
    RkCallStart now = read_call(tid);
    // Keep the old sample unless the thread is asleep: it may be on its way to the stop that needs
    // that sample.
    RkProcStat stat;
    if (now.is_in_call && !is_same_call(start, &now, 0) && rk_proc_stat(tid, &stat) &&
        stat.state == 'S') {
        *start = now;
        start->file = rk_transfer_sample_file(&now.thread.call, tid);
    }
}

// Returns when @tid last ran, by the scheduler's clock of its processor; or 0.
static int64_t read_last_run_us(pid_t tid)
{
    g_autofree char *name = g_strdup_printf("task/%d/sched", tid),
                    *text = rk_proc_read(tid, name, NULL);
    const char *line = text ? strstr(text, "\nse.exec_start") : NULL;
    const char *colon = line ? strchr(line, ':') : NULL;
    return colon ? (int64_t)(g_ascii_strtod(colon + 1, NULL) * G_TIME_SPAN_MILLISECOND) : 0;
}

static int read_processor(pid_t tid)
{
    g_autofree char *name = g_strdup_printf("task/%d/stat", tid),
                    *text = rk_proc_read(tid, name, NULL);
    const char *end = text ? strrchr(text, ')') : NULL;
    g_auto(GStrv) fields = g_strsplit(end ? end : "", " ", -1);
    return g_strv_length(fields) > PROCESSOR_FIELD ? (int)strtol(fields[PROCESSOR_FIELD], NULL, 10)
                                                   : -1;
}

// Each processor has its own clock, which can be read only by running there.
static int64_t read_scheduler_clock_us(int processor)
{
    cpu_set_t allowed, one;
    CPU_ZERO(&one);
    if (processor < 0 || processor >= CPU_SETSIZE ||
        sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
        return 0;
    }
    CPU_SET(processor, &one);
    if (sched_setaffinity(0, sizeof one, &one) != 0) {
        return 0;
    }
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &(struct timespec){0}); // Brings it up to date.
    int64_t now_us = read_last_run_us(getpid());
    sched_setaffinity(0, sizeof allowed, &allowed);
    return now_us;
}

RkCallStart rk_call_start_look_back(pid_t tid)
{
    RkCallStart before = read_call(tid);
    int64_t last_run_us = before.is_in_call ? read_last_run_us(tid) : 0;
    int64_t clock_us = last_run_us ? read_scheduler_clock_us(read_processor(tid)) : 0;
    RkCallStart now = read_call(tid);
    if (clock_us > last_run_us && is_same_call(&before, &now, 0) &&
        read_last_run_us(tid) == last_run_us) {
        int64_t asleep_us = clock_us - last_run_us;
        now.since_us -= asleep_us - asleep_us / CLOCK_ERROR;
    }
    now.file = now.is_in_call ? rk_transfer_sample_file(&now.thread.call, tid) : 0;
    return now;
}

RkCallOrigin rk_call_start_find(RkCallStart *start, pid_t tid)
{
    RkCallStart now = read_call(tid);
    const RkCallStart *first = is_same_call(start, &now, 1) ? start : &now;
    RkCallOrigin origin = {first->since_us, first->file};
    *start = (RkCallStart){0};
    return origin;
}

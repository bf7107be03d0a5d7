#include "node/control/step_loops.h"

#include "common/base/scoped.h"
#include "common/base/system_paths.h"
#include "node/backend/libraries.h"
#include "node/backend/run_ops.h"
#include "node/target/proc.h"
#include "node/target/proc_syscall.h"

#include <inttypes.h>

#define FIRST_PAUSE_US (50 * G_TIME_SPAN_MILLISECOND)
#define MAX_PAUSE_US (400 * G_TIME_SPAN_MILLISECOND)

enum {
    MIN_STOPS = 100, // Of the thread by the debugger. Each counts as a voluntary context switch.
};

typedef enum {
    LOOP_UNWATCHED,
    LOOP_WATCHED,
    LOOP_SEEN,    // The thread has been interrupted, and may yet have to return to the line.
    LOOP_RUNNING, // To the exits.
} LoopState;

typedef struct {
    LoopState state;
    int64_t due_us, pause_us;
    pid_t tid;              // 0 until the first check.
    bool is_counting;       // A check has found it outside the loader, and none inside since.
    int64_t first_switches; // The thread's count at that check.
    GArray *breakpoints;    // Their int numbers, while it runs to the exits; else NULL.
} Loop;

static void loop_clear(void *data)
{
    Loop *loop = data;
    g_clear_pointer(&loop->breakpoints, g_array_unref);
    *loop = (Loop){LOOP_UNWATCHED};
}

static Loop *loop_of(const RkInferior *inferior)
{
    static const RkInferiorPart part = {sizeof(Loop), loop_clear};
    return rk_inferior_part(inferior, &part);
}

void rk_step_loops_end(RkInferior *inferior)
{
    Loop *loop = loop_of(inferior);
    if (loop->breakpoints) {
        RK_FOREACH_VALUE (const int, number, loop->breakpoints) {
            inferior->backend->run->remove_internal_breakpoint(inferior, *number);
        }
    }
    loop_clear(loop);
}

void rk_step_loops_begin(RkInferior *inferior)
{
    rk_step_loops_end(inferior);
    *loop_of(inferior) =
        (Loop){LOOP_WATCHED, g_get_monotonic_time() + FIRST_PAUSE_US, FIRST_PAUSE_US};
}

int64_t rk_step_loops_due_us(const RkInferior *inferior)
{
    const Loop *loop = loop_of(inferior);
    // The thread may have been interrupted at a place from which it cannot run to the exits.
    bool is_watched = loop->state == LOOP_WATCHED || loop->state == LOOP_SEEN;
    return inferior->state == RK_RUNNING && is_watched ? loop->due_us : INT64_MAX;
}

// Returns whether the debugger has stopped the thread many times outside the loader. gdb also goes
// by instructions through the loader, as that binds a function at its first call.
static bool count_stops(const RkInferior *inferior, Loop *loop)
{
    RkSleepingThread thread;
    if (!rk_sleeping_thread_read(loop->tid, &thread)) {
        return false; // It is running, so its place is unknown.
    }
    if (rk_path_is_loader(rk_library_path_at(inferior, thread.pc))) {
        loop->is_counting = false;
        return false;
    }
    int64_t switches = rk_proc_status_number(loop->tid, "voluntary_ctxt_switches");
    if (!loop->is_counting) {
        loop->is_counting = true;
        loop->first_switches = switches;
    }
    return switches - loop->first_switches >= MIN_STOPS;
}

void rk_step_loops_check(RkInferior *inferior)
{
    Loop *loop = loop_of(inferior);
    if (g_get_monotonic_time() < rk_step_loops_due_us(inferior)) {
        return;
    }
    if (!loop->tid) {
        loop->tid = inferior->shown_pid != inferior->pid
                        ? inferior->shown_pid
                        : inferior->backend->inspect->find_tid(inferior, inferior->thread);
    }
    bool has_stopped_often = count_stops(inferior, loop);
    RkProcStat stat;
    // A thread that waits often by itself has as many switches, but is not found in a ptrace stop.
    bool is_stopped = rk_proc_stat(loop->tid, &stat) && stat.state == 't';
    if (is_stopped && has_stopped_often) {
        loop->state = LOOP_SEEN;
        loop->is_counting = false;
        inferior->backend->run->interrupt(inferior);
    }
    loop->pause_us = is_stopped ? FIRST_PAUSE_US : MIN(2 * loop->pause_us, MAX_PAUSE_US);
    loop->due_us = g_get_monotonic_time() + loop->pause_us;
}

bool rk_step_loops_is_seen(const RkInferior *inferior)
{
    return loop_of(inferior)->state == LOOP_SEEN;
}

bool rk_step_loops_run(RkInferior *inferior, uint64_t pc, const RkLineRange *lines)
{
    Loop *loop = loop_of(inferior);
    if (loop->state != LOOP_SEEN) {
        return false;
    }
    g_autoptr(GArray) exits = rk_line_exits_find(inferior, pc, lines);
    if (!exits) {
        return false;
    }
    const RkRunOps *run = inferior->backend->run;
    loop->breakpoints = g_array_new(false, false, sizeof(int));
    bool has_all = true;
    for (size_t i = 1; i < exits->len; i++) {
        int number = run->insert_stack_breakpoint(inferior, g_array_index(exits, uint64_t, i), 0);
        has_all &= number != 0;
        g_array_append_val(loop->breakpoints, number);
    }
    // Unlike `continue`, `until` ends at a longjmp out of the frame, where gdb can follow those.
    g_autofree char *first =
        exits->len ? g_strdup_printf("*%#" PRIx64, g_array_index(exits, uint64_t, 0)) : NULL;
    RkResumeOrder order = {inferior, first ? RK_RESUME_UNTIL : RK_RESUME_CONTINUE, .target = first};
    if (has_all) {
        run->resume(&order, 1);
    }
    g_autofree char *error = order.error;
    if (!has_all || error) {
        rk_step_loops_end(inferior);
        return false;
    }
    loop->state = LOOP_RUNNING;
    return true;
}

bool rk_step_loops_take_stop(RkInferior *inferior)
{
    bool was_running = loop_of(inferior)->state == LOOP_RUNNING;
    if (was_running) {
        rk_step_loops_begin(inferior);
    }
    return was_running;
}

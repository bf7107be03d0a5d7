#include "gdb/motion.h"

#include "base/scoped.h"
#include "base/text.h"
#include "gdb/breakpoints.h"
#include "gdb/libraries.h"
#include "gdb/places.h"

#define PAUSE_PATIENCE_US (5 * G_TIME_SPAN_SECOND)

// Most steps end sooner, and then a rank's other threads need not be started and stopped again.
#define LONE_STEP_US (250 * G_TIME_SPAN_MILLISECOND)

// gdb announces it only after its answer, and meanwhile nobody must resume the thread again.
static void mark(const RkInferior *inferior, int id, bool is_running)
{
    RkGdbThread *thread = rk_inferior_find_thread(inferior, id);
    if (thread) {
        thread->is_running = is_running;
    }
}

static RkMiCall *send_motion(RkInferior *inferior, RkMiBatch *batch, int level, const char *how,
                             const char *argument)
{
    mark(inferior, inferior->thread, true);
    g_autofree char *command = g_strdup_printf("%s %s&", how, argument),
                    *quoted = rk_mi_quote(command);
    return rk_gdb_send(inferior->group->gdb, batch, inferior,
                       "-interpreter-exec --thread %d --frame %d console %s", inferior->thread,
                       level, quoted);
}

// Only MI's own command gives the value that is returned.
static RkMiCall *send_finish(RkInferior *inferior, RkMiBatch *batch, int level)
{
    mark(inferior, inferior->thread, true);
    return rk_gdb_send(inferior->group->gdb, batch, inferior, "-exec-finish --thread %d --frame %d",
                       inferior->thread, level);
}

bool rk_motion_recover(RkInferior *inferior)
{
    g_autoptr(RkMiBatch) stacks = rk_libraries_read_stacks(&(GPtrArray){(gpointer *)&inferior, 1});
    const json_t *frames = json_object_get(((RkMiCall *)stacks->pdata[0])->result, "stack");
    bool finishes = g_str_equal(inferior->motion, "finish");
    for (int level = 0; level < (int)json_array_size(frames); level++) {
        const json_t *frame = json_array_get(frames, level);
        // A function that is being finished goes through its lines meanwhile.
        if (finishes ? g_strcmp0(rk_mi_text(frame, "func"), inferior->place.function) != 0
                     : !rk_place_is_at(inferior, frame)) {
            continue;
        }
        inferior->is_returning = level > 0 && !finishes;
        if (finishes || level > 0) {
            send_finish(inferior, NULL, finishes ? level : level - 1);
        } else {
            send_motion(inferior, NULL, 0, inferior->motion, "");
        }
        return true;
    }
    return false;
}

void rk_motion_carry_on(RkInferior *inferior, int thread)
{
    mark(inferior, thread, true);
    rk_gdb_send(inferior->group->gdb, NULL, NULL, "-exec-continue --thread %d", thread);
}

static RkMiCall *resume(RkInferior *inferior, const char *how, const char *argument,
                        RkMiBatch *batch)
{
    bool is_step = rk_text_matches(how, "next step until") && (!*argument || *how != 'u');
    inferior->resume_at_us =
        rk_text_matches(how, "next step nexti stepi") ? g_get_monotonic_time() + LONE_STEP_US : 0;
    inferior->motion = is_step || g_str_equal(how, "finish") ? rk_text_intern(how) : NULL;
    // The user sees a line of their own, and means to go on from that.
    inferior->is_returning = is_step && inferior->is_frame_chosen;
    if (inferior->is_returning || g_str_equal(how, "finish")) {
        return send_finish(inferior, batch, inferior->frame - inferior->is_returning);
    }
    return send_motion(inferior, batch, inferior->frame, how, argument);
}

static void try_resume(const GPtrArray *inferiors, const char *how, const char *argument,
                       GPtrArray *again, RkAnswers *answers)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    RK_FOREACH (RkInferior, inferior, inferiors) {
        if (inferior->group->has_cores) {
            rk_inferior_answer(inferior, answers, true, "This is a core file, which cannot run.");
        } else {
            resume(inferior, how, argument, batch);
        }
    }
    rk_mi_batch_await(batch);
    RK_FOREACH (const RkMiCall, call, batch) {
        RkInferior *inferior = call->owner;
        if (call->error) {
            mark(inferior, inferior->thread, false);
        }
        if (again && rk_error_wants_symbols(call->error)) {
            g_ptr_array_add(again, inferior);
        } else if (call->error) {
            rk_inferior_answer(inferior, answers, true, "%s", call->error);
        } else if (inferior->state < RK_ENDED) {
            rk_inferior_change(inferior, RK_RUNNING, "Running");
            inferior->needs_resuming = true;
        }
    }
}

void rk_motion_resume(const GPtrArray *inferiors, const char *how, const char *argument,
                      RkAnswers *answers)
{
    if (rk_text_matches(how, "finish advance") || (*how == 'u' && *argument)) {
        g_ptr_array_unref(rk_libraries_read_stacks(inferiors));
    }
    g_autoptr(GPtrArray) again = g_ptr_array_new();
    try_resume(inferiors, how, argument, again, answers);
    rk_libraries_read_all(again);
    try_resume(again, how, argument, NULL, answers);
}

static void interrupt(const RkInferior *inferior)
{
    rk_gdb_send(inferior->group->gdb, NULL, NULL, "-exec-interrupt --thread-group i%d",
                inferior->number);
}

void rk_motion_halt(RkInferior *inferior, const char *reason)
{
    if (inferior->state == RK_RUNNING) {
        inferior->halt = reason;
        interrupt(inferior);
    }
}

void rk_motion_pause(RkCrew *crew, const GPtrArray *inferiors)
{
    // Threads that were told to go on may not have been announced as running yet.
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    RK_FOREACH (RkInferior, inferior, inferiors) {
        if (!inferior->group->has_cores) {
            rk_gdb_send(inferior->group->gdb, batch, inferior, "-exec-interrupt --thread-group i%d",
                        inferior->number);
        }
    }
    rk_mi_batch_await(batch);
    int64_t deadline_us = g_get_monotonic_time() + PAUSE_PATIENCE_US;
    RK_FOREACH (const RkMiCall, call, batch) {
        const RkInferior *inferior = call->owner;
        while (call->result && inferior->state < RK_ENDED &&
               rk_inferior_has_running_thread(inferior) && g_get_monotonic_time() < deadline_us) {
            rk_crew_pump(crew, deadline_us);
        }
    }
}

void rk_motion_release(RkCrew *crew, const GPtrArray *inferiors)
{
    rk_motion_pause(crew, inferiors);
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    RK_FOREACH (RkInferior, inferior, inferiors) {
        if (inferior->state >= RK_ENDED) {
            continue;
        }
        while (inferior->breakpoints->len > 0) {
            rk_breakpoint_retire(inferior,
                                 &g_array_index(inferior->breakpoints, RkBreakpointUse, 0));
        }
        rk_inferior_change(inferior, RK_RELEASED, "Released");
        rk_gdb_send(inferior->group->gdb, batch, inferior, "-target-detach i%d", inferior->number);
        // Or gdb would go on looking for breakpoints' places in its program.
        rk_inferior_type(inferior, batch, "file");
    }
    rk_mi_batch_await(batch);
}

#include "node/control/run_control.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/control/breakpoint_locations.h"
#include "node/control/breakpoints.h"
#include "node/control/python_frames.h"
#include "node/control/python_link.h"
#include "node/control/smart_step.h"
#include "node/control/workers.h"
#include "node/gdb/frames.h"
#include "node/gdb/libraries.h"
#include "node/gdb/vendor.h"

#include <signal.h>
#include <string.h>

#define PAUSE_PATIENCE_US (5 * G_TIME_SPAN_SECOND)

// Most steps end sooner, and then a rank's other threads need not be started and stopped again.
#define LONE_STEP_US (250 * G_TIME_SPAN_MILLISECOND)

static void set_step_mode(RkGdbInstance *instance, bool stops_without_lines)
{
    if (instance->stops_without_lines != stops_without_lines) {
        rk_gdb_send(instance->gdb, NULL, NULL, "-gdb-set step-mode %s",
                    stops_without_lines ? "on" : "off");
    }
    instance->stops_without_lines = stops_without_lines;
}

// gdb announces a motion only after its answer, and meanwhile nobody must resume the thread again.
static RkMiCall *send_motion(RkInferior *inferior, RkMiBatch *batch, int level, const char *how,
                             const char *argument)
{
    rk_inferior_mark(inferior, inferior->thread, true);
    set_step_mode(inferior->instance, inferior->walk && g_str_equal(how, "step"));
    // gdb would take a line to be in the file where any rank or thread has stopped last.
    bool is_line = rk_text_matches(how, "until advance jump") && inferior->place.file &&
                   g_regex_match_simple("^\\d+$", argument, 0, 0);
    g_autofree char *command = is_line ? g_strdup_printf("%s '%s':%s&", how, inferior->place.file,
                                                         argument)
                                       : g_strdup_printf("%s %s&", how, argument),
                    *quoted = rk_mi_quote(command);
    return rk_gdb_send(inferior->instance->gdb, batch, inferior,
                       "-interpreter-exec --thread %d --frame %d console %s", inferior->thread,
                       level, quoted);
}

// Only MI's own command gives the value that is returned.
static RkMiCall *send_finish(RkInferior *inferior, RkMiBatch *batch, int level)
{
    rk_inferior_mark(inferior, inferior->thread, true);
    return rk_gdb_send(inferior->instance->gdb, batch, inferior,
                       "-exec-finish --thread %d --frame %d", inferior->thread, level);
}

bool rk_run_control_try(RkInferior *inferior, size_t level, const char *how, const char *argument)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    // In that mode a step from code without lines would be of one instruction.
    if (g_str_equal(how, "cross")) {
        rk_inferior_mark(inferior, inferior->thread, true);
        set_step_mode(inferior->instance, false);
        rk_gdb_send(inferior->instance->gdb, batch, NULL, "-exec-step --thread %d",
                    inferior->thread);
        set_step_mode(inferior->instance, true);
    } else if (g_str_equal(how, "finish")) {
        send_finish(inferior, batch, (int)level);
    } else {
        send_motion(inferior, batch, (int)level, how, argument);
    }
    rk_mi_batch_await(batch);
    bool has_failed = ((RkMiCall *)batch->pdata[0])->error != NULL;
    if (has_failed) {
        rk_inferior_mark(inferior, inferior->thread, false);
    }
    return !has_failed;
}

// Returns the level of the frame in which the motion began, or -1 if that has returned.
static int find_origin(const RkInferior *inferior, const json_t *frames)
{
    const RkMiCall *depth = inferior->depth ? inferior->depth->pdata[0] : NULL;
    int count = (int)json_array_size(frames);
    int exact = depth && depth->result
                    ? count - (int)rk_mi_number(depth->result, "depth") + inferior->frame
                    : -1;
    if (exact >= 0 && rk_place_is_in(inferior, json_array_get(frames, exact))) {
        return exact;
    }
    // Without some library's symbols, gdb may have counted wrongly then.
    for (int level = 0; level < count; level++) {
        if (rk_place_is_at(inferior, json_array_get(frames, level))) {
            return level;
        }
    }
    return -1;
}

bool rk_run_control_recover(RkInferior *inferior)
{
    g_autoptr(json_t) frames = rk_libraries_read_stack(inferior);
    const json_t *innermost = json_array_get(frames, 0);
    const char *motion = inferior->motion;
    int level = find_origin(inferior, frames);
    inferior->is_returning = false;
    if (level < 0 || (level == 1 && g_str_equal(motion, "step") &&
                      rk_frame_of_gdb_is_users(inferior, innermost))) {
        return false;
    }
    if (g_str_equal(motion, "finish")) {
        send_finish(inferior, NULL, level);
    } else if (level > 0) {
        inferior->is_returning = true;
        send_finish(inferior, NULL, level - 1);
    } else if (*inferior->motion_argument) {
        send_motion(inferior, NULL, 0, motion, inferior->motion_argument);
    } else if (g_str_equal(motion, "until")
                   ? rk_mi_number(innermost, "line") <= inferior->place.line
                   : !g_str_has_suffix(motion, "i") && rk_place_is_at(inferior, innermost)) {
        send_motion(inferior, NULL, 0, motion, "");
    } else {
        return false;
    }
    return true;
}

void rk_run_control_carry_on(RkInferior *inferior, int thread)
{
    rk_inferior_mark(inferior, thread, true);
    rk_gdb_send(inferior->instance->gdb, NULL, NULL, "-exec-continue --thread %d", thread);
}

static RkMiCall *begin_in_python(RkInferior *inferior, const char *name, RkMiBatch *batch)
{
    bool enters = g_str_equal(inferior->motion, "step");
    rk_smart_step_begin_in_python(inferior, enters, name);
    const RkStatement *statement = &inferior->walk->statement;
    rk_python_request(
        inferior, inferior->thread,
        (RkPythonRequest){enters && inferior->is_plain ? "plain" : inferior->motion, name,
                          inferior->python.level,
                          g_str_equal(inferior->motion, "until") ? 0 : statement->first_line,
                          statement->last_line});
    // The hook would see only the Python beyond that caller, so gdb waits for it too.
    int caller = rk_python_find_native_caller(inferior);
    return caller > 0 ? send_finish(inferior, batch, caller - 1)
                      : send_motion(inferior, batch, 0, "continue", "");
}

static RkMiCall *begin(RkInferior *inferior, const char *how, const char *argument,
                       RkMiBatch *batch)
{
    // What it stopped for in a function that the user called is long past.
    RkGdbThread *thread = rk_inferior_find_thread(inferior, inferior->thread);
    if (thread) {
        json_decref(g_steal_pointer(&thread->stop));
    }
    inferior->motion = rk_text_matches(how, "continue jump signal") ? NULL : rk_text_intern(how);
    inferior->motion_argument = rk_text_intern(argument);
    g_clear_pointer(&inferior->depth, g_ptr_array_unref);
    g_clear_pointer(&inferior->walk, rk_smart_step_free);
    inferior->python.held_thread = 0;
    // Else another wave would run, and might stop first.
    if (inferior->instance->vendor == &rk_vendor_rocm) {
        rk_gdb_send(inferior->instance->gdb, NULL, NULL, "-gdb-set scheduler-locking %s",
                    inferior->gpu.block ? "step" : "off");
    }
    if (inferior->motion && rk_frame_is_python(&inferior->place)) {
        return begin_in_python(inferior, argument, batch);
    }
    // A step that leaves native code ends in the Python that has called it.
    bool walks = g_str_equal(how, "step") && !inferior->is_plain && inferior->place.line &&
                 !inferior->gpu.block;
    bool may_return = walks || rk_text_matches(how, "next finish until");
    inferior->python.is_passed = may_return && rk_python_is_further_in(inferior);
    may_return &= !inferior->python.is_passed;
    rk_python_request(inferior, may_return ? inferior->thread : 0,
                      (RkPythonRequest){!may_return ? "continue"
                                        : walks     ? "step"
                                                    : "back"});
    if (walks) {
        rk_smart_step_begin(inferior, argument);
        argument = "";
    } else if (inferior->motion) {
        inferior->depth = rk_mi_batch_new();
        rk_gdb_send(inferior->instance->gdb, inferior->depth, NULL,
                    "-stack-info-depth --thread %d %d", inferior->thread, RK_MAX_LISTED_FRAMES);
    }
    // The user sees a line of their own, and means to go on from that.
    inferior->is_returning = rk_text_matches(how, "next step until") && !*argument &&
                             (inferior->is_frame_chosen || inferior->python.is_passed);
    if (inferior->is_returning || g_str_equal(how, "finish")) {
        return send_finish(inferior, batch, inferior->frame - inferior->is_returning);
    }
    return send_motion(inferior, batch, inferior->frame, how, argument);
}

// Steps are made one by one, so that one that is broken off does not take the rest with it.
static RkMiCall *resume(RkInferior *inferior, const char *how, const char *argument,
                        RkMiBatch *batch)
{
    bool is_step = rk_text_matches(how, "next step nexti stepi");
    inferior->is_plain = g_str_equal(how, "step") && g_str_has_prefix(argument, "-plain");
    argument += inferior->is_plain ? strlen("-plain") : 0;
    argument += strspn(argument, " ");
    guint64 count = 1;
    bool has_count =
        is_step && g_ascii_string_to_unsigned(argument, 10, 1, G_MAXUINT32, &count, NULL);
    inferior->steps_left = count - 1;
    inferior->resume_at_us = is_step ? g_get_monotonic_time() + LONE_STEP_US : 0;
    return begin(inferior, how, has_count ? "" : argument, batch);
}

bool rk_run_control_repeat(RkInferior *inferior)
{
    if (!inferior->motion || inferior->steps_left == 0 || inferior->halt) {
        return false;
    }
    inferior->steps_left--;
    begin(inferior, inferior->motion, "", NULL);
    return true;
}

static const char *find_refusal(RkInferior *inferior, const char *how, const char *argument)
{
    const char *obstacle = rk_python_find_obstacle(inferior);
    if (inferior->instance->has_cores) {
        return "This is a core file, which cannot run.";
    }
    const char *name = g_str_has_prefix(argument, "-plain") ? "" : argument;
    if (g_str_equal(how, "step") && *name && (*name < '1' || *name > '9') &&
        !rk_call_may_be_meant(inferior, name)) {
        return rk_text_intern_printf("Nothing here is called %s; `info calls` lists this line's.",
                                     name);
    }
    if (!rk_frame_is_python(&inferior->place) || rk_text_matches(how, "continue signal")) {
        return NULL;
    }
    if (obstacle) {
        return rk_text_intern_printf(
            "It cannot step by Python lines, since %s. `frame 0` selects native code.", obstacle);
    }
    return rk_text_matches(how, "next step finish") || (g_str_equal(how, "until") && !*argument)
               ? NULL
               : "That does not work in a Python frame; use `tbreak FILE:LINE` and `continue`.";
}

static void try_resume(const GPtrArray *inferiors, const char *how, const char *argument,
                       GPtrArray *again, RkAnswers *answers)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    RK_FOREACH (RkInferior, inferior, inferiors) {
        const char *refusal = find_refusal(inferior, how, argument);
        if (refusal) {
            rk_inferior_answer(inferior, answers, true, "%s", refusal);
        } else {
            resume(inferior, how, argument, batch);
        }
    }
    rk_mi_batch_await(batch);
    RK_FOREACH (const RkMiCall, call, batch) {
        RkInferior *inferior = call->owner;
        if (call->error) {
            rk_inferior_mark(inferior, inferior->thread, false);
            rk_smart_step_end(inferior);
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

void rk_run_control_resume(const GPtrArray *inferiors, const char *how, const char *argument,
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

void rk_run_control_interrupt(RkInferior *inferior, RkMiBatch *batch)
{
    RkGdb *gdb = inferior->instance->gdb;
    if (inferior->instance->vendor) {
        rk_inferior_kill(inferior, rk_inferior_has_running_thread(inferior) ? RK_INTERRUPTION : 0);
        rk_gdb_send(gdb, batch, inferior, "-gdb-show non-stop");
        return;
    }
    rk_gdb_send(gdb, batch, inferior, "-exec-interrupt --thread-group i%d", inferior->number);
    // gdb 18 then has its former thread selected, but this inferior's symbols, until it has been to
    // another thread and back.
    if (inferior->threads->len > 0) {
        rk_gdb_send(gdb, NULL, NULL, "-data-evaluate-expression --language c --thread %d 0",
                    g_array_index(inferior->threads, RkGdbThread, 0).id);
    }
}

void rk_run_control_halt(RkInferior *inferior, const char *reason)
{
    if (inferior->state == RK_RUNNING) {
        inferior->halt = reason;
        rk_run_control_interrupt(inferior, NULL);
    }
}

void rk_run_control_pause(RkGdbPool *pool, const GPtrArray *inferiors)
{
    // Threads that were told to go on may not have been announced as running yet.
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    RK_FOREACH (RkInferior, inferior, inferiors) {
        if (!inferior->instance->has_cores) {
            rk_run_control_interrupt(inferior, batch);
        }
    }
    rk_mi_batch_await(batch);
    int64_t deadline_us = g_get_monotonic_time() + PAUSE_PATIENCE_US;
    RK_FOREACH (const RkMiCall, call, batch) {
        const RkInferior *inferior = call->owner;
        while (call->result && inferior->state < RK_ENDED &&
               rk_inferior_has_running_thread(inferior) && g_get_monotonic_time() < deadline_us) {
            rk_gdb_pool_pump(pool, deadline_us);
        }
    }
}

void rk_run_control_release(RkGdbPool *pool, const GPtrArray *inferiors, RkAnswers *answers)
{
    rk_run_control_pause(pool, inferiors);
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    RK_FOREACH (RkInferior, inferior, inferiors) {
        if (inferior->state >= RK_ENDED) {
            continue;
        }
        while (inferior->workers->len > 0) {
            rk_workers_release(inferior->workers->pdata[0]);
        }
        rk_corrected_locations_clear(inferior);
        rk_smart_step_end(inferior);
        rk_python_request(inferior, 0, (RkPythonRequest){"leave"});
        while (inferior == inferior->head && inferior->breakpoints->len > 0) {
            rk_breakpoint_retire(inferior,
                                 &g_array_index(inferior->breakpoints, RkBreakpointUse, 0));
        }
        // gdb 13's -target-detach may take the current inferior, and not the one that it is given.
        rk_gdb_send(inferior->instance->gdb, batch, inferior,
                    "-interpreter-exec console \"detach inferiors %d\"", inferior->number);
    }
    rk_mi_batch_await(batch);
    RK_FOREACH (const RkMiCall, call, batch) {
        if (call->error) {
            rk_inferior_answer(call->owner, answers, true, "Not released: %s", call->error);
        } else {
            rk_inferior_change(call->owner, RK_RELEASED, "Released");
            // Or gdb would go on looking for breakpoints' places in its program.
            rk_inferior_type(call->owner, NULL, "file");
        }
    }
}

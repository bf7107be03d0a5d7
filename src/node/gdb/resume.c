#include "node/gdb/resume.h"

#include "common/base/scoped.h"
#include "node/backend/gpu.h"
#include "node/gdb/breakpoint_insertion.h"
#include "node/gdb/inferior_commands.h"
#include "node/gdb/libraries.h"
#include "node/gdb/loader_stops.h"
#include "node/gdb/orphans.h"

#define PAUSE_PATIENCE_US (5 * G_TIME_SPAN_SECOND)

// The pending command that counts the stack's frames. Its answer is read only if the step is
// interrupted.
typedef struct {
    RkMiBatch *batch;
} Depth;

static void depth_clear(void *depth)
{
    g_clear_pointer(&((Depth *)depth)->batch, g_ptr_array_unref);
}

static const RkInferiorPart depth_part = {sizeof(Depth), depth_clear};

int rk_gdb_depth_at_resume(RkInferior *inferior)
{
    const Depth *depth = rk_inferior_part(inferior, &depth_part);
    const RkMiCall *call = depth->batch ? depth->batch->pdata[0] : NULL;
    return call && call->result ? (int)rk_mi_number(call->result, "depth") : -1;
}

static void prepare(const RkResumeOrder *order)
{
    RkInferior *inferior = order->inferior;
    RkGdb *gdb = rk_gdb_of(inferior);
    if (inferior->backend->traits.locks_scheduler) {
        rk_gdb_send(gdb, NULL, NULL, "-gdb-set scheduler-locking %s",
                    rk_gpu_has_focus(inferior) ? "step" : "off");
    }
    Depth *depth = rk_inferior_part(inferior, &depth_part);
    depth_clear(depth);
    if (order->measures_depth) {
        depth->batch = rk_mi_batch_new();
        rk_gdb_send(gdb, depth->batch, NULL, "-stack-info-depth --thread %d %d", inferior->thread,
                    RK_MAX_LISTED_FRAMES);
    }
}

static void set_step_mode(RkInstance *instance, bool stops_without_lines)
{
    if (rk_gdb_state(instance)->stops_without_lines != stops_without_lines) {
        rk_gdb_send(rk_gdb_state(instance)->gdb, NULL, NULL, "-gdb-set step-mode %s",
                    stops_without_lines ? "on" : "off");
    }
    rk_gdb_state(instance)->stops_without_lines = stops_without_lines;
}

static char *format_target(const RkResumeOrder *order)
{
    // gdb would take a line to be in the file where any rank or thread has stopped last.
    const char *file = order->inferior->place.file, *target = order->target ? order->target : "";
    bool takes_location = order->verb == RK_RESUME_UNTIL || order->verb == RK_RESUME_ADVANCE ||
                          order->verb == RK_RESUME_JUMP;
    return takes_location && file && g_regex_match_simple("^\\d+$", target, 0, 0)
               ? g_strdup_printf("'%s':%s", file, target)
               : g_strdup(target);
}

GArray *rk_gdb_find_goals(const RkResumeOrder *order)
{
    g_autofree char *target = format_target(order);
    return rk_gdb_breakpoint_resolve(order->inferior, target);
}

// Adds one call to @batch, which may be NULL.
static void send_order(const RkResumeOrder *order, RkMiBatch *batch)
{
    RkInferior *inferior = order->inferior;
    RkInstance *instance = inferior->instance;
    if (order->is_first) {
        prepare(order);
    }
    // gdb's *running event follows its answer. Mark the thread now, so that it is not resumed
    // twice.
    rk_inferior_mark(inferior, inferior->thread, true);
    rk_gdb_inferior(inferior)->stepping_thread =
        rk_resume_verb_is_step(order->verb) ? inferior->thread : 0;
    if (order->verb == RK_RESUME_FINISH) {
        // Only MI's own command gives the value that is returned.
        rk_gdb_send(rk_gdb_state(instance)->gdb, batch, NULL, "-exec-finish --thread %d --frame %d",
                    inferior->thread, order->level);
        return;
    }
    set_step_mode(instance, order->lineless == RK_LINELESS_ENTER);
    g_autofree char *target = format_target(order);
    g_autofree char *command =
        g_strdup_printf("%s %s&", rk_resume_verb_enum.values[order->verb], target);
    g_autofree char *quoted = rk_mi_quote(command);
    rk_gdb_send(rk_gdb_state(instance)->gdb, batch, NULL,
                "-interpreter-exec --thread %d --frame %d console %s", inferior->thread,
                order->level, quoted);
}

void rk_gdb_resume(RkResumeOrder *orders, size_t count)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    for (size_t i = 0; i < count; i++) {
        send_order(&orders[i], batch);
    }
    rk_mi_batch_await(batch);
    for (size_t i = 0; i < count; i++) {
        const RkMiCall *call = batch->pdata[i];
        if (call->error) {
            rk_inferior_mark(orders[i].inferior, orders[i].inferior->thread, false);
            orders[i].error = g_strdup(call->error);
            orders[i].lacks_symbols = rk_error_wants_symbols(call->error);
        }
    }
}

void rk_gdb_resume_at_once(const RkResumeOrder *order)
{
    send_order(order, NULL);
}

void rk_gdb_continue_thread(RkInferior *inferior, int thread)
{
    rk_inferior_mark(inferior, thread, true);
    rk_gdb_send(rk_gdb_of(inferior), NULL, NULL, "-exec-continue --thread %d", thread);
}

static void send_interrupt(RkInferior *inferior, RkMiBatch *batch)
{
    RkGdb *gdb = rk_gdb_of(inferior);
    int signal = inferior->backend->traits.interrupt_signal;
    // A stub keeps an interruption for its next run.
    bool runs = rk_inferior_has_running_thread(inferior);
    if (signal || (inferior->backend->traits.has_stub && !runs)) {
        rk_inferior_kill(inferior, runs ? signal : 0);
        // A dummy command, so that @batch has a reply to wait for.
        rk_gdb_send(gdb, batch, inferior, "-gdb-show non-stop");
        return;
    }
    if (inferior->backend->traits.has_stub) {
        rk_gdb_send(gdb, batch, inferior, "-exec-interrupt");
        return;
    }
    // gdb forgets the interruption of a group if a thread first stops for a reason that gdb hides,
    // such as a single step through a line or for a watchpoint. It remembers that of one thread.
    RK_FOREACH_VALUE (RkInferiorThread, thread, inferior->threads) {
        if (thread->is_running && (rk_gdb_state(inferior->instance)->hides_stops ||
                                   thread->id == rk_gdb_inferior(inferior)->stepping_thread)) {
            thread->is_interrupted = true;
            rk_gdb_send(gdb, NULL, NULL, "-exec-interrupt --thread %d", thread->id);
        }
    }
    rk_gdb_send(gdb, batch, inferior, "-exec-interrupt --thread-group i%d", inferior->number);
    // gdb 18 then has its former thread selected, but this inferior's symbols, until it has been to
    // another thread and back.
    if (inferior->threads->len > 0) {
        rk_gdb_send(gdb, NULL, NULL, "-data-evaluate-expression --language c --thread %d 0",
                    g_array_index(inferior->threads, RkInferiorThread, 0).id);
    }
}

void rk_gdb_interrupt(RkInferior *inferior)
{
    send_interrupt(inferior, NULL);
}

void rk_gdb_pause(const GPtrArray *inferiors)
{
    // All are interrupted, since gdb may not have said yet that a resumed thread runs.
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    RK_FOREACH (RkInferior, inferior, inferiors) {
        if (!inferior->instance->has_cores) {
            send_interrupt(inferior, batch);
        }
    }
    rk_mi_batch_await(batch);
    int64_t deadline_us = g_get_monotonic_time() + PAUSE_PATIENCE_US;
    RK_FOREACH (const RkMiCall, call, batch) {
        const RkInferior *inferior = call->owner;
        while (call->result && inferior->state < RK_ENDED &&
               rk_inferior_has_running_thread(inferior) && g_get_monotonic_time() < deadline_us) {
            rk_gdb_await_events(inferior, deadline_us);
        }
    }
    rk_loader_stops_catch_up(inferiors);
}

void rk_gdb_await_events(const RkInferior *inferior, int64_t deadline_us)
{
    RkInstance *instance = inferior->instance;
    if (rk_gdb_is_connected(rk_gdb_state(instance)->gdb)) {
        rk_condition_wait(rk_gdb_activity(rk_gdb_state(instance)->gdb), deadline_us);
    }
    if (!rk_gdb_is_connected(rk_gdb_state(instance)->gdb)) {
        rk_orphans_take(instance, false);
    }
}

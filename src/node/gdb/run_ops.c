/* run_ops.c: backend/run_ops.h in GDB/MI. resume.c has the operations that resume and interrupt. */
#include "common/base/scoped.h"
#include "common/base/system_paths.h"
#include "common/base/text.h"
#include "common/rank_interface/python_hook.h"
#include "node/backend/libraries.h"
#include "node/gdb/backends.h"
#include "node/gdb/convenience.h"
#include "node/gdb/gdb_instance.h"
#include "node/gdb/inferior_commands.h"
#include "node/gdb/libraries.h"
#include "node/gdb/loader_stops.h"
#include "node/gdb/resume.h"
#include "node/gdb/signal_handling.h"
#include "node/gdb/stack_listing.h"
#include "node/gdb/stub_link.h"
#include "node/gdb/trap_port.h"
#include "node/recovery/repair.h"

#include <string.h>

static char *expand_target(RkInferior *inferior, const char *text)
{
    return strchr(text, '$') ? rk_convenience_rewrite(inferior, text, NULL) : g_strdup(text);
}

static void record_returned(const RkInferior *inferior, const RkStopEvent *event)
{
    rk_history_add(inferior, event->returned_variable);
}

static uint64_t evaluate_address(RkInferior *inferior, const char *expression)
{
    g_autoptr(json_t) result = rk_inferior_ask(
        inferior, "-data-evaluate-expression --language c++ --thread %d --frame 0 \"%s\"",
        inferior->thread, expression);
    return rk_mi_number(result, "value");
}

static int insert_for_thread(RkInferior *inferior, const char *arguments)
{
    g_autoptr(json_t) result =
        rk_inferior_ask(inferior, "-break-insert --thread %d --language c -p %d %s",
                        inferior->thread, inferior->thread, arguments);
    return (int)rk_mi_number(json_object_get(result, "bkpt"), "number");
}

static int insert_internal_breakpoint(RkInferior *inferior, const char *location)
{
    g_autofree char *quoted = rk_mi_quote(location), *arguments = g_strconcat("-- ", quoted, NULL);
    return insert_for_thread(inferior, arguments);
}

// gdb evaluates the address in its other inferiors too, where it may be that of anything.
// It reads the condition in the language of the code there, so that can have no cast.
static int insert_stack_breakpoint(RkInferior *inferior, uint64_t address, uint64_t lowest)
{
    g_autofree char *arguments =
        g_strdup_printf("-c \"$sp >= %" G_GUINT64_FORMAT "\" -- "
                        "\"*($_inferior == %d ? %" G_GUINT64_FORMAT " : (long)&abort)\"",
                        lowest, inferior->number, address);
    return insert_for_thread(inferior, arguments);
}

static int insert_load_catchpoint(RkInferior *inferior)
{
    g_autofree char *regex = rk_user_library_regex(), *quoted = rk_mi_quote(regex);
    g_autoptr(json_t) result =
        rk_inferior_ask(inferior, "-catch-load --thread %d %s", inferior->thread, quoted);
    return (int)rk_mi_number(json_object_get(result, "bkpt"), "number");
}

static void remove_internal_breakpoint(RkInferior *inferior, int number)
{
    rk_gdb_send(rk_gdb_of(inferior), NULL, NULL, "-break-delete %d", number);
}

static void watch_python_hook(RkInferior *inferior)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    rk_inferior_console(inferior, batch, "sharedlibrary /librankle-p");
    if (!rk_gdb_state(inferior->instance)->has_python_stop) {
        rk_inferior_send(inferior, batch, "-break-insert", "-f --qualified " RK_PYTHON_STOP);
        rk_gdb_state(inferior->instance)->has_python_stop = true;
    }
    rk_mi_batch_await(batch);
}

static RkAttachStatus attach_status(const RkInferior *inferior, const char **error)
{
    const RkMiCall *call =
        rk_gdb_inferior(inferior)->attach ? rk_gdb_inferior(inferior)->attach->pdata[0] : NULL;
    if (!rk_gdb_is_connected(rk_gdb_of(inferior))) {
        return RK_ATTACH_PENDING; // orphans.h will make it lost.
    }
    if (call && call->error) {
        if (error) {
            *error = call->error;
        }
        return strstr(call->error, "not permitted") ? RK_ATTACH_DENIED : RK_ATTACH_FAILED;
    }
    return (!call || call->result) && inferior->threads->len > 0 &&
                   !rk_inferior_has_running_thread(inferior)
               ? RK_ATTACH_DONE
               : RK_ATTACH_PENDING;
}

static void send_detach(RkInferior *inferior, RkMiBatch *batch)
{
    // gdb 13's -target-detach may take the current inferior, and not the one that it is given.
    rk_gdb_send(rk_gdb_of(inferior), batch, inferior,
                "-interpreter-exec console \"detach inferiors %d\"", inferior->number);
}

static void accept_attach(RkInferior *inferior)
{
    if (attach_status(inferior, NULL) != RK_ATTACH_DONE) {
        send_detach(inferior, NULL); // A gdb that had only stalled will attach after all.
        return;
    }
    RK_FOREACH_VALUE (RkInferiorThread, thread, inferior->threads) {
        // If another thread has stopped first, gdb takes the SIGSTOP of its own attach for one from
        // elsewhere. If gdb passed that on, the rank would stay stopped once gdb has gone.
        g_autoptr(RkStopEvent) event = rk_thread_take_event(thread);
        if (event && rk_text_matches(event->signal, "SIGSTOP")) {
            rk_gdb_send(rk_gdb_of(inferior), NULL, NULL,
                        "-interpreter-exec --thread %d console \"queue-signal 0\"", thread->id);
        }
    }
    rk_gdb_inferior(inferior)->has_handler =
        rk_gdb_inferior(inferior)->attach && rk_repair_has_handler(inferior->pid);
}

static void end_attach(RkInferior *inferior)
{
    rk_libraries_end_attaching(inferior->instance);
}

static void detach(const GPtrArray *inferiors, char **errors)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    RK_FOREACH (RkInferior, inferior, inferiors) {
        send_detach(inferior, batch);
    }
    rk_mi_batch_await(batch);
    for (size_t i = 0; i < batch->len; i++) {
        const RkMiCall *call = batch->pdata[i];
        const RkInferior *inferior = call->owner;
        errors[i] = g_strdup(call->error);
        if (!call->error) {
            // Otherwise gdb would go on looking for breakpoint locations in this inferior's
            // program.
            rk_gdb_send(rk_gdb_of(inferior), NULL, NULL,
                        "-interpreter-exec --thread-group i%d console \"file\"", inferior->number);
        }
    }
}

static void remove_worker(RkInferior *worker)
{
    // gdb does not remove its current inferior, so the command is run in another.
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    RkGdbState *state = rk_gdb_state(worker->instance);
    state->is_removing_worker = true;
    rk_inferior_console(worker->rank_process, batch, "remove-inferiors %d", worker->number);
    rk_mi_batch_await(batch);
    state->is_removing_worker = false;
}

static void await_cause_of_death(RkInferior *inferior)
{
    if (rk_gdb_state(inferior->instance)->last_ended) {
        // A dummy command: gdb sends the event that names the fatal signal before it answers.
        json_decref(rk_inferior_ask(inferior, "-gdb-show width"));
    }
}

// When a function returns whose call gdb has given up, the *stopped record names no thread.
static void find_silent_stops(RkInferior *any)
{
    RkInstance *instance = any->instance;
    instance->has_silent_stop = false;
    g_autoptr(json_t) result = rk_inferior_ask(any, "-thread-info");
    const json_t *threads = json_object_get(result, "threads");
    for (size_t i = 0; i < json_array_size(threads); i++) {
        const json_t *listed = json_array_get(threads, i);
        RK_FOREACH (const RkInferior, inferior, instance->inferiors) {
            RkInferiorThread *thread =
                rk_inferior_find_thread(inferior, (int)rk_mi_number(listed, "id"));
            if (thread && thread->is_running && inferior->state == RK_RUNNING &&
                g_strcmp0(rk_mi_text(listed, "state"), "stopped") == 0) {
                thread->is_running = false;
                rk_thread_set_event(
                    thread, g_memdup2(&(RkStopEvent){RK_EVENT_CALL_RETURNED}, sizeof(RkStopEvent)));
            }
        }
    }
}

// gdb has described the frames of the waiting stops by its old list.
static void renew_event_frames(RkInferior *inferior)
{
    for (size_t i = 0; i < inferior->threads->len; i++) {
        RkInferiorThread *thread = &g_array_index(inferior->threads, RkInferiorThread, i);
        int id = thread->id;
        if (!thread->event || !rk_library_at(inferior, thread->event->frame.address)) {
            continue;
        }
        g_autoptr(json_t) result =
            rk_inferior_ask(inferior, "-stack-info-frame --thread %d --frame 0", id);
        thread = rk_inferior_find_thread(inferior, id);
        if (result && thread && thread->event) {
            thread->stopped_at = thread->event->frame =
                rk_native_frame_from_mi(json_object_get(result, "frame"));
        }
    }
}

static void update_libraries(RkInferior *inferior)
{
    g_autoptr(GPtrArray) only = RK_LIST(inferior);
    rk_loader_stops_catch_up(only);
    if (rk_gdb_inferior(inferior)->has_old_frames) {
        rk_gdb_inferior(inferior)->has_old_frames = false;
        renew_event_frames(inferior);
    }
}

const RkRunOps rk_gdb_run_ops = {
    .resume = rk_gdb_resume,
    .resume_at_once = rk_gdb_resume_at_once,
    .find_goals = rk_gdb_find_goals,
    .depth_at_resume = rk_gdb_depth_at_resume,
    .continue_thread = rk_gdb_continue_thread,
    .interrupt = rk_gdb_interrupt,
    .pause = rk_gdb_pause,
    .await_events = rk_gdb_await_events,
    .update_libraries = update_libraries,
    .find_silent_stops = find_silent_stops,
    .order_stub = rk_stub_link_order,
    .find_call = rk_stub_link_find_call,
    .expand_target = expand_target,
    .passes_over_signal = rk_signal_handling_passes_over,
    .record_returned = record_returned,
    .evaluate_address = evaluate_address,
    .set_traps = rk_gdb_set_traps,
    .remove_trap = rk_gdb_remove_trap,
    .insert_internal_breakpoint = insert_internal_breakpoint,
    .insert_stack_breakpoint = insert_stack_breakpoint,
    .insert_load_catchpoint = insert_load_catchpoint,
    .remove_internal_breakpoint = remove_internal_breakpoint,
    .watch_python_hook = watch_python_hook,
    .add_worker = rk_gdb_instance_add_worker,
    .attach_status = attach_status,
    .accept_attach = accept_attach,
    .end_attach = end_attach,
    .detach = detach,
    .remove_worker = remove_worker,
    .await_cause_of_death = await_cause_of_death,
};

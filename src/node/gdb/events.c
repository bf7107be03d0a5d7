#include "node/gdb/events.h"

#include "common/base/scoped.h"
#include "common/base/signal_names.h"
#include "common/base/text.h"
#include "node/backend/gpu.h"
#include "node/gdb/container_root.h"
#include "node/gdb/kernel_breakpoints.h"
#include "node/gdb/loader_stops.h"
#include "node/gdb/stop_records.h"
#include "node/gdb/stub_link.h"
#include "node/gdb/unwind_files.h"
#include "node/gdb/vendor.h"
#include "node/target/maps.h"

#include <signal.h>
#include <string.h>

// Returns 0 unless @name is one such as "SIGSEGV".
static int find_signal(const char *name)
{
    return g_str_has_prefix(name, "SIG") ? rk_signal_from_abbreviation(name + strlen("SIG")) : 0;
}

static RkInferior *find_inferior(const RkInstance *instance, const json_t *values, const char *key)
{
    uint64_t number = rk_mi_number(values, key);
    return number >= 1 && number <= instance->inferiors->len
               ? instance->inferiors->pdata[number - 1]
               : NULL;
}

static RkInferiorThread *find_thread(const RkInstance *instance, const json_t *values,
                                     RkInferior **owner)
{
    RK_FOREACH (RkInferior, inferior, instance->inferiors) {
        RkInferiorThread *thread =
            rk_inferior_find_thread(inferior, (int)rk_mi_number(values, "thread-id"));
        if (thread) {
            *owner = inferior;
            return thread;
        }
    }
    return NULL;
}

static void take_new_thread(RkInstance *instance, json_t *values)
{
    RkInferior *inferior = find_inferior(instance, values, "group-id");
    RkInferiorThread thread = {(int)rk_mi_number(values, "id"), .is_running = true};
    if (inferior) {
        // ROCgdb announces waves when it first lists them, which is after a stop.
        thread.is_running = !instance->backend->traits.is_all_stop || inferior->threads->len == 0 ||
                            g_array_index(inferior->threads, RkInferiorThread, 0).is_running;
        thread.number = inferior->threads->len > 0 ? inferior->last_thread_number + 1 : 1;
        inferior->last_thread_number = thread.number;
        g_array_append_val(inferior->threads, thread);
    }
}

static void take_thread_exit(RkInstance *instance, json_t *values)
{
    RkInferior *inferior = find_inferior(instance, values, "group-id");
    const RkInferiorThread *thread =
        inferior ? rk_inferior_find_thread(inferior, (int)rk_mi_number(values, "id")) : NULL;
    if (thread) {
        g_array_remove_index(inferior->threads,
                             thread - (RkInferiorThread *)inferior->threads->data);
    }
}

// In all-stop mode an event applies to all threads, and may name none.
static RkInferiorThread *mark_thread(const RkInstance *instance, const json_t *values,
                                     bool is_running, RkInferior **owner)
{
    RkInferiorThread *thread = find_thread(instance, values, owner);
    if (!thread && instance->backend->traits.is_all_stop && instance->inferiors->len > 0) {
        *owner = instance->inferiors->pdata[0];
        thread = rk_inferior_find_thread(*owner, (*owner)->thread);
    }
    if (thread) {
        rk_inferior_mark(*owner, thread->id, is_running);
    }
    return thread;
}

static void take_running(RkInstance *instance, json_t *values)
{
    RkInferior *inferior;
    const RkInferiorThread *thread = mark_thread(instance, values, true, &inferior);
    if (!thread) {
        return;
    }
    // A command of the user's that was passed on to gdb has resumed the rank.
    if (inferior->state == RK_STOPPED && thread->id == inferior->thread &&
        !inferior->is_serving_request) {
        rk_inferior_set_running(inferior);
    }
}

// A thread that was to stop, and has met one of gdb's own traps first, is said to have got SIGTRAP.
// A second reason follows if that trap was a hit.
static void correct_interruption(RkInferiorThread *thread, json_t *values)
{
    if (thread->is_interrupted && rk_text_matches(rk_mi_text(values, "signal-name"), "SIGTRAP")) {
        json_object_del(values, "signal-name");
        if (rk_text_matches(rk_mi_text(values, "reason"), "signal-received")) {
            json_object_set_new(values, "signal-name", json_string("0"));
        }
    }
    thread->is_interrupted = false;
}

static void take_stop(RkInstance *instance, json_t *values)
{
    RkInferior *inferior;
    // gdb does not announce that a thread runs a function which the user has called.
    const RkInferiorThread *named = find_thread(instance, values, &inferior);
    bool was_calling = named && !named->is_running && !instance->backend->traits.is_all_stop;
    RkInferiorThread *thread = mark_thread(instance, values, false, &inferior);
    if (thread) {
        correct_interruption(thread, values);
        rk_gdb_inferior(inferior)->fault_address = rk_mi_number(values, "pc");
    }
    const char *signal = rk_mi_text(values, "signal-name");
    int hit_watchpoint = rk_gdb_state(instance)->hit_watchpoint;
    rk_gdb_state(instance)->hit_watchpoint = 0;
    if (thread) {
        rk_thread_set_event(thread, rk_stop_event_from_mi(values, &instance->backend->traits));
        if (rk_gdb_state(instance)->is_at_history_limit) {
            thread->event->kind = RK_EVENT_NO_HISTORY;
        }
        // gdb leaves a watchpoint out of the record if an older breakpoint was hit with it.
        if (thread->event->kind == RK_EVENT_BREAKPOINT && !thread->event->watchpoint) {
            thread->event->watchpoint = hit_watchpoint;
        }
        thread->event->is_in_call = was_calling && rk_stop_event_is_hit(thread->event);
    } else if (json_object_size(values) == 0) {
        instance->has_silent_stop = true;
    } else if (signal && rk_gdb_state(instance)->last_ended) {
        // A fatal signal's event names no inferior, but comes right after the event of its end.
        rk_gdb_inferior(rk_gdb_state(instance)->last_ended)->exit_signal = find_signal(signal);
        rk_inferior_set_ended(g_steal_pointer(&rk_gdb_state(instance)->last_ended),
                              &(RkEnd){RK_END_SIGNAL, .signal = rk_text_intern(signal)});
    }
}

static void take_exit(RkInstance *instance, json_t *values)
{
    RkInferior *inferior = find_inferior(instance, values, "id");
    const char *code = rk_mi_text(values, "exit-code");
    rk_gdb_state(instance)->last_ended = NULL;
    if (!inferior || inferior->state >= RK_ENDED || (inferior->state == RK_ATTACHING && !code)) {
        return;
    }
    inferior->has_just_ended = true;
    if (code) {
        // gdb gives the status in octal.
        RkGdbInferior *own = rk_gdb_inferior(inferior);
        own->has_exited = true;
        own->exit_code = (int)g_ascii_strtoll(code, NULL, 8);
        rk_inferior_set_ended(inferior, &(RkEnd){RK_END_EXITED, own->exit_code});
    } else {
        rk_inferior_set_ended(inferior, &(RkEnd){RK_END_UNKNOWN});
        rk_gdb_state(instance)->last_ended = inferior;
    }
    rk_container_root_renew(instance);
}

static void take_unloaded_library(RkInstance *instance, json_t *values)
{
    RkInferior *inferior = find_inferior(instance, values, "thread-group");
    const char *name = rk_text_intern(rk_mi_text(values, "host-name"));
    // gdb reports the libraries of an inferior that it removes as those of the current one.
    g_autoptr(RkMaps) maps =
        inferior && rk_gdb_state(instance)->is_removing_worker ? rk_maps_read(inferior->pid) : NULL;
    for (size_t i = inferior ? inferior->libraries->len : 0; i-- > 0;) {
        RkLibrary *library = &g_array_index(inferior->libraries, RkLibrary, i);
        if (library->name == name && !(maps && rk_maps_has_code(maps, library->start))) {
            rk_unwind_files_remove(inferior, library);
            g_array_remove_index(inferior->libraries, i);
        }
    }
}

static void take_library(RkInstance *instance, json_t *values)
{
    RkInferior *inferior = find_inferior(instance, values, "thread-group");
    const json_t *range = json_array_get(json_object_get(values, "ranges"), 0);
    const char *name = rk_text_intern(rk_mi_text(values, "host-name"));
    RkLibrary library = {rk_container_root_locate(name), rk_mi_number(range, "from"),
                         rk_mi_number(range, "to"), rk_gdb_state(instance)->is_eager, .name = name};
    const RkVendor *vendor = library.path ? rk_vendor_of_runtime(library.path) : NULL;
    if (inferior && vendor && !instance->backend->gpu && inferior->state == RK_RUNNING) {
        rk_inferior_notify(inferior, RK_RUN_NOTICE_GPU_RUNTIME_LOADED, vendor->program);
    }
    if (inferior && library.path) {
        g_array_append_val(inferior->libraries, library);
        if (!rk_path_is_system_or_runtime(library.path)) {
            rk_binary_cache_refresh(inferior->pool->binary_cache, library.path);
        }
        GPtrArray *history = rk_inferior_library_history(inferior->rank_process);
        if (!g_ptr_array_find(history, library.path, NULL)) {
            g_ptr_array_add(history, (gpointer)library.path);
        }
    }
}

static void take_breakpoint(RkInstance *instance, json_t *values)
{
    json_t *description = json_object_get(values, "bkpt");
    RkGdbState *state = rk_gdb_state(instance);
    int number = (int)rk_mi_number(description, "number");
    const json_t *before = g_hash_table_lookup(state->locations, GINT_TO_POINTER(number));
    const char *type = rk_mi_text(description, "type");
    if (type && g_str_has_suffix(type, "watchpoint") &&
        rk_mi_number(description, "times") > rk_mi_number(before, "times")) {
        state->hit_watchpoint = number;
    }
    state->hides_stops |= type && g_str_has_suffix(type, "watchpoint");
    g_hash_table_insert(state->locations, GINT_TO_POINTER(number), json_incref(description));
    if (instance->inferiors->len > 0) {
        rk_kernel_breakpoints_note(instance->inferiors->pdata[0], description);
    }
}

// After these the library in gdb no longer knows which libraries matter.
static void take_setting(RkInstance *instance, json_t *values)
{
    const char *name = rk_mi_text(values, "param");
    if (rk_text_matches(
            name, "stop-on-solib-events debug-file-directory debuginfod* sysroot auto-solib-add") &&
        !rk_text_matches(rk_mi_text(values, "value"), "0 off")) {
        rk_loader_stops_want(instance, RK_LOADS_ALL);
    }
}

void rk_gdb_instance_take_event(RkGdb *gdb G_GNUC_UNUSED, const RkMiRecord *event, void *data)
{
    static const struct {
        const char *name;
        void (*take)(RkInstance *instance, json_t *values);
    } handlers[] = {
        {"running", take_running},
        {"stopped", take_stop},
        {"thread-created", take_new_thread},
        {"thread-exited", take_thread_exit},
        {"thread-group-exited", take_exit},
        {"library-loaded", take_library},
        {"library-unloaded", take_unloaded_library},
        {"breakpoint-created", take_breakpoint},
        {"cmd-param-changed", take_setting},
        {"breakpoint-modified", take_breakpoint},
    };
    const GPtrArray *inferiors = ((RkInstance *)data)->inferiors;
    if (event->kind == '&' && json_is_string(event->values) && inferiors->len > 0) {
        rk_gpu_take_warning(inferiors->pdata[0], json_string_value(event->values));
    }
    if (event->kind == '@' && inferiors->len > 0) {
        rk_stub_link_take_output(inferiors->pdata[0], json_string_value(event->values));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(handlers); i++) {
        if (g_str_equal(event->name, handlers[i].name)) {
            handlers[i].take(data, event->values);
        }
    }
}

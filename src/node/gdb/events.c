#include "node/gdb/events.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/gdb/vendor.h"

static RkInferior *find_inferior(const RkGdbInstance *instance, const json_t *values,
                                 const char *key)
{
    uint64_t number = rk_mi_number(values, key);
    return number >= 1 && number <= instance->inferiors->len
               ? instance->inferiors->pdata[number - 1]
               : NULL;
}

static RkGdbThread *find_thread(const RkGdbInstance *instance, const json_t *values,
                                RkInferior **owner)
{
    RK_FOREACH (RkInferior, inferior, instance->inferiors) {
        RkGdbThread *thread =
            rk_inferior_find_thread(inferior, (int)rk_mi_number(values, "thread-id"));
        if (thread) {
            *owner = inferior;
            return thread;
        }
    }
    return NULL;
}

static void take_new_thread(RkGdbInstance *instance, json_t *values)
{
    RkInferior *inferior = find_inferior(instance, values, "group-id");
    RkGdbThread thread = {(int)rk_mi_number(values, "id"), .is_running = true};
    if (inferior) {
        // ROCgdb tells of waves when it first looks at them, which is after a stop.
        thread.is_running = !instance->vendor || inferior->threads->len == 0 ||
                            g_array_index(inferior->threads, RkGdbThread, 0).is_running;
        g_array_append_val(inferior->threads, thread);
    }
}

static void take_thread_exit(RkGdbInstance *instance, json_t *values)
{
    RkInferior *inferior = find_inferior(instance, values, "group-id");
    const RkGdbThread *thread =
        inferior ? rk_inferior_find_thread(inferior, (int)rk_mi_number(values, "id")) : NULL;
    if (thread) {
        g_array_remove_index(inferior->threads, thread - (RkGdbThread *)inferior->threads->data);
    }
}

// In all-stop mode an event is of all threads, and may name none.
static RkGdbThread *mark_thread(const RkGdbInstance *instance, const json_t *values,
                                bool is_running, RkInferior **owner)
{
    RkGdbThread *thread = find_thread(instance, values, owner);
    if (!thread && instance->vendor && instance->inferiors->len > 0) {
        *owner = instance->inferiors->pdata[0];
        thread = rk_inferior_find_thread(*owner, (*owner)->thread);
    }
    if (thread) {
        rk_inferior_mark(*owner, thread->id, is_running);
    }
    return thread;
}

static void take_running(RkGdbInstance *instance, json_t *values)
{
    RkInferior *inferior;
    const RkGdbThread *thread = mark_thread(instance, values, true, &inferior);
    if (!thread) {
        return;
    }
    // A command that we only passed on, such as jump, has resumed it.
    if (inferior->state == RK_STOPPED && thread->id == inferior->thread &&
        !inferior->python.is_serving) {
        rk_inferior_change(inferior, RK_RUNNING, "Running");
        inferior->needs_resuming = true;
    }
}

static void take_stop(RkGdbInstance *instance, json_t *values)
{
    RkInferior *inferior;
    RkGdbThread *thread = mark_thread(instance, values, false, &inferior);
    const char *signal = rk_mi_text(values, "signal-name");
    if (thread) {
        json_decref(thread->stop);
        thread->stop = json_incref(values);
    } else if (signal && instance->last_ended) {
        // This event names no inferior, but comes right after the one that does.
        rk_inferior_change(g_steal_pointer(&instance->last_ended), RK_ENDED, "Died of %s", signal);
    }
}

static void take_exit(RkGdbInstance *instance, json_t *values)
{
    RkInferior *inferior = find_inferior(instance, values, "id");
    const char *code = rk_mi_text(values, "exit-code");
    instance->last_ended = NULL;
    if (!inferior || inferior->state >= RK_ENDED || (inferior->state == RK_ATTACHING && !code)) {
        return;
    }
    inferior->needs_review = true;
    if (code) {
        rk_inferior_change(inferior, RK_ENDED, "Exited with status %d",
                           (int)g_ascii_strtoll(code, NULL, 8));
    } else {
        rk_inferior_change(inferior, RK_ENDED, "Ended");
        instance->last_ended = inferior;
    }
}

void rk_gdb_instance_await_cause_of_death(RkGdbInstance *instance)
{
    if (instance->last_ended) {
        g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
        rk_gdb_send(instance->gdb, batch, NULL, "-gdb-show width"); // Any answer comes after it.
        rk_mi_batch_await(batch);
    }
}

static void take_unloaded_library(RkGdbInstance *instance, json_t *values)
{
    RkInferior *inferior = find_inferior(instance, values, "thread-group");
    const char *path = rk_text_intern(rk_mi_text(values, "host-name"));
    for (size_t i = inferior ? inferior->libraries->len : 0; i-- > 0;) {
        if (g_array_index(inferior->libraries, RkLibrary, i).path == path) {
            g_array_remove_index(inferior->libraries, i);
        }
    }
}

static void take_library(RkGdbInstance *instance, json_t *values)
{
    RkInferior *inferior = find_inferior(instance, values, "thread-group");
    const json_t *range = json_array_get(json_object_get(values, "ranges"), 0);
    RkLibrary library = {rk_text_intern(rk_mi_text(values, "host-name")),
                         rk_mi_number(range, "from"), rk_mi_number(range, "to"),
                         instance->is_eager};
    const RkVendor *vendor = library.path ? rk_vendor_of_runtime(library.path) : NULL;
    if (inferior && vendor && !instance->vendor && inferior->state == RK_RUNNING) {
        rk_inferior_tell_once(inferior,
                              "It has loaded a GPU's runtime. To stop in kernels, start "
                              "with --debugger %s.",
                              vendor->program);
    }
    if (inferior && library.path) {
        g_array_append_val(inferior->libraries, library);
        if (!rk_path_is_systems(library.path)) {
            rk_binary_cache_refresh(inferior->pool->binary_cache, library.path);
        }
        if (!g_ptr_array_find(inferior->head->ever_loaded, library.path, NULL)) {
            g_ptr_array_add(inferior->head->ever_loaded, (gpointer)library.path);
        }
    }
}

static void take_breakpoint(RkGdbInstance *instance, json_t *values)
{
    json_t *description = json_object_get(values, "bkpt");
    g_hash_table_insert(instance->locations, GINT_TO_POINTER(rk_mi_number(description, "number")),
                        json_incref(description));
}

static void take_warning(const RkGdbInstance *instance, const char *text)
{
    if (text && instance->vendor && instance->inferiors->len > 0 &&
        g_regex_match_simple(instance->vendor->refusal, text, G_REGEX_RAW, 0)) {
        rk_inferior_tell_once(
            instance->inferiors->pdata[0],
            "%s cannot debug this rank's kernels. Some GPUs serve only one debugger, "
            "or none while they drive a display: give each rank a GPU of its own, "
            "or attach to one of those that share it.",
            instance->vendor->program);
    }
}

void rk_gdb_instance_take_event(RkGdb *gdb G_GNUC_UNUSED, const RkMiRecord *event, void *data)
{
    static const struct {
        const char *name;
        void (*take)(RkGdbInstance *instance, json_t *values);
    } takers[] = {
        {"running", take_running},
        {"stopped", take_stop},
        {"thread-created", take_new_thread},
        {"thread-exited", take_thread_exit},
        {"thread-group-exited", take_exit},
        {"library-loaded", take_library},
        {"library-unloaded", take_unloaded_library},
        {"breakpoint-created", take_breakpoint},
        {"breakpoint-modified", take_breakpoint},
    };
    if (event->kind == '&') {
        take_warning(data, json_string_value(event->values));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(takers); i++) {
        if (g_str_equal(event->name, takers[i].name)) {
            takers[i].take(data, event->values);
        }
    }
}

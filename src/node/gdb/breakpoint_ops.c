/* breakpoint_ops.c: backend/breakpoint_ops.h in GDB/MI. */
#include "node/backend/breakpoint_ops.h"

#include "common/base/scoped.h"
#include "common/base/system_paths.h"
#include "common/base/text.h"
#include "common/rank_interface/python_hook.h"
#include "node/gdb/backends.h"
#include "node/gdb/breakpoint_insertion.h"
#include "node/gdb/float_port.h"
#include "node/gdb/hit_evaluation.h"
#include "node/gdb/inferior_commands.h"
#include "node/gdb/kernel_breakpoints.h"
#include "node/gdb/loader_stops.h"
#include "node/gdb/patch_port.h"
#include "node/gdb/pretests.h"

static void send_change(const RkBreakpointEdit *edit, RkBreakpointKind kind,
                        const RkChangeBreakpoint *change, RkMiBatch *batch)
{
    RkInferior *inferior = edit->inferior;
    if (change->change != RK_BREAKPOINT_SET_CONDITION) {
        rk_inferior_console(inferior, batch, "%s %d",
                            change->change == RK_BREAKPOINT_ENABLE ? "enable" : "disable",
                            edit->number);
        return;
    }
    rk_gdb_breakpoint_send_condition(inferior, edit->number, kind,
                                     change->condition ? change->condition : "", batch);
}

static void change_breakpoints(GArray *edits, RkBreakpointKind kind,
                               const RkChangeBreakpoint *change)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    RK_FOREACH_VALUE (const RkBreakpointEdit, edit, edits) {
        send_change(edit, kind, change, batch);
    }
    rk_mi_batch_await(batch);
    for (size_t i = 0; i < edits->len; i++) {
        g_array_index(edits, RkBreakpointEdit, i).error =
            g_strdup(((const RkMiCall *)batch->pdata[i])->error);
    }
}

static void read_functions(const RkMiCall *call, GArray *functions)
{
    if (call->error) {
        RkFoundFunction failure = {call->owner, .error = g_strdup(call->error)};
        g_array_append_val(functions, failure);
    }
    const json_t *files = json_object_get(json_object_get(call->result, "symbols"), "debug");
    for (size_t i = 0; i < json_array_size(files); i++) {
        const json_t *file = json_array_get(files, i), *symbols = json_object_get(file, "symbols");
        for (size_t j = 0; j < json_array_size(symbols); j++) {
            RkFoundFunction function = {
                call->owner, rk_text_intern(rk_mi_text(file, "fullname")),
                rk_text_intern(rk_mi_text(json_array_get(symbols, j), "name"))};
            g_array_append_vals(functions, &function, function.path && function.name);
        }
    }
}

static void found_function_clear(gpointer function)
{
    g_free(((RkFoundFunction *)function)->error);
}

static GArray *list_functions(const GPtrArray *inferiors, const char *regex)
{
    g_autofree char *quoted = rk_mi_quote(regex), *arguments = g_strconcat("--name ", quoted, NULL);
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    g_autoptr(GHashTable) instances = g_hash_table_new(NULL, NULL);
    RK_FOREACH (RkInferior, inferior, inferiors) {
        if (g_hash_table_add(instances, inferior->instance)) {
            rk_inferior_send(inferior, batch, "-symbol-info-functions", arguments);
        }
    }
    rk_mi_batch_await(batch);
    GArray *functions = g_array_new(false, false, sizeof(RkFoundFunction));
    g_array_set_clear_func(functions, found_function_clear);
    RK_FOREACH (const RkMiCall, call, batch) {
        read_functions(call, functions);
    }
    return functions;
}

static void remove_breakpoint(const RkInferior *inferior, int number)
{
    rk_gdb_send(rk_gdb_of(inferior), NULL, NULL, "-break-delete %d", number);
}

static void disable_location(const RkInferior *inferior, int number, int index)
{
    rk_gdb_send(rk_gdb_of(inferior), NULL, NULL, "-break-disable %d.%d", number, index);
}

static void switch_in_inferior(const RkInferior *inferior, int number, const char *verb)
{
    // A breakpoint with a single location, such as a catchpoint, has it for all inferiors.
    const json_t *whole =
        g_hash_table_lookup(rk_gdb_state(inferior->instance)->locations, GINT_TO_POINTER(number));
    if (!json_object_get(whole, "locations")) {
        return;
    }
    g_autoptr(GArray) locations = rk_gdb_breakpoint_list_locations(inferior, number);
    RK_FOREACH_VALUE (const RkBackendLocation, location, locations) {
        rk_gdb_send(rk_gdb_of(inferior), NULL, NULL, "%s %d.%d", verb, number, location->index);
    }
}

static void disable_in_inferior(const RkInferior *inferior, int number)
{
    switch_in_inferior(inferior, number, "-break-disable");
}

static void enable_in_inferior(const RkInferior *inferior, int number)
{
    switch_in_inferior(inferior, number, "-break-enable");
}

// The RkCatchEvents that an inferior has a catchpoint for.
static const RkInferiorPart caught_events = {sizeof(RkCatchEvent)};

static void catch_event(RkInferior *inferior, RkCatchEvent event)
{
    RkCatchEvent *caught = rk_inferior_part(inferior, &caught_events);
    const RkGdbState *state = rk_gdb_state(inferior->instance);
    bool may_be_in_library = state->is_eager || state->seeks_namesakes;
    if ((*caught & event) ||
        (event == RK_CATCH_LOAD && (!may_be_in_library || inferior->instance->has_cores))) {
        return;
    }
    *caught |= event;
    if (event == RK_CATCH_LOAD) {
        // MPI loads dozens of the system's libraries, and each stop would take time.
        g_autofree char *regex = rk_user_library_regex();
        rk_inferior_console(inferior, NULL, "catch load %s", regex);
    } else if (event == RK_CATCH_PYTHON_HOOK) {
        rk_loader_stops_add_location(inferior->instance, RK_BREAKPOINT_BREAK, RK_PYTHON_STOP);
        rk_loader_stops_want(inferior->instance, RK_LOADS_CANDIDATES);
        rk_inferior_console(inferior, NULL, "catch load /" RK_PYTHON_LIBRARY);
    } else {
        rk_inferior_console(inferior, NULL, "catch %s", event == RK_CATCH_EXEC ? "exec" : "unload");
    }
}

static void map_sources(const RkInferior *inferior, const char *from, const char *to)
{
    if (g_hash_table_add(rk_gdb_state(inferior->instance)->moves, (gpointer)from)) {
        g_autofree char *quoted_from = g_shell_quote(from), *quoted_to = g_shell_quote(to),
                        *command =
                            g_strdup_printf("set substitute-path %s %s", quoted_from, quoted_to),
                        *quoted = rk_mi_quote(command);
        rk_gdb_send(rk_gdb_of(inferior), NULL, NULL, "-interpreter-exec console %s", quoted);
    }
}

static bool is_software_watchpoint(const RkInferior *inferior, int number)
{
    const json_t *whole =
        g_hash_table_lookup(rk_gdb_state(inferior->instance)->locations, GINT_TO_POINTER(number));
    return g_strcmp0(rk_mi_text(whole, "type"), "watchpoint") == 0;
}

static int64_t read_busy_us(const RkInferior *inferior)
{
    return rk_gdb_read_busy_us(rk_gdb_of(inferior));
}

const RkBreakpointOps rk_gdb_breakpoint_ops = {
    .insert = rk_gdb_breakpoint_insert,
    .insert_at_function = rk_gdb_breakpoint_insert_at_function,
    .insert_at_address = rk_gdb_breakpoint_insert_at_address,
    .tests_condition = rk_gdb_breakpoint_tests_condition,
    .change = change_breakpoints,
    .list_functions = list_functions,
    .finish_evaluation = rk_hit_evaluation_finish,
    .order_patch = rk_gdb_order_patch,
    .order_floats = rk_gdb_order_floats,
    .take_float_fault = rk_gdb_take_float_fault,
    .begin_pretest = rk_gdb_pretests_begin,
    .end_pretests = rk_gdb_pretests_end,
    .is_software_watchpoint = is_software_watchpoint,
    .read_busy_us = read_busy_us,
    .begin_evaluation = rk_hit_evaluation_begin,
    .remove = remove_breakpoint,
    .list_locations = rk_gdb_breakpoint_list_locations,
    .was_in_kernel = rk_kernel_breakpoints_have,
    .disable_location = disable_location,
    .disable_in_inferior = disable_in_inferior,
    .enable_in_inferior = enable_in_inferior,
    .catch_event = catch_event,
    .map_sources = map_sources,
};

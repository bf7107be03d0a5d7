#include "node/gdb/breakpoint_insertion.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/model/location.h"
#include "node/backend/libraries.h"
#include "node/doctor/file_kinds.h"
#include "node/gdb/convenience.h"
#include "node/gdb/expression.h"
#include "node/gdb/inferior_commands.h"
#include "node/gdb/kernel_breakpoints.h"
#include "node/gdb/libraries.h"
#include "node/gdb/loader_stops.h"
#include "node/gdb/stack_listing.h"

#include <string.h>

// gdb 13 looks the names of a shared breakpoint's condition up in one inferior, and then uses them
// at the addresses of all. A vendor's gdb has one inferior, and must test each thread of a warp.
bool rk_gdb_breakpoint_tests_condition(const RkInferior *inferior, RkBreakpointKind kind)
{
    return rk_breakpoint_kind_is_watchpoint(kind) || inferior->backend->traits.tests_conditions;
}

GArray *rk_gdb_breakpoint_list_locations(const RkInferior *inferior, int number)
{
    const json_t *whole = g_hash_table_lookup(rk_gdb_state(inferior->instance)->locations,
                                              GINT_TO_POINTER(number)),
                 *several = json_object_get(whole, "locations");
    GArray *own = g_array_new(false, false, sizeof(RkBackendLocation));
    g_autofree char *group = g_strdup_printf("i%d", inferior->number);
    for (size_t i = 0; i < (several ? json_array_size(several) : 1); i++) {
        const json_t *item = several ? json_array_get(several, i) : whole,
                     *groups = json_object_get(item, "thread-groups");
        if (g_strcmp0(json_string_value(json_array_get(groups, 0)), group) == 0) {
            RkBackendLocation location = {
                (int)i + 1, rk_mi_number(item, "addr"), rk_text_intern(rk_mi_text(item, "file")),
                rk_mi_number(item, "line"), rk_text_matches(rk_mi_text(item, "enabled"), "y")};
            g_array_append_val(own, location);
        }
    }
    return own;
}

// Keeps gdb's description of the breakpoint that @call has made. Returns its number; or 0 if it has
// failed, or was a command for the console.
static int keep_description(const RkMiCall *call)
{
    const RkInferior *inferior = call->owner;
    json_t *description = json_object_get(call->result, "bkpt");
    int number = (int)rk_mi_number(description, "number");
    if (description) {
        g_hash_table_insert(rk_gdb_state(inferior->instance)->locations, GINT_TO_POINTER(number),
                            json_incref(description));
        rk_kernel_breakpoints_note(inferior, description);
    }
    return number;
}

// A command for the console names its breakpoint only in words, such as "Watchpoint 3: x".
static int find_number(const RkMiCall *call)
{
    const char *words = strstr(call->console->str, "point ");
    int number = (int)rk_mi_number(json_object_get(call->result, "bkpt"), "number");
    return number || !words ? number : (int)g_ascii_strtoll(words + strlen("point "), NULL, 10);
}

static int insert_now(RkInferior *inferior, const char *arguments)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    const RkMiCall *call = rk_inferior_send(inferior, batch, "-break-insert", arguments);
    rk_mi_batch_await(batch);
    return keep_description(call);
}

// GCC gives no line to an OpenMP region with which a function begins, so gdb takes it for a part of
// the prologue. Returns the offset of such a region's call before the breakpoint @number, or 0.
static uint64_t find_skipped_region(RkInferior *inferior, const char *name, int number)
{
    g_autoptr(GArray) locations = rk_gdb_breakpoint_list_locations(inferior, number);
    if (locations->len != 1) {
        return 0;
    }
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    g_autofree char *range =
        g_strdup_printf("--language c -s &%s -e %" G_GUINT64_FORMAT " -- 0", name,
                        g_array_index(locations, RkBackendLocation, 0).address);
    const RkMiCall *call = rk_inferior_send(inferior, batch, "-data-disassemble", range);
    rk_mi_batch_await(batch);
    const json_t *instructions = json_object_get(call->result, "asm_insns");
    for (size_t i = 0; i < json_array_size(instructions); i++) {
        const char *text = rk_mi_text(json_array_get(instructions, i), "inst");
        if (text && strstr(text, "<GOMP_")) {
            return rk_mi_number(json_array_get(instructions, i), "offset");
        }
    }
    return 0;
}

int rk_gdb_breakpoint_insert_at_function(RkInferior *inferior, const char *name)
{
    g_autofree char *arguments = g_strconcat("--qualified ", name, NULL);
    int number = insert_now(inferior, arguments);
    uint64_t offset = number ? find_skipped_region(inferior, name, number) : 0;
    if (!offset) {
        return number;
    }
    rk_gdb_send(rk_gdb_of(inferior), NULL, NULL, "-break-delete %d", number);
    g_autofree char *at_region =
        g_strdup_printf("--language c -- \"*(char *)&%s + %" G_GUINT64_FORMAT "\"", name, offset);
    return insert_now(inferior, at_region);
}

GArray *rk_gdb_breakpoint_resolve(RkInferior *inferior, const char *location)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    g_autofree char *quoted = rk_mi_quote(location),
                    *arguments = g_strconcat("-d -- ", quoted, NULL);
    const RkMiCall *call = rk_inferior_send(inferior, batch, "-break-insert", arguments);
    rk_mi_batch_await(batch);
    int number = keep_description(call);
    g_autoptr(GArray) locations = rk_gdb_breakpoint_list_locations(inferior, number);
    GArray *addresses = g_array_new(false, false, sizeof(uint64_t));
    RK_FOREACH_VALUE (const RkBackendLocation, found, locations) {
        g_array_append_val(addresses, found->address);
    }
    if (number) {
        rk_gdb_send(call->gdb, NULL, NULL, "-break-delete %d", number);
    }
    return addresses;
}

// gdb puts an address into each of its inferiors, where it may be the middle of an instruction. So
// the others are given a harmless one.
int rk_gdb_breakpoint_insert_at_address(RkInferior *inferior, uint64_t address)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    g_autofree char *arguments = g_strdup_printf(
        "--language c -- \"*($_inferior == %d ? %#" G_GINT64_MODIFIER "x : (long)&abort)\"",
        inferior->number, address);
    const RkMiCall *call = rk_inferior_send(inferior, batch, "-break-insert", arguments);
    rk_mi_batch_await(batch);
    return find_number(call);
}

// Returns @condition for a breakpoint whose condition gdb itself tests.
static char *prepare_kept(RkInferior *inferior, RkBreakpointKind kind, const char *condition,
                          GError **error)
{
    return rk_breakpoint_kind_is_watchpoint(kind)
               ? rk_expression_prepare(&(RkExpressionUse){inferior, .is_kept = true}, condition,
                                       error)
               : rk_expression_prepare_at(inferior, &(RkBackendLocation){0}, true, condition,
                                          error);
}

void rk_gdb_breakpoint_send_condition(RkInferior *inferior, int number, RkBreakpointKind kind,
                                      const char *condition, RkMiBatch *batch)
{
    bool is_kept = rk_gdb_breakpoint_tests_condition(inferior, kind);
    g_autoptr(GArray) locations = rk_gdb_breakpoint_list_locations(inferior, number);
    g_array_append_vals(locations, &(RkBackendLocation){0}, 1); // For one that is pending.
    g_autoptr(GError) error = NULL;
    g_autofree char *text =
        is_kept ? prepare_kept(inferior, kind, condition, &error)
                : rk_expression_prepare_at(inferior, (RkBackendLocation *)locations->data, false,
                                           condition, &error);
    if (!text) {
        rk_mi_batch_add_failure(batch, rk_gdb_of(inferior), inferior, error->message);
        return;
    }
    rk_inferior_console(inferior, batch, "condition %d %s", number, text);
    // gdb was given the condition only so that it would report a mistake in it.
    if (!is_kept) {
        rk_gdb_send(rk_gdb_of(inferior), NULL, NULL, "-break-condition %d", number);
    }
}

static void send_insertion(RkInferior *inferior, const RkBreakpointSpec *spec, bool may_pend,
                           RkMiBatch *batch)
{
    g_autoptr(GError) error = NULL;
    // A catchpoint's argument may be a regular expression, in which $ is no variable.
    g_autofree char *location = spec->kind == RK_BREAKPOINT_CATCH ? g_strdup(spec->location)
                                : rk_breakpoint_kind_is_watchpoint(spec->kind)
                                    ? rk_expression_prepare_watch(inferior, spec->location, &error)
                                    : rk_convenience_rewrite(inferior, spec->location, NULL);
    g_autofree char *condition =
        location && spec->condition && rk_gdb_breakpoint_tests_condition(inferior, spec->kind)
            ? prepare_kept(inferior, spec->kind, spec->condition, &error)
            : NULL;
    // gdb would accept these, and never stop at them.
    if (!error && spec->kind == RK_BREAKPOINT_CATCH && inferior->backend->traits.has_stub &&
        g_regex_match_simple("^(sy|fo|vf|exe)", location, G_REGEX_RAW, 0)) {
        g_set_error(&error, RK_ERROR, RK_ERROR_USAGE,
                    "A replay cannot catch that. Set a breakpoint on the C library's function.");
    }
    if (error) {
        rk_mi_batch_add_failure(batch, rk_gdb_of(inferior), inferior, error->message);
        return;
    }
    // Rewriting a name for the first time waits for gdb, which begin_evaluation() must not do.
    for (size_t i = 0; spec->expressions && spec->expressions[i]; i++) {
        g_free(rk_convenience_rewrite(inferior, spec->expressions[i], NULL));
    }
    if (!rk_breakpoint_kind_is_in_code(spec->kind)) {
        rk_inferior_console(inferior, batch, "%s %s%s%s", rk_breakpoint_kinds.values[spec->kind],
                            location, condition ? " if " : "", condition ? condition : "");
        return;
    }
    g_autofree char *quoted_location = rk_mi_quote(location),
                    *quoted_condition = rk_mi_quote(condition ? condition : "");
    g_autofree char *arguments =
        g_strdup_printf("%s%s%s -- %s", may_pend ? "-f " : "", condition ? "-c " : "",
                        condition ? quoted_condition : "", quoted_location);
    rk_inferior_send(inferior, batch, "-break-insert", arguments);
}

// Only a line of one of the program's own source files is sure not to be in a library as well.
static bool may_be_in_library(const RkInferior *inferior, int number)
{
    g_autoptr(GArray) locations = rk_gdb_breakpoint_list_locations(inferior, number);
    RK_FOREACH_VALUE (const RkBackendLocation, location, locations) {
        if (!rk_path_is_source(location->file) || rk_library_at(inferior, location->address)) {
            return true;
        }
    }
    return locations->len == 0;
}

// Has each gdb read all libraries, now and later, if the breakpoint in @calls may be in one.
static void read_libraries(const RkMiBatch *calls, const RkBreakpointSpec *spec)
{
    // If a library writes a watched local, gdb must unwind from there to the variable's frame.
    // Otherwise it takes the frame to have ended, and deletes the watchpoint.
    bool needs_all =
        spec->kind == RK_BREAKPOINT_CATCH ||
        (rk_breakpoint_kind_is_watchpoint(spec->kind) && !g_str_has_prefix(spec->location, "-l"));
    g_autoptr(GPtrArray) inferiors = g_ptr_array_new();
    RK_FOREACH (const RkMiCall, call, calls) {
        const RkInferior *inferior = call->owner;
        int number = keep_description(call);
        if (rk_error_wants_symbols(call->error) || needs_all ||
            (number && may_be_in_library(inferior, number))) {
            rk_libraries_read_eagerly(inferior->instance);
            g_ptr_array_extend(inferiors, inferior->instance->inferiors, NULL, NULL);
        }
    }
    rk_libraries_read_all(inferiors);
}

// Reading all libraries' symbols is slow, so control/ has those read that have the function.
static void seek_namesakes(RkInstance *instance, const RkBreakpointSpec *spec)
{
    RkLocation location;
    if (rk_breakpoint_kind_is_in_code(spec->kind) && rk_location_parse(spec->location, &location) &&
        location.function && !g_str_equal(location.function, "main")) {
        rk_gdb_state(instance)->seeks_namesakes = true;
        rk_loader_stops_want(instance, RK_LOADS_CANDIDATES);
    }
}

// Returns the last call that was made through each of @inferiors.
static RkMiBatch *insert_through(const GPtrArray *inferiors, const RkBreakpointSpec *spec)
{
    RkMiBatch *calls = rk_mi_batch_new();
    RK_FOREACH (RkInferior, inferior, inferiors) {
        rk_loader_stops_add_location(inferior->instance, spec->kind, spec->location);
        seek_namesakes(inferior->instance, spec);
        rk_loader_stops_catch_up(inferior->instance->inferiors);
        send_insertion(inferior, spec, false, calls);
    }
    rk_mi_batch_await(calls);
    read_libraries(calls, spec);
    RkMiBatch *retries = rk_mi_batch_new();
    for (size_t i = calls->len; i-- > 0;) {
        const RkMiCall *call = calls->pdata[i];
        if (rk_error_wants_symbols(call->error)) {
            send_insertion(call->owner, spec, true, retries);
            g_ptr_array_remove_index(calls, i);
        }
    }
    rk_mi_batch_await(retries);
    RK_FOREACH (const RkMiCall, call, retries) {
        keep_description(call);
    }
    g_ptr_array_extend_and_steal(calls, retries);
    return calls;
}

// A watchpoint is in one inferior's memory, and a catchpoint for libraries in one's loader. An
// address, or a line that is given by a variable, may differ from rank to rank.
static bool can_be_shared(const RkBreakpointSpec *spec)
{
    if (spec->kind == RK_BREAKPOINT_CATCH) {
        return !g_regex_match_simple("^(un)?lo", spec->location, G_REGEX_RAW, 0);
    }
    return rk_breakpoint_kind_is_in_code(spec->kind)
               ? *spec->location != '*' && !strchr(spec->location, '$')
               : !rk_breakpoint_kind_is_watchpoint(spec->kind);
}

static char *try_condition(const RkInsertion *insertion, const RkBreakpointSpec *spec)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    rk_gdb_breakpoint_send_condition(insertion->inferior, insertion->number, spec->kind,
                                     spec->condition, batch);
    rk_mi_batch_await(batch);
    return g_strdup(((const RkMiCall *)batch->pdata[0])->error);
}

// What its names mean depends on where the breakpoint is. Returns its mistake, or NULL.
static char *check_condition(const RkInsertion *insertion, const RkBreakpointSpec *spec)
{
    RkInstance *instance = insertion->inferior->instance;
    char *error = try_condition(insertion, spec);
    if (rk_error_wants_symbols(error)) {
        rk_libraries_read_eagerly(instance);
        rk_libraries_read_all(instance->inferiors);
        g_free(error);
        error = try_condition(insertion, spec);
    }
    if (error) {
        rk_gdb_send(rk_gdb_of(insertion->inferior), NULL, NULL, "-break-delete %d",
                    insertion->number);
    }
    return error;
}

static void insertion_clear(gpointer insertion)
{
    g_free(((RkInsertion *)insertion)->error);
}

GArray *rk_gdb_breakpoint_insert(const GPtrArray *inferiors, const RkBreakpointSpec *spec)
{
    bool is_shared = can_be_shared(spec);
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    g_autoptr(GHashTable) instances = g_hash_table_new(NULL, NULL);
    RK_FOREACH (RkInferior, inferior, inferiors) {
        if (g_hash_table_add(instances, inferior->instance) || !is_shared) {
            g_ptr_array_add(chosen, inferior);
        }
    }
    // To watch a local variable, gdb must be able to unwind to its frame's caller.
    if (rk_breakpoint_kind_is_watchpoint(spec->kind)) {
        rk_gdb_read_stack_symbols(inferiors);
    }
    g_autoptr(RkMiBatch) calls = insert_through(chosen, spec);
    GArray *insertions = g_array_new(false, false, sizeof(RkInsertion));
    g_array_set_clear_func(insertions, insertion_clear);
    RK_FOREACH (const RkMiCall, call, calls) {
        RkInsertion insertion = {call->owner, is_shared, find_number(call), g_strdup(call->error)};
        if (!call->error && spec->condition &&
            !rk_gdb_breakpoint_tests_condition(call->owner, spec->kind)) {
            insertion.error = check_condition(&insertion, spec);
        }
        g_array_append_val(insertions, insertion);
    }
    return insertions;
}

#include "node/control/breakpoints.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/control/breakpoint_diagnosis.h"
#include "node/control/breakpoint_locations.h"
#include "node/control/python_breakpoints.h"
#include "node/doctor/paths.h"
#include "node/gdb/convenience.h"
#include "node/gdb/libraries.h"

#include <string.h>

static RkBreakpointUse *find_by_gdb_number(const RkInferior *inferior, int gdb_number)
{
    RK_FOREACH_VALUE (RkBreakpointUse, use, inferior->breakpoints) {
        if (use->gdb_number == gdb_number) {
            return use;
        }
    }
    return NULL;
}

RkBreakpointUse *rk_breakpoint_find(const RkInferior *inferior, uint32_t number)
{
    RK_FOREACH_VALUE (RkBreakpointUse, use, inferior->breakpoints) {
        if (use->number == number) {
            return use;
        }
    }
    return NULL;
}

void rk_breakpoint_tell(const RkInferior *inferior, const RkBreakpointUse *use, const char *place,
                        const char *text, RkAnswers *answers)
{
    RkLocation location = {0};
    if (place) {
        rk_location_parse(place, &location);
    }
    g_autofree char *trimmed = g_strchomp(g_strdup(text));
    rk_answers_add_rank(answers, inferior->rank,
                        (RkAnswer){.text = trimmed,
                                   .file = location.line ? location.file : NULL,
                                   .line = location.line,
                                   .breakpoint = use->number,
                                   .pending = !place});
}

static bool is_used(const RkGdbInstance *instance, int gdb_number)
{
    RK_FOREACH (const RkInferior, inferior, instance->inferiors) {
        if (inferior->state < RK_ENDED && find_by_gdb_number(inferior, gdb_number)) {
            return true;
        }
    }
    return false;
}

json_t *rk_breakpoint_describe(const RkInferior *inferior, const RkBreakpointUse *use)
{
    return g_hash_table_lookup(inferior->pool->breakpoints, GUINT_TO_POINTER(use->number));
}

json_t *rk_breakpoint_list_locations(const RkInferior *inferior, int gdb_number)
{
    json_t *whole = g_hash_table_lookup(inferior->instance->locations, GINT_TO_POINTER(gdb_number));
    json_t *several = json_object_get(whole, "locations"), *own = json_array();
    g_autofree char *name = g_strdup_printf("i%d", inferior->number);
    for (size_t i = 0; i < (several ? json_array_size(several) : 1); i++) {
        json_t *location = several ? json_array_get(several, i) : whole;
        if (g_strcmp0(
                json_string_value(json_array_get(json_object_get(location, "thread-groups"), 0)),
                name) == 0) {
            json_array_append(own, location);
        }
    }
    return own;
}

// This only saves time: a hit in a rank that does not use the breakpoint is passed over anyway.
static void spare(const RkInferior *inferior, int gdb_number)
{
    g_autoptr(json_t) locations = rk_breakpoint_list_locations(inferior, gdb_number);
    for (size_t i = 0; i < json_array_size(locations); i++) {
        const char *name = rk_mi_text(json_array_get(locations, i), "number");
        if (name && strchr(name, '.')) {
            rk_gdb_send(inferior->instance->gdb, NULL, NULL, "-break-disable %s", name);
        }
    }
}

void rk_breakpoint_retire(RkInferior *inferior, RkBreakpointUse *use)
{
    RkBreakpointUse old = *use;
    g_array_remove_index(inferior->breakpoints,
                         use - (RkBreakpointUse *)inferior->breakpoints->data);
    rk_corrected_locations_drop(inferior->head, old.number);
    if (!old.gdb_number) {
        rk_python_send_orders(inferior->head);
    } else if (!is_used(inferior->instance, old.gdb_number)) {
        rk_gdb_send(inferior->instance->gdb, NULL, NULL, "-break-delete %d", old.gdb_number);
    } else if (old.number != RK_START_BREAKPOINT) {
        spare(inferior->head, old.gdb_number);
    }
}

static int take_description(RkGdbInstance *instance, const RkMiCall *call)
{
    json_t *description = json_object_get(call->result, "bkpt");
    int number = (int)rk_mi_number(description, "number");
    if (description) {
        g_hash_table_insert(instance->locations, GINT_TO_POINTER(number), json_incref(description));
    }
    return number;
}

bool rk_breakpoint_add_start(RkGdbPool *pool, RkInferior *inferior)
{
    RkBreakpointUse use = {RK_START_BREAKPOINT};
    RK_FOREACH (const RkInferior, other, inferior->instance->inferiors) {
        const RkBreakpointUse *shared =
            other->state < RK_ENDED ? rk_breakpoint_find(other, RK_START_BREAKPOINT) : NULL;
        use.gdb_number = shared ? shared->gdb_number : use.gdb_number;
    }
    // Fortran's compilers write a main of their own, which calls the program under the first names.
    static const char *const names[] = {"MAIN__", "MAIN_", "_QQmain", "main"};
    for (size_t i = 0; i < G_N_ELEMENTS(names) && !use.gdb_number; i++) {
        g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
        g_autofree char *arguments = g_strconcat("--qualified ", names[i], NULL);
        const RkMiCall *call = rk_inferior_send(inferior, batch, "-break-insert", arguments);
        rk_mi_batch_await(batch);
        use.gdb_number = take_description(inferior->instance, call);
    }
    g_hash_table_insert(pool->breakpoints, GUINT_TO_POINTER(RK_START_BREAKPOINT),
                        json_pack("{s:b}", "temporary", true));
    g_array_append_vals(inferior->breakpoints, &use, use.gdb_number != 0);
    return use.gdb_number != 0;
}

static RkMiCall *insert(RkInferior *inferior, const json_t *description, bool may_pend,
                        RkMiBatch *batch)
{
    const char *kind = rk_mi_text(description, "kind"),
               *written_location = rk_mi_text(description, "location"),
               *written_condition = rk_mi_text(description, "condition");
    // A catchpoint's argument may be a regular expression.
    g_autofree char *location = g_str_equal(kind, "catch")
                                    ? g_strdup(written_location)
                                    : rk_convenience_rewrite(inferior, written_location, NULL);
    g_autofree char *condition =
        written_condition ? rk_convenience_rewrite(inferior, written_condition, NULL) : NULL;
    // Rewriting a name for the first time waits for gdb, which must not happen in the middle of a
    // hit.
    const json_t *traced = json_object_get(description, "trace");
    for (size_t i = 0; i < json_array_size(traced); i++) {
        g_free(
            rk_convenience_rewrite(inferior, json_string_value(json_array_get(traced, i)), NULL));
    }
    if (!g_str_equal(kind, "break")) {
        return rk_inferior_type(inferior, batch, "%s %s%s%s", kind, location,
                                condition ? " if " : "", condition ? condition : "");
    }
    g_autofree char *quoted_location = rk_mi_quote(location),
                    *quoted_condition = rk_mi_quote(condition ? condition : "");
    g_autofree char *arguments =
        g_strdup_printf("%s%s%s -- %s", may_pend ? "-f " : "", condition ? "-c " : "",
                        condition ? quoted_condition : "", quoted_location);
    return rk_inferior_send(inferior, batch, "-break-insert", arguments);
}

// Only a line of the program's own source file cannot turn up in a library as well.
static bool may_be_in_library(const RkInferior *inferior, int gdb_number)
{
    g_autoptr(json_t) locations = rk_breakpoint_list_locations(inferior, gdb_number);
    for (size_t i = 0; i < json_array_size(locations); i++) {
        const json_t *location = json_array_get(locations, i);
        if (!rk_path_is_source(rk_mi_text(location, "file")) ||
            rk_library_at(inferior, rk_mi_number(location, "addr"))) {
            return true;
        }
    }
    return json_array_size(locations) == 0;
}

// Returns false if the breakpoint is refused.
static bool tell_added(RkInferior *inferior, const RkBreakpointUse *use, RkAnswers *answers)
{
    const json_t *description = rk_breakpoint_describe(inferior, use);
    const char *kind = rk_mi_text(description, "kind");
    if (g_str_equal(kind, "break")) {
        return rk_diagnose_new_breakpoint(inferior, use, answers);
    }
    rk_inferior_answer(inferior, answers, false, "%s %u: %s",
                       g_str_equal(kind, "catch") ? "Catchpoint" : "Watchpoint", use->number,
                       rk_mi_text(description, "location"));
    return true;
}

// Inserts it through each of @leaders. Returns their calls.
static RkMiBatch *insert_all(const GPtrArray *leaders, const json_t *description)
{
    RkMiBatch *batch = rk_mi_batch_new();
    RK_FOREACH (RkInferior, leader, leaders) {
        insert(leader, description, false, batch);
    }
    rk_mi_batch_await(batch);
    g_autoptr(GPtrArray) unsure = g_ptr_array_new();
    RK_FOREACH (const RkMiCall, call, batch) {
        RkInferior *leader = call->owner;
        int gdb_number = take_description(leader->instance, call);
        bool fails = rk_error_wants_symbols(call->error);
        if (fails || (gdb_number && may_be_in_library(leader, gdb_number)) ||
            g_str_equal(rk_mi_text(description, "kind"), "catch")) {
            rk_libraries_read_eagerly(leader->instance);
            g_ptr_array_extend(unsure, leader->instance->inferiors, NULL, NULL);
        }
    }
    rk_libraries_read_all(unsure);
    g_autoptr(RkMiBatch) again = rk_mi_batch_new();
    for (size_t i = batch->len; i-- > 0;) {
        const RkMiCall *call = batch->pdata[i];
        if (rk_error_wants_symbols(call->error)) {
            insert(call->owner, description, true, again);
            g_ptr_array_remove_index(batch, i);
        }
    }
    rk_mi_batch_await(again);
    RK_FOREACH (const RkMiCall, call, again) {
        take_description(((RkInferior *)call->owner)->instance, call);
    }
    g_ptr_array_extend_and_steal(batch, g_steal_pointer(&again));
    return batch;
}

// A command for the console names its breakpoint only in words, such as "Watchpoint 3: x".
static int find_number(const RkMiCall *call)
{
    const char *words = strstr(call->console->str, "point ");
    int number = (int)rk_mi_number(json_object_get(call->result, "bkpt"), "number");
    return number || !words ? number : (int)g_ascii_strtoll(words + strlen("point "), NULL, 10);
}

static bool is_watchpoint(const RkGdbPool *pool, uint32_t number)
{
    return !rk_text_matches(
        rk_mi_text(g_hash_table_lookup(pool->breakpoints, GUINT_TO_POINTER(number)), "kind"),
        "break catch");
}

// An address, or a line in a variable, may be another in each rank.
static bool is_computed(const json_t *description)
{
    const char *location = rk_mi_text(description, "location");
    return rk_text_matches(rk_mi_text(description, "kind"), "break") &&
           (*location == '*' || strchr(location, '$'));
}

// A refusal may delete gdb's breakpoint, so all that are meant get their use first.
static void distribute(const RkMiCall *call, RkBreakpointUse use, const GPtrArray *meant,
                       RkAnswers *answers)
{
    RK_FOREACH (RkInferior, inferior, meant) {
        if (call->error) {
            rk_inferior_answer(inferior, answers, true, "%s", call->error);
        } else {
            g_array_append_val(inferior->breakpoints, use);
        }
    }
    RK_FOREACH (RkInferior, inferior, meant) {
        if (!call->error && !tell_added(inferior, &use, answers)) {
            rk_breakpoint_retire(inferior, rk_breakpoint_find(inferior, use.number));
        }
    }
}

void rk_breakpoint_add(RkGdbPool *pool, const GPtrArray *inferiors, json_t *description,
                       RkAnswers *answers)
{
    uint32_t number = json_integer_value(json_object_get(description, "number"));
    g_hash_table_insert(pool->breakpoints, GUINT_TO_POINTER(number), json_incref(description));
    if (rk_breakpoint_is_in_python(description) &&
        json_is_true(json_object_get(description, "formatted"))) {
        RK_FOREACH (const RkInferior, inferior, inferiors) {
            rk_inferior_answer(inferior, answers, true, "Python has no printf; use `trace`.");
        }
        return;
    }
    if (rk_breakpoint_is_in_python(description)) {
        rk_python_add_breakpoint(inferiors, description, answers);
        return;
    }
    // A watchpoint is in one inferior's memory.
    bool watches = is_watchpoint(pool, number), is_shared = !watches && !is_computed(description);
    g_autoptr(GPtrArray) leaders = g_ptr_array_new();
    g_autoptr(GHashTable) instances = g_hash_table_new(NULL, NULL),
                          heads = g_hash_table_new(NULL, NULL);
    RK_FOREACH (RkInferior, inferior, inferiors) {
        rk_libraries_read_users(pool, inferior);
        g_hash_table_add(heads, inferior->head);
        if (g_hash_table_add(instances, inferior->instance) || !is_shared) {
            g_ptr_array_add(leaders, inferior);
        }
    }
    if (watches) {
        g_ptr_array_unref(rk_libraries_read_stacks(inferiors));
    }
    g_autoptr(RkMiBatch) calls = insert_all(leaders, description);
    RK_FOREACH (const RkMiCall, call, calls) {
        RkBreakpointUse use = {number, find_number(call)};
        // gdb was given it only to check it. A vendor's tests it itself, in each thread of a warp.
        if (!watches && !((RkInferior *)call->owner)->instance->vendor &&
            (use.condition = rk_text_intern(rk_mi_text(description, "condition")))) {
            rk_gdb_send(call->gdb, NULL, NULL, "-break-condition %d", use.gdb_number);
        }
        g_autoptr(GPtrArray) meant = g_ptr_array_new();
        RK_FOREACH (RkInferior, inferior, ((RkInferior *)call->owner)->instance->inferiors) {
            if (is_shared ? g_hash_table_contains(heads, inferior) : inferior == call->owner) {
                g_ptr_array_add(meant, inferior);
            } else if (is_shared && !g_hash_table_contains(heads, inferior->head)) {
                spare(inferior, use.gdb_number);
            }
        }
        distribute(call, use, meant, answers);
    }
}

void rk_breakpoint_change(RkGdbPool *pool, const GPtrArray *inferiors, uint32_t number,
                          const char *change, const char *value, RkAnswers *answers)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    bool is_our_condition = g_str_equal(change, "condition") && !is_watchpoint(pool, number);
    RK_FOREACH (RkInferior, inferior, inferiors) {
        RkBreakpointUse *use = rk_breakpoint_find(inferior, number);
        if (!use) {
            continue;
        }
        if (rk_text_matches(change, "enable disable")) {
            use->is_disabled = g_str_equal(change, "disable");
        }
        if (g_str_equal(change, "delete")) {
            rk_breakpoint_retire(inferior, use);
        } else if (g_str_equal(change, "ignore")) {
            use->n_to_ignore = g_ascii_strtoull(value, NULL, 10);
        } else if (!use->gdb_number) {
            use->condition = !is_our_condition ? use->condition
                             : *value          ? rk_text_intern(value)
                                               : NULL;
            rk_python_send_orders(inferior->head);
        } else {
            g_autofree char *own = rk_convenience_rewrite(inferior, value, NULL);
            rk_inferior_type(inferior, batch, "%s %d %s", change, use->gdb_number, own);
            if (is_our_condition && !inferior->instance->vendor) {
                rk_gdb_send(inferior->instance->gdb, NULL, NULL, "-break-condition %d",
                            use->gdb_number);
            }
        }
    }
    rk_mi_batch_await(batch);
    RK_FOREACH (const RkMiCall, call, batch) {
        RkInferior *inferior = call->owner;
        if (call->error) {
            rk_inferior_answer(inferior, answers, true, "%s", call->error);
        } else if (is_our_condition) {
            RkBreakpointUse *use = rk_breakpoint_find(inferior, number);
            const char *condition = *value ? rk_text_intern(value) : NULL;
            use->condition = inferior->instance->vendor ? NULL : condition;
            json_object_set_new(rk_breakpoint_describe(inferior, use), "condition",
                                condition ? json_string(condition) : json_null());
        }
    }
}

void rk_breakpoint_count(const GPtrArray *inferiors, uint32_t number, RkAnswers *answers)
{
    RK_FOREACH (const RkInferior, inferior, inferiors) {
        const RkBreakpointUse *use = rk_breakpoint_find(inferior, number);
        if (use) {
            g_autofree char *ignoring = g_strdup_printf(", ignores the next %u", use->n_to_ignore);
            rk_inferior_answer(inferior, answers, false, "hit %u time%s%s", use->n_hits,
                               use->n_hits == 1 ? "" : "s", use->n_to_ignore ? ignoring : "");
        }
    }
}

static void tell_functions(const RkMiCall *call, const char *wanted_file, RkAnswers *answers)
{
    const json_t *files = json_object_get(json_object_get(call->result, "symbols"), "debug");
    if (call->error) {
        rk_inferior_answer(call->owner, answers, true, "%s", call->error);
    }
    for (size_t i = 0; i < json_array_size(files); i++) {
        const json_t *file = json_array_get(files, i), *symbols = json_object_get(file, "symbols");
        const char *path = rk_mi_text(file, "fullname");
        bool is_wanted = path && (!wanted_file || g_str_has_suffix(path, wanted_file));
        for (size_t j = 0; is_wanted && j < json_array_size(symbols); j++) {
            rk_inferior_answer(call->owner, answers, false,
                               strchr(rk_text_basename(path), ' ') ? "'%s':%s" : "%s:%s",
                               rk_text_basename(path),
                               rk_mi_text(json_array_get(symbols, j), "name"));
        }
    }
}

void rk_breakpoint_list_functions(const GPtrArray *inferiors, const char *pattern,
                                  RkAnswers *answers)
{
    const char *colon = strchr(pattern, ':');
    bool has_file = colon && colon[1] != ':';
    g_autofree char *file = has_file ? g_strdup_printf("%s%.*s", *pattern == '/' ? "" : "/",
                                                       (int)(colon - pattern), pattern)
                                     : NULL;
    g_autofree char *quoted = rk_mi_quote(has_file ? colon + 1 : pattern);
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    g_autoptr(GHashTable) instances = g_hash_table_new(NULL, NULL);
    RK_FOREACH (RkInferior, inferior, inferiors) {
        if (g_hash_table_add(instances, inferior->instance)) {
            g_autofree char *arguments = g_strconcat("--name ", quoted, NULL);
            rk_libraries_read_users(inferior->pool, inferior);
            rk_inferior_send(inferior, batch, "-symbol-info-functions", arguments);
        }
    }
    rk_mi_batch_await(batch);
    RK_FOREACH (const RkMiCall, call, batch) {
        tell_functions(call, file, answers);
    }
}

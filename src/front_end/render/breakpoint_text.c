#include "front_end/render/breakpoint_text.h"

#include "common/base/text.h"
#include "front_end/render/content_text.h"
#include "front_end/render/diagnostic_text.h"
#include "front_end/render/hit_path_text.h"
#include "front_end/render/python_text.h"
#include "front_end/render/wording.h"

#include <string.h>

static const char *name_kind(RkBreakpointKind kind)
{
    return rk_breakpoint_kind_is_tracepoint(kind)   ? "Tracepoint"
           : rk_breakpoint_kind_is_watchpoint(kind) ? "Watchpoint"
           : kind == RK_BREAKPOINT_CATCH            ? "Catchpoint"
                                                    : "Breakpoint";
}

const char *rk_breakpoint_command_name(const RkBreakpointSpec *spec)
{
    return !spec->is_temporary                 ? rk_breakpoint_kinds.values[spec->kind]
           : spec->kind == RK_BREAKPOINT_CATCH ? "tcatch"
                                               : "tbreak";
}

char *rk_breakpoint_format_arguments(const RkBreakpointSpec *spec, bool is_exact)
{
    const char *location = spec->location;
    GString *text =
        g_string_new(*location == '/' && !is_exact ? rk_text_basename(location) : location);
    size_t count = spec->expressions ? g_strv_length(spec->expressions) : 0;
    for (size_t i = 0; i < count; i++) {
        g_string_append_printf(text, "%s %s", i || spec->kind == RK_BREAKPOINT_DPRINTF ? "," : "",
                               spec->expressions[i]);
    }
    // If there were no comma at all, `trace` would split the expression at its spaces.
    if (is_exact && count == 1 && spec->kind == RK_BREAKPOINT_TRACE) {
        g_string_append_c(text, ',');
    }
    if (spec->threads) {
        g_string_append_printf(text, " thread %s", spec->threads);
    }
    if (spec->condition) {
        g_string_append_printf(text, " if %s", spec->condition);
    }
    return g_string_free(text, false);
}

// Frees @lines, each of which begins with a newline. Returns them without the first one, or NULL.
static char *finish_advice(GString *lines)
{
    bool is_empty = lines->len == 0;
    return g_string_free(is_empty ? lines : g_string_erase(lines, 0, 1), is_empty);
}

static void append_status_advice(const RkBreakpointStatus *status, GString *text)
{
    rk_diagnostics_append_lines(status->diagnostics, text);
    if (status->may_be_python) {
        const char *dot = strrchr(status->location, '.');
        g_string_append_printf(text, "\nFor a Python function, write FILE.py:%s.",
                               dot ? dot + 1 : status->location);
    }
}

char *rk_breakpoint_status_advice(const RkBreakpointStatus *status)
{
    GString *lines = g_string_new(NULL);
    append_status_advice(status, lines);
    return finish_advice(lines);
}

static const char *describe_state(const RkBreakpointStatus *status)
{
    switch (status->state) {
    case RK_BREAKPOINT_PENDING:
        return status->is_update ? " is still pending."
               : rk_list_length(status->diagnostics) > 0
                   ? " is pending."
                   : " is pending: nothing that is loaded so far has that place";
    case RK_BREAKPOINT_AWAITS_PYTHON:
        return " is pending until the next Python line runs.";
    case RK_BREAKPOINT_IN_KERNEL:
        return ", once its kernel is loaded";
    default:
        return "";
    }
}

static void describe_status(const void *body, GString *text)
{
    const RkBreakpointStatus *status = body;
    const char *title = name_kind(status->kind);
    if (status->state == RK_BREAKPOINT_REFUSED) {
        g_string_append_printf(text, "Nothing can stop at %s.", status->location);
    } else if (!rk_breakpoint_kind_is_in_code(status->kind)) {
        g_string_append_printf(text, "%s %u: %s", title, status->number, status->location);
    } else {
        bool has_arrived = status->is_update && !rk_breakpoint_state_is_pending(status->state);
        g_autofree char *line =
            status->file ? g_strdup_printf("%s:%u", status->file, status->line) : NULL;
        g_string_append_printf(text, "%s %u %s %s%s", title, status->number,
                               has_arrived ? "is now at" : "at", line ? line : status->location,
                               describe_state(status));
    }
    if (status->threads && status->state != RK_BREAKPOINT_REFUSED) {
        g_string_append_printf(text, " (for thread %s%s)", status->threads,
                               status->lacks_threads ? ", which does not exist now" : "");
    }
    append_status_advice(status, text);
}

static void describe_unsupported(const void *body, GString *text)
{
    const RkBreakpointUnsupported *unsupported = body;
    switch (unsupported->reason) {
    case RK_UNSUPPORTED_PYTHON_NO_HOOK:
        g_string_append_printf(text, "It cannot stop at Python lines, since %s.",
                               rk_python_obstacle_describe(unsupported->obstacle));
        break;
    case RK_UNSUPPORTED_PYTHON_CATCH:
        g_string_append_printf(
            text,
            "It cannot catch Python's exceptions, since %s. For those of C++, use `catch throw`.",
            rk_python_obstacle_describe(unsupported->obstacle));
        break;
    case RK_UNSUPPORTED_PYTHON_FULL:
        g_string_append(text, "Its Python has no room for more breakpoints; delete some.");
        break;
    case RK_UNSUPPORTED_FLOAT_TRAPS:
        g_string_append(
            text,
            "Catching NaNs needs a live process on x86-64, under a plain gdb that "
            "can load Rankle's library. For a GPU program's host code, start with --debugger gdb.");
        break;
    case RK_UNSUPPORTED_LATE_FLOAT_TRAPS:
        g_string_append(text, "A replay must have that catchpoint from its start. Type `start` to "
                              "begin again, and set it then.");
        break;
    }
}

static char *list_unfollowed_children(const RkBreakpointNeverHit *never_hit)
{
    GString *list = g_string_new(NULL);
    for (char **name = never_hit->unfollowed_children; name && *name; name++) {
        g_string_append_printf(list, "%s%s", list->len ? ", " : "", *name);
    }
    if (never_hit->has_unsupported_workers) {
        g_string_append_printf(list, "%sany under a GPU's debugger", list->len ? ", " : "");
    }
    if (never_hit->worker_limit) {
        g_string_append_printf(list, "%sthe workers past the first %u", list->len ? ", " : "",
                               never_hit->worker_limit);
    }
    return g_string_free(list, false);
}

static void append_never_hit_advice(const RkBreakpointNeverHit *never_hit, GString *text)
{
    if (never_hit->reason == RK_NEVER_LOADED) {
        g_string_append(
            text,
            "\nA kernel is loaded by its first launch at the latest. So it was not launched, or "
            "the "
            "launch failed, which `rankle check --tool gpu-api` shows; or that line has no code.");
    }
    rk_diagnostics_append_lines(never_hit->diagnostics, text);
    g_autofree char *names = list_unfollowed_children(never_hit);
    if (*names) {
        g_string_append_printf(text,
                               "\nIt may have run in a child that was not followed: %s. Debug "
                               "another program with --program NAME.",
                               names);
    }
    if (never_hit->may_predate_attach) {
        g_string_append(text,
                        "\nIt may have run before Rankle attached, or in a short-lived "
                        "forked child. In a job that `rankle debug` launches, both are seen.");
    }
}

char *rk_breakpoint_never_hit_advice(const RkBreakpointNeverHit *never_hit)
{
    GString *lines = g_string_new(NULL);
    append_never_hit_advice(never_hit, lines);
    return finish_advice(lines);
}

static void describe_never_hit(const void *body, GString *text)
{
    static const char *const reasons[] = {
        [RK_NEVER_PLACED] = ".",
        [RK_NEVER_REACHED] = ": it was in place, but not reached after it was set.",
        [RK_NEVER_REACHED_OR_TRUE] = ": it was not reached, or its condition was false.",
        [RK_NEVER_REACHED_OR_TRUE_PYTHON] =
            ": it was not reached after it was set, or its condition was false.",
        [RK_NEVER_IMPORTED] = ": that file was never imported.",
        [RK_NEVER_RAISED] = ": no exception of that name came to your code. Check the name.",
        [RK_NEVER_TRACED] = ": the program had set a trace function of its own.",
        [RK_NEVER_LOADED] = ": its kernel was never loaded.",
        [RK_NEVER_REACHED_OR_LOADED] =
            ": it was not reached on the host, and no kernel with that code was loaded.",
    };
    const RkBreakpointNeverHit *never_hit = body;
    g_string_append_printf(text, "%s %u %s %s was never hit", name_kind(never_hit->kind),
                           never_hit->number, never_hit->kind == RK_BREAKPOINT_CATCH ? "for" : "at",
                           never_hit->location);
    if (never_hit->reason == RK_NEVER_TRUE) {
        g_string_append_printf(text, ": it was reached %s%" G_GINT64_FORMAT " time%s, but ",
                               never_hit->may_be_reached_more ? "at least " : "",
                               never_hit->n_reached, never_hit->n_reached == 1 ? "" : "s");
        if (never_hit->threads) {
            g_string_append_printf(text, "never in thread %s%s.", never_hit->threads,
                                   never_hit->has_condition ? " with its condition true" : "");
        } else {
            g_string_append(text, "its condition was false.");
        }
    } else {
        g_string_append(text, reasons[never_hit->reason]);
        if (never_hit->threads) {
            g_string_append_printf(text, " Only thread %s counted.", never_hit->threads);
        }
    }
    append_never_hit_advice(never_hit, text);
}

static void describe_hit_count(const void *body, GString *text)
{
    const RkHitCount *count = body;
    g_string_append_printf(text, "hit %u time%s", count->n_hits, count->n_hits == 1 ? "" : "s");
    if (count->n_to_ignore) {
        g_string_append_printf(text, ", ignores the next %u", count->n_to_ignore);
    }
}

static void describe_path(const void *body, GString *text)
{
    const RkBreakpointPath *found = body;
    g_string_append_printf(text, "%s %u ", name_kind(found->kind), found->number);
    rk_hit_path_describe(&found->path, text);
    g_string_append_c(text, '.');
}

static const char *find_remedy(const RkSlowBreakpoint *slow)
{
    if (slow->is_software_watchpoint) {
        return "Watch a few numbers in memory instead, as with `watch -l a[3]`, or `disable` it "
               "until the place of interest is near.";
    }
    switch (slow->path.reason) {
    case RK_TRAP_SYNTAX:
    case RK_TRAP_CALL:
    case RK_TRAP_NAME:
    case RK_TRAP_TYPE:
    case RK_TRAP_TOO_LONG:
        return "Use only the program's own numbers and pointers, or begin the condition with a "
               "test of those that is seldom true.";
    case RK_TRAP_OPTIMISED_OUT:
    case RK_TRAP_NO_ROOM:
    case RK_TRAP_SHARED:
        return "Try a line nearby, or one that runs less often.";
    default:
        return "Move it to a place that is reached less often, or `disable` it until it is needed.";
    }
}

static void describe_slow(const void *body, GString *text)
{
    const RkSlowBreakpoint *slow = body;
    g_string_append_printf(text, "%s %u takes at least %u%% of the run's time. ",
                           name_kind(slow->kind), slow->number, slow->percent);
    if (slow->is_software_watchpoint) {
        g_string_append(text,
                        "The processor cannot watch that, so gdb runs one instruction at a time");
    } else if (slow->path.reason) {
        g_string_append(text, "It ");
        rk_hit_path_describe(&slow->path, text);
    } else {
        g_string_append(text, "It traps very often");
    }
    g_string_append_printf(text, ".\n%s", find_remedy(slow));
}

// Gives a line for each hit, like that of an RkTraceHit.
static void describe_trace_batch(const void *body, GString *text)
{
    const RkTraceBatch *batch = body;
    size_t n_kinds = 0, n_bytes = 0;
    const uint8_t *kinds = batch->kinds ? g_bytes_get_data(batch->kinds, &n_kinds) : NULL;
    const uint64_t *value = batch->values ? g_bytes_get_data(batch->values, &n_bytes) : NULL;
    if (n_kinds != (batch->expressions ? g_strv_length(batch->expressions) : 0) ||
        n_bytes != batch->n_hits * n_kinds * sizeof *value) {
        return;
    }
    g_autofree char *start = g_strdup_printf("Trace %u, hit ", batch->number);
    for (uint32_t hit = 0; hit < batch->n_hits; hit++) {
        g_string_append(text, start);
        rk_traced_value_format(RK_TRACED_UNSIGNED, batch->first_hit + hit, text);
        for (size_t i = 0; value && i < n_kinds; i++) {
            g_string_append(g_string_append(text, i ? ", " : ": "), batch->expressions[i]);
            rk_traced_value_format(kinds[i], *value++, g_string_append(text, " = "));
        }
        g_string_append_c(text, '\n');
    }
}

static void describe_trace_hit(const void *body, GString *text)
{
    const RkTraceHit *hit = body;
    g_string_append_printf(text, "Trace %u, hit %u", hit->number, hit->hit);
    if (hit->output) {
        g_string_append_printf(text, ": %s", hit->output);
    }
    for (size_t i = 0; i < rk_list_length(hit->values); i++) {
        const RkTracedValue *traced = hit->values->pdata[i];
        const char *result = traced->error ? traced->error : traced->value;
        g_string_append_printf(text, "%s %s%s %s", i ? "," : ":", traced->expression,
                               traced->error ? ":" : " =", result ? result : "");
        rk_content_describe(traced->content, text);
    }
}

static void describe_matching_function(const void *body, GString *text)
{
    const RkMatchingFunction *match = body;
    g_string_append_printf(text, "%s:%s", match->file, match->function);
}

static void describe_notice(const void *body, GString *text)
{
    const RkBreakpointNotice *notice = body;
    switch (notice->kind) {
    case RK_BREAKPOINT_NOTICE_DEFERRED:
        g_string_append_printf(text, "Breakpoint %u will be set when the job starts.",
                               notice->number);
        break;
    case RK_BREAKPOINT_NOTICE_NOT_SET:
        g_string_append_printf(text, "Breakpoint %u is not set: %s", notice->number,
                               notice->detail);
        break;
    case RK_BREAKPOINT_NOTICE_DELETED:
        g_string_append_printf(text, "Deleted breakpoint %u.", notice->number);
        break;
    case RK_BREAKPOINT_NOTICE_WILL_IGNORE:
        g_string_append_printf(text, "Will ignore the next %u hits of breakpoint %u.",
                               notice->count, notice->number);
        break;
    case RK_BREAKPOINT_NOTICE_NONE_SET:
        g_string_append(text, "There are no breakpoints.");
        break;
    case RK_BREAKPOINT_NOTICE_SAVED:
    case RK_BREAKPOINT_NOTICE_SAVED_TRACEPOINTS:
        g_string_append_printf(text, "Saved %u %s%s to %s.", notice->count,
                               notice->kind == RK_BREAKPOINT_NOTICE_SAVED ? "breakpoint"
                                                                          : "tracepoint",
                               notice->count == 1 ? "" : "s", notice->detail);
        break;
    }
}

static void describe_listing(const void *body, GString *text)
{
    const RkBreakpointListing *listing = body;
    g_autofree char *arguments = rk_breakpoint_format_arguments(&listing->spec, false);
    g_string_append_printf(text, "%u  %s %s%s, ", listing->spec.number,
                           rk_breakpoint_command_name(&listing->spec), arguments,
                           listing->is_disabled ? " (disabled)" : "");
    if (listing->count) {
        describe_hit_count(listing->count, text);
    } else {
        g_string_append(text, "in no rank now");
    }
    if (listing->commands) {
        g_string_append_printf(text, "\n%s", listing->commands);
    }
}

const RkWording rk_breakpoint_wordings[] = {
    {&rk_breakpoint_status_schema, describe_status},
    {&rk_breakpoint_unsupported_schema, describe_unsupported},
    {&rk_breakpoint_never_hit_schema, describe_never_hit},
    {&rk_hit_count_schema, describe_hit_count},
    {&rk_breakpoint_path_schema, describe_path},
    {&rk_slow_breakpoint_schema, describe_slow},
    {&rk_trace_batch_schema, describe_trace_batch},
    {&rk_trace_hit_schema, describe_trace_hit},
    {&rk_matching_function_schema, describe_matching_function},
    {&rk_breakpoint_notice_schema, describe_notice},
    {&rk_breakpoint_listing_schema, describe_listing},
    {NULL},
};

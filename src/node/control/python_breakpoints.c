#include "node/control/python_breakpoints.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/rank_interface/python_hook.h"
#include "node/control/python_link.h"
#include "node/control/python_values.h"
#include "node/gdb/convenience.h"

#include <string.h>

// Returns the file and what follows it; or NULL.
static char **split_location(const json_t *description)
{
    const char *location = rk_mi_text(description, "location");
    g_autoptr(GRegex) regex =
        g_regex_new("^['\"]?(.+\\.py)['\"]?:([\\w.]+)$", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!location || !g_regex_match(regex, location, 0, &match)) {
        return NULL;
    }
    char *parts[] = {g_match_info_fetch(match, 1), g_match_info_fetch(match, 2), NULL};
    return g_memdup2(parts, sizeof parts);
}

bool rk_breakpoint_is_in_python(const json_t *description)
{
    g_auto(GStrv) parts = split_location(description);
    return parts != NULL;
}

static void append_order(GString *orders, const RkInferior *inferior, const RkBreakpointUse *use)
{
    const json_t *description = rk_breakpoint_describe(inferior, use);
    g_auto(GStrv) parts = split_location(description);
    const json_t *expressions = json_object_get(description, "trace");
    if (!parts) {
        return;
    }
    g_autofree char *condition =
        rk_convenience_expand_rank(use->condition ? use->condition : "", inferior->rank);
    g_autofree char *fields = g_strjoin(RK_PYTHON_FIELD, parts[0], parts[1],
                                        use->is_disabled ? "off" : "on", condition, NULL);
    g_string_append_printf(orders, "%u" RK_PYTHON_FIELD "%s", use->number, fields);
    for (size_t i = 0; i < json_array_size(expressions); i++) {
        g_autofree char *expression =
            rk_convenience_expand_rank(rk_python_field(expressions, i), inferior->rank);
        g_string_append_printf(orders, RK_PYTHON_FIELD "%s", expression);
    }
    g_string_append(orders, RK_PYTHON_RECORD);
}

static bool write_orders(RkInferior *inferior, const GString *orders)
{
    // A forked worker has inherited its parent's count.
    g_autoptr(RkMemory) memory = rk_memory_new(inferior->pid);
    uint32_t generation = 0;
    rk_memory_read(memory, inferior->python.hook + offsetof(RkPythonHook, generation), &generation,
                   sizeof generation);
    size_t half = ++generation % 2;
    return orders->len < RK_PYTHON_TEXT_BYTES &&
           rk_python_write(inferior, offsetof(RkPythonHook, orders) + half * RK_PYTHON_TEXT_BYTES,
                           orders->str, orders->len + 1) &&
           rk_python_write(inferior, offsetof(RkPythonHook, generation), &generation,
                           sizeof generation);
}

bool rk_python_send_orders(RkInferior *inferior)
{
    g_autoptr(GString) orders = g_string_new(NULL);
    RK_FOREACH_VALUE (const RkBreakpointUse, use, inferior->breakpoints) {
        append_order(orders, inferior, use);
    }
    RK_FOREACH (RkInferior, worker, inferior->workers) {
        write_orders(worker, orders);
    }
    return write_orders(inferior, orders);
}

static const char *name_title(const json_t *description)
{
    return json_object_get(description, "trace") ? "Tracepoint" : "Breakpoint";
}

static void take_placement(RkInferior *inferior, const json_t *record, RkAnswers *answers)
{
    uint32_t number = g_ascii_strtoull(rk_python_field(record, 1), NULL, 10);
    RkBreakpointUse *use = rk_breakpoint_find(inferior, number);
    if (!use || use->is_placed) {
        return;
    }
    const json_t *description = rk_breakpoint_describe(inferior, use);
    const char *title = name_title(description), *asked = rk_mi_text(description, "location");
    const char *place = rk_python_field(record, 2), *advice = rk_python_field(record, 3);
    bool is_answer = answers != inferior->pool->log;
    if (g_str_equal(rk_python_field(record, 0), "pending")) {
        if (is_answer || inferior == inferior->head) {
            g_autofree char *text = g_strdup_printf(
                "%s %u at %s is pending.\nNo such file is loaded or in sys.path.%s%s%s", title,
                number, asked, *place ? " Did you mean " : "", place, *place ? "?" : "");
            rk_breakpoint_tell(inferior, use, NULL, text, answers);
        }
    } else if (*place) {
        use->is_placed = true;
        g_autofree char *text = g_strdup_printf("%s %u %s %s\n%s", title, number,
                                                is_answer ? "at" : "is now at", place, advice);
        rk_breakpoint_tell(inferior, use, place, text, answers);
    } else {
        rk_inferior_answer(inferior, answers, true, "Nothing can stop at %s.\n%s", asked, advice);
        rk_breakpoint_retire(inferior, use);
    }
}

void rk_python_take_placements(RkInferior *inferior, const json_t *report, RkAnswers *answers)
{
    for (size_t i = 0; i < json_array_size(report); i++) {
        const json_t *record = json_array_get(report, i);
        if (rk_text_matches(rk_python_field(record, 0), "placed pending")) {
            take_placement(inferior, record, answers);
        }
    }
}

void rk_python_add_breakpoint(const GPtrArray *inferiors, const json_t *description,
                              RkAnswers *answers)
{
    RkBreakpointUse use = {json_integer_value(json_object_get(description, "number")),
                           .condition = rk_text_intern(rk_mi_text(description, "condition"))};
    g_autoptr(GPtrArray) held = g_ptr_array_new();
    RK_FOREACH (RkInferior, inferior, inferiors) {
        const char *obstacle = rk_python_find_obstacle(inferior);
        if (obstacle) {
            rk_inferior_answer(inferior, answers, true, "It cannot stop at Python lines, since %s.",
                               obstacle);
            continue;
        }
        g_array_append_val(inferior->breakpoints, use);
        if (!rk_python_send_orders(inferior->head)) {
            rk_breakpoint_retire(inferior, rk_breakpoint_find(inferior, use.number));
            rk_inferior_answer(inferior, answers, true,
                               "Its Python has no room for more breakpoints; delete some.");
        } else if (rk_python_is_held(inferior)) {
            g_ptr_array_add(held, inferior);
        } else {
            g_autofree char *text = g_strdup_printf(
                "%s %u at %s is pending until the next Python line runs.", name_title(description),
                use.number, rk_mi_text(description, "location"));
            rk_breakpoint_tell(inferior, &use, NULL, text, answers);
        }
    }
    rk_python_ask(held, "sync", "", answers);
}

const char *rk_python_explain_silence(const RkInferior *inferior, const RkBreakpointUse *use)
{
    return inferior->python.is_displaced ? "the program had set a trace function of its own."
           : !use->is_placed             ? "that file was never imported."
           : use->condition ? "it was not reached after it was set, or its condition was false."
                            : "it was in place, but not reached after it was set.";
}

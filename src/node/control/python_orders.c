#include "node/control/python_orders.h"

#include "common/base/scoped.h"
#include "common/rank_interface/python_hook.h"
#include "node/backend/command_ops.h"
#include "node/control/python_link.h"
#include "node/control/rank_breakpoints.h"
#include "node/control/worker_group.h"

// Returns the file, and the line or function in it; or NULL if @location is not in Python.
static char **split_location(const char *location)
{
    g_autoptr(GRegex) regex =
        g_regex_new("^['\"]?(.+\\.py)['\"]?:([\\w.]+)$", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!location || !g_regex_match(regex, location, 0, &match)) {
        return NULL;
    }
    char *parts[] = {g_match_info_fetch(match, 1), g_match_info_fetch(match, 2), NULL};
    return g_memdup2(parts, sizeof parts);
}

// A catchpoint has no file.
static char **split_spec(const RkBreakpointSpec *spec)
{
    const char *filter = rk_breakpoint_exception_filter(spec);
    return filter ? g_strdupv((char *[]){"", (char *)filter, NULL})
                  : split_location(spec->location);
}

bool rk_breakpoint_is_in_python(const RkBreakpointSpec *spec)
{
    g_auto(GStrv) parts = split_spec(spec);
    return parts != NULL;
}

// The helper takes an expression that begins with RK_PYTHON_STEP for the arguments of printf.
static void append_expression(GString *orders, RkInferior *inferior, const char *expression,
                              bool is_printf)
{
    g_autofree char *expanded = inferior->backend->command->expand_for_python(inferior, expression);
    g_string_append_printf(orders, RK_PYTHON_FIELD "%s%s", is_printf ? RK_PYTHON_STEP : "",
                           expanded);
}

static void append_order(GString *orders, RkInferior *inferior, const RkRankBreakpoint *breakpoint)
{
    const RkBreakpointSpec *spec = &breakpoint->spec;
    g_auto(GStrv) parts = split_spec(spec);
    if (!parts) {
        return;
    }
    g_autofree char *fields = g_strjoin(RK_PYTHON_FIELD, parts[0], parts[1],
                                        breakpoint->is_disabled ? "off" : "on", NULL);
    g_string_append_printf(orders, "%u" RK_PYTHON_FIELD "%s", spec->number, fields);
    append_expression(orders, inferior, spec->condition ? spec->condition : "", false);
    for (size_t i = 0; spec->expressions && spec->expressions[i]; i++) {
        append_expression(orders, inferior, spec->expressions[i],
                          spec->kind == RK_BREAKPOINT_DPRINTF);
    }
    g_string_append(orders, RK_PYTHON_RECORD);
}

// The hook has two buffers, so that a running rank never reads a list that is half written.
static bool write_orders(RkInferior *inferior, const GString *orders)
{
    // The count is read from the process, since a forked worker has inherited its parent's.
    g_autoptr(RkMemory) memory = rk_memory_new(inferior->pid);
    uint32_t generation = 0;
    rk_memory_read(memory, rk_python_state(inferior)->hook + offsetof(RkPythonHook, generation),
                   &generation, sizeof generation);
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
    RK_FOREACH_VALUE (const RkRankBreakpoint, breakpoint, rk_rank_breakpoints(inferior)) {
        append_order(orders, inferior, breakpoint);
    }
    RK_FOREACH (RkInferior, worker, rk_workers_list(inferior)) {
        write_orders(worker, orders);
    }
    return write_orders(inferior, orders);
}

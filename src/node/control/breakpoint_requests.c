/* breakpoint_requests.c: serves the requests about breakpoints, watchpoints and tracepoints. */
#include "common/base/scoped.h"
#include "node/control/breakpoints.h"
#include "node/control/rank_call.h"
#include "node/control/workers.h"

static void add_breakpoint(const RkRankCall *call)
{
    rk_breakpoint_add(call->pool, call->inferiors, call->request, call->answers);
    RK_FOREACH (const RkInferior, inferior, call->inferiors) {
        rk_workers_find_new(inferior->head);
    }
}

static void change_breakpoint(const RkRankCall *call)
{
    rk_breakpoint_change(call->pool, call->inferiors, call->number, call->text, call->argument,
                         call->answers);
}

static void count_hits(const RkRankCall *call)
{
    rk_breakpoint_count(call->inferiors, call->number, call->answers);
}

static void list_functions(const RkRankCall *call)
{
    rk_breakpoint_list_functions(call->inferiors, call->text, call->answers);
}

static void count_ignored(const RkRankCall *call)
{
    RK_FOREACH (const RkInferior, inferior, call->inferiors) {
        const RkBreakpointUse *use = rk_breakpoint_find(inferior, call->number);
        if (use && use->n_to_ignore > 0) {
            rk_inferior_answer(inferior, call->answers, false, "%u", use->n_to_ignore);
        }
    }
}

const RkRankHandler rk_breakpoint_handlers[] = {
    {"break", add_breakpoint},
    {"watch", add_breakpoint, true},
    {"change", change_breakpoint},
    {"count", count_hits},
    {"functions", list_functions},
    {"ignored", count_ignored},
    {NULL},
};

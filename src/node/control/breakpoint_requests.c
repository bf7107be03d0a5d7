/* breakpoint_requests.c: serves the requests about breakpoints, watchpoints and tracepoints. */
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/protocol/command_messages.h"
#include "node/control/filter_block.h"
#include "node/control/new_breakpoint.h"
#include "node/control/patch_set.h"
#include "node/control/rank_call.h"
#include "node/control/user_libraries.h"
#include "node/control/workers.h"

static void copy_counts(RkInferior *inferior, uint32_t from, uint32_t to)
{
    const RkRankBreakpoint *old = rk_breakpoint_find(inferior, from);
    RkRankBreakpoint *added = rk_breakpoint_find(inferior, to);
    if (old && added) {
        rk_patch_set_clear(inferior); // A patch keeps counts of its own in the rank.
        added->n_hits = old->n_hits;
        added->n_to_ignore = old->n_to_ignore;
    }
}

static void add_breakpoint(const RkRankCall *call)
{
    const RkAddBreakpoint *request = call->body;
    // A rank that has ended only keeps the breakpoint's ignore count, for the next run.
    if (call->inferiors->len > 0 && ((RkInferior *)call->inferiors->pdata[0])->state == RK_ENDED) {
        RK_FOREACH (const RkInferior, inferior, call->inferiors) {
            rk_rank_breakpoints_add(inferior, &request->spec, 0);
        }
        return;
    }
    rk_breakpoint_add(call->inferiors, &request->spec, call->answers);
    RK_FOREACH (RkInferior, inferior, call->inferiors) {
        if (request->counts_from) {
            copy_counts(inferior, request->counts_from, request->spec.number);
        }
        rk_workers_find_new(inferior->rank_process);
    }
}

static void change_breakpoint(const RkRankCall *call)
{
    rk_breakpoint_change(call->inferiors, call->body, call->answers);
}

static void count_hits(const RkRankCall *call)
{
    uint32_t number = ((const RkCountHits *)call->body)->number;
    RK_FOREACH (RkInferior, inferior, call->inferiors) {
        const RkRankBreakpoint *breakpoint = rk_breakpoint_find(inferior, number);
        if (breakpoint) {
            rk_filter_block_take_counts(inferior);
            rk_filter_block_hand_counts_back(inferior);
            rk_inferior_reply(inferior, call->answers, &rk_hit_count_schema,
                              &(RkHitCount){number, breakpoint->n_hits, breakpoint->n_to_ignore});
        }
    }
}

static void find_path(const RkRankCall *call)
{
    uint32_t number = ((const RkFindPath *)call->body)->number;
    RK_FOREACH (RkInferior, inferior, call->inferiors) {
        const RkRankBreakpoint *breakpoint = rk_breakpoint_find(inferior, number);
        g_auto(RkHitPath) path =
            breakpoint ? rk_patch_set_find_path(inferior, breakpoint) : (RkHitPath){0};
        if (breakpoint && path.kind) {
            rk_inferior_reply(inferior, call->answers, &rk_breakpoint_path_schema,
                              &(RkBreakpointPath){number, breakpoint->spec.kind, path});
        }
    }
}

static void note_traces_taken(const RkRankCall *call)
{
    RK_FOREACH (RkInferior, inferior, call->inferiors) {
        rk_filter_block_note_traces_taken(inferior);
    }
}

static void list_functions(const RkRankCall *call)
{
    const RkListFunctions *request = call->body;
    if (call->inferiors->len == 0) {
        return;
    }
    g_autofree char *suffix =
        request->file ? g_strconcat(*request->file == '/' ? "" : "/", request->file, NULL) : NULL;
    RK_FOREACH (RkInferior, inferior, call->inferiors) {
        rk_libraries_read_users(inferior);
    }
    const RkInferior *first = call->inferiors->pdata[0];
    g_autoptr(GArray) functions =
        first->backend->breakpoint->list_functions(call->inferiors, request->regex);
    RK_FOREACH_VALUE (const RkFoundFunction, function, functions) {
        if (function->error) {
            rk_inferior_refuse(function->inferior, call->answers, &rk_debugger_text_schema,
                               &(RkDebuggerText){function->error});
        } else if (!suffix || g_str_has_suffix(function->path, suffix)) {
            RkMatchingFunction match = {rk_text_intern(rk_text_basename(function->path)),
                                        function->name};
            rk_inferior_reply(function->inferior, call->answers, &rk_matching_function_schema,
                              &match);
        }
    }
}

const RkRankHandler rk_breakpoint_handlers[] = {
    {.schema = &rk_add_breakpoint_schema, .run = add_breakpoint},
    {.schema = &rk_add_watchpoint_schema, .run = add_breakpoint, .needs_stop = true},
    {.schema = &rk_change_breakpoint_schema, .run = change_breakpoint},
    {.schema = &rk_count_hits_schema, .run = count_hits},
    {.schema = &rk_find_path_schema, .run = find_path},
    {.schema = &rk_traces_taken_schema, .run = note_traces_taken},
    {.schema = &rk_list_functions_schema, .run = list_functions},
    {NULL},
};

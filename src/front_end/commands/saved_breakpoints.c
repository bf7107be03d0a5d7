#include "front_end/commands/saved_breakpoints.h"

#include "common/base/scoped.h"
#include "front_end/commands/block_lines.h"
#include "front_end/render/breakpoint_text.h"
#include "front_end/session/app_states.h"
#include "front_end/session/job_breakpoints.h"

// Returns the ranks to write before "::", or NULL if there are none. They are always written, since
// the focus may be any when the file is read. A rank that has used a temporary breakpoint up, or
// has left a watchpoint's scope, is not among them.
static char *format_scope(const RkSession *session, const RkBreakpoint *breakpoint,
                          const RkAnswers *counts)
{
    g_autoptr(RkSelection) having = rk_selection_new();
    RK_FOREACH (const RkAnswer, count, counts->items) {
        rk_selection_add(having, rk_apps_find(session->apps, count->app), count->ranks);
    }
    g_autoptr(RkSelection) all = rk_selection_new_whole(session->apps),
                           live = rk_selection_in_state(all, RK_IS_LIVE),
                           lacking = rk_selection_subtract(live, having);
    rk_selection_add_all(lacking, breakpoint->used_up);
    if (!breakpoint->ranks && lacking->len == 0) {
        return g_strdup("$all");
    }
    g_autoptr(RkSelection) ranks =
        rk_selection_subtract(breakpoint->ranks ? breakpoint->ranks : all, lacking);
    return ranks->len > 0 ? rk_selection_format(ranks, true, SIZE_MAX) : NULL;
}

// Returns those of @counts that have hits to ignore, merged by that number alone; and the errors.
static RkAnswers *merge_ignore_counts(const RkAnswers *counts)
{
    RkAnswers *merged = rk_answers_new();
    RK_FOREACH (const RkAnswer, answer, counts->items) {
        const RkHitCount *count = rk_answer_as(answer, &rk_hit_count_schema);
        if (!count) {
            rk_answers_add(merged, answer);
        } else if (count->n_to_ignore > 0) {
            RkAnswer without_hits = *answer;
            without_hits.body = &(RkHitCount){.n_to_ignore = count->n_to_ignore};
            rk_answers_add(merged, &without_hits);
        }
    }
    return merged;
}

static void append_ignore_counts(const RkSession *session, const RkAnswers *counts, GString *text)
{
    g_autoptr(RkAnswers) merged = merge_ignore_counts(counts);
    RK_FOREACH (const RkAnswer, answer, merged->items) {
        g_autofree char *ranks = rk_rank_set_format(answer->ranks);
        const RkHitCount *count = rk_answer_as(answer, &rk_hit_count_schema);
        const RkApp *app = rk_apps_find(session->apps, answer->app);
        if (!count || !app) {
            g_string_append_printf(text, "# The ignore count of ranks %s is not known.\n", ranks);
        } else if (rk_rank_set_count(answer->ranks) == rk_app_count_ranks(app)) {
            g_string_append_printf(text, "ignore $%s::$bpnum %u\n", app->name, count->n_to_ignore);
        } else {
            g_string_append_printf(text, "ignore $%s{%s}::$bpnum %u\n", app->name, ranks,
                                   count->n_to_ignore);
        }
    }
}

// Returns false if no rank has the breakpoint any more.
static bool append_breakpoint(RkSession *session, const RkBreakpoint *breakpoint, GString *text)
{
    g_autoptr(RkAnswers) counts = rk_session_count_hits(session, breakpoint->spec.number);
    g_autofree char *scope = format_scope(session, breakpoint, counts),
                    *arguments = rk_breakpoint_format_arguments(&breakpoint->spec, true);
    if (!scope) {
        return false;
    }
    g_string_append_printf(text, "%s %s::%s\n", rk_breakpoint_command_name(&breakpoint->spec),
                           scope, arguments);
    append_ignore_counts(session, counts, text);
    if (breakpoint->commands) {
        g_string_append(text, "commands $bpnum\n");
        rk_block_lines_format(breakpoint->commands, 2, text);
        g_string_append(text, "end\n");
    }
    if (breakpoint->is_disabled) {
        g_string_append(text, "disable $bpnum\n");
    } else if (breakpoint->off_in->len > 0) {
        g_autofree char *ranks = rk_selection_format(breakpoint->off_in, true, SIZE_MAX);
        g_string_append_printf(text, "disable %s::$bpnum\n", ranks);
    }
    return true;
}

unsigned rk_breakpoints_format(RkSession *session, bool takes_only_traces, GString *text)
{
    unsigned count = 0;
    RK_FOREACH (const RkBreakpoint, breakpoint, session->breakpoints) {
        if (!takes_only_traces || rk_breakpoint_kind_is_tracepoint(breakpoint->spec.kind)) {
            count += append_breakpoint(session, breakpoint, text);
        }
    }
    return count;
}

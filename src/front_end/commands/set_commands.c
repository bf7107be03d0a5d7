#include "front_end/commands/set_commands.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/session/app_requests.h"
#include "front_end/session/expressions.h"
#include "front_end/session/requests.h"
#include "front_end/session/sets.h"
#include "node/runtimes/mpi_calls.h"
#include "node/symbols/names.h"

void rk_reply_show_set(RkReply *reply, const char *name, const RkSelection *set)
{
    g_autofree char *text = rk_selection_format(set, true, SIZE_MAX);
    rk_session_say(reply->answers, set->len == 1 ? set : NULL, false, "%s: %s", name,
                   *text ? text : "no rank");
    reply->is_report = true;
}

void rk_reply_show_focus(RkReply *reply, const RkSession *session)
{
    g_autoptr(RkSelection) focus = rk_session_focus(session);
    rk_reply_show_set(reply, "Focus", focus);
}

static bool run_focus(const RkInvocation *call, GError **error)
{
    RkSession *session = call->session;
    if (*call->arguments && !rk_session_focus_on(session, call->arguments, error)) {
        return false;
    }
    rk_reply_show_focus(call->reply, session);
    return true;
}

static RkSelection *select_where(const RkInvocation *call, const char *condition, GError **error)
{
    bool has_value = false;
    g_autoptr(RkSelection) set =
        rk_test_condition(call->session, call->ranks, condition, &has_value, call->reply->answers);
    if (!has_value) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE,
                    "no rank could evaluate that, so the set is not defined");
    }
    return has_value ? g_steal_pointer(&set) : NULL;
}

static bool passes_through(const RkStack *stack, const char *place)
{
    RK_FOREACH_VALUE (const RkFrame, frame, stack->frames) {
        g_autofree char *line = rk_frame_format_line(frame);
        RkMpiCall call;
        if (g_strcmp0(line, place) == 0 || g_strcmp0(frame->function, place) == 0 ||
            (frame->function && g_str_equal(rk_name_shorten(frame->function), place)) ||
            (rk_mpi_call_from_function(frame->function, false, &call) &&
             g_str_equal(call.name, place))) {
            return true;
        }
    }
    return false;
}

static RkSelection *select_at(const RkInvocation *call, const char *place, GError **error)
{
    g_autoptr(RkSelection) set = rk_selection_new();
    RK_FOREACH_VALUE (const RkAppRanks, part, call->ranks) {
        g_autoptr(RkReport) report = rk_app_sample(part->app, part->ranks, false, error);
        if (!report) {
            return NULL;
        }
        RK_FOREACH (const RkStack, stack, report->stacks) {
            if (!stack->child && (!stack->exception || rk_stack_is_fatal_traceback(stack)) &&
                passes_through(stack, place)) {
                rk_selection_add(set, part->app, stack->ranks);
            }
        }
    }
    return g_steal_pointer(&set);
}

static bool run_defset(const RkInvocation *call, GError **error)
{
    RkSession *session = call->session;
    const char *definition, *rest;
    g_autofree char *name = rk_take_word(call->arguments, &definition),
                    *word = rk_take_word(definition, &rest);
    if (!rk_session_check_set_name(session, name, error)) {
        return false;
    }
    RkRunStateMask state = g_str_equal(word, "stopped")   ? RK_IS_STOPPED
                           : g_str_equal(word, "running") ? RK_IS_RUNNING
                           : g_str_equal(word, "ended")   ? RK_IS_ENDED
                                                          : 0;
    g_autoptr(RkSelection) set =
        g_str_equal(word, "where")        ? select_where(call, rest, error)
        : rk_text_matches(word, "at in")  ? select_at(call, rest, error)
        : g_str_equal(definition, "none") ? rk_selection_new()
        : state                           ? rk_selection_in_state(call->ranks, state)
                : rk_selection_parse(definition, session->apps, session->sets, error);
    if (set) {
        bool has_errors = call->reply->answers->items->len > 0;
        rk_session_define_set(session, name, set);
        rk_reply_show_set(call->reply, name, set);
        call->reply->is_report = !has_errors;
    }
    return set != NULL;
}

static bool view(const RkInvocation *call, const char *text, GError **error)
{
    g_autoptr(RkSelection) set =
        rk_selection_parse(text, call->session->apps, call->session->sets, error);
    if (set) {
        rk_reply_show_set(call->reply, text, set);
    }
    return set != NULL;
}

static bool run_viewset(const RkInvocation *call, GError **error)
{
    if (*call->arguments) {
        return view(call, call->arguments, error);
    }
    g_autoptr(GPtrArray) names = rk_selection_list_names(call->session->apps, call->session->sets);
    RK_FOREACH (const char, name, names) {
        view(call, name, NULL);
    }
    return true;
}

static bool run_status(const RkInvocation *call, GError **error G_GNUC_UNUSED)
{
    RK_FOREACH_VALUE (const RkAppRanks, part, call->ranks) {
        RK_FOREACH (const RkAnswer, state, part->app->states->items) {
            RkAnswer some = *state;
            g_autoptr(RkRankSet) ranks = some.ranks = rk_rank_set_copy(state->ranks);
            rk_rank_set_keep(ranks, part->ranks);
            if (!rk_rank_set_is_empty(ranks)) {
                rk_answers_add(call->reply->answers, &some);
            }
        }
    }
    rk_answers_sort(call->reply->answers);
    return true;
}

const RkDebugCommand rk_set_commands[] = {
    {"focus", "", "[SET]",
     "Choose the ranks that commands go to: 0-3, $a{1,3..5}, $bad or $all; or their threads: "
     "$a{*:2..7}",
     run_focus, RK_NEEDS_APP},
    {"defset", "",
     "$NAME SET | where CONDITION | at FUNCTION | at FILE:LINE | stopped | running | none",
     "Name a set: by its ranks, a condition, or a place in the stacks", run_defset,
     RK_NEEDS_APP | RK_NEEDS_ARGUMENTS},
    {"viewset", "", "[SET]", "Show a set, or all", run_viewset, RK_NEEDS_APP},
    {"status", "", "", "Show who runs, and where the others have stopped", run_status,
     RK_NEEDS_APP},
    {NULL},
};

#include "front_end/commands/report_commands.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/protocol/inspect_messages.h"
#include "front_end/commands/gdb_commands.h"
#include "front_end/session/app_requests.h"
#include "front_end/session/app_states.h"
#include "front_end/session/requests.h"

// Returns the text on the ranks of @part, or NULL on failure.
typedef char *Describe(const RkAppRanks *part, const RkRenderOptions *options, GError **error);

static char *describe_tree(const RkAppRanks *part, const RkRenderOptions *options, GError **error)
{
    g_autoptr(RkReport) report = rk_app_sample(part->app, part->ranks, options->all_frames, error);
    return report ? rk_render_tree(report, options) : NULL;
}

// A rank may wait for any other, so the verdict and the queues need all ranks.
static RkReport *sample_all(RkApp *app, GError **error)
{
    g_autoptr(RkRankSet) all = rk_app_all_ranks(app);
    return rk_app_sample(app, all, false, error);
}

static char *describe_verdict(const RkAppRanks *part, const RkRenderOptions *options,
                              GError **error)
{
    g_autoptr(RkReport) report = sample_all(part->app, error);
    return report ? rk_render_verdict(report, options) : NULL;
}

static char *describe_queues(const RkAppRanks *part, const RkRenderOptions *options, GError **error)
{
    g_autoptr(RkReport) report = sample_all(part->app, error);
    if (!report) {
        return NULL;
    }
    const RkJobHistory *job = rk_watch_find_job(part->app->watch, part->app->job);
    return rk_render_queues(report, part->ranks, job && job->in_mpi, options);
}

static bool wants_all_frames(const RkInvocation *call)
{
    return rk_text_matches(call->arguments, "-all --all-frames");
}

static bool show(const RkInvocation *call, Describe *describe, bool all_frames, GError **error)
{
    RkRenderOptions options = call->session->options.render;
    options.all_frames = all_frames;
    g_autoptr(RkSelection) live = rk_selection_in_state(call->ranks, RK_IS_LIVE);
    RK_FOREACH_VALUE (const RkAppRanks, part, live) {
        g_autofree char *text = describe(part, &options, error);
        if (!text) {
            return false;
        }
        g_autofree char *titled =
            live->len > 1 ? g_strdup_printf("$%s: %s", part->app->name, text) : g_strdup(text);
        g_autoptr(RkSelection) ranks = rk_selection_new();
        rk_selection_add(ranks, part->app, part->ranks);
        rk_selection_reply(ranks, &rk_plain_text_schema, &(RkPlainText){g_strchomp(titled)},
                           call->reply->answers);
    }
    call->reply->is_report = call->reply->is_rendered = true;
    return live->len > 0 ||
           rk_fail(error, RK_ERROR_USAGE, "no rank in focus is stopped or running");
}

bool rk_run_backtrace(const RkInvocation *call, GError **error)
{
    if (rk_selection_has_threads(call->ranks) && !*call->arguments) {
        rk_session_ask_stopped_ranks(call->session, call->ranks, &rk_list_thread_frames_schema,
                                     NULL, call->reply->answers);
        return true;
    }
    return *call->arguments && !wants_all_frames(call)
               ? rk_pass_call_to_gdb(call, error)
               : show(call, describe_tree, wants_all_frames(call), error);
}

bool rk_run_why(const RkInvocation *call, GError **error)
{
    return show(call, describe_verdict, wants_all_frames(call), error);
}

bool rk_run_queues(const RkInvocation *call, GError **error)
{
    return show(call, describe_queues, true, error);
}

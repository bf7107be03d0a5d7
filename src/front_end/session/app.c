#include "front_end/session/app.h"
#include "front_end/replay/replay_folder.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/protocol/debug_messages.h"
#include "common/protocol/run_messages.h"
#include "front_end/session/app_requests.h"
#include "front_end/session/app_states.h"
#include "front_end/session/app_tasks.h"
#include "front_end/session/search_state.h"
#include "front_end/session/session.h"
#include "front_end/session/session_wait.h"
#include "front_end/stacks/stacks.h"
#include "front_end/watch/launch.h"
#include "node/launchers/launch_end.h"

#include <string.h>
#include <sys/wait.h>

RkApp *rk_app_new(const char *name)
{
    RkApp app = {rk_text_intern(name),         .io = {-1, -1},
                 .states = rk_answers_new(),   .placement = rk_node_ranks_new(),
                 .awaited = rk_rank_set_new(), .coming = rk_rank_set_new(),
                 .arrived = rk_rank_set_new(), .stops = rk_answers_new()};
    return g_memdup2(&app, sizeof app);
}

void rk_launch_plan_clear(RkLaunchPlan *plan)
{
    g_strfreev(plan->argv);
    g_strfreev(plan->variables);
    g_free(plan->folder);
    rk_replay_folder_free(plan->replay_files);
    g_free(plan->input);
    *plan = (RkLaunchPlan){0};
}

void rk_app_free(RkApp *app)
{
    rk_app_leave(app);
    rk_app_stop_output_task(app);
    rk_launch_plan_clear(&app->plan);
    rk_job_io_clear(&app->io);
    g_strfreev(app->arguments);
    rk_answers_free(app->states);
    rk_answers_free(app->stops);
    g_hash_table_unref(app->placement);
    rk_rank_set_free(app->awaited);
    rk_rank_set_free(app->coming);
    rk_rank_set_free(app->arrived);
    g_free(app);
}

static void begin(RkApp *app, RkWatch *watch)
{
    rk_app_stop_output_task(app);
    app->watch = watch;
    app->n_runs++;
    app->job = NULL;
    app->size = 0;
    app->has_new_plan = app->has_moved = app->has_rerun = false;
    app->changed_us = g_get_monotonic_time();
    rk_answers_clear(app->states);
    rk_answers_clear(app->stops);
    g_hash_table_remove_all(app->placement);
    rk_job_io_clear(&app->io);
    app->labeller = NULL;
    rk_app_start_agent_tasks(app);
}

bool rk_launch_add_words(GStrvBuilder *words, const char *text, GError **error)
{
    g_auto(GStrv) parsed = NULL;
    if (text && *text && !g_shell_parse_argv(text, NULL, &parsed, error)) {
        return false;
    }
    for (char **word = parsed; word && *word; word++) {
        g_strv_builder_add(words, *word);
    }
    return true;
}

static char **make_environment(const RkApp *app, bool records_heap, GError **error)
{
    char **environment = rk_launch_environment(app->watch->address, app->watch->ticket_path, NULL,
                                               records_heap, error);
    for (char **variable = app->plan.variables; environment && variable && *variable; variable++) {
        g_auto(GStrv) parts = g_strsplit(*variable, "=", 2);
        // The user's libraries go after Rankle's own, without which no rank would be found.
        g_autofree char *value =
            g_str_equal(parts[0], "LD_PRELOAD")
                ? g_strjoin(":", g_environ_getenv(environment, parts[0]), parts[1], NULL)
                : g_strdup(parts[1]);
        environment = g_environ_setenv(environment, parts[0], value, true);
        if (g_str_has_prefix(*variable, "RANKLE_")) {
            environment = rk_launch_forward(environment, parts[0]);
        } else if (g_pattern_match_simple("LD_PRELOAD=*/librankle-*.so", *variable)) {
            environment = rk_launch_forward_library(environment, parts[1]);
        }
    }
    // With this an AMD GPU records each wave's kernel and block, also while no ROCgdb is attached.
    // That slows the launch of waves, so `rankle run` does without.
    const char *records_waves = "HSA_ENABLE_DEBUG";
    return environment ? rk_launch_forward(g_environ_setenv(environment, records_waves, "1", false),
                                           records_waves)
                       : NULL;
}

static char **make_launch_line(const RkApp *app)
{
    char **argv = app->plan.argv;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    if (rk_launch_needs_wrapping(argv[0])) {
        g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
        g_strv_builder_add(words, self);
        g_strv_builder_add(words, "wrap");
    }
    for (char **word = argv; *word; word++) {
        g_strv_builder_add(words, *word);
        if (word == argv && app->labeller) {
            g_strv_builder_add(words, app->labeller->option);
        }
    }
    return g_strv_builder_end(words);
}

bool rk_app_launch(RkApp *app, const RkWatchOptions *options, bool labels_output, GError **error)
{
    const RkLaunchPlan *plan = &app->plan;
    g_autofree char *input = NULL;
    size_t n_input_bytes = 0;
    if (plan->input && !g_file_get_contents(plan->input, &input, &n_input_bytes, error)) {
        return false;
    }
    RkWatch *watch = rk_watch_new(options, error);
    if (!watch) {
        return false;
    }
    begin(app, watch);
    app->labeller = labels_output ? rk_labeller_find(plan->argv[0]) : NULL;
    g_auto(GStrv) environment = make_environment(app, options->records_heap, error),
                  argv = make_launch_line(app);
    app->launcher = environment ? rk_job_io_start(&app->io, argv, environment, plan->folder,
                                                  plan->shares_stdin, error)
                                : 0;
    if (!app->launcher) {
        return false;
    }
    if (input) {
        rk_job_io_send(&app->io, input, n_input_bytes, true);
    }
    rk_app_start_output_task(app);
    return rk_watch_note_launched(watch, app->launcher, error);
}

int rk_app_exit_status(const RkApp *app)
{
    int status = app->launcher_status;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

typedef struct {
    RkApp *app;
    RkStacksRequest *request;
    const RkJobLocation *where;
    const RkWatchOptions *options;
    uint32_t count;
    GError *error;
} Attachment;

static void merge_attachment(RkNode *node G_GNUC_UNUSED, RkMessage *message, void *data)
{
    Attachment *attachment = data;
    const RkAttachReply *reply = rk_message_read(message, &rk_attach_reply_schema,
                                                 attachment->error ? NULL : &attachment->error);
    attachment->count += reply ? reply->n_ranks : 0;
}

static void attach(void *data)
{
    Attachment *attachment = data;
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    RkAgents *agents = rk_stacks_find(attachment->request, attachment->where,
                                      attachment->options->progress, nodes, &attachment->error);
    if (!agents) {
        return;
    }
    begin(attachment->app, rk_watch_adopt(agents, attachment->options));
    attachment->app->has_moved = true;
    attachment->app->is_cores = rk_list_length(attachment->request->cores) > 0;
    g_autoptr(json_t) job = rk_stacks_request_to_json(attachment->request);
    bool is_complete = rk_agents_request(
        agents,
        &(RkAgentRequest){&rk_attach_request_schema, &(RkAttachRequest){job}, RK_AGENT_PATIENCE_US,
                          merge_attachment, attachment, nodes, .is_cancellable = true});
    if (attachment->error) {
        // RK_ERROR_ABSENT would say that the user has no job at all.
        attachment->error->code = RK_ERROR_TARGET;
    } else if (attachment->count == 0) {
        g_set_error(&attachment->error, RK_ERROR, RK_ERROR_TARGET,
                    is_complete ? "no rank of that job is left"
                                : "given up before any rank had come");
    }
}

uint32_t rk_app_attach(RkApp *app, RkStacksRequest *request, const RkJobLocation *where,
                       const RkWatchOptions *options, GError **error)
{
    Attachment attachment = {app, request, where, options};
    rk_session_run_interruptibly(app->session, attach, &attachment);
    if (attachment.count == 0) {
        g_propagate_error(error, g_steal_pointer(&attachment.error));
    }
    g_clear_error(&attachment.error);
    return attachment.count;
}

void rk_app_leave(RkApp *app)
{
    if (!app->watch) {
        return;
    }
    rk_session_stop_search(app->session);
    // The user is shown neither that the ranks end, nor what their launcher says about it.
    rk_app_stop_agent_tasks(app);
    GPid launcher = app->launcher;
    if (launcher) {
        app->launcher = 0; // So that no other task reaps it, and frees its pid.
        rk_app_stop_output_task(app);
    }
    bool kills = app->plan.argv != NULL;
    g_autoptr(RkRankSet) live = rk_app_ranks_in_state(app, RK_IS_LIVE);
    g_autoptr(RkAnswers) ignored = rk_answers_new(), states = rk_answers_new();
    if (!rk_rank_set_is_empty(live)) {
        // The agents would do the same by themselves, but we would not know when they are done.
        rk_app_ask_to_leave(app, live, kills ? &rk_kill_schema : &rk_release_schema,
                            &(RkKill){SIGKILL}, ignored);
        RkStateChange change = {kills ? RK_ENDED : RK_RELEASED,
                                .end = kills ? &(RkEnd){RK_END_KILLED} : NULL};
        rk_answers_add(states, &(RkAnswer){.ranks = live,
                                           .app = app->name,
                                           .schema = &rk_state_change_schema,
                                           .body = &change});
    }
    g_clear_pointer(&app->watch, rk_watch_free);
    if (launcher) {
        rk_launch_end_with_group(launcher);
        waitpid(launcher, NULL, 0);
    }
    rk_app_set_states(app, states);
}

void rk_app_disown(RkApp *app, RkAnswers *answers)
{
    g_autoptr(RkRankSet) none = rk_rank_set_new();
    rk_app_ask_to_leave(app, none, &rk_disown_schema, NULL, answers);
    app->launcher = 0;
    rk_app_leave(app);
}

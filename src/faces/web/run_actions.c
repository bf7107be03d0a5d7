/* run_actions.c: the page's buttons that resume, halt, restart and feed the job, and that quit. */
#include "faces/web/endpoint.h"

#include "common/base/error.h"
#include "front_end/session/interrupts.h"
#include "front_end/session/run_control.h"

typedef struct {
    RkResumeVerb verb;
} RkWebResume;

typedef struct {
    char *app;
    char *line; // NULL ends the input.
} RkWebInput;

static const RkSchema resume_schema = RK_SCHEMA(
    WebResume, RK_FIELD(RkWebResume, verb, ENUM, true, .enumeration = &rk_resume_verb_enum));
static const RkSchema input_schema = RK_SCHEMA(WebInput, RK_FIELD(RkWebInput, app, STRING, true),
                                               RK_FIELD(RkWebInput, line, STRING));

static bool serve_resume(RkWebState *state, const void *request, void *response, GError **error)
{
    RkResume resume = {((const RkWebResume *)request)->verb};
    const char *name = rk_resume_verb_enum.values[resume.verb];
    if (resume.verb == RK_RESUME_JUMP || resume.verb == RK_RESUME_SIGNAL ||
        resume.verb == RK_RESUME_ADVANCE) {
        return rk_fail(error, RK_ERROR_USAGE, "`%s` needs an argument; type it at the prompt",
                       name);
    }
    g_autoptr(RkSelection) ranks = rk_web_read_selection(state, NULL, error);
    if (!ranks) {
        return false;
    }
    RkWebAction action = rk_web_action_begin(state, "%s", name);
    rk_session_resume(state->session, ranks, &resume, false, action.reply.answers, &action.error);
    return rk_web_action_finish(&action, response);
}

static bool serve_halt(RkWebState *state, const void *request G_GNUC_UNUSED, void *response,
                       GError **error)
{
    g_autoptr(RkSelection) ranks = rk_web_read_selection(state, NULL, error);
    if (!ranks) {
        return false;
    }
    RkWebAction action = rk_web_action_begin(state, "halt");
    rk_session_halt(state->session, ranks, action.reply.answers);
    return rk_web_action_finish(&action, response);
}

static bool serve_restart(RkWebState *state, const void *request G_GNUC_UNUSED, void *response,
                          GError **error G_GNUC_UNUSED)
{
    RkSession *session = state->session;
    RkWebAction action = rk_web_action_begin(state, "start");
    g_autoptr(GPtrArray) apps = rk_session_list_restartable(session, session->focus, &action.error);
    for (size_t i = 0; apps && i < apps->len && !action.error; i++) {
        rk_session_restart(session, apps->pdata[i], action.reply.answers, &action.error);
    }
    return rk_web_action_finish(&action, response);
}

static bool serve_input(RkWebState *state, const void *request, void *response, GError **error)
{
    const RkWebInput *input = request;
    RkApp *app = rk_apps_find(state->session->apps, input->app);
    if (!app) {
        return rk_fail(error, RK_ERROR_USAGE, "there is no application $%s", input->app);
    }
    RkWebAction action =
        input->line ? rk_web_action_begin(state, "input $%s::\"%s\"", app->name, input->line)
                    : rk_web_action_begin(state, "input $%s::-eof", app->name);
    if (rk_job_io_check_input(&app->io, &action.error)) {
        if (input->line) {
            rk_job_io_send_line(&app->io, input->line);
        } else {
            rk_job_io_send(&app->io, "", 0, true);
        }
    }
    return rk_web_action_finish(&action, response);
}

static bool serve_quit(RkWebState *state, const void *request G_GNUC_UNUSED, void *response,
                       GError **error G_GNUC_UNUSED)
{
    RkWebAction action = rk_web_action_begin(state, "quit");
    rk_session_quit(state->session);
    return rk_web_action_finish(&action, response);
}

const RkWebEndpoint rk_web_run_actions[] = {
    RK_WEB_ACTION("resume", &resume_schema, serve_resume),
    RK_WEB_ACTION("halt", &rk_web_empty_schema, serve_halt),
    RK_WEB_ACTION("restart", &rk_web_empty_schema, serve_restart),
    RK_WEB_ACTION("input", &input_schema, serve_input),
    RK_WEB_ACTION("quit", &rk_web_empty_schema, serve_quit),
    {NULL},
};

#include "faces/web/web_prompt.h"

#include "common/base/scoped.h"
#include "common/protocol/answer_facts.h"
#include "common/protocol/breakpoint_messages.h"
#include "front_end/commands/hit_commands.h"
#include "front_end/commands/replies.h"
#include "front_end/commands/script.h"
#include "front_end/session/due_hits.h"
#include "front_end/session/faults.h"

enum {
    MAX_SHOWN = 64, // Lines of one reply.
};

const RkSchema rk_command_result_schema = RK_SCHEMA(
    CommandResult, RK_FIELD(RkCommandResult, over, BOOL), RK_ENTRIES_FIELD(RkCommandResult, said),
    RK_FIELD(RkCommandResult, version, I64, true));

static void log_line(RkWebState *state, const RkAnswerLine *line)
{
    const RkApp *tracer = rk_answer_is_trace(line->answer)
                              ? rk_apps_find(state->session->apps, line->answer->app)
                              : NULL;
    if (tracer) {
        rk_session_log_add_trace(&state->log, tracer, line);
    } else {
        rk_session_log_add(&state->log, line);
    }
    const RkDeadlock *deadlock = rk_answer_as(line->answer, &rk_deadlock_schema);
    if (deadlock) {
        rk_web_state_note_deadlock(state, deadlock);
    }
}

void rk_web_prompt_show(RkWebState *state, const RkAnswers *answers)
{
    g_autoptr(GPtrArray) lines = rk_answer_lines_new(answers);
    size_t n_changes = 0;
    RK_FOREACH (const RkAnswerLine, line, lines) {
        // The page has every rank's state anyway.
        bool is_plain_change =
            line->answer->schema == &rk_state_change_schema && !rk_answer_is_fault(line->answer);
        if (!is_plain_change || ++n_changes <= MAX_SHOWN) {
            log_line(state, line);
        }
    }
    if (n_changes > MAX_SHOWN) {
        g_autofree char *text =
            g_strdup_printf("(%zu more stops and changes; `status` lists the ranks' states)",
                            n_changes - MAX_SHOWN);
        rk_session_log_add_text(&state->log, text);
    }
    if (lines->len > 0) {
        rk_web_state_mark_changed(state);
    }
}

static void log_command(const char *command, void *data)
{
    RkWebState *state = data;
    rk_session_log_add_command(&state->log, command);
    rk_web_state_mark_changed(state);
}

static void log_reply(const char *command G_GNUC_UNUSED, const RkReply *reply, void *data)
{
    RkWebState *state = data;
    if (reply->summary) {
        rk_session_log_add_text(&state->log, reply->summary);
    }
    size_t n_shown = 0, n_omitted = 0;
    g_autoptr(GPtrArray) lines = rk_answer_lines_new(reply->answers);
    RK_FOREACH (const RkAnswerLine, line, lines) {
        if (reply->is_report) {
            rk_session_log_add_text(&state->log, line->text);
        } else if (rk_reply_shows(reply, line->answer, n_shown < MAX_SHOWN)) {
            log_line(state, line);
            n_shown++;
        } else {
            n_omitted++;
        }
    }
    if (n_omitted > 0) {
        g_autofree char *text = rk_answer_lines_describe_omitted(n_omitted);
        rk_session_log_add_text(&state->log, text);
    }
    state->epoch++;
    rk_web_state_mark_changed(state);
}

static RkScriptRunner make_runner(RkWebState *state, bool is_batch)
{
    return (RkScriptRunner){.session = state->session,
                            .is_batch = is_batch,
                            .files_are_batch = true,
                            .begin = log_command,
                            .show = log_reply,
                            .data = state};
}

void rk_web_prompt_serve_hits(RkWebState *state)
{
    if (rk_session_has_due_hits(state->session)) {
        RkScriptRunner runner = make_runner(state, false);
        state->command = g_strdup("commands");
        rk_hit_commands_run(&runner);
        g_clear_pointer(&state->command, g_free);
        state->epoch++;
        rk_web_state_mark_changed(state);
    }
}

void rk_web_prompt_finish(RkWebState *state)
{
    RkScriptRunner runner = make_runner(state, true);
    rk_script_runner_finish(&runner);
}

void rk_web_prompt_run(RkWebState *state, const RkSelection *ranks, const char *line, bool is_batch)
{
    RkScriptRunner runner = make_runner(state, is_batch);
    state->command = g_strdup(line);
    rk_script_runner_run(&runner, ranks, line);
    g_clear_pointer(&state->command, g_free);
    rk_web_state_mark_changed(state);
}

RkCommandResult rk_web_prompt_result(const RkWebState *state, int64_t number)
{
    return (RkCommandResult){state->session->is_over,
                             rk_session_log_since(&state->log, RK_LOG_PROMPT, number),
                             state->version};
}

RkWebAction rk_web_action_begin(RkWebState *state, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    state->command = g_strchomp(g_strdup_vprintf(format, arguments));
    va_end(arguments);
    log_command(state->command, state);
    int64_t number = state->log.last_number;
    return (RkWebAction){state, rk_reply_begin(state->session), .number = number};
}

bool rk_web_action_finish(RkWebAction *action, RkCommandResult *result)
{
    RkWebState *state = action->state;
    rk_reply_finish(&action->reply, state->session, action->error);
    log_reply(state->command, &action->reply, state);
    rk_reply_clear(&action->reply);
    g_clear_error(&action->error);
    g_clear_pointer(&state->command, g_free);
    rk_web_state_mark_changed(state);
    *result = rk_web_prompt_result(state, action->number);
    return true;
}

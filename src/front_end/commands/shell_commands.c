#include "front_end/commands/shell_commands.h"

#include "common/base/error.h"
#include "front_end/session/interrupts.h"
#include "front_end/session/requests.h"
#include "front_end/session/session_wait.h"
#include "front_end/session/transcript.h"
#include "node/launchers/child.h"

#include <string.h>

static bool run_in_shell(const RkInvocation *call, const char *line, const char *input,
                         GError **error)
{
    RkSession *session = call->session;
    g_autofree char *folder = g_shell_quote(session->folder),
                    *command = g_strdup_printf("exec 2>&1; cd %s; %s", folder, line);
    g_autoptr(RkChild) child = rk_child_start((char *[]){"sh", "-c", command, NULL}, input, error);
    while (child && !rk_child_await(child, 0) && !rk_session_is_cancelled(session)) {
        rk_session_wait(session, RK_NO_DEADLINE);
    }
    rk_session_take_interrupt(session);
    g_autofree char *output = child ? rk_child_read(child->out) : NULL;
    if (output && *output) {
        rk_session_say(call->reply->answers, NULL, child->wait_status != 0, "%s", output);
    }
    return child != NULL;
}

bool rk_run_shell(const RkInvocation *call, GError **error)
{
    g_autofree char *line =
        g_strconcat(g_str_equal(call->name, "make") ? "make " : "", call->arguments, NULL);
    return run_in_shell(call, line, "", error);
}

bool rk_run_pipe(const RkInvocation *call, GError **error)
{
    const char *rest = call->arguments;
    g_autofree char *delimiter = g_str_has_prefix(rest, "-d ")
                                     ? rk_take_word(rest + strspn(rest + 2, " ") + 2, &rest)
                                     : g_strdup("|");
    g_auto(GStrv) parts = g_strsplit(rest, *delimiter ? delimiter : "|", 2);
    if (g_strv_length(parts) < 2 || !*g_strstrip(parts[0]) || !*g_strstrip(parts[1])) {
        return rk_fail(error, RK_ERROR_USAGE, "write: pipe [-d DELIMITER] COMMAND | SHELL-COMMAND");
    }
    g_auto(RkReply) reply = {rk_answers_new()};
    RkInvocation inner = *call;
    inner.reply = &reply;
    if (!rk_invocation_run_line(&inner, parts[0], error)) {
        return false;
    }
    if (reply.script || reply.calls) {
        return rk_fail(error, RK_ERROR_USAGE,
                       "a command file or a defined command cannot be piped; use `set logging`, or "
                       "`pipe` in its lines");
    }
    g_autofree char *input = rk_transcript_format(call->session, reply.answers, reply.is_report);
    return run_in_shell(call, parts[1], input, error);
}

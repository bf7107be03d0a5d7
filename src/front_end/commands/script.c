#include "front_end/commands/script.h"

#include "front_end/session/requests.h"

// Makes @reply a failure if it has a script, and too many scripts are running already.
static void limit_depth(RkReply *reply, int depth)
{
    if (reply->script && depth >= RK_MAX_NESTING) {
        g_clear_pointer(&reply->script, g_strfreev);
        rk_session_say(reply->answers, NULL, true,
                       "command files are nested too deeply; one may be running itself");
        reply->has_failed = true;
    }
}

static void run_line(const RkScriptRunner *runner, const RkSelection *ranks, const char *line,
                     int depth)
{
    if (runner->begin) {
        runner->begin(line, runner->data);
    }
    bool is_batch = runner->is_batch || (depth > 0 && runner->files_are_batch);
    g_auto(RkReply) reply = rk_session_run_line(runner->session, ranks, line, is_batch);
    limit_depth(&reply, depth);
    runner->show(line, &reply, runner->data);
    for (char **next = reply.script; next && *next && !runner->session->is_over; next++) {
        run_line(runner, NULL, *next, depth + 1);
    }
}

void rk_script_runner_run(const RkScriptRunner *runner, const RkSelection *ranks, const char *line)
{
    run_line(runner, ranks, line, 0);
}

/* resume_commands.c: the commands that resume ranks, halt them and wait for them. */
#include "front_end/commands/invocation.h"

#include "common/base/error.h"
#include "front_end/session/run_control.h"
#include "front_end/session/waits.h"

#include <string.h>

#define PLAIN "-plain"

// The caller frees its target.
static RkResume parse_resume(const RkInvocation *call)
{
    RkResume resume = {rk_enum_parse(&rk_resume_verb_enum, call->name)};
    const char *argument = resume.verb == RK_RESUME_CONTINUE ? "" : call->arguments;
    resume.is_plain = resume.verb == RK_RESUME_STEP && g_str_has_prefix(argument, PLAIN);
    argument += resume.is_plain ? strlen(PLAIN) : 0;
    rk_resume_set_argument(&resume, argument + strspn(argument, " "));
    return resume;
}

static bool run_resume(const RkInvocation *call, GError **error)
{
    RkSession *session = call->session;
    bool continues = g_str_equal(call->name, "continue");
    bool takes_all = continues && g_str_equal(call->arguments, "-a");
    if (continues && *call->arguments && !takes_all) {
        return rk_fail(error, RK_ERROR_USAGE,
                       "continue takes only -a; `ignore` passes a breakpoint several times");
    }
    g_autoptr(RkSelection) ranks =
        takes_all ? rk_selection_new_whole(session->apps) : rk_selection_copy(call->ranks);
    RkResume resume = parse_resume(call);
    bool ok =
        resume.target && rk_resume_verb_is_reverse(resume.verb)
            ? rk_fail(error, RK_ERROR_USAGE, "%s takes %s", call->name,
                      rk_resume_verb_takes_count(resume.verb) ? "only a count" : "no argument")
            : rk_session_resume(session, ranks, &resume, call->is_batch, call->reply->answers,
                                error);
    g_free(resume.target);
    return ok;
}

static bool run_halt(const RkInvocation *call, GError **error G_GNUC_UNUSED)
{
    RkSession *session = call->session;
    g_autoptr(RkSelection) ranks = g_str_equal(call->arguments, "-a")
                                       ? rk_selection_new_whole(session->apps)
                                       : rk_selection_copy(call->ranks);
    rk_session_halt(session, ranks, call->reply->answers);
    return true;
}

static bool run_wait(const RkInvocation *call, GError **error G_GNUC_UNUSED)
{
    rk_session_await_ranks(call->session, call->ranks, true, call->reply->answers);
    return true;
}

const RkDebugCommand rk_run_control_commands[] = {
    {"continue", "c cont fg", "[-a]", "Resume; with -a, also the ranks that are not in focus",
     run_resume, RK_NEEDS_APP | RK_REPEATS},
    {"next", "n", "[COUNT]", "Run to the next line, over calls", run_resume,
     RK_NEEDS_APP | RK_REPEATS},
    {"step", "s", "[-plain] [COUNT] | NAME",
     "Run into your code that the line calls, or into NAME; -plain is gdb's own", run_resume,
     RK_NEEDS_APP | RK_REPEATS},
    {"finish", "fin", "", "Run until the selected frame returns", run_resume,
     RK_NEEDS_APP | RK_REPEATS},
    {"until", "u", "[LOCATION]", "Run to a later line, as out of a loop", run_resume,
     RK_NEEDS_APP | RK_REPEATS},
    {"advance", "", "LOCATION", "Run to LOCATION, or until the frame returns", run_resume,
     RK_NEEDS_APP | RK_NEEDS_ARGUMENTS},
    {"nexti", "ni", "[COUNT]", "Run one instruction, over calls", run_resume,
     RK_NEEDS_APP | RK_REPEATS},
    {"stepi", "si", "[COUNT]", "Run one instruction", run_resume, RK_NEEDS_APP | RK_REPEATS},
    {"reverse-continue", "rc", "",
     "In a replay, run backwards to a breakpoint, or to the last change of a watched value",
     run_resume, RK_NEEDS_APP | RK_REPEATS},
    {"reverse-next", "rn", "[COUNT]", "Run backwards to the line before, over calls", run_resume,
     RK_NEEDS_APP | RK_REPEATS},
    {"reverse-step", "rs", "[COUNT]", "The same, into your code that the line has called",
     run_resume, RK_NEEDS_APP | RK_REPEATS},
    {"reverse-finish", "", "", "Run backwards to the call of the selected frame", run_resume,
     RK_NEEDS_APP | RK_REPEATS},
    {"reverse-nexti", "rni", "[COUNT]", "Run one instruction backwards, over calls", run_resume,
     RK_NEEDS_APP | RK_REPEATS},
    {"reverse-stepi", "rsi", "[COUNT]", "Run one instruction backwards", run_resume,
     RK_NEEDS_APP | RK_REPEATS},
    {"jump", "j", "LOCATION", "Resume at LOCATION", run_resume, RK_NEEDS_APP | RK_NEEDS_ARGUMENTS},
    {"signal", "", "SIGNAL", "Resume with SIGNAL; with 0, without the one that stopped it",
     run_resume, RK_NEEDS_APP | RK_NEEDS_ARGUMENTS},
    {"halt", "interrupt", "[-a]", "Stop the ranks that run, as Ctrl-C does for all", run_halt,
     RK_NEEDS_APP},
    {"wait", "", "", "Wait until the ranks have stopped or ended", run_wait, RK_NEEDS_APP},
    {NULL},
};

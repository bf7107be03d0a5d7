#include "front_end/session/session.h"

#include "common/base/scoped.h"
#include "front_end/session/compare_commands.h"
#include "front_end/session/transcript.h"

#include <signal.h>
#include <sys/signalfd.h>

static void display_free(gpointer data)
{
    RkDisplay *display = data;
    g_free(display->arguments);
    g_clear_pointer(&display->ranks, g_array_unref);
    g_free(display);
}

RkSession *rk_session_new(const RkSessionOptions *options)
{
    sigset_t signals;
    sigemptyset(&signals);
    for (const int *number = (int[]){SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGCHLD, 0}; *number;
         number++) {
        sigaddset(&signals, *number);
    }
    sigprocmask(SIG_BLOCK, &signals, NULL);
    RkSession session = {
        .options = *options,
        .comparing = rk_comparing_new(),
        .transcript = rk_transcript_new(),
        .folder = g_get_current_dir(),
        .apps = g_ptr_array_new_with_free_func((GDestroyNotify)rk_app_free),
        .sets =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref),
        .breakpoints = rk_breakpoint_table_new(),
        .displays = g_ptr_array_new_with_free_func(display_free),
        .changes = rk_answers_new(),
        .log = rk_answers_new(),
        .values = rk_answers_new(),
        .shown_waits = rk_answers_new(),
        .signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK),
    };
    return g_memdup2(&session, sizeof session);
}

void rk_session_free(RkSession *session)
{
    RK_FOREACH (RkApp, app, session->apps) {
        rk_app_show_output(session, app, true);
    }
    rk_comparing_free(session->comparing);
    rk_transcript_free(session->transcript);
    g_free(session->folder);
    g_ptr_array_unref(session->apps);
    g_hash_table_unref(session->sets);
    g_clear_pointer(&session->focus, g_array_unref);
    g_ptr_array_unref(session->breakpoints);
    g_ptr_array_unref(session->displays);
    rk_answers_free(session->changes);
    rk_answers_free(session->log);
    rk_answers_free(session->values);
    rk_answers_free(session->shown_waits);
    rk_close(&session->signals);
    g_free(session);
}

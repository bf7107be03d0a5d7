#include "front_end/session/session.h"

#include "common/base/hung_files.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/session/app_tasks.h"
#include "front_end/session/comparison_state.h"
#include "front_end/session/interrupts.h"
#include "front_end/session/script_state.h"
#include "front_end/session/search_state.h"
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

static void take_signal(RkSession *session, int number)
{
    session->has_hung_up |= number == SIGHUP;
    if (number == SIGINT) {
        rk_session_interrupt_from_terminal(session);
    } else if (number == SIGTERM || (number == SIGHUP && !session->options.outlives_terminal)) {
        session->ending_signal = number;
        rk_session_quit(session);
    } else if (number == SIGCHLD) {
        // A launcher's output is shown before a command learns that the launcher has ended.
        rk_session_catch_up(session);
    }
    rk_condition_notify(&session->changed);
}

static void serve_signals(void *data)
{
    RkSession *session = data;
    while (!rk_task_is_cancelled()) {
        for (struct signalfd_siginfo signal;
             read(session->signals, &signal, sizeof signal) == sizeof signal;) {
            take_signal(session, (int)signal.ssi_signo);
        }
        rk_wait((RkWakeUp){&(GPollFD){session->signals, G_IO_IN}, 1, .is_cancellable = true},
                RK_NO_DEADLINE);
    }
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
    RkSession *session = g_new(RkSession, 1);
    *session = (RkSession){
        .options = *options,
        .comparing = rk_comparison_state_new(),
        .script = rk_script_state_new(),
        .transcript = rk_transcript_new(),
        .folder = rk_current_folder(),
        .apps = g_ptr_array_new_with_free_func((GDestroyNotify)rk_app_free),
        .sets =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref),
        .fetched_sources =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref),
        .breakpoints = rk_breakpoint_table_new(),
        .displays = g_ptr_array_new_with_free_func(display_free),
        .changes = rk_answers_new(),
        .log = rk_answers_new(),
        .values = rk_answers_new(),
        .search = {.ranks = rk_selection_new(),
                   .waits = rk_answers_new(),
                   .shown_waits = rk_answers_new()},
        .signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK),
    };
    session->signal_task = rk_task_start(serve_signals, session);
    return session;
}

void rk_session_free(RkSession *session)
{
    rk_task_stop(session->signal_task);
    rk_session_stop_search(session);
    // Leaving an application waits, and by then no task may use the session or its face.
    RK_FOREACH (RkApp, app, session->apps) {
        if (app->output_task) {
            rk_app_stop_output_task(app);
            rk_app_show_output(app, true);
        }
        rk_app_stop_agent_tasks(app);
    }
    rk_comparison_state_free(session->comparing);
    rk_script_state_free(session->script);
    g_free(session->folder);
    g_ptr_array_unref(session->apps);
    rk_transcript_free(session->transcript);
    g_hash_table_unref(session->sets);
    g_hash_table_unref(session->fetched_sources);
    g_clear_pointer(&session->focus, g_array_unref);
    g_ptr_array_unref(session->breakpoints);
    g_ptr_array_unref(session->displays);
    rk_answers_free(session->changes);
    rk_answers_free(session->log);
    rk_answers_free(session->values);
    g_array_unref(session->search.ranks);
    rk_answers_free(session->search.waits);
    rk_answers_free(session->search.shown_waits);
    rk_close(&session->signals);
    g_free(session);
}

void rk_session_set_programs(RkSession *session, const char *debugger, const char *program)
{
    session->options.watch.debugger = rk_text_intern(debugger);
    session->options.watch.program = rk_text_intern(program);
}

void rk_session_set_timeout(RkSession *session, int64_t timeout_us)
{
    session->options.timeout_us = timeout_us;
}

void rk_session_outlive_terminal(RkSession *session)
{
    session->options.outlives_terminal = true;
}

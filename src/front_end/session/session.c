#include "front_end/session/session.h"

#include "common/base/duration.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/protocol/rank_request.h"
#include "front_end/session/compare_commands.h"
#include "front_end/session/transcript.h"
#include "front_end/watch/control_socket.h"

#include <string.h>
#include <sys/signalfd.h>

// For an unfinished line of output, and for a launcher's end.
#define TICK_US (100 * G_TIME_SPAN_MILLISECOND)

enum {
    MAX_STATE_CHARS = 16,
};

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
        .signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK),
    };
    return g_memdup2(&session, sizeof session);
}

static void pass_output(const RkSession *session, RkApp *app, bool is_last)
{
    g_autoptr(GString) output = rk_job_io_read(&app->io, is_last);
    if (output) {
        g_autofree char *text = rk_job_output_to_text(output);
        session->options.show_output(app, text, session->options.data);
        rk_job_io_acknowledge(&app->io);
    }
}

void rk_session_free(RkSession *session)
{
    RK_FOREACH (RkApp, app, session->apps) {
        pass_output(session, app, true);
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
    rk_close(&session->signals);
    g_free(session);
}

void rk_session_take_news(RkSession *session)
{
    for (struct signalfd_siginfo signal;
         read(session->signals, &signal, sizeof signal) == sizeof signal;) {
        session->is_interrupted |= signal.ssi_signo == SIGINT;
        session->has_hung_up |= signal.ssi_signo == SIGHUP;
        session->is_over |= signal.ssi_signo == SIGTERM ||
                            (session->has_hung_up && !session->options.outlives_terminal);
    }
    RK_FOREACH (RkApp, app, session->apps) {
        rk_job_io_flush(&app->io);
        pass_output(session, app, !app->launcher);
        if (app->watch) {
            rk_agents_poll(app->watch->agents, NULL, 0, 0);
            rk_app_take_news(app, session->changes, session->log);
        }
    }
}

bool rk_session_poll(RkSession *session, int other, int64_t deadline_us)
{
    g_autoptr(GArray) sources = g_array_new(false, false, sizeof(struct pollfd));
    const RkSessionOptions *options = &session->options;
    struct pollfd common[] = {{other, POLLIN},
                              {session->signals, POLLIN},
                              {options->serve ? options->served : -1, POLLIN}};
    g_array_append_vals(sources, common, G_N_ELEMENTS(common));
    RK_FOREACH (const RkApp, app, session->apps) {
        struct pollfd own[2 + RK_AGENTS_N_FDS] = {{app->io.output, POLLIN}, {app->control, POLLIN}};
        if (app->watch) {
            rk_agents_get_fds(app->watch->agents, &own[2]);
            deadline_us = app->watch->agents->news.length ? 0 : deadline_us;
        }
        g_array_append_vals(sources, own, app->watch ? G_N_ELEMENTS(own) : 1);
    }
    rk_wait((RkWakeUp){(GPollFD *)sources->data, sources->len, &session->changed, true},
            MIN(deadline_us, g_get_monotonic_time() + TICK_US));
    RK_FOREACH (const RkApp, app, session->apps) {
        if (app->control >= 0) {
            rk_control_socket_serve(app->control, app->watch);
        }
    }
    rk_session_take_news(session);
    if (options->serve) {
        options->serve(options->data);
    }
    return g_array_index(sources, struct pollfd, 0).revents != 0;
}

RkSelection *rk_session_focus(const RkSession *session)
{
    return session->focus ? rk_selection_copy(session->focus)
                          : rk_selection_new_whole(session->apps);
}

void rk_session_steer(RkSession *session, const RkSelection *ranks, json_t *request,
                      RkAnswers *answers)
{
    g_autoptr(RkAnswers) own = rk_answers_new();
    RK_FOREACH_VALUE (const RkPart, part, ranks) {
        rk_app_steer(part->app, part->ranks, json_copy(request), own);
    }
    json_decref(request);
    rk_session_take_news(session);
    rk_answers_sort(own);
    rk_answers_add_all(answers, own);
}

void rk_session_resume(RkSession *session, const RkSelection *ranks, const char *verb,
                       const char *argument, RkAnswers *answers)
{
    RK_FOREACH_VALUE (const RkPart, part, ranks) {
        part->app->has_moved = true;
    }
    session->told_waits = NULL;
    session->has_looked = false;
    rk_session_steer(
        session, ranks,
        json_pack("{s:s, s:s, s:s}", "op", "resume", "text", verb, "argument", argument), answers);
}

void rk_session_ask_stopped(RkSession *session, const RkSelection *ranks, json_t *request,
                            RkAnswers *answers)
{
    static const char *const excuses[][2] = {{"running", "Running; `halt` stops it."},
                                             {"ended", "Has ended."},
                                             {"released", "Is released."},
                                             {"lost", "Is out of reach."}};
    g_autoptr(RkAnswers) others = rk_answers_new();
    for (size_t i = 0; i < G_N_ELEMENTS(excuses); i++) {
        g_autoptr(RkSelection) some = rk_selection_in(ranks, excuses[i][0]);
        rk_session_say(others, some, true, "%s", excuses[i][1]);
    }
    g_autoptr(RkSelection) stopped = rk_selection_in(ranks, "stopped");
    rk_session_steer(session, stopped, request, answers);
    rk_answers_add_all(answers, others);
}

void rk_session_say(RkAnswers *answers, const RkSelection *ranks, bool is_error, const char *format,
                    ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strchomp(g_strdup_vprintf(format, arguments));
    va_end(arguments);
    if (!ranks) {
        rk_answers_add(answers, &(RkAnswer){.text = text, .error = is_error});
        return;
    }
    RK_FOREACH_VALUE (const RkPart, part, ranks) {
        rk_answers_add(answers, &(RkAnswer){part->ranks, text, is_error, part->app->name});
    }
}

char *rk_session_describe_state(const RkSession *session)
{
    if (rk_comparing_is_in_block(session->comparing)) {
        return g_strdup("until `end`");
    }
    g_autoptr(RkSelection) focus = rk_session_focus(session);
    GString *text = g_string_new(NULL);
    for (const char *const *state =
             (const char *[]){"stopped", "running", "ended", "released", "lost", NULL};
         *state; state++) {
        g_autoptr(RkSelection) some = rk_selection_in(focus, *state);
        g_autofree char *ranks = rk_selection_format(some, session->apps->len > 1, MAX_STATE_CHARS);
        if (*ranks) {
            g_string_append_printf(text, "%s%s %s", text->len ? ", " : "", ranks, *state);
        }
    }
    return g_string_free(text, text->len == 0);
}

void rk_session_set_programs(RkSession *session, const char *debugger, const char *program)
{
    session->options.watch.debugger = rk_text_intern(debugger);
    session->options.watch.program = rk_text_intern(program);
}

void rk_session_outlive_terminal(RkSession *session)
{
    session->options.outlives_terminal = true;
}

struct RkTurn {
    RkSession *session;
};

RkTurn *rk_session_take_turn(RkSession *session)
{
    rk_lock_take(&session->turn);
    return g_memdup2(&(RkTurn){session}, sizeof(RkTurn));
}

void rk_turn_end(RkTurn *turn)
{
    RkSession *session = turn->session;
    if (session->is_interrupt_for_turn) {
        rk_session_take_interrupt(session);
    }
    rk_lock_release(&session->turn);
    g_free(turn);
}

void rk_session_interrupt(RkSession *session)
{
    if (rk_lock_is_taken(&session->turn) && !session->is_interrupted) {
        session->is_interrupted = session->is_interrupt_for_turn = true;
        rk_condition_notify(&session->changed);
    }
}

void rk_session_quit(RkSession *session)
{
    session->is_over = true;
    rk_condition_notify(&session->changed);
}

bool rk_session_is_cancelled(const RkSession *session)
{
    return session->is_interrupted || session->is_over;
}

bool rk_session_take_interrupt(RkSession *session)
{
    bool was_interrupted = session->is_interrupted;
    session->is_interrupted = session->is_interrupt_for_turn = false;
    return was_interrupted;
}

void rk_session_wait(RkSession *session, int64_t deadline_us)
{
    rk_session_poll(session, -1, deadline_us);
}

bool rk_session_wait_for_fd(RkSession *session, int fd, int64_t deadline_us)
{
    return rk_session_poll(session, fd, deadline_us);
}

void rk_session_ask(RkSession *session, const RkSelection *ranks, const RkSchema *schema,
                    const void *body, RkAnswers *answers)
{
    rk_session_steer(session, ranks, rk_rank_request_new(schema, body), answers);
}

void rk_session_ask_stopped_ranks(RkSession *session, const RkSelection *ranks,
                                  const RkSchema *schema, const void *body, RkAnswers *answers)
{
    rk_session_ask_stopped(session, ranks, rk_rank_request_new(schema, body), answers);
}

void rk_session_ask_to_resume(RkSession *session, const RkSelection *ranks, const RkSchema *schema,
                              const void *body, RkAnswers *answers)
{
    RK_FOREACH_VALUE (const RkPart, part, ranks) {
        part->app->has_moved = true;
    }
    session->told_waits = NULL;
    session->has_looked = false;
    rk_session_ask(session, ranks, schema, body, answers);
}

void rk_session_post(RkSession *session, const RkAnswers *answers)
{
    rk_answers_add_all(session->log, answers);
    rk_condition_notify(&session->changed);
}

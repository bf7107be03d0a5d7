#include "debugger/debugger.h"

#include "base/duration.h"
#include "base/scoped.h"
#include "base/text.h"
#include "debugger/compare_commands.h"
#include "debugger/transcript.h"
#include "session/run_control.h"

#include <string.h>
#include <sys/signalfd.h>

// For an unfinished line of output, and for a launcher's end.
#define TICK_US (100 * G_TIME_SPAN_MILLISECOND)

enum {
    MAX_STATE_CHARS = 16,
};

static void breakpoint_free(gpointer data)
{
    RkBreakpoint *breakpoint = data;
    json_decref(breakpoint->description);
    g_clear_pointer(&breakpoint->ranks, g_array_unref);
    g_free(breakpoint);
}

static void display_free(gpointer data)
{
    RkDisplay *display = data;
    g_free(display->arguments);
    g_clear_pointer(&display->ranks, g_array_unref);
    g_free(display);
}

RkDebugger *rk_debugger_new(const RkDebuggerOptions *options)
{
    sigset_t signals;
    sigemptyset(&signals);
    for (const int *number = (int[]){SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGCHLD, 0}; *number;
         number++) {
        sigaddset(&signals, *number);
    }
    sigprocmask(SIG_BLOCK, &signals, NULL);
    RkDebugger debugger = {
        .options = *options,
        .comparing = rk_comparing_new(),
        .transcript = rk_transcript_new(),
        .folder = g_get_current_dir(),
        .apps = g_ptr_array_new_with_free_func((GDestroyNotify)rk_app_free),
        .sets =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref),
        .breakpoints = g_ptr_array_new_with_free_func(breakpoint_free),
        .displays = g_ptr_array_new_with_free_func(display_free),
        .changes = rk_answers_new(),
        .log = rk_answers_new(),
        .values = rk_answers_new(),
        .signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK),
    };
    return g_memdup2(&debugger, sizeof debugger);
}

static void pass_output(const RkDebugger *debugger, RkApp *app, bool is_last)
{
    g_autoptr(GString) output = rk_job_io_read(&app->io, is_last);
    if (output) {
        g_autofree char *text = rk_job_output_to_text(output);
        debugger->options.show_output(app, text, debugger->options.data);
        rk_job_io_acknowledge(&app->io);
    }
}

void rk_debugger_free(RkDebugger *debugger)
{
    RK_FOREACH (RkApp, app, debugger->apps) {
        pass_output(debugger, app, true);
    }
    rk_comparing_free(debugger->comparing);
    rk_transcript_free(debugger->transcript);
    g_free(debugger->folder);
    g_ptr_array_unref(debugger->apps);
    g_hash_table_unref(debugger->sets);
    g_clear_pointer(&debugger->focus, g_array_unref);
    g_ptr_array_unref(debugger->breakpoints);
    g_ptr_array_unref(debugger->displays);
    rk_answers_free(debugger->changes);
    rk_answers_free(debugger->log);
    rk_answers_free(debugger->values);
    rk_close(&debugger->signals);
    g_free(debugger);
}

void rk_debugger_take_news(RkDebugger *debugger)
{
    for (struct signalfd_siginfo signal;
         read(debugger->signals, &signal, sizeof signal) == sizeof signal;) {
        debugger->is_interrupted |= signal.ssi_signo == SIGINT;
        debugger->has_hung_up |= signal.ssi_signo == SIGHUP;
        debugger->is_over |= signal.ssi_signo == SIGTERM ||
                             (debugger->has_hung_up && !debugger->options.outlives_terminal);
    }
    RK_FOREACH (RkApp, app, debugger->apps) {
        rk_job_io_flush(&app->io);
        pass_output(debugger, app, !app->launcher);
        if (app->watch) {
            rk_fleet_poll(app->watch->fleet, NULL, 0, 0);
            rk_app_take_news(app, debugger->changes, debugger->log);
        }
    }
}

bool rk_debugger_poll(RkDebugger *debugger, int other, int64_t deadline_us)
{
    g_autoptr(GArray) sources = g_array_new(false, false, sizeof(struct pollfd));
    const RkDebuggerOptions *options = &debugger->options;
    struct pollfd common[] = {{other, POLLIN},
                              {debugger->signals, POLLIN},
                              {options->serve ? options->served : -1, POLLIN}};
    g_array_append_vals(sources, common, G_N_ELEMENTS(common));
    RK_FOREACH (const RkApp, app, debugger->apps) {
        struct pollfd own[2 + RK_FLEET_N_FDS] = {{app->io.output, POLLIN}, {app->control, POLLIN}};
        if (app->watch) {
            rk_fleet_get_fds(app->watch->fleet, &own[2]);
            deadline_us = app->watch->fleet->news.length ? 0 : deadline_us;
        }
        g_array_append_vals(sources, own, app->watch ? G_N_ELEMENTS(own) : 1);
    }
    poll((struct pollfd *)sources->data, sources->len,
         rk_duration_ms_until(MIN(deadline_us, g_get_monotonic_time() + TICK_US)));
    RK_FOREACH (const RkApp, app, debugger->apps) {
        if (app->control >= 0) {
            rk_run_control_serve(app->control, app->watch);
        }
    }
    rk_debugger_take_news(debugger);
    if (options->serve) {
        options->serve(options->data);
    }
    return g_array_index(sources, struct pollfd, 0).revents != 0;
}

RkSelection *rk_debugger_focus(const RkDebugger *debugger)
{
    return debugger->focus ? rk_selection_copy(debugger->focus)
                           : rk_selection_new_whole(debugger->apps);
}

void rk_debugger_steer(RkDebugger *debugger, const RkSelection *ranks, json_t *request,
                       RkAnswers *answers)
{
    g_autoptr(RkAnswers) own = rk_answers_new();
    RK_FOREACH_VALUE (const RkPart, part, ranks) {
        rk_app_steer(part->app, part->ranks, json_copy(request), own);
    }
    json_decref(request);
    rk_debugger_take_news(debugger);
    rk_answers_sort(own);
    rk_answers_add_all(answers, own);
}

void rk_debugger_resume(RkDebugger *debugger, const RkSelection *ranks, const char *verb,
                        const char *argument, RkAnswers *answers)
{
    RK_FOREACH_VALUE (const RkPart, part, ranks) {
        part->app->has_moved = true;
    }
    debugger->told_waits = NULL;
    debugger->has_looked = false;
    rk_debugger_steer(
        debugger, ranks,
        json_pack("{s:s, s:s, s:s}", "op", "resume", "text", verb, "argument", argument), answers);
}

void rk_debugger_ask_stopped(RkDebugger *debugger, const RkSelection *ranks, json_t *request,
                             RkAnswers *answers)
{
    static const char *const excuses[][2] = {{"running", "Running; `halt` stops it."},
                                             {"ended", "Has ended."},
                                             {"released", "Is released."},
                                             {"lost", "Is out of reach."}};
    g_autoptr(RkAnswers) others = rk_answers_new();
    for (size_t i = 0; i < G_N_ELEMENTS(excuses); i++) {
        g_autoptr(RkSelection) some = rk_selection_in(ranks, excuses[i][0]);
        rk_debugger_say(others, some, true, "%s", excuses[i][1]);
    }
    g_autoptr(RkSelection) stopped = rk_selection_in(ranks, "stopped");
    rk_debugger_steer(debugger, stopped, request, answers);
    rk_answers_add_all(answers, others);
}

void rk_debugger_say(RkAnswers *answers, const RkSelection *ranks, bool is_error,
                     const char *format, ...)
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

RkBreakpoint *rk_debugger_find_breakpoint(const RkDebugger *debugger, uint32_t number)
{
    RK_FOREACH (RkBreakpoint, breakpoint, debugger->breakpoints) {
        if (rk_message_number(breakpoint->description, "number") == number) {
            return breakpoint;
        }
    }
    return NULL;
}

void rk_breakpoint_note(RkBreakpoint *breakpoint, const RkAnswers *answers)
{
    RK_FOREACH (const RkAnswer, answer, answers->items) {
        if (answer->breakpoint != rk_message_number(breakpoint->description, "number")) {
            continue;
        }
        if (answer->state) {
            breakpoint->advice = breakpoint->is_placed ? breakpoint->advice : NULL;
            breakpoint->is_placed = true;
            continue;
        }
        // Advice comes on further lines.
        bool has_advice = answer->pending || strchr(answer->text, '\n');
        breakpoint->is_placed = !answer->pending;
        breakpoint->file = answer->file;
        breakpoint->line = answer->line;
        breakpoint->advice = has_advice ? rk_text_intern(answer->text) : NULL;
    }
}

char *rk_debugger_describe_state(const RkDebugger *debugger)
{
    if (rk_comparing_is_in_block(debugger->comparing)) {
        return g_strdup("until `end`");
    }
    g_autoptr(RkSelection) focus = rk_debugger_focus(debugger);
    GString *text = g_string_new(NULL);
    for (const char *const *state =
             (const char *[]){"stopped", "running", "ended", "released", "lost", NULL};
         *state; state++) {
        g_autoptr(RkSelection) some = rk_selection_in(focus, *state);
        g_autofree char *ranks =
            rk_selection_format(some, debugger->apps->len > 1, MAX_STATE_CHARS);
        if (*ranks) {
            g_string_append_printf(text, "%s%s %s", text->len ? ", " : "", ranks, *state);
        }
    }
    return g_string_free(text, text->len == 0);
}

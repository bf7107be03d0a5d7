#include "faces/cli/offline.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "faces/cli/offline_file.h"
#include "front_end/render/html_session.h"
#include "front_end/render/trace_hits.h"
#include "front_end/session/app_states.h"
#include "front_end/session/rank_stops.h"
#include "front_end/session/survey.h"
#include "front_end/session/variables.h"
#include "node/launchers/launch_line.h"

#include <string.h>

#define HIT_HEADING "(a breakpoint that has commands is hit)"

enum {
    STEP_BYTES = 2 << 20,     // At each end of the page's steps,
    OUTPUT_BYTES = 256 << 10, // and of an application's output.
    MAX_TABLES = 32,
    MAX_OPEN_STOPS = 20,
    // A report's texts are never freed. So only so many stops get their stacks, with so many ranks
    // in all. A failure and the end always do.
    MAX_SURVEYS = 1000,
    MAX_SURVEYED_RANKS = 100000,
};

typedef struct {
    RkPageApp shown;
    uint32_t n_runs;
    int64_t surveyed_us; // Its ranks' last change of state, as of the last survey.
} App;

struct RkOffline {
    RkSessionPage page;
    RkOfflineFile *file;
    RkSession *session; // NULL before it begins, and once it is concluded.
    int64_t began_us;
    uint64_t n_surveys, n_surveyed_ranks;
};

static void app_free(gpointer data)
{
    RkPageApp *app = data;
    rk_excerpt_free(app->output);
    rk_answers_free(app->states);
    g_free(app->failure);
    g_free(app->last_look);
    g_free(app->earlier_look);
    g_free(app->last_verdict);
    g_free(app);
}

static App *obtain_app(RkOffline *offline, const char *name)
{
    RK_FOREACH (App, app, offline->page.apps) {
        if (app->shown.name == name) {
            return app;
        }
    }
    App *app = g_new(App, 1);
    *app = (App){{name, .output = rk_excerpt_new(OUTPUT_BYTES), .states = rk_answers_new()}};
    g_ptr_array_add(offline->page.apps, app);
    return app;
}

// Returns the record of @live, which has been brought up to date.
static App *follow(RkOffline *offline, const RkApp *live)
{
    App *app = obtain_app(offline, live->name);
    if (live->n_runs != app->n_runs) {
        if (app->n_runs && live->plan.argv) {
            rk_excerpt_add(app->shown.output, "\n[Rankle has started the job again.]\n", 0);
        }
        const char *const *launch = (const char *const *)live->plan.argv;
        app->n_runs = live->n_runs;
        app->shown.is_launched = launch != NULL;
        if (launch && !app->shown.origin.launch) { // Later ones are among the commands.
            app->shown.origin.launch = rk_launch_line_format(launch);
        }
        g_clear_pointer(&app->shown.failure, g_free);
        g_clear_pointer(&app->shown.earlier_look, g_free);
    }
    return app;
}

static void copy_states(RkOffline *offline)
{
    for (size_t i = 0; offline->session && i < offline->session->apps->len; i++) {
        const RkApp *live = offline->session->apps->pdata[i];
        RkPageApp *shown = &follow(offline, live)->shown;
        shown->has_launch_status = live->plan.argv && live->watch && !live->launcher;
        shown->launch_status = shown->has_launch_status ? rk_app_exit_status(live) : 0;
        RkAnswers *states = shown->states;
        rk_answers_clear(states);
        rk_answers_add_all(states, live->stops);
        rk_answers_sort(states);
    }
}

static char *render(void *data)
{
    RkOffline *offline = data;
    copy_states(offline);
    return rk_render_session_page(&offline->page);
}

RkOffline *rk_offline_new(const char *path, const char *const *inputs, char **launch,
                          GError **error)
{
    g_autoptr(RkOffline) offline = g_new(RkOffline, 1);
    *offline = (RkOffline){{rk_report_date_now(), g_ptr_array_new_with_free_func(app_free),
                            rk_excerpt_new(STEP_BYTES),
                            g_ptr_array_new_with_free_func((GDestroyNotify)rk_trace_table_free)},
                           .began_us = g_get_monotonic_time()};
    if (launch) {
        RkPageApp *first = &obtain_app(offline, rk_text_intern("a"))->shown;
        first->origin.launch = rk_launch_line_format((const char *const *)launch);
        first->is_launched = true;
    }
    offline->file = rk_offline_file_new(path, inputs, render, offline, error);
    return offline->file ? g_steal_pointer(&offline) : NULL;
}

void rk_offline_free(RkOffline *offline)
{
    rk_offline_file_free(offline->file);
    g_ptr_array_unref(offline->page.apps);
    rk_excerpt_free(offline->page.steps);
    g_ptr_array_unref(offline->page.traces);
    g_free(offline->page.refusal);
    g_free(offline);
}

void rk_offline_begin(RkOffline *offline, RkSession *session)
{
    if (offline) {
        offline->session = session;
    }
}

// Takes @markup.
static void add_step(RkOffline *offline, GString *markup)
{
    if (markup->len > 0) {
        rk_excerpt_add(offline->page.steps, markup->str, 1);
    }
    g_string_free(markup, true);
    rk_offline_file_touch(offline->file);
}

void rk_offline_add_command(RkOffline *offline, const char *line)
{
    if (offline && line[strspn(line, " \t")]) {
        GString *markup = g_string_new(NULL);
        rk_html_put_command(markup, line, g_get_monotonic_time() - offline->began_us);
        add_step(offline, markup);
    }
}

static char *render_locals(RkApp *live, const RkReport *report)
{
    GString *markup = g_string_new(NULL);
    g_autoptr(GArray) list = rk_app_list_stop_locals(live, report);
    RK_FOREACH_VALUE (const RkStopLocals, locals, list) {
        g_autoptr(GArray) variables = g_array_new(false, false, sizeof(RkPageVariable));
        RK_FOREACH (const RkVariable, variable, locals->variables) {
            g_array_append_vals(variables, &(RkPageVariable){variable->name, variable->values}, 1);
        }
        rk_html_put_locals(markup, locals->ranks, locals->frame, variables);
    }
    return g_string_free(markup, false);
}

// Tests whether breakpoints or steps have stopped all ranks, so that none waits for another.
static bool is_held_by_script(const RkApp *live)
{
    RK_FOREACH (const RkAnswer, answer, live->stops->items) {
        const RkStateChange *change = rk_answer_as(answer, &rk_state_change_schema);
        RkStopReason reason = change && change->stop ? change->stop->reason : RK_STOP_STEP;
        if (rk_answer_has_state(answer, RK_IS_RUNNING) || reason == RK_STOP_HALT ||
            reason == RK_STOP_ATTACH || reason == RK_STOP_SIGNAL) {
            return false;
        }
    }
    return true;
}

// Appends the stacks and the locals of @live, and keeps the verdict if this is its first failure.
static void survey(RkOffline *offline, RkApp *live, bool is_open, GString *markup)
{
    App *app = follow(offline, live);
    bool names_app = offline->session->apps->len > 1;
    g_autoptr(GError) error = NULL;
    g_autoptr(RkReport) report = rk_app_survey(live, &error);
    if (report) {
        g_autofree char *locals = render_locals(live, report);
        rk_html_put_stop(markup, names_app ? live->name : NULL, report, locals, is_open);
    } else {
        rk_html_put_missing_stop(markup, error);
    }
    if (report && report->unreached->items->len == 0) {
        g_clear_pointer(&app->shown.earlier_look, g_free);
    }
    if (report && !app->shown.is_launched && (report->origin.launch || report->origin.command)) {
        app->shown.origin = report->origin;
    }
    if (app->shown.failure) {
        return;
    }
    // To the verdict, a rank that the debugger holds at its fault has not failed yet.
    g_autoptr(RkAnswers) faults = rk_app_list_faults(live);
    if (faults->items->len > 0 && (!report || report->failures->len == 0)) {
        GString *section = g_string_new(NULL);
        rk_html_put_fault(section, faults, markup->str, names_app);
        app->shown.failure = g_string_free(section, false);
    } else if (report && report->verdict && report->outcome != RK_OUTCOME_RUNNING) {
        app->shown.failure = rk_render_html_verdict(report);
    } else if (report && report->verdict && offline->page.has_ended && !is_held_by_script(live)) {
        app->shown.last_verdict = rk_render_html_verdict(report);
    }
}

// Tests whether @answers say that ranks of @live have stopped, or are deadlocked. At the start of a
// program there is nothing to see.
static bool tells_of_stop(const RkAnswers *answers, const RkApp *live, bool *is_deadlock)
{
    bool has_stop = false;
    RK_FOREACH (const RkAnswer, answer, answers->items) {
        const RkStateChange *change = rk_answer_as(answer, &rk_state_change_schema);
        if (answer->app == live->name) {
            has_stop |= change && change->stop && change->stop->reason != RK_STOP_START;
            *is_deadlock |= answer->schema == &rk_deadlock_schema;
        }
    }
    return has_stop || *is_deadlock;
}

static void add_stop(RkOffline *offline, RkApp *live, const RkAnswers *answers)
{
    App *app = follow(offline, live);
    g_autoptr(RkRankSet) ranks = rk_app_ranks_in_state(live, RK_IS_LIVE);
    bool is_deadlock = false;
    // `status` repeats the stops.
    if (!tells_of_stop(answers, live, &is_deadlock) || rk_rank_set_is_empty(ranks) ||
        (app->surveyed_us == live->changed_us && !is_deadlock)) {
        return;
    }
    app->surveyed_us = live->changed_us;
    g_autoptr(RkAnswers) faults = rk_app_list_faults(live);
    bool is_first_failure = !app->shown.failure && (is_deadlock || faults->items->len > 0);
    GString *markup = g_string_new(NULL);
    if (is_first_failure ||
        (offline->n_surveys < MAX_SURVEYS && offline->n_surveyed_ranks < MAX_SURVEYED_RANKS)) {
        survey(offline, live, is_first_failure || offline->n_surveys < MAX_OPEN_STOPS, markup);
        offline->n_surveys++;
        offline->n_surveyed_ranks += rk_rank_set_count(ranks);
    } else {
        rk_html_put_missing_stop(markup, NULL);
    }
    add_step(offline, markup);
}

void rk_offline_add_reply(RkOffline *offline, const char *line, const RkReply *reply)
{
    if (!offline) {
        return;
    }
    const RkSession *session = offline->session;
    GString *markup = g_string_new(NULL);
    rk_html_put_answers(markup, reply->answers, reply->summary, reply->is_report,
                        session->apps->len > 1);
    // A line in a block has not been announced, and is left out if it has no answer.
    if (reply->is_nested && markup->len > 0) {
        rk_offline_add_command(offline, g_str_equal(line, "commands") ? HIT_HEADING : line);
    }
    add_step(offline, markup);
    offline->page.n_failed_commands += reply->has_failed;
    // Once the session is over, the time that is left goes to the last look.
    for (size_t i = 0; i < session->apps->len && !session->is_over; i++) {
        add_stop(offline, session->apps->pdata[i], reply->answers);
    }
}

void rk_offline_add_output(RkOffline *offline, const RkApp *app, const char *text)
{
    if (!offline) {
        return;
    }
    uint64_t n_lines = 0;
    for (const char *end = text; (end = strchr(end, '\n')); end++) {
        n_lines++;
    }
    rk_excerpt_add(follow(offline, app)->shown.output, text, n_lines);
    rk_offline_file_touch(offline->file);
}

// Returns NULL if there is no room for another table.
static RkTraceTable *obtain_table(RkOffline *offline, const RkApp *app, const RkAnswer *answer,
                                  uint32_t number)
{
    GPtrArray *tables = offline->page.traces;
    guint position = 0;
    RK_FOREACH (RkTraceTable, table, tables) {
        if (table->number == number && table->app == app->name && table->run == app->n_runs) {
            return table;
        }
        position += table->number <= number;
    }
    if (tables->len == MAX_TABLES) {
        return NULL;
    }
    const RkBreakpoint *tracepoint = rk_breakpoint_table_find(app->session->breakpoints, number);
    g_ptr_array_insert(
        tables, (int)position,
        rk_trace_table_new(answer, app->n_runs, tracepoint ? &tracepoint->spec : NULL));
    return tables->pdata[position];
}

void rk_offline_note_events(RkOffline *offline, const RkApp *app, const RkAnswers *log)
{
    if (!offline) {
        return;
    }
    RK_FOREACH (const RkAnswer, answer, log->items) {
        RkTraceHits hits = rk_trace_hits_of(answer);
        RkTraceTable *table = hits.number ? obtain_table(offline, app, answer, hits.number) : NULL;
        if (table) {
            rk_trace_table_add(table, answer);
        } else {
            offline->page.n_untabled_hits +=
                (uint64_t)hits.n_hits * rk_rank_set_count(answer->ranks);
        }
    }
    rk_offline_file_touch(offline->file);
}

void rk_offline_note_stacks(RkOffline *offline, const RkApp *app, const RkReport *report)
{
    RkPageApp *shown = &follow(offline, app)->shown;
    if (report->stacks->len == 0) {
        return;
    }
    GString *markup = g_string_new(NULL);
    rk_html_put_earlier_stacks(markup, report, g_get_monotonic_time() - offline->began_us);
    g_free(shown->earlier_look);
    shown->earlier_look = g_string_free(markup, false);
    rk_offline_file_touch(offline->file);
}

void rk_offline_conclude(RkOffline *offline, const GError *refusal)
{
    if (!offline) {
        return;
    }
    RkSession *session = offline->session;
    offline->page.has_ended = true;
    offline->page.signal = session->ending_signal;
    offline->page.refusal = refusal ? g_strdup(refusal->message) : NULL;
    // SIGKILL may follow at any moment.
    rk_offline_file_write(offline->file, NULL);
    RK_FOREACH (RkApp, live, session->apps) {
        g_autoptr(RkRankSet) ranks = rk_app_ranks_in_state(live, RK_IS_LIVE),
                             running = rk_app_ranks_in_state(live, RK_IS_RUNNING);
        if (!rk_rank_set_is_empty(ranks)) {
            GString *markup = g_string_new(NULL);
            App *app = follow(offline, live);
            survey(offline, live,
                   !app->shown.failure &&
                       (session->ending_signal || !rk_rank_set_is_empty(running)),
                   markup);
            app->shown.last_look = g_string_free(markup, false);
        }
    }
    rk_offline_file_write(offline->file, NULL);
    offline->session = NULL;
}

bool rk_offline_finish(RkOffline *offline, GError **error)
{
    return !offline || rk_offline_file_write(offline->file, error);
}

#include "front_end/session/events.h"

#include "common/base/scoped.h"
#include "common/protocol/answer_facts.h"
#include "front_end/render/answer_text.h"
#include "front_end/render/value_stats.h"
#include "front_end/session/blocked_ranks.h"
#include "front_end/session/cut_values.h"
#include "front_end/session/due_hits.h"
#include "front_end/session/expressions.h"
#include "front_end/session/requests.h"
#include "front_end/session/resuming.h"
#include "front_end/session/script_state.h"
#include "front_end/session/transcript.h"

#include <string.h>

// Ranks that stop within this time of each other are shown together.
#define GATHER_US (300 * G_TIME_SPAN_MILLISECOND)

enum {
    // So many hits that came one by one count as bulk too, so that they do not fill the memory.
    MAX_HELD_ENTRIES = 10000,
};

static int compare_numbers(uint32_t a, uint32_t b)
{
    return (a > b) - (a < b);
}

// Orders the debugger's texts so that 9 comes before 10.
static int compare_values(const char *a, const char *b)
{
    return strverscmp(a ? a : "", b ? b : "");
}

static int compare_hits(const RkTraceHit *a, const RkTraceHit *b)
{
    int order = compare_numbers(a->number, b->number);
    order = order ? order : compare_numbers(a->hit, b->hit);
    for (size_t i = 0; !order && i < MIN(rk_list_length(a->values), rk_list_length(b->values));
         i++) {
        const RkTracedValue *x = a->values->pdata[i], *y = b->values->pdata[i];
        order = compare_values(x->value, y->value);
    }
    return order ? order : compare_values(a->output, b->output);
}

// Returns the number of the breakpoint whose state @answer reports, or 0.
static uint32_t find_breakpoint(const RkAnswer *answer)
{
    const RkBreakpointStatus *status = rk_answer_as(answer, &rk_breakpoint_status_schema);
    const RkBreakpointNeverHit *never_hit = rk_answer_as(answer, &rk_breakpoint_never_hit_schema);
    return status ? status->number : never_hit ? never_hit->number : 0;
}

// A batch goes where its first hit would.
static RkTraceHit find_first_hit(const RkAnswer *answer)
{
    const RkTraceBatch *batch = answer->body;
    return answer->schema == &rk_trace_batch_schema ? (RkTraceHit){batch->number, batch->first_hit}
                                                    : *(RkTraceHit *)answer->body;
}

// The log shows what concerns no breakpoint first, then the breakpoints' states, and last the
// tracepoints' hits.
static int compare_log_entries(gconstpointer a, gconstpointer b)
{
    const RkAnswer *x = *(RkAnswer *const *)a, *y = *(RkAnswer *const *)b;
    if (rk_answer_is_trace(x) != rk_answer_is_trace(y)) {
        return rk_answer_is_trace(x) ? 1 : -1;
    }
    if (rk_answer_is_trace(x)) {
        RkTraceHit first = find_first_hit(x), second = find_first_hit(y);
        return compare_hits(&first, &second);
    }
    return compare_numbers(find_breakpoint(x), find_breakpoint(y));
}

static void add_displays(RkSession *session, const RkSelection *ranks, RkAnswers *answers)
{
    RK_FOREACH (const RkDisplay, display, session->displays) {
        g_autoptr(RkAnswers) values = rk_answers_new();
        g_autoptr(RkSelection) asked =
            rk_selection_intersect(display->ranks ? display->ranks : ranks, ranks);
        rk_evaluate(session, asked, display->arguments, values);
        g_autofree char *summary = rk_summarise_numbers(values, session->apps->len > 1);
        if (summary) {
            rk_selection_reply(
                NULL, &rk_display_value_schema,
                &(RkDisplayValue){display->number, display->arguments, summary, true}, answers);
            continue;
        }
        // As in gdb, an expression that is out of scope is left out.
        RK_FOREACH (const RkAnswer, value, values->items) {
            g_autofree char *text = rk_answer_describe(value);
            RkDisplayValue shown = {display->number, display->arguments, text};
            if (!value->error) {
                rk_answers_add(answers, &(RkAnswer){.ranks = value->ranks,
                                                    .app = value->app,
                                                    .schema = &rk_display_value_schema,
                                                    .body = &shown,
                                                    .thread = value->thread});
            }
        }
        rk_cut_values_tell(values, (RkCutNotice){RK_CUT_PRINTED, display->arguments}, answers);
    }
}

static RkSelection *find_tracing_ranks(RkSession *session)
{
    g_autoptr(RkSelection) ranks = rk_selection_new();
    for (size_t i = session->n_plain_in_log; i < session->log->items->len; i++) {
        const RkAnswer *answer = session->log->items->pdata[i];
        if (answer->schema == &rk_trace_batch_schema) {
            rk_selection_add(ranks, rk_apps_find(session->apps, answer->app), answer->ranks);
        } else if (i == session->n_plain_in_log) {
            session->n_plain_in_log++;
        }
    }
    return rk_selection_in_state(ranks, RK_IS_LIVE);
}

// Each gdb reports a slow breakpoint by itself, and the user is told once.
static bool is_news(const RkSession *session, const RkAnswer *answer)
{
    const RkSlowBreakpoint *slow = rk_answer_as(answer, &rk_slow_breakpoint_schema);
    RkBreakpoint *breakpoint =
        slow ? rk_breakpoint_table_find(session->breakpoints, slow->number) : NULL;
    if (!breakpoint || breakpoint->was_called_slow) {
        return !slow;
    }
    breakpoint->was_called_slow = true;
    return true;
}

static bool has_slow_breakpoint(const RkSession *session)
{
    RK_FOREACH (const RkAnswer, answer, session->log->items) {
        if (answer->schema == &rk_slow_breakpoint_schema) {
            return true;
        }
    }
    return false;
}

// Returns the ranks that are to be told of it.
static RkSelection *take_log(RkSession *session, RkAnswers *answers)
{
    RK_FOREACH (RkBreakpoint, breakpoint, session->breakpoints) {
        rk_breakpoint_note(breakpoint, session->log);
    }
    RkSelection *tracing = find_tracing_ranks(session);
    g_ptr_array_sort(session->log->items, compare_log_entries);
    RK_FOREACH (const RkAnswer, answer, session->log->items) {
        if (is_news(session, answer)) {
            rk_answers_add(answers, answer);
        }
    }
    rk_answers_clear(session->log);
    session->n_plain_in_log = 0;
    return tracing;
}

static void tell_traces_taken(RkSession *session, const RkSelection *ranks, RkAnswers *answers)
{
    if (ranks->len > 0) {
        rk_session_ask(session, ranks, &rk_traces_taken_schema, &(char){0}, answers);
    }
}

void rk_take_bulk_traces(RkSession *session, RkAnswers *answers)
{
    const RkSessionOptions *options = &session->options;
    g_autoptr(RkSelection) waiting = find_tracing_ranks(session);
    if (waiting->len == 0 && session->log->items->len < MAX_HELD_ENTRIES &&
        !has_slow_breakpoint(session)) {
        return;
    }
    g_autoptr(RkAnswers) traces = rk_answers_new();
    g_autoptr(RkSelection) tracing = take_log(session, options->show_traces ? traces : answers);
    tell_traces_taken(session, tracing, answers);
    if (options->show_traces) {
        options->show_traces(traces, options->data);
        if (session->transcript->file) {
            rk_transcript_write(session, traces, false);
        }
    }
}

void rk_take_log_and_stops(RkSession *session, RkAnswers *changes, RkAnswers *answers)
{
    g_autoptr(RkSelection) tracing = take_log(session, answers);
    RK_FOREACH (RkBreakpoint, breakpoint, session->breakpoints) {
        rk_breakpoint_note(breakpoint, changes);
        rk_breakpoint_note_stops(breakpoint, session->apps, changes);
    }
    rk_answers_sort(changes);
    g_autoptr(RkSelection) stopped = rk_selection_new();
    g_autoptr(RkAnswers) returned = rk_answers_new();
    RK_FOREACH (const RkAnswer, change, changes->items) {
        rk_split_returned_value(change, answers, returned);
        if (rk_answer_has_state(change, RK_IS_STOPPED)) {
            rk_selection_add(stopped, rk_apps_find(session->apps, change->app), change->ranks);
        }
    }
    rk_answers_add_all(answers, returned);
    rk_cut_values_tell_any(answers);
    if (stopped->len > 0) {
        add_displays(session, stopped, answers);
    }
    tell_traces_taken(session, tracing, answers);
    rk_transcript_add_events(session, answers);
}

void rk_take_events(RkSession *session, RkAnswers *answers)
{
    // Other ranks' stops are for the command that waits for them.
    bool is_at_hit = session->script->is_at_hit;
    g_autoptr(RkAnswers) changes =
        is_at_hit ? rk_answers_new() : rk_session_take_plain_changes(session);
    session->show_at_us = is_at_hit ? session->show_at_us : 0;
    rk_take_log_and_stops(session, changes, answers);
}

bool rk_gather_events(RkSession *session, RkAnswers *answers)
{
    int64_t now_us = g_get_monotonic_time();
    bool has_changes = session->changes->items->len > 0;
    if (!has_changes && session->log->items->len == 0) {
        if (rk_blocked_search_advance(session) && rk_blocked_search_keep_waits(session)) {
            rk_answers_add_all(answers, session->search.shown_waits);
            rk_transcript_add_events(session, answers);
        }
        return false;
    }
    g_autoptr(RkSelection) all = rk_selection_new_whole(session->apps);
    session->show_at_us = session->show_at_us ? session->show_at_us : now_us + GATHER_US;
    g_autoptr(RkSelection) tracing = find_tracing_ranks(session);
    if (now_us < session->show_at_us && rk_selection_has_running(all) && tracing->len == 0) {
        return false;
    }
    rk_take_events(session, answers);
    return has_changes;
}

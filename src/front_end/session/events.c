#include "front_end/session/events.h"

#include "common/base/scoped.h"
#include "front_end/render/answer_text.h"
#include "front_end/render/value_stats.h"
#include "front_end/session/blocked_ranks.h"
#include "front_end/session/expressions.h"
#include "front_end/session/resuming.h"
#include "front_end/session/transcript.h"

// Ranks that stop within this time of each other are shown together.
#define GATHER_US (300 * G_TIME_SPAN_MILLISECOND)

// Compared from the first key on.
typedef struct {
    uint32_t keys[4];
} LogPlace;

// The log shows what concerns no breakpoint first, then the breakpoints' states by their number,
// and last the tracepoints' hits by their number and count.
static LogPlace find_log_place(const RkAnswer *answer)
{
    const RkTraceHit *hit = rk_answer_as(answer, &rk_trace_hit_schema);
    const RkBreakpointStatus *status = rk_answer_as(answer, &rk_breakpoint_status_schema);
    const RkBreakpointNeverHit *never_hit = rk_answer_as(answer, &rk_breakpoint_never_hit_schema);
    uint32_t rank = rk_rank_set_next(answer->ranks, 0);
    if (hit) {
        return (LogPlace){{1, hit->number, hit->hit, rank}};
    }
    if (never_hit) {
        return (LogPlace){{0, never_hit->number, 1, rank}};
    }
    return (LogPlace){{0, status ? status->number : 0, 0, rank}};
}

static int compare_log_places(gconstpointer a, gconstpointer b)
{
    LogPlace x = find_log_place(*(RkAnswer *const *)a), y = find_log_place(*(RkAnswer *const *)b);
    for (size_t i = 0; i < G_N_ELEMENTS(x.keys); i++) {
        if (x.keys[i] != y.keys[i]) {
            return x.keys[i] < y.keys[i] ? -1 : 1;
        }
    }
    return 0;
}

static void add_displays(RkSession *session, const RkSelection *ranks, RkAnswers *answers)
{
    RK_FOREACH (const RkDisplay, display, session->displays) {
        g_autoptr(RkAnswers) values = rk_answers_new();
        g_autoptr(RkSelection) asked =
            rk_selection_intersect(ranks, display->ranks ? display->ranks : ranks);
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
                                                    .body = &shown});
            }
        }
        rk_answers_describe(answers);
    }
}

void rk_take_events(RkSession *session, RkAnswers *answers)
{
    RK_FOREACH (RkBreakpoint, breakpoint, session->breakpoints) {
        rk_breakpoint_note(breakpoint, session->log);
        rk_breakpoint_note(breakpoint, session->changes);
    }
    session->show_at_us = 0;
    g_ptr_array_sort(session->log->items, compare_log_places);
    rk_answers_add_all(answers, session->log);
    rk_answers_clear(session->log);
    rk_answers_sort(session->changes);
    g_autoptr(RkSelection) stopped = rk_selection_new();
    g_autoptr(RkAnswers) returned = rk_answers_new();
    RK_FOREACH (const RkAnswer, change, session->changes->items) {
        rk_split_returned_value(change, answers, returned);
        if (rk_answer_has_state(change, RK_IS_STOPPED)) {
            rk_selection_add(stopped, rk_apps_find(session->apps, change->app), change->ranks);
        }
    }
    rk_answers_add_all(answers, returned);
    rk_answers_clear(session->changes);
    if (stopped->len > 0) {
        add_displays(session, stopped, answers);
    }
    rk_transcript_add_events(session, answers);
}

bool rk_gather_events(RkSession *session, RkAnswers *answers)
{
    int64_t now_us = g_get_monotonic_time();
    bool has_changes = session->changes->items->len > 0;
    if (!has_changes && session->log->items->len == 0) {
        if (rk_blocked_search_advance(session) && rk_blocked_search_keep_waits(session)) {
            rk_answers_add_all(answers, session->search.shown_waits);
        }
        return false;
    }
    g_autoptr(RkSelection) all = rk_selection_new_whole(session->apps);
    session->show_at_us = session->show_at_us ? session->show_at_us : now_us + GATHER_US;
    if (now_us < session->show_at_us && rk_selection_has_running(all)) {
        return false;
    }
    rk_take_events(session, answers);
    return has_changes;
}

bool rk_wait_is_deadlock(const RkAnswer *wait)
{
    return wait->schema == &rk_deadlock_schema;
}

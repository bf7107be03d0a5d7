#include "front_end/session/job_breakpoints.h"

#include "common/base/scoped.h"
#include "front_end/render/answer_text.h"
#include "front_end/session/app_states.h"
#include "front_end/session/requests.h"

static void insert(RkSession *session, RkAddBreakpoint request, const RkSelection *ranks,
                   RkAnswers *answers)
{
    if (rk_breakpoint_kind_is_watchpoint(request.spec.kind)) {
        rk_session_ask_stopped_ranks(session, ranks, &rk_add_watchpoint_schema, &request, answers);
    } else {
        rk_session_ask(session, ranks, &rk_add_breakpoint_schema, &request, answers);
    }
}

// With no @ranks, in all.
static void change(RkSession *session, const RkSelection *ranks, RkChangeBreakpoint request,
                   RkAnswers *answers)
{
    g_autoptr(RkSelection) all = rk_selection_new_whole(session->apps);
    rk_session_ask(session, ranks ? ranks : all, &rk_change_breakpoint_schema, &request, answers);
}

static void set_advice(RkBreakpoint *breakpoint, const RkBreakpointNotice *notice)
{
    g_free(breakpoint->advice);
    breakpoint->advice = rk_answer_describe(
        &(RkAnswer){.schema = &rk_breakpoint_notice_schema, .body = (void *)notice});
    breakpoint->is_placed = false;
}

// A change that the user has stopped waiting for is still carried out.
static bool is_refusal(const RkAnswer *answer)
{
    const RkNotice *notice = rk_answer_as(answer, &rk_notice_schema);
    return answer->error && !(notice && notice->kind == RK_NOTICE_INTERRUPTED);
}

RkBreakpoint *rk_session_add_successor(RkSession *session, const RkBreakpointSpec *spec,
                                       uint32_t counts_from, const RkSelection *ranks,
                                       RkAnswers *answers)
{
    g_autoptr(RkBreakpoint) breakpoint = rk_breakpoint_new(spec, ranks);
    uint32_t number = breakpoint->spec.number = session->last_breakpoint + 1;
    g_autoptr(RkSelection) all = rk_selection_new_whole(session->apps),
                           live = rk_selection_in_state(ranks ? ranks : all, RK_IS_LIVE),
                           ended = rk_selection_in_state(ranks ? ranks : all, RK_IS_ENDED);
    g_autoptr(RkAnswers) own = rk_answers_new();
    if (live->len == 0) {
        RkBreakpointNotice notice = {RK_BREAKPOINT_NOTICE_DEFERRED, number};
        set_advice(breakpoint, &notice);
        rk_selection_reply(NULL, &rk_breakpoint_notice_schema, &notice, own);
    } else {
        insert(session, (RkAddBreakpoint){breakpoint->spec, counts_from}, live, own);
        rk_breakpoint_note(breakpoint, own);
    }
    rk_answers_add_all(answers, own);
    RK_FOREACH (const RkAnswer, answer, own->items) {
        if (!is_refusal(answer)) {
            session->bpnum = session->last_breakpoint = number;
            g_ptr_array_add(session->breakpoints, breakpoint);
            // The ranks that have ended keep its ignore counts for the next run.
            g_autoptr(RkAnswers) unused = rk_answers_new();
            rk_session_ask_ended_ranks(session, ended, &rk_add_breakpoint_schema,
                                       &(RkAddBreakpoint){breakpoint->spec}, unused);
            return g_steal_pointer(&breakpoint);
        }
    }
    return NULL;
}

RkBreakpoint *rk_session_add_breakpoint(RkSession *session, const RkBreakpointSpec *spec,
                                        const RkSelection *ranks, RkAnswers *answers)
{
    return rk_session_add_successor(session, spec, 0, ranks, answers);
}

// Returns those of @ranks whose threads are just @threads.
static RkSelection *select_by_threads(const RkSelection *ranks, const char *threads)
{
    RkSelection *found = rk_selection_new();
    RK_FOREACH_VALUE (const RkAppRanks, part, ranks) {
        const GPtrArray *groups = part->threads ? part->threads->groups : NULL;
        RK_FOREACH (const RkChosenThreads, group, groups) {
            if (g_str_equal(group->threads, threads)) {
                rk_selection_add_part(found, part, group->ranks);
            }
        }
    }
    return found;
}

static const char *find_any_threads(const RkSelection *ranks)
{
    RK_FOREACH_VALUE (const RkAppRanks, part, ranks) {
        if (part->threads) {
            return ((const RkChosenThreads *)part->threads->groups->pdata[0])->threads;
        }
    }
    return NULL;
}

void rk_session_add_breakpoints(RkSession *session, const RkBreakpointSpec *spec,
                                const RkSelection *ranks, RkAnswers *answers)
{
    RkBreakpointSpec own = *spec;
    const char *threads = ranks && !spec->threads ? find_any_threads(ranks) : NULL;
    if (!threads) {
        own.threads = g_strcmp0(spec->threads, "*") == 0 ? NULL : spec->threads;
        rk_session_add_breakpoint(session, &own, ranks, answers);
        return;
    }
    g_autoptr(RkSelection) alike = select_by_threads(ranks, threads),
                           rest = rk_selection_subtract(ranks, alike);
    own.threads = (char *)threads;
    rk_session_add_breakpoints(session, &own, alike, answers);
    if (rest->len > 0) {
        rk_session_add_breakpoints(session, spec, rest, answers);
    }
}

void rk_session_delete_breakpoint(RkSession *session, RkBreakpoint *breakpoint,
                                  const RkSelection *ranks, RkAnswers *answers)
{
    change(session, ranks, (RkChangeBreakpoint){breakpoint->spec.number, RK_BREAKPOINT_DELETE},
           answers);
    g_autoptr(RkSelection) all = rk_selection_new_whole(session->apps),
                           rest = rk_selection_subtract(breakpoint->ranks ? breakpoint->ranks : all,
                                                        ranks ? ranks : all);
    if (ranks && rest->len > 0) {
        g_clear_pointer(&breakpoint->ranks, g_array_unref);
        breakpoint->ranks = g_steal_pointer(&rest);
    } else {
        g_ptr_array_remove(session->breakpoints, breakpoint);
    }
}

void rk_session_enable_breakpoint(RkSession *session, RkBreakpoint *breakpoint,
                                  const RkSelection *ranks, bool is_enabled, RkAnswers *answers)
{
    change(session, ranks,
           (RkChangeBreakpoint){breakpoint->spec.number,
                                is_enabled ? RK_BREAKPOINT_ENABLE : RK_BREAKPOINT_DISABLE},
           answers);
    g_autoptr(RkSelection) all = rk_selection_new_whole(session->apps), before = breakpoint->off_in;
    const RkSelection *own = breakpoint->ranks ? breakpoint->ranks : all;
    g_autoptr(RkSelection) changed = rk_selection_intersect(own, ranks ? ranks : own),
                           off = rk_selection_subtract(breakpoint->is_disabled ? own : before,
                                                       changed);
    if (!is_enabled) {
        rk_selection_add_all(off, changed);
    }
    g_autoptr(RkSelection) on = rk_selection_subtract(own, off);
    breakpoint->is_disabled = ranks ? on->len == 0 : !is_enabled;
    breakpoint->off_in = ranks && on->len > 0 ? g_steal_pointer(&off) : rk_selection_new();
}

void rk_session_set_condition(RkSession *session, RkBreakpoint *breakpoint, const char *condition,
                              RkAnswers *answers)
{
    g_autofree char *text = *condition ? g_strdup(condition) : NULL;
    g_autoptr(RkAnswers) errors = rk_answers_new();
    change(session, NULL,
           (RkChangeBreakpoint){breakpoint->spec.number, RK_BREAKPOINT_SET_CONDITION, text},
           errors);
    bool is_refused = false;
    RK_FOREACH (const RkAnswer, answer, errors->items) {
        is_refused |= is_refusal(answer);
    }
    if (!is_refused) {
        g_free(breakpoint->spec.condition);
        breakpoint->spec.condition = g_steal_pointer(&text);
    }
    rk_answers_add_all(answers, errors);
}

void rk_session_set_ignore_count(RkSession *session, const RkBreakpoint *breakpoint,
                                 const RkSelection *ranks, uint32_t count, RkAnswers *answers)
{
    uint32_t number = breakpoint->spec.number;
    RkChangeBreakpoint request = {number, RK_BREAKPOINT_SET_IGNORE_COUNT, .ignore_count = count};
    change(session, ranks, request, answers);
    rk_session_ask_ended_ranks(session, ranks, &rk_change_breakpoint_schema, &request, answers);
    rk_selection_reply(ranks, &rk_breakpoint_notice_schema,
                       &(RkBreakpointNotice){RK_BREAKPOINT_NOTICE_WILL_IGNORE, number, count},
                       answers);
}

static RkAnswers *ask_live_ranks(RkSession *session, const RkSchema *schema, uint32_t number)
{
    g_autoptr(RkSelection) all = rk_selection_new_whole(session->apps),
                           live = rk_selection_in_state(all, RK_IS_LIVE);
    RkAnswers *answers = rk_answers_new();
    rk_session_ask(session, live, schema, &(RkCountHits){number}, answers);
    return answers;
}

RkAnswers *rk_session_count_hits(RkSession *session, uint32_t number)
{
    g_autoptr(RkSelection) all = rk_selection_new_whole(session->apps);
    g_autoptr(RkAnswers) last_counts = rk_answers_new();
    RkAnswers *counts = ask_live_ranks(session, &rk_count_hits_schema, number);
    const RkBreakpoint *breakpoint = rk_breakpoint_table_find(session->breakpoints, number);
    g_autoptr(RkSelection) ranks =
        rk_selection_copy(breakpoint && breakpoint->ranks ? breakpoint->ranks : all);
    rk_session_ask_ended_ranks(session, ranks, &rk_count_hits_schema, &(RkCountHits){number},
                               last_counts);
    RK_FOREACH (const RkAnswer, count, last_counts->items) {
        if (!count->error) {
            rk_answers_add(counts, count);
        }
    }
    rk_answers_sort(counts);
    return counts;
}

RkAnswers *rk_session_count_all_hits(RkSession *session)
{
    RkAnswers *all = rk_answers_new();
    RK_FOREACH (const RkBreakpoint, breakpoint, session->breakpoints) {
        g_autoptr(RkAnswers) counts = rk_session_count_hits(session, breakpoint->spec.number);
        rk_answers_add_all(all, counts);
    }
    return all;
}

void rk_session_restore_ignore_counts(RkSession *session, RkApp *app, const RkAnswers *counts,
                                      RkAnswers *answers)
{
    RK_FOREACH (const RkAnswer, answer, counts->items) {
        const RkHitCount *count = rk_answer_as(answer, &rk_hit_count_schema);
        if (count && count->n_to_ignore > 0 && answer->app == app->name) {
            g_autoptr(RkSelection) ranks = rk_selection_new();
            rk_selection_add(ranks, app, answer->ranks);
            change(session, ranks,
                   (RkChangeBreakpoint){count->number, RK_BREAKPOINT_SET_IGNORE_COUNT,
                                        .ignore_count = count->n_to_ignore},
                   answers);
        }
    }
}

RkAnswers *rk_session_find_paths(RkSession *session, uint32_t number)
{
    return ask_live_ranks(session, &rk_find_path_schema, number);
}

static void report_not_set(RkBreakpoint *breakpoint, RkApp *app, const RkAnswer *error,
                           RkAnswers *answers)
{
    g_autofree char *reason = rk_answer_describe(error);
    RkBreakpointNotice notice = {RK_BREAKPOINT_NOTICE_NOT_SET, breakpoint->spec.number,
                                 .detail = reason};
    g_autoptr(RkSelection) ranks = rk_selection_new();
    rk_selection_add(ranks, app, error->ranks);
    set_advice(breakpoint, &notice);
    rk_selection_refuse(ranks, &rk_breakpoint_notice_schema, &notice, answers);
}

// This fails for a watchpoint on a local variable, which is out of scope at the start.
static void restore(RkSession *session, RkBreakpoint *breakpoint, RkApp *app,
                    const RkRankSet *wanted, RkAnswers *answers)
{
    g_autoptr(RkSelection) ranks = rk_selection_new();
    rk_selection_add(ranks, app, wanted);
    g_autoptr(RkAnswers) own = rk_answers_new();
    insert(session, (RkAddBreakpoint){breakpoint->spec}, ranks, own);
    rk_breakpoint_renew(breakpoint, ranks);
    rk_breakpoint_note(breakpoint, own);
    g_autoptr(RkSelection) off =
        rk_selection_intersect(ranks, breakpoint->is_disabled ? ranks : breakpoint->off_in);
    if (off->len > 0) {
        change(session, off, (RkChangeBreakpoint){breakpoint->spec.number, RK_BREAKPOINT_DISABLE},
               own);
    }
    RK_FOREACH (const RkAnswer, answer, own->items) {
        const RkBreakpointStatus *status = rk_answer_as(answer, &rk_breakpoint_status_schema);
        if (answer->error) {
            report_not_set(breakpoint, app, answer, answers);
        } else if (status && rk_breakpoint_status_has_advice(status)) {
            rk_answers_add(answers, answer);
        }
    }
}

void rk_session_restore_breakpoints(RkSession *session, RkApp *app, RkAnswers *answers)
{
    g_autoptr(RkRankSet) stopped = rk_app_ranks_in_state(app, RK_IS_STOPPED);
    RK_FOREACH (RkBreakpoint, breakpoint, session->breakpoints) {
        const RkRankSet *wanted =
            breakpoint->ranks ? rk_selection_ranks(breakpoint->ranks, app) : stopped;
        if (wanted) {
            restore(session, breakpoint, app, wanted, answers);
        }
    }
}

// The user may change the breakpoints during each request, so they are copied first.
void rk_session_copy_breakpoints(RkSession *session, RkApp *app, const RkRankSet *ranks)
{
    g_autoptr(GPtrArray) copies =
        g_ptr_array_new_with_free_func((GDestroyNotify)rk_breakpoint_free);
    RK_FOREACH (const RkBreakpoint, breakpoint, session->breakpoints) {
        RkBreakpoint *copy = rk_breakpoint_new(&breakpoint->spec, breakpoint->ranks);
        copy->is_disabled = breakpoint->is_disabled;
        rk_selection_add_all(copy->off_in, breakpoint->off_in);
        g_ptr_array_add(copies, copy);
    }
    g_autoptr(RkAnswers) unused = rk_answers_new();
    RK_FOREACH (RkBreakpoint, copy, copies) {
        const RkRankSet *own = copy->ranks ? rk_selection_ranks(copy->ranks, app) : ranks;
        g_autoptr(RkRankSet) wanted = own ? rk_rank_set_copy(own) : rk_rank_set_new();
        rk_rank_set_keep(wanted, ranks);
        if (!rk_rank_set_is_empty(wanted) && !rk_breakpoint_kind_is_watchpoint(copy->spec.kind)) {
            restore(session, copy, app, wanted, unused);
        }
    }
}

uint32_t rk_session_reserve_breakpoint_numbers(RkSession *session, uint32_t count)
{
    uint32_t first = session->last_breakpoint + 1;
    session->last_breakpoint += count;
    return first;
}

void rk_session_add_internal_breakpoint(RkSession *session, uint32_t number, const char *location,
                                        const RkSelection *ranks, RkAnswers *answers)
{
    insert(session, (RkAddBreakpoint){{number, RK_BREAKPOINT_BREAK, (char *)location}}, ranks,
           answers);
}

void rk_session_delete_internal_breakpoint(RkSession *session, uint32_t number,
                                           const RkSelection *ranks)
{
    g_autoptr(RkAnswers) unused = rk_answers_new();
    change(session, ranks, (RkChangeBreakpoint){number, RK_BREAKPOINT_DELETE}, unused);
}

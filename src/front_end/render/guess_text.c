#include "front_end/render/guess_text.h"

#include "common/base/duration.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/render/envelope_text.h"
#include "front_end/render/position_text.h"
#include "front_end/render/rank_text.h"

#define MAY_BE_USUAL "the stacks cannot tell whether that is a fault"

// Returns those of @ranks that are at @position.
static RkRankSet *ranks_at(const RkPosition *position, const RkRankSet *ranks)
{
    RkRankSet *common = rk_rank_set_copy(position->ranks);
    rk_rank_set_keep(common, ranks);
    return common;
}

// Returns " for rank 4" if that is whom all of @ranks wait for, else "".
static const char *say_peer(const RkRankRoles *roles, const RkRankSet *ranks)
{
    g_autoptr(RkRankSet) peers = rk_envelope_index_peers(roles->envelopes, ranks);
    return peers && rk_rank_set_count(peers) == 1
               ? rk_text_intern_printf(" for rank %u", rk_rank_set_next(peers, 0))
               : "";
}

// Returns "rank 3 waits in MPI_Recv at halo.c:31", as exactly as holds for all @ranks. Interned.
static const char *say(const RkRankRoles *roles, const RkRankSet *ranks)
{
    const RkPosition *first = NULL;
    bool one_place = true, one_call = true, all_wait = true, all_outside = true, all_move = true;
    RK_FOREACH (const RkPosition, position, roles->positions) {
        if (rk_rank_set_intersects(position->ranks, ranks)) {
            first = first ? first : position;
            one_place &= rk_frame_same_place(&first->place, &position->place);
            one_call &= position->in_mpi && position->call == first->call;
            all_wait &= rk_rank_roles_role(position) != RK_ACTIVE;
            all_outside &= !position->in_mpi && !position->moving;
            all_move &= position->moving;
        }
    }
    g_autofree char *who = rk_rank_set_describe(ranks);
    if (!first) {
        return rk_text_intern_printf("%s %s not read", who, rk_agree(ranks, "was", "were"));
    }
    g_autofree char *where = one_place ? rk_place_phrase(&first->place) : g_strdup("");
    if (all_wait) {
        return rk_text_intern_printf(
            "%s %s in %s%s%s", who, rk_agree(ranks, "waits", "wait"),
            one_call ? first->call : rk_text_intern_printf("various %s calls", roles->library),
            where, say_peer(roles, ranks));
    }
    if (all_move) {
        return rk_text_intern_printf("%s %s moving%s%s", who, rk_agree(ranks, "keeps", "keep"),
                                     *where ? ", now" : "", where);
    }
    const char *state = !all_outside     ? " active"
                        : roles->library ? rk_text_intern_printf(" outside %s", roles->library)
                        : *where         ? ""
                                         : " elsewhere";
    return rk_text_intern_printf("%s %s%s%s", who, rk_agree(ranks, "is", "are"), state, where);
}

// For ranks that are all in sends and receives that cannot match.
static const char *say_mismatch(const RkRankRoles *roles)
{
    bool sends = false, receives = false;
    RK_FOREACH (const RkPosition, position, roles->positions) {
        sends |= position->kind == RK_MPI_SEND;
        receives |= position->kind == RK_MPI_RECEIVE;
    }
    return sends && receives ? ", and no send matches a receive"
           : sends           ? ", and no rank receives"
           : receives        ? ", and no rank sends"
                             : "";
}

static void say_cycle(const RkJudgement *judgement, GString *summary)
{
    const RkRankRoles *roles = judgement->roles;
    const RkRankSet *culprits = judgement->blame->culprits;
    g_autoptr(RkRankSet) others = rk_rank_roles_all_but(roles, culprits);
    if (!rk_rank_set_is_empty(others)) {
        rk_append_sentence(summary, "%s, while %s", say(roles, culprits), say(roles, others));
        return;
    }
    bool is_mismatch =
        rk_rank_set_is_empty(roles->ranks[RK_COLLECTING]) && !rk_rank_roles_could_match(roles);
    rk_append_sentence(summary, "%s%s", say(roles, culprits),
                       is_mismatch ? say_mismatch(roles) : "");
}

// Returns "rank 3 is outside MPI", with a clause of their own for the @ends that finalize.
static const char *say_ends(const RkJudgement *judgement, const RkRankSet *ends)
{
    const RkRankRoles *roles = judgement->roles;
    const RkRankFacts *first = &judgement->job->ranks[rk_rank_set_next(ends, 0)];
    if (first->stop || first->hindrance == RK_HINDRANCE_HALTED) {
        g_autofree char *who = rk_rank_set_describe(ends);
        g_autofree char *state = rk_rank_text_halt(judgement->job, ends);
        return rk_text_intern_printf("%s %s", who, state);
    }
    g_autoptr(RkRankSet) absent = rk_rank_set_copy(ends), finalizing = rk_rank_set_copy(ends);
    rk_rank_set_remove_all(absent, roles->ranks[RK_FINALIZING]);
    rk_rank_set_remove_all(finalizing, absent);
    return rk_rank_set_is_empty(absent) || rk_rank_set_is_empty(finalizing)
               ? say(roles, ends)
               : rk_text_intern_printf("%s and %s", say(roles, absent), say(roles, finalizing));
}

static void say_waits(const RkJudgement *judgement, GString *summary)
{
    const RkRankRoles *roles = judgement->roles;
    const RkBlame *blame = judgement->blame;
    if (rk_rank_set_is_empty(blame->ends)) {
        say_cycle(judgement, summary);
        return;
    }
    g_autoptr(RkRankSet) waiting = rk_rank_set_copy(blame->waiters);
    rk_rank_set_add_all(waiting, roles->waiting);
    rk_rank_set_remove_all(waiting, blame->ends);
    rk_append_sentence(summary, "%s, while %s", say_ends(judgement, blame->ends),
                       say(roles, waiting));
    if (judgement->kind == RK_VERDICT_IMBALANCE) {
        rk_append_sentence(summary, "the stacks cannot tell long work from an endless loop");
    }
}

// Returns those of @ranks that have stopped by themselves in a debugger, as at a breakpoint.
static RkRankSet *find_stopped(const RkJobGraph *job, const RkRankSet *ranks)
{
    RkRankSet *stopped = rk_rank_set_new();
    RK_FOREACH_RANK (rank, ranks) {
        if (job->ranks[rank].stop && job->ranks[rank].stop->kind != RK_HALT_PLAIN) {
            rk_rank_set_add(stopped, rank);
        }
    }
    return stopped;
}

// Returns false, and says nothing, if no rank has stopped by itself.
static bool say_stops(const RkJudgement *judgement, GString *summary)
{
    g_autoptr(RkRankSet) stopped = find_stopped(judgement->job, judgement->roles->read);
    if (rk_rank_set_is_empty(stopped)) {
        return false;
    }
    g_autofree char *who = rk_rank_set_describe(stopped);
    g_autofree char *state = rk_rank_text_halt(judgement->job, stopped);
    rk_append_sentence(summary, "%s %s, and no rank is seen to wait for %s", who, state,
                       rk_agree(stopped, "it", "them"));
    return true;
}

static const char *say_undecided(const RkRankRoles *roles)
{
    const RkRankSet *active = roles->ranks[RK_ACTIVE];
    if (roles->positions->len == 1) {
        return say(roles, roles->read);
    }
    if (rk_rank_set_count(active) == roles->n_read) {
        return "no rank waits for another in MPI, and none stands out";
    }
    if (rk_rank_set_is_empty(active)) {
        return "the calls in progress could match each other";
    }
    g_autoptr(RkRankSet) waiting = rk_rank_roles_all_but(roles, active);
    return rk_text_intern_printf("%s, while %s", say(roles, waiting), say(roles, active));
}

static void say_outliers(const RkJudgement *judgement, GString *summary)
{
    const RkRankRoles *roles = judgement->roles;
    const RkRankSet *odd = judgement->blame->culprits, *moving = roles->report->moving;
    if (rk_rank_set_is_empty(moving)) {
        g_autoptr(RkRankSet) most = rk_rank_roles_all_but(roles, odd);
        rk_append_sentence(summary, "%s, while %s", say(roles, odd), say(roles, most));
    } else {
        g_autofree char *others = rk_rank_set_describe(moving);
        rk_append_sentence(summary, "%s in all %u samples, while %s %s", say(roles, odd),
                           roles->report->samples, others, rk_agree(moving, "moves", "move"));
    }
    rk_append_sentence(summary, MAY_BE_USUAL);
}

static void say_standstill(const RkWaitHistory *history, GString *summary)
{
    g_autofree char *time = rk_duration_format(history->quiet_us);
    rk_append_sentence(summary,
                       "no rank has %s for %s, and nothing shows that one holds up another",
                       history->in_mpi ? "finished an MPI call" : "read or written anything", time);
}

void rk_guess_summarise(const RkJudgement *judgement, GString *summary)
{
    const RkRankRoles *roles = judgement->roles;
    switch (judgement->shape) {
    case RK_SHAPE_GUESSED_WAITS:
        say_waits(judgement, summary);
        break;
    case RK_SHAPE_OUTLIERS:
        say_outliers(judgement, summary);
        break;
    case RK_SHAPE_PROGRESS:
        rk_append_sentence(summary, "every rank that was read moved within %u samples",
                           roles->report->samples);
        break;
    case RK_SHAPE_UNDECIDED:
        if (!say_stops(judgement, summary)) {
            rk_append_sentence(summary, "%s", say_undecided(roles));
            rk_append_sentence(summary, "the stacks cannot decide whether the job hangs, or why");
        }
        break;
    case RK_SHAPE_STANDSTILL:
        say_standstill(judgement->job->history, summary);
        return;
    default:
        return;
    }
    if (!roles->is_whole) {
        rk_append_sentence(summary, "only %u of the %u ranks %s read", roles->n_read,
                           roles->report->size, roles->n_read == 1 ? "was" : "were");
    }
}

// Describes those of @ranks that are at @position.
static void add_detail(const RkRankRoles *roles, RkVerdict *verdict, const RkPosition *position,
                       const RkRankSet *ranks, bool are_culprits)
{
    g_autoptr(RkRankSet) here = ranks_at(position, ranks);
    bool is_singled_out = are_culprits && !rk_rank_set_equal(here, position->ranks);
    g_autoptr(RkLabels) groups = rk_envelope_index_describe(roles->envelopes, position, here);
    RK_FOREACH (const RkLabel, group, groups->items) {
        RkPosition part = *position;
        part.ranks = group->ranks;
        part.target = group->text;
        g_autofree char *state = rk_position_describe(&part, roles->library);
        g_autofree char *text = g_strconcat(
            state,
            is_singled_out ? rk_agree(here, ", and is waited for", ", and are waited for") : "",
            NULL);
        rk_verdict_add_detail(verdict, group->ranks, text, &position->place);
    }
}

void rk_guess_add_details(const RkJudgement *judgement, const RkRankSet *ranks, bool are_culprits,
                          RkVerdict *verdict)
{
    const RkJobGraph *job = judgement->job;
    g_autoptr(RkRankSet) stopped = find_stopped(job, ranks), rest = rk_rank_set_copy(ranks);
    rk_rank_set_remove_all(rest, stopped);
    g_autoptr(GPtrArray) groups = rk_job_graph_group_by_place(job, stopped);
    RK_FOREACH (const RkRankSet, group, groups) {
        g_autofree char *text = rk_rank_text_halt(job, group);
        rk_verdict_add_detail(verdict, group, text, job->ranks[rk_rank_set_next(group, 0)].place);
    }
    RK_FOREACH (const RkPosition, position, judgement->roles->positions) {
        add_detail(judgement->roles, verdict, position, rest,
                   are_culprits && judgement->shape == RK_SHAPE_GUESSED_WAITS);
    }
}

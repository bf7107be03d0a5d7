#include "front_end/verdict/from_stacks.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/verdict/rank_roles.h"

#define MAY_BE_USUAL " The stacks cannot tell whether that is a fault."

static uint32_t count(const RkRankRoles *roles, RkRole role)
{
    return rk_rank_set_count(roles->ranks[role]);
}

static const RkPosition *largest(const RkRankRoles *roles)
{
    return roles->positions->pdata[roles->positions->len - 1];
}

static RkVerdict *contrast(const RkRankRoles *roles, RkVerdictKind kind, const RkRankSet *culprits,
                           const RkRankSet *others, const char *remark)
{
    return rk_rank_roles_blame(roles,
                               rk_verdict_new(kind, RK_CERTAINTY_LIKELY, "%s, while %s.%s",
                                              rk_rank_roles_say(roles, culprits),
                                              rk_rank_roles_say(roles, others), remark),
                               culprits);
}

static RkVerdict *judge_progress(const RkRankRoles *roles)
{
    g_autoptr(RkRankSet) stuck = rk_rank_roles_all_but(roles, roles->report->moving);
    if (!rk_rank_set_is_empty(stuck)) {
        return NULL;
    }
    return rk_verdict_new(RK_VERDICT_PROGRESS, RK_CERTAINTY_LIKELY,
                          "every rank that was read moved within %u samples.",
                          roles->report->samples);
}

static RkVerdict *judge_halted(const RkRankRoles *roles)
{
    if (rk_rank_set_is_empty(roles->halted) || count(roles, RK_ACTIVE) == roles->n_read) {
        return NULL;
    }
    g_autofree char *who = rk_rank_set_describe(roles->halted);
    g_autoptr(RkRankSet) waiting = rk_rank_roles_all_but(roles, roles->ranks[RK_ACTIVE]);
    RkVerdict *verdict =
        rk_verdict_new(RK_VERDICT_STALL, RK_CERTAINTY_LIKELY, "%s %s not running, while %s.", who,
                       rk_agree(roles->halted, "is", "are"), rk_rank_roles_say(roles, waiting));
    rk_verdict_add_culprit(verdict, roles->halted, NULL);
    return verdict;
}

// Tests whether the calls in progress could complete each other.
static bool could_match(const RkRankRoles *roles)
{
    uint32_t senders = 0, receivers = 0;
    const char *collective = NULL;
    bool one_collective = true;
    RK_FOREACH (const RkPosition, position, roles->positions) {
        senders += position->kind == RK_MPI_SEND || position->kind == RK_MPI_EXCHANGE;
        receivers += position->kind == RK_MPI_RECEIVE || position->kind == RK_MPI_EXCHANGE;
        if (position->kind == RK_MPI_COLLECTIVE) {
            one_collective &= !collective || collective == position->call;
            collective = position->call;
        }
    }
    if (count(roles, RK_PAIRED) == 0) {
        return one_collective;
    }
    return senders && receivers && count(roles, RK_PAIRED) > 1 &&
           !rk_envelope_index_rules_out_match(roles->envelopes, roles->ranks[RK_PAIRED]);
}

// Returns the ranks that wait for nobody, and that others may be waiting for. A rank that stands
// still is preferred to one that moves. A rank that has since entered the call in which the others
// wait is left out.
static RkRankSet *find_absentees(const RkRankRoles *roles)
{
    RkRankSet *absent = rk_rank_set_copy(roles->ranks[RK_ACTIVE]);
    rk_rank_set_remove_all(absent, roles->report->moving);
    if (!rk_rank_set_is_empty(absent)) {
        return absent;
    }
    g_autoptr(GHashTable) calls = g_hash_table_new(NULL, NULL);
    RK_FOREACH (const RkPosition, position, roles->positions) {
        if (rk_rank_roles_role(position) != RK_ACTIVE) {
            g_hash_table_add(calls, (gpointer)position->call);
        }
    }
    RK_FOREACH (const RkPosition, position, roles->positions) {
        if (position->moving && !g_hash_table_contains(calls, position->call)) {
            rk_rank_set_add_all(absent, position->ranks);
        }
    }
    return absent;
}

// Leaves out the @suspects that nobody waits for, if every waiting rank's peers are known.
static void keep_awaited(const RkRankRoles *roles, RkRankSet *suspects)
{
    g_autoptr(RkRankSet) awaited = rk_envelope_index_peers(roles->envelopes, roles->waiting);
    if (awaited && rk_rank_set_intersects(awaited, suspects)) {
        rk_rank_set_keep(suspects, awaited);
    }
}

// Ranks that are waited for, and wait for none.
static RkVerdict *judge_absentees(const RkRankRoles *roles)
{
    g_autoptr(RkRankSet) culprits = find_absentees(roles);
    const RkRankSet *waiting = roles->waiting;
    if (rk_rank_set_is_empty(waiting)) {
        waiting = roles->ranks[RK_FINALIZING];
    } else {
        rk_rank_set_add_all(culprits, roles->ranks[RK_FINALIZING]);
        keep_awaited(roles, culprits);
    }
    // A few receivers among many that compute are how a master waits for its workers.
    bool is_usual = waiting == roles->waiting && count(roles, RK_COLLECTING) == 0 &&
                    count(roles, RK_ACTIVE) > count(roles, RK_PAIRED);
    if (rk_rank_set_is_empty(culprits) || rk_rank_set_is_empty(waiting) || is_usual) {
        return NULL;
    }
    if (rk_rank_set_is_subset(culprits, roles->report->moving)) {
        return contrast(roles, RK_VERDICT_IMBALANCE, culprits, waiting,
                        " The stacks cannot tell long work from an endless loop.");
    }
    g_autoptr(RkRankSet) absent = rk_rank_set_copy(culprits);
    rk_rank_set_remove_all(absent, roles->ranks[RK_FINALIZING]);
    if (!rk_rank_set_is_empty(absent) && rk_rank_set_count(absent) < rk_rank_set_count(culprits)) {
        g_autoptr(RkRankSet) finalizing = rk_rank_set_copy(culprits);
        rk_rank_set_remove_all(finalizing, absent);
        return rk_rank_roles_blame(
            roles,
            rk_verdict_new(RK_VERDICT_STALL, RK_CERTAINTY_LIKELY, "%s and %s, while %s.",
                           rk_rank_roles_say(roles, absent), rk_rank_roles_say(roles, finalizing),
                           rk_rank_roles_say(roles, waiting)),
            culprits);
    }
    bool can_end = count(roles, RK_ACTIVE) || !roles->is_whole ||
                   (count(roles, RK_PAIRED) && could_match(roles));
    return contrast(roles, can_end ? RK_VERDICT_STALL : RK_VERDICT_DEADLOCK, culprits, waiting, "");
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

// For a job in which all ranks wait. The culprits are the smallest group of ranks at one call site,
// or on a tie all such groups.
static RkVerdict *judge_cycle(const RkRankRoles *roles)
{
    if (rk_rank_set_count(roles->waiting) < roles->n_read) {
        return NULL;
    }
    bool is_stuck = roles->report->samples > 1, is_cycle = !could_match(roles);
    uint32_t fewest = rk_rank_set_count(((RkPosition *)roles->positions->pdata[0])->ranks);
    g_autoptr(RkRankSet) culprits = rk_rank_set_new();
    RK_FOREACH (const RkPosition, position, roles->positions) {
        if (rk_rank_set_count(position->ranks) == fewest) {
            rk_rank_set_add_all(culprits, position->ranks);
        }
    }
    g_autoptr(RkRankSet) others = rk_rank_roles_all_but(roles, culprits);
    if (!is_cycle && count(roles, RK_PAIRED) && count(roles, RK_COLLECTING)) {
        return contrast(roles, RK_VERDICT_STALL, roles->ranks[RK_PAIRED],
                        roles->ranks[RK_COLLECTING], "");
    }
    if (!is_cycle && !(is_stuck && count(roles, RK_PAIRED))) {
        return NULL;
    }
    if (!rk_rank_set_is_empty(others)) {
        return contrast(roles, roles->is_whole ? RK_VERDICT_DEADLOCK : RK_VERDICT_STALL, culprits,
                        others, "");
    }
    if (!roles->is_whole) {
        return NULL;
    }
    const char *remark = count(roles, RK_COLLECTING) || !is_cycle ? "" : say_mismatch(roles);
    return rk_rank_roles_blame(roles,
                               rk_verdict_new(RK_VERDICT_DEADLOCK, RK_CERTAINTY_LIKELY, "%s%s.",
                                              rk_rank_roles_say(roles, culprits), remark),
                               culprits);
}

static RkVerdict *judge_stuck_among_moving(const RkRankRoles *roles)
{
    const RkRankSet *moving = roles->report->moving;
    if (rk_rank_set_is_empty(moving) || count(roles, RK_ACTIVE) < roles->n_read) {
        return NULL;
    }
    g_autoptr(RkRankSet) stuck = rk_rank_roles_all_but(roles, moving);
    g_autofree char *others = rk_rank_set_describe(moving);
    return rk_rank_roles_blame(roles,
                               rk_verdict_new(RK_VERDICT_OUTLIER, RK_CERTAINTY_LIKELY,
                                              "%s in all %u samples, while %s %s." MAY_BE_USUAL,
                                              rk_rank_roles_say(roles, stuck),
                                              roles->report->samples, others,
                                              rk_agree(moving, "moves", "move")),
                               stuck);
}

static RkVerdict *judge_outliers(const RkRankRoles *roles)
{
    const RkRankSet *most = largest(roles)->ranks;
    if (roles->positions->len < 2 || rk_rank_set_count(most) * 2 <= roles->n_read ||
        !rk_rank_set_is_empty(roles->report->moving)) {
        return NULL;
    }
    g_autoptr(RkRankSet) odd = rk_rank_roles_all_but(roles, most);
    return contrast(roles, RK_VERDICT_OUTLIER, odd, most, MAY_BE_USUAL);
}

static RkVerdict *judge_undecided(const RkRankRoles *roles)
{
    if (roles->n_read == 1 && count(roles, RK_ACTIVE) == 1) {
        return NULL;
    }
    const char *state = "the calls in progress could match each other";
    if (roles->positions->len == 1) {
        state = rk_rank_roles_say(roles, largest(roles)->ranks);
    } else if (count(roles, RK_ACTIVE) == roles->n_read) {
        state = "no rank waits for another in MPI, and none stands out";
    } else if (count(roles, RK_ACTIVE) > 0) {
        g_autoptr(RkRankSet) waiting = rk_rank_roles_all_but(roles, roles->ranks[RK_ACTIVE]);
        state = rk_text_intern_printf("%s, while %s", rk_rank_roles_say(roles, waiting),
                                      rk_rank_roles_say(roles, roles->ranks[RK_ACTIVE]));
    }
    return rk_verdict_new(RK_VERDICT_UNDECIDED, RK_CERTAINTY_UNKNOWN,
                          "%s. The stacks cannot decide whether the job hangs, or why.", state);
}

RkVerdict *rk_verdict_from_stacks(const RkReport *report)
{
    // The first of these that returns a verdict decides.
    static RkVerdict *(*const judges[])(const RkRankRoles *) = {
        judge_progress,           judge_halted,   judge_absentees, judge_cycle,
        judge_stuck_among_moving, judge_outliers, judge_undecided,
    };
    g_autoptr(RkRankRoles) roles = rk_rank_roles_new(report);
    RkVerdict *verdict = NULL;
    for (size_t i = 0; roles->n_read && !verdict && i < G_N_ELEMENTS(judges); i++) {
        verdict = judges[i](roles);
    }
    if (verdict) {
        rk_rank_roles_add_details(roles, verdict);
    }
    return verdict;
}

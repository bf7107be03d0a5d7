#include "verdict/from_stacks.h"

#include "base/scoped.h"
#include "base/text.h"
#include "verdict/scene.h"

#define MAY_BE_USUAL " The stacks cannot tell whether that is a fault."

static uint32_t count(const RkScene *scene, RkRole role)
{
    return rk_rank_set_count(scene->ranks[role]);
}

static const RkPosition *largest(const RkScene *scene)
{
    return scene->positions->pdata[scene->positions->len - 1];
}

static RkVerdict *contrast(const RkScene *scene, const char *kind, const RkRankSet *culprits,
                           const RkRankSet *others, const char *remark)
{
    return rk_scene_blame(scene,
                          rk_verdict_new(kind, "likely", "%s, while %s.%s",
                                         rk_scene_say(scene, culprits), rk_scene_say(scene, others),
                                         remark),
                          culprits);
}

static RkVerdict *judge_progress(const RkScene *scene)
{
    g_autoptr(RkRankSet) stuck = rk_scene_all_but(scene, scene->report->moving);
    if (!rk_rank_set_is_empty(stuck)) {
        return NULL;
    }
    return rk_verdict_new("progress", "likely", "every rank that was read moved within %u samples.",
                          scene->report->samples);
}

static RkVerdict *judge_halted(const RkScene *scene)
{
    if (rk_rank_set_is_empty(scene->halted) || count(scene, RK_ACTIVE) == scene->n_read) {
        return NULL;
    }
    g_autofree char *who = rk_rank_set_describe(scene->halted);
    g_autoptr(RkRankSet) waiting = rk_scene_all_but(scene, scene->ranks[RK_ACTIVE]);
    RkVerdict *verdict =
        rk_verdict_new("stall", "likely", "%s %s not running, while %s.", who,
                       rk_agree(scene->halted, "is", "are"), rk_scene_say(scene, waiting));
    rk_verdict_add_culprit(verdict, scene->halted, NULL);
    return verdict;
}

// Tests whether the calls in progress could complete each other.
static bool could_match(const RkScene *scene)
{
    uint32_t senders = 0, receivers = 0;
    const char *collective = NULL;
    bool one_collective = true;
    RK_FOREACH (const RkPosition, position, scene->positions) {
        senders += position->kind == RK_MPI_SEND || position->kind == RK_MPI_EXCHANGE;
        receivers += position->kind == RK_MPI_RECEIVE || position->kind == RK_MPI_EXCHANGE;
        if (position->kind == RK_MPI_COLLECTIVE) {
            one_collective &= !collective || collective == position->call;
            collective = position->call;
        }
    }
    if (count(scene, RK_PAIRED) == 0) {
        return one_collective;
    }
    return senders && receivers && count(scene, RK_PAIRED) > 1 &&
           !rk_envelope_index_rules_out_match(scene->envelopes, scene->ranks[RK_PAIRED]);
}

// Returns the active ranks that others may be waiting for. One that is stuck is likelier than one
// that moves, and one that moved into the very call that the others are in is not absent.
static RkRankSet *find_absentees(const RkScene *scene)
{
    RkRankSet *absent = rk_rank_set_copy(scene->ranks[RK_ACTIVE]);
    rk_rank_set_remove_all(absent, scene->report->moving);
    if (!rk_rank_set_is_empty(absent)) {
        return absent;
    }
    g_autoptr(GHashTable) calls = g_hash_table_new(NULL, NULL);
    RK_FOREACH (const RkPosition, position, scene->positions) {
        if (rk_scene_role(position) != RK_ACTIVE) {
            g_hash_table_add(calls, (gpointer)position->call);
        }
    }
    RK_FOREACH (const RkPosition, position, scene->positions) {
        if (position->moving && !g_hash_table_contains(calls, position->call)) {
            rk_rank_set_add_all(absent, position->ranks);
        }
    }
    return absent;
}

// Leaves out the @suspects that nobody waits for, if every waiting rank's peers are known.
static void keep_awaited(const RkScene *scene, RkRankSet *suspects)
{
    g_autoptr(RkRankSet) awaited = rk_envelope_index_peers(scene->envelopes, scene->waiting);
    if (awaited && rk_rank_set_intersects(awaited, suspects)) {
        rk_rank_set_keep(suspects, awaited);
    }
}

// Ranks that are waited for, and wait for none.
static RkVerdict *judge_absentees(const RkScene *scene)
{
    g_autoptr(RkRankSet) culprits = find_absentees(scene);
    const RkRankSet *waiting = scene->waiting;
    if (rk_rank_set_is_empty(waiting)) {
        waiting = scene->ranks[RK_FINALIZING];
    } else {
        rk_rank_set_add_all(culprits, scene->ranks[RK_FINALIZING]);
        keep_awaited(scene, culprits);
    }
    // A few receivers among many that compute are how a master waits for its workers.
    bool is_usual = waiting == scene->waiting && count(scene, RK_COLLECTING) == 0 &&
                    count(scene, RK_ACTIVE) > count(scene, RK_PAIRED);
    if (rk_rank_set_is_empty(culprits) || rk_rank_set_is_empty(waiting) || is_usual) {
        return NULL;
    }
    if (rk_rank_set_is_subset(culprits, scene->report->moving)) {
        return contrast(scene, "imbalance", culprits, waiting,
                        " The stacks cannot tell long work from an endless loop.");
    }
    g_autoptr(RkRankSet) absent = rk_rank_set_copy(culprits);
    rk_rank_set_remove_all(absent, scene->ranks[RK_FINALIZING]);
    if (!rk_rank_set_is_empty(absent) && rk_rank_set_count(absent) < rk_rank_set_count(culprits)) {
        g_autoptr(RkRankSet) finalizing = rk_rank_set_copy(culprits);
        rk_rank_set_remove_all(finalizing, absent);
        return rk_scene_blame(
            scene,
            rk_verdict_new("stall", "likely", "%s and %s, while %s.", rk_scene_say(scene, absent),
                           rk_scene_say(scene, finalizing), rk_scene_say(scene, waiting)),
            culprits);
    }
    bool can_end = count(scene, RK_ACTIVE) || !scene->is_whole ||
                   (count(scene, RK_PAIRED) && could_match(scene));
    return contrast(scene, can_end ? "stall" : "deadlock", culprits, waiting, "");
}

// For ranks that are all in sends and receives that cannot match.
static const char *say_mismatch(const RkScene *scene)
{
    bool sends = false, receives = false;
    RK_FOREACH (const RkPosition, position, scene->positions) {
        sends |= position->kind == RK_MPI_SEND;
        receives |= position->kind == RK_MPI_RECEIVE;
    }
    return sends && receives ? ", and no send matches a receive"
           : sends           ? ", and no rank receives"
           : receives        ? ", and no rank sends"
                             : "";
}

// All wait. The culprits are the smallest group by call site, or all such on a tie.
static RkVerdict *judge_cycle(const RkScene *scene)
{
    if (rk_rank_set_count(scene->waiting) < scene->n_read) {
        return NULL;
    }
    bool is_stuck = scene->report->samples > 1, is_cycle = !could_match(scene);
    uint32_t fewest = rk_rank_set_count(((RkPosition *)scene->positions->pdata[0])->ranks);
    g_autoptr(RkRankSet) culprits = rk_rank_set_new();
    RK_FOREACH (const RkPosition, position, scene->positions) {
        if (rk_rank_set_count(position->ranks) == fewest) {
            rk_rank_set_add_all(culprits, position->ranks);
        }
    }
    g_autoptr(RkRankSet) others = rk_scene_all_but(scene, culprits);
    if (!is_cycle && count(scene, RK_PAIRED) && count(scene, RK_COLLECTING)) {
        return contrast(scene, "stall", scene->ranks[RK_PAIRED], scene->ranks[RK_COLLECTING], "");
    }
    if (!is_cycle && !(is_stuck && count(scene, RK_PAIRED))) {
        return NULL;
    }
    if (!rk_rank_set_is_empty(others)) {
        return contrast(scene, scene->is_whole ? "deadlock" : "stall", culprits, others, "");
    }
    if (!scene->is_whole) {
        return NULL;
    }
    const char *remark = count(scene, RK_COLLECTING) || !is_cycle ? "" : say_mismatch(scene);
    return rk_scene_blame(
        scene, rk_verdict_new("deadlock", "likely", "%s%s.", rk_scene_say(scene, culprits), remark),
        culprits);
}

static RkVerdict *judge_stuck_among_moving(const RkScene *scene)
{
    const RkRankSet *moving = scene->report->moving;
    if (rk_rank_set_is_empty(moving) || count(scene, RK_ACTIVE) < scene->n_read) {
        return NULL;
    }
    g_autoptr(RkRankSet) stuck = rk_scene_all_but(scene, moving);
    g_autofree char *others = rk_rank_set_describe(moving);
    return rk_scene_blame(scene,
                          rk_verdict_new("outlier", "likely",
                                         "%s in all %u samples, while %s %s." MAY_BE_USUAL,
                                         rk_scene_say(scene, stuck), scene->report->samples, others,
                                         rk_agree(moving, "moves", "move")),
                          stuck);
}

static RkVerdict *judge_outliers(const RkScene *scene)
{
    const RkRankSet *most = largest(scene)->ranks;
    if (scene->positions->len < 2 || rk_rank_set_count(most) * 2 <= scene->n_read ||
        !rk_rank_set_is_empty(scene->report->moving)) {
        return NULL;
    }
    g_autoptr(RkRankSet) odd = rk_scene_all_but(scene, most);
    return contrast(scene, "outlier", odd, most, MAY_BE_USUAL);
}

static RkVerdict *judge_undecided(const RkScene *scene)
{
    if (scene->n_read == 1 && count(scene, RK_ACTIVE) == 1) {
        return NULL;
    }
    const char *state = "the calls in progress could match each other";
    if (scene->positions->len == 1) {
        state = rk_scene_say(scene, largest(scene)->ranks);
    } else if (count(scene, RK_ACTIVE) == scene->n_read) {
        state = "no rank waits for another in MPI, and none stands out";
    } else if (count(scene, RK_ACTIVE) > 0) {
        g_autoptr(RkRankSet) waiting = rk_scene_all_but(scene, scene->ranks[RK_ACTIVE]);
        state = rk_text_intern_printf("%s, while %s", rk_scene_say(scene, waiting),
                                      rk_scene_say(scene, scene->ranks[RK_ACTIVE]));
    }
    return rk_verdict_new("undecided", "unknown",
                          "%s. The stacks cannot decide whether the job hangs, or why.", state);
}

RkVerdict *rk_verdict_from_stacks(const RkReport *report)
{
    // The first that applies decides.
    static RkVerdict *(*const judges[])(const RkScene *) = {
        judge_progress,           judge_halted,   judge_absentees, judge_cycle,
        judge_stuck_among_moving, judge_outliers, judge_undecided,
    };
    g_autoptr(RkScene) scene = rk_scene_new(report);
    RkVerdict *verdict = NULL;
    for (size_t i = 0; scene->n_read && !verdict && i < G_N_ELEMENTS(judges); i++) {
        verdict = judges[i](scene);
    }
    if (verdict) {
        rk_scene_add_details(scene, verdict);
    }
    return verdict;
}

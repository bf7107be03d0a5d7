#include "verdict/from_stacks.h"

#include "base/scoped.h"
#include "base/text.h"
#include "verdict/envelopes.h"

#define MAY_BE_USUAL " The stacks cannot tell whether that is a fault."

typedef enum {
    ACTIVE,     // Outside MPI, in a call that does not wait, or seen to move.
    PAIRED,     // Waits for one peer or a few.
    COLLECTING, // Waits in a collective.
    FINALIZING,
    N_ROLES,
} Role;

typedef struct {
    const RkReport *report;
    GPtrArray *positions; // Smallest first.
    const RkEnvelopeIndex *envelopes;
    RkRankSet *ranks[N_ROLES];
    RkRankSet *waiting; // Paired or collecting.
    RkRankSet *halted;  // Unreached for a cause that keeps a rank from running.
    uint32_t n_read;
    bool is_whole;       // Otherwise any wait may be for a rank that was not read.
    const char *library; // That some ranks are in, or NULL.
} Scene;

static Role role_of(const RkPosition *position)
{
    if (position->moving || position->kind == RK_MPI_OTHER) {
        return ACTIVE;
    }
    return position->kind == RK_MPI_COLLECTIVE ? COLLECTING
           : position->kind == RK_MPI_FINALIZE ? FINALIZING
                                               : PAIRED;
}

static uint32_t count(const Scene *scene, Role role)
{
    return rk_rank_set_count(scene->ranks[role]);
}

static const RkPosition *largest(const Scene *scene)
{
    return scene->positions->pdata[scene->positions->len - 1];
}

// Returns those of @ranks that are at @position.
static RkRankSet *ranks_at(const RkPosition *position, const RkRankSet *ranks)
{
    RkRankSet *common = rk_rank_set_copy(position->ranks);
    rk_rank_set_keep(common, ranks);
    return common;
}

// Returns " for rank 4" if that is whom all of @ranks wait for, else "".
static const char *say_peer(const Scene *scene, const RkRankSet *ranks)
{
    g_autoptr(RkRankSet) peers = rk_envelope_index_peers(scene->envelopes, ranks);
    return peers && rk_rank_set_count(peers) == 1
               ? rk_text_intern_printf(" for rank %u", rk_rank_set_next(peers, 0))
               : "";
}

// Returns "rank 3 waits in MPI_Recv at halo.c:31" for @ranks, as exactly as holds for them all.
static const char *say(const Scene *scene, const RkRankSet *ranks)
{
    const RkPosition *first = NULL;
    bool one_place = true, one_call = true, all_wait = true, all_outside = true, all_move = true;
    RK_FOREACH (const RkPosition, position, scene->positions) {
        g_autoptr(RkRankSet) here = ranks_at(position, ranks);
        if (!rk_rank_set_is_empty(here)) {
            first = first ? first : position;
            one_place &= rk_frame_same_place(&first->place, &position->place);
            one_call &= position->in_mpi && position->call == first->call;
            all_wait &= role_of(position) != ACTIVE;
            all_outside &= !position->in_mpi && !position->moving;
            all_move &= position->moving;
        }
    }
    g_assert(first);
    g_autofree char *who = rk_rank_set_describe(ranks);
    g_autofree char *where = one_place ? rk_place_phrase(&first->place) : g_strdup("");
    if (all_wait) {
        return rk_text_intern_printf(
            "%s %s in %s%s%s", who, rk_agree(ranks, "waits", "wait"),
            one_call ? first->call : rk_text_intern_printf("various %s calls", scene->library),
            where, say_peer(scene, ranks));
    }
    if (all_move) {
        return rk_text_intern_printf("%s %s moving%s%s", who, rk_agree(ranks, "keeps", "keep"),
                                     *where ? ", now" : "", where);
    }
    const char *state = !all_outside     ? " active"
                        : scene->library ? rk_text_intern_printf(" outside %s", scene->library)
                        : *where         ? ""
                                         : " elsewhere";
    return rk_text_intern_printf("%s %s%s%s", who, rk_agree(ranks, "is", "are"), state, where);
}

static RkVerdict *blame(const Scene *scene, RkVerdict *verdict, const RkRankSet *culprits)
{
    RK_FOREACH (const RkPosition, position, scene->positions) {
        g_autoptr(RkRankSet) here = ranks_at(position, culprits);
        if (!rk_rank_set_is_empty(here)) {
            rk_verdict_add_culprit(verdict, here, &position->place);
        }
    }
    return verdict;
}

static RkRankSet *all_but(const Scene *scene, const RkRankSet *ranks)
{
    RkRankSet *rest = rk_rank_set_new();
    for (Role role = 0; role < N_ROLES; role++) {
        rk_rank_set_add_all(rest, scene->ranks[role]);
    }
    rk_rank_set_remove_all(rest, ranks);
    return rest;
}

static RkVerdict *contrast(const Scene *scene, const char *kind, const RkRankSet *culprits,
                           const RkRankSet *others, const char *remark)
{
    return blame(scene,
                 rk_verdict_new(kind, "likely", "%s, while %s.%s", say(scene, culprits),
                                say(scene, others), remark),
                 culprits);
}

static RkVerdict *judge_progress(const Scene *scene)
{
    g_autoptr(RkRankSet) stuck = all_but(scene, scene->report->moving);
    if (!rk_rank_set_is_empty(stuck)) {
        return NULL;
    }
    return rk_verdict_new("progress", "likely", "every rank that was read moved within %u samples.",
                          scene->report->samples);
}

static RkVerdict *judge_halted(const Scene *scene)
{
    if (rk_rank_set_is_empty(scene->halted) || count(scene, ACTIVE) == scene->n_read) {
        return NULL;
    }
    g_autofree char *who = rk_rank_set_describe(scene->halted);
    g_autoptr(RkRankSet) waiting = all_but(scene, scene->ranks[ACTIVE]);
    RkVerdict *verdict = rk_verdict_new("stall", "likely", "%s %s not running, while %s.", who,
                                        rk_agree(scene->halted, "is", "are"), say(scene, waiting));
    rk_verdict_add_culprit(verdict, scene->halted, NULL);
    return verdict;
}

// Tests whether the calls in progress could complete each other.
static bool could_match(const Scene *scene)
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
    if (count(scene, PAIRED) == 0) {
        return one_collective;
    }
    return senders && receivers && count(scene, PAIRED) > 1 &&
           !rk_envelope_index_rules_out_match(scene->envelopes, scene->ranks[PAIRED]);
}

// Returns the active ranks that others may be waiting for. One that is stuck is likelier than one
// that moves, and one that moved into the very call that the others are in is not absent.
static RkRankSet *find_absentees(const Scene *scene)
{
    RkRankSet *absent = rk_rank_set_copy(scene->ranks[ACTIVE]);
    rk_rank_set_remove_all(absent, scene->report->moving);
    if (!rk_rank_set_is_empty(absent)) {
        return absent;
    }
    g_autoptr(GHashTable) calls = g_hash_table_new(NULL, NULL);
    RK_FOREACH (const RkPosition, position, scene->positions) {
        if (role_of(position) != ACTIVE) {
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
static void keep_awaited(const Scene *scene, RkRankSet *suspects)
{
    g_autoptr(RkRankSet) awaited = rk_envelope_index_peers(scene->envelopes, scene->waiting);
    if (awaited) {
        rk_rank_set_keep(awaited, suspects);
    }
    if (awaited && !rk_rank_set_is_empty(awaited)) {
        rk_rank_set_keep(suspects, awaited);
    }
}

// Ranks that are waited for, and wait for none.
static RkVerdict *judge_absentees(const Scene *scene)
{
    g_autoptr(RkRankSet) culprits = find_absentees(scene);
    const RkRankSet *waiting = scene->waiting;
    if (rk_rank_set_is_empty(waiting)) {
        waiting = scene->ranks[FINALIZING];
    } else {
        rk_rank_set_add_all(culprits, scene->ranks[FINALIZING]);
        keep_awaited(scene, culprits);
    }
    // A few receivers among many that compute are how a master waits for its workers.
    bool is_usual = waiting == scene->waiting && count(scene, COLLECTING) == 0 &&
                    count(scene, ACTIVE) > count(scene, PAIRED);
    if (rk_rank_set_is_empty(culprits) || rk_rank_set_is_empty(waiting) || is_usual) {
        return NULL;
    }
    g_autoptr(RkRankSet) stuck = rk_rank_set_copy(culprits);
    rk_rank_set_remove_all(stuck, scene->report->moving);
    if (rk_rank_set_is_empty(stuck)) {
        return contrast(scene, "imbalance", culprits, waiting,
                        " The stacks cannot tell long work from an endless loop.");
    }
    g_autoptr(RkRankSet) absent = rk_rank_set_copy(culprits);
    rk_rank_set_remove_all(absent, scene->ranks[FINALIZING]);
    if (!rk_rank_set_is_empty(absent) && rk_rank_set_count(absent) < rk_rank_set_count(culprits)) {
        g_autoptr(RkRankSet) finalizing = rk_rank_set_copy(culprits);
        rk_rank_set_remove_all(finalizing, absent);
        return blame(scene,
                     rk_verdict_new("stall", "likely", "%s and %s, while %s.", say(scene, absent),
                                    say(scene, finalizing), say(scene, waiting)),
                     culprits);
    }
    bool can_end =
        count(scene, ACTIVE) || !scene->is_whole || (count(scene, PAIRED) && could_match(scene));
    return contrast(scene, can_end ? "stall" : "deadlock", culprits, waiting, "");
}

// For ranks that are all in sends and receives that cannot match.
static const char *say_mismatch(const Scene *scene)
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
static RkVerdict *judge_cycle(const Scene *scene)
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
    g_autoptr(RkRankSet) others = all_but(scene, culprits);
    if (!is_cycle && count(scene, PAIRED) && count(scene, COLLECTING)) {
        return contrast(scene, "stall", scene->ranks[PAIRED], scene->ranks[COLLECTING], "");
    }
    if (!is_cycle && !(is_stuck && count(scene, PAIRED))) {
        return NULL;
    }
    if (!rk_rank_set_is_empty(others)) {
        return contrast(scene, scene->is_whole ? "deadlock" : "stall", culprits, others, "");
    }
    if (!scene->is_whole) {
        return NULL;
    }
    const char *remark = count(scene, COLLECTING) || !is_cycle ? "" : say_mismatch(scene);
    return blame(scene, rk_verdict_new("deadlock", "likely", "%s%s.", say(scene, culprits), remark),
                 culprits);
}

static RkVerdict *judge_stuck_among_moving(const Scene *scene)
{
    const RkRankSet *moving = scene->report->moving;
    if (rk_rank_set_is_empty(moving) || count(scene, ACTIVE) < scene->n_read) {
        return NULL;
    }
    g_autoptr(RkRankSet) stuck = all_but(scene, moving);
    g_autofree char *others = rk_rank_set_describe(moving);
    return blame(scene,
                 rk_verdict_new("outlier", "likely",
                                "%s in all %u samples, while %s %s." MAY_BE_USUAL,
                                say(scene, stuck), scene->report->samples, others,
                                rk_agree(moving, "moves", "move")),
                 stuck);
}

static RkVerdict *judge_outliers(const Scene *scene)
{
    const RkRankSet *most = largest(scene)->ranks;
    if (scene->positions->len < 2 || rk_rank_set_count(most) * 2 <= scene->n_read ||
        !rk_rank_set_is_empty(scene->report->moving)) {
        return NULL;
    }
    g_autoptr(RkRankSet) odd = all_but(scene, most);
    return contrast(scene, "outlier", odd, most, MAY_BE_USUAL);
}

static RkVerdict *judge_undecided(const Scene *scene)
{
    if (scene->n_read == 1 && count(scene, ACTIVE) == 1) {
        return NULL;
    }
    const char *state = "the calls in progress could match each other";
    if (scene->positions->len == 1) {
        state = say(scene, largest(scene)->ranks);
    } else if (count(scene, ACTIVE) == scene->n_read) {
        state = "no rank waits for another in MPI, and none stands out";
    } else if (count(scene, ACTIVE) > 0) {
        g_autoptr(RkRankSet) waiting = all_but(scene, scene->ranks[ACTIVE]);
        state = rk_text_intern_printf("%s, while %s", say(scene, waiting),
                                      say(scene, scene->ranks[ACTIVE]));
    }
    return rk_verdict_new("undecided", "unknown",
                          "%s. The stacks cannot decide whether the job hangs, or why.", state);
}

// Describes those of @ranks that are at @position.
static void add_detail(const Scene *scene, RkVerdict *verdict, const RkPosition *position,
                       const RkRankSet *ranks, bool are_culprits)
{
    g_autoptr(RkRankSet) here = ranks_at(position, ranks);
    bool is_singled_out = are_culprits && !rk_rank_set_equal(here, position->ranks);
    g_autoptr(RkLabels) groups = rk_envelope_index_describe(scene->envelopes, position, here);
    RK_FOREACH (const RkLabel, group, groups->items) {
        RkPosition part = *position;
        part.ranks = group->ranks;
        part.target = group->text;
        g_autofree char *state = rk_position_describe(&part, scene->library);
        g_autofree char *text = g_strconcat(
            state,
            is_singled_out ? rk_agree(here, ", and is waited for", ", and are waited for") : "",
            NULL);
        rk_verdict_add_detail(verdict, group->ranks, text, &position->place);
    }
}

static void add_details(const Scene *scene, RkVerdict *verdict)
{
    g_autoptr(RkRankSet) culprits = rk_verdict_culprit_ranks(verdict);
    g_autoptr(RkRankSet) others = all_but(scene, culprits);
    RK_FOREACH (const RkPosition, position, scene->positions) {
        add_detail(scene, verdict, position, culprits, true);
    }
    RK_FOREACH (const RkPosition, position, scene->positions) {
        add_detail(scene, verdict, position, others, false);
    }
    if (!scene->is_whole) {
        verdict->summary = rk_text_intern_printf(
            "%s Only %u of the %u ranks %s read.", verdict->summary, scene->n_read,
            scene->report->size, scene->n_read == 1 ? "was" : "were");
    }
    if (scene->report->samples == 1 && scene->report->hosts->items->len > 0) {
        verdict->advice = rk_text_intern("One look cannot tell a hang from a slow moment; "
                                         "--samples 5 shows which ranks move.");
    }
}

RkVerdict *rk_verdict_from_stacks(const RkReport *report)
{
    // The first that applies decides.
    static RkVerdict *(*const judges[])(const Scene *) = {
        judge_progress,           judge_halted,   judge_absentees, judge_cycle,
        judge_stuck_among_moving, judge_outliers, judge_undecided,
    };
    g_autoptr(GPtrArray) positions = rk_positions_find(report);
    g_autoptr(RkRankSet) halted =
        rk_labels_ranks(report->unreached, "stopped uninterruptible exited");
    g_autoptr(RkRankSet) waiting = rk_rank_set_new();
    g_autoptr(RkEnvelopeIndex) envelopes = rk_envelope_index_new(report, positions);
    Scene scene = {.report = report,
                   .positions = positions,
                   .envelopes = envelopes,
                   .halted = halted,
                   .waiting = waiting};
    for (Role role = 0; role < N_ROLES; role++) {
        scene.ranks[role] = rk_rank_set_new();
    }
    RK_FOREACH (const RkPosition, position, positions) {
        rk_rank_set_add_all(scene.ranks[role_of(position)], position->ranks);
        scene.n_read += rk_rank_set_count(position->ranks);
        scene.library = position->library ? position->library : scene.library;
    }
    scene.is_whole = scene.n_read >= report->size;
    rk_rank_set_add_all(waiting, scene.ranks[PAIRED]);
    rk_rank_set_add_all(waiting, scene.ranks[COLLECTING]);

    RkVerdict *verdict = NULL;
    for (size_t i = 0; scene.n_read && !verdict && i < G_N_ELEMENTS(judges); i++) {
        verdict = judges[i](&scene);
    }
    if (verdict) {
        add_details(&scene, verdict);
    }
    for (Role role = 0; role < N_ROLES; role++) {
        rk_rank_set_free(scene.ranks[role]);
    }
    return verdict;
}

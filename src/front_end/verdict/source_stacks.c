/* Stacks show which call a rank is in, and at best its peer, but not which messages are under way.
 * So every edge from here is a guess. */
#include "common/base/scoped.h"
#include "front_end/verdict/sources.h"

#define NO_NODE UINT32_MAX

typedef struct {
    RkJobGraph *job;
    const RkRankRoles *roles;
    bool could_match;
    bool pairs_wait; // Sends and receives are taken to wait for each other.
    // The groups for which ranks wait when nothing says more. NO_NODE if they are empty.
    uint32_t everyone, halted, absent, waiting;
} Guesses;

static uint32_t count(const RkRankRoles *roles, RkRole role)
{
    return rk_rank_set_count(roles->ranks[role]);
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

static uint32_t add_group(RkJobGraph *job, const RkRankSet *members)
{
    return rk_rank_set_is_empty(members)
               ? NO_NODE
               : rk_job_graph_add_group(job, members, RK_EVIDENCE_GUESSED);
}

static void add_groups(Guesses *guesses)
{
    RkJobGraph *job = guesses->job;
    const RkRankRoles *roles = guesses->roles;
    guesses->everyone = rk_job_graph_add_group(job, NULL, RK_EVIDENCE_GUESSED);

    g_autoptr(RkRankSet) halted = rk_job_graph_hindered(job, RK_HINDRANCE_HALTED);
    for (uint32_t rank = 0; rank < job->size; rank++) {
        const RkRankStop *stop = job->ranks[rank].stop;
        if (stop && (stop->kind != RK_HALT_PLAIN || !job->history->sees_through_halts)) {
            rk_rank_set_add(halted, rank);
        }
    }
    guesses->halted = add_group(job, halted);

    g_autoptr(RkRankSet) absent = find_absentees(roles);
    if (!rk_rank_set_is_empty(roles->waiting)) {
        rk_rank_set_add_all(absent, roles->ranks[RK_FINALIZING]);
    }
    guesses->absent = add_group(job, absent);
    guesses->waiting = !guesses->could_match ? add_group(job, roles->waiting)
                       : guesses->pairs_wait ? add_group(job, roles->ranks[RK_PAIRED])
                                             : NO_NODE;
}

static void blame(const Guesses *guesses, uint32_t thread, uint32_t awaited)
{
    if (awaited != NO_NODE) {
        rk_wait_graph_add_edge(guesses->job->graph,
                               (RkGraphEdge){thread, awaited, RK_EDGE_BLAMES, RK_EVIDENCE_GUESSED});
    }
}

// Returns false, and adds nothing, unless all the peers of @rank are known and were read.
static bool blame_peers(const Guesses *guesses, uint32_t rank, uint32_t thread)
{
    const RkRankRoles *roles = guesses->roles;
    const GPtrArray *envelopes = rk_envelope_index_find(roles->envelopes, rank);
    RK_FOREACH (const RkEnvelope, envelope, envelopes) {
        if (envelope->peer < 0 || !rk_rank_set_contains(roles->read, envelope->peer)) {
            return false;
        }
    }
    RK_FOREACH (const RkEnvelope, envelope, envelopes) {
        if (guesses->pairs_wait || !rk_rank_set_contains(roles->ranks[RK_PAIRED], envelope->peer)) {
            blame(guesses, thread, envelope->peer);
        }
    }
    return envelopes != NULL;
}

static void add_wait(const Guesses *guesses, uint32_t rank, const RkPosition *position)
{
    const RkRankRoles *roles = guesses->roles;
    RkRole role = rk_rank_roles_role(position);
    uint32_t thread = rk_wait_graph_add_node(
        guesses->job->graph,
        (RkWaitNode){RK_WAIT_NODE_THREAD, RK_NEEDS_NOTHING, rank, .call = position->call});
    blame(guesses, rank, thread);
    // A few receivers among many that compute are how a master waits for its workers.
    bool is_usual =
        count(roles, RK_COLLECTING) == 0 && count(roles, RK_ACTIVE) > count(roles, RK_PAIRED);
    if (guesses->halted != NO_NODE) {
        blame(guesses, thread, guesses->halted);
    } else if (role == RK_FINALIZING) {
        // MPI_Finalize waits for the other ranks, but that is worth saying only if nothing else
        // waits.
        blame(guesses, thread, rk_rank_set_is_empty(roles->waiting) ? guesses->absent : NO_NODE);
    } else if (!is_usual && !blame_peers(guesses, rank, thread)) {
        blame(guesses, thread, guesses->absent != NO_NODE ? guesses->absent : guesses->waiting);
    }
}

// In a job that was attached to, only the stack shows that a rank was halted inside a wait.
static void see_through_halt(const RkJobGraph *job, RkRankFacts *facts)
{
    if (job->history->sees_through_halts && !job->history->in_mpi &&
        facts->hindrance == RK_HINDRANCE_DEBUGGER && facts->stop->kind == RK_HALT_PLAIN) {
        facts->hindrance = RK_HINDRANCE_NONE;
        facts->stop = NULL;
    }
}

void rk_source_stacks(RkJobGraph *job, const RkRankRoles *roles)
{
    Guesses guesses = {job, roles, rk_rank_roles_could_match(roles)};
    bool has_stood_still = job->report->samples > 1;
    guesses.pairs_wait = !guesses.could_match || has_stood_still || count(roles, RK_COLLECTING);
    // Calls that could match would have done so between two samples.
    bool pairs_are_stuck =
        !guesses.could_match || (has_stood_still && count(roles, RK_PAIRED) == roles->n_read);
    add_groups(&guesses);
    RK_FOREACH (const RkPosition, position, roles->positions) {
        RkRole role = rk_rank_roles_role(position);
        RK_FOREACH_RANK (rank, position->ranks) {
            RkRankFacts *facts = &job->ranks[rank];
            facts->place = &position->place;
            facts->call = position->call;
            facts->is_moving = position->moving;
            facts->is_waiting = role == RK_PAIRED || role == RK_COLLECTING;
            if (role != RK_ACTIVE) {
                see_through_halt(job, facts);
                add_wait(&guesses, rank, position);
            }
            if (role != RK_ACTIVE && (role != RK_PAIRED || pairs_are_stuck)) {
                rk_job_graph_suppose_waiting(job, rank, guesses.everyone);
            }
        }
    }
}

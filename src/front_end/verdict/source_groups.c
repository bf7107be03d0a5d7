#include "common/base/scoped.h"
#include "front_end/verdict/sources.h"

enum {
    // An operation of this size that no member lets go on within a proof's time is not merely slow.
    PROMPT_BYTES = 1 << 20,
};

#define NO_NODE UINT32_MAX

typedef struct {
    RkJobGraph *job;
    const RkGroupWaits *waits;
    GHashTable *nodes; // From a set or a side that many waits share to 1 + the index of its node.
} Groups;

// Returns a node for @members, which is made once for each @key. With no RK_EDGE_RELEASES in @role
// it never goes on.
static uint32_t obtain_node(const Groups *groups, const void *key, const RkRankSet *members,
                            RkWaitRule rule, RkEdgeRole role)
{
    uint32_t known = GPOINTER_TO_UINT(g_hash_table_lookup(groups->nodes, key));
    if (known) {
        return known - 1;
    }
    RkWaitGraph *graph = groups->job->graph;
    RkRankSet *copy = rk_rank_set_copy(members);
    g_ptr_array_add(groups->job->groups, copy);
    uint32_t node = rk_wait_graph_add_node(
        graph, (RkWaitNode){RK_WAIT_NODE_GROUP, rule, RK_NO_RANK, .members = copy});
    RK_FOREACH_RANK (member, members) {
        rk_wait_graph_add_edge(graph, (RkGraphEdge){node, member, role, RK_EVIDENCE_COUNTED});
    }
    g_hash_table_insert(groups->nodes, (gpointer)key, GUINT_TO_POINTER(node + 1));
    return node;
}

static uint32_t any_member(const Groups *groups, const RkJobGroup *group)
{
    uint32_t node = obtain_node(groups, group, group->members, RK_NEEDS_ONE, RK_EDGE_BOTH);
    rk_wait_graph_node(groups->job->graph, node)->any = true;
    return node;
}

static const RkMeetingSide *side_of(const RkGroupWait *wait)
{
    RK_FOREACH (const RkMeetingSide, side, wait->meeting->sides) {
        if (rk_rank_set_contains(side->ranks, wait->rank)) {
            return side;
        }
    }
    return wait->meeting->sides->pdata[wait->meeting->sides->len - 1];
}

// Returns the node of the members whose calls differ from that of @wait.
static uint32_t other_sides(const Groups *groups, const RkGroupWait *wait)
{
    const RkMeetingSide *own = side_of(wait);
    g_autoptr(RkRankSet) others = rk_rank_set_new();
    RK_FOREACH (const RkMeetingSide, side, wait->meeting->sides) {
        if (side != own && !g_hash_table_contains(groups->nodes, own)) {
            rk_rank_set_add_all(others, side->ranks);
        }
    }
    // They cannot complete it, but they can end it with an error. A suspicion leaves that out, so
    // that the mismatch is seen at once.
    return obtain_node(groups, own, others, RK_NEEDS_ONE,
                       groups->job->report ? RK_EDGE_BOTH : RK_EDGE_BLAMES);
}

/** The nodes that a wait leads to. Either may be NO_NODE. */
typedef struct {
    uint32_t blamed;
    uint32_t releaser; // The wait lasts for as long as this one does not go on.
} Targets;

// gloo's collectives of different kinds never take each other's messages.
static bool can_never_match(const RkGroupWait *wait)
{
    bool differs = false;
    RK_FOREACH (const RkMeetingSide, side, wait->meeting->sides) {
        RkCallDifference difference = rk_group_ops_compare(wait->op, side->op);
        differs |= wait->group->group->backend == RK_GROUP_BACKEND_NCCL
                       ? difference != RK_DIFFERS_NOT
                       : difference == RK_DIFFERS_IN_OPERATION;
    }
    return differs && rk_group_op_needs_all(wait->op);
}

static Targets aim_collective(const Groups *groups, const RkGroupWait *wait)
{
    const RkMeeting *meeting = wait->meeting;
    bool is_mismatch = rk_meeting_is_mismatch(meeting);
    uint32_t blamed =
        is_mismatch ? other_sides(groups, wait)
                    : obtain_node(groups, meeting, meeting->lacking, RK_NEEDS_ALL, RK_EDGE_BOTH);
    if (!meeting->is_exact) {
        return (Targets){blamed, NO_NODE};
    }
    if (is_mismatch ? can_never_match(wait) : rk_group_op_needs_all(wait->op)) {
        return (Targets){blamed, blamed};
    }
    bool is_prompt = wait->op->bytes >= 0 && wait->op->bytes <= PROMPT_BYTES;
    return (Targets){blamed, is_prompt ? any_member(groups, wait->group) : NO_NODE};
}

static bool lists_messages(const Groups *groups, uint32_t rank, uint64_t group)
{
    const RkGroupRank *entry = rk_group_rank(groups->waits, rank);
    const RkGroup *own = entry ? rk_groups_find(entry->record->groups, group) : NULL;
    return own && !own->lacks_messages && !own->gaps;
}

// Without a sample, the records have only the operations that are pending.
static bool has_finisher(const RkGroupWait *wait)
{
    if (!wait->meeting) {
        return false;
    }
    uint64_t n_pending = 0;
    RK_FOREACH (const RkMeetingSide, side, wait->meeting->sides) {
        n_pending += rk_rank_set_count(side->ranks);
    }
    return n_pending < rk_rank_set_count(wait->group->members);
}

static Targets aim(const Groups *groups, const RkGroupWait *wait)
{
    if (!rk_group_wait_lacks_ranks(wait)) {
        // Only a sample shows the roots, and the calls of the members that have finished. gloo may
        // let the one with the smaller tensor finish.
        bool is_suspect =
            !groups->job->report && (rk_group_op_is_rooted(wait->op) || has_finisher(wait));
        return (Targets){NO_NODE, is_suspect ? any_member(groups, wait->group) : NO_NODE};
    }
    if (wait->meeting) {
        return aim_collective(groups, wait);
    }
    uint32_t peer =
        wait->op->peer == RK_ANY ? any_member(groups, wait->group) : (uint32_t)wait->op->peer;
    bool is_exact = wait->op->peer == RK_ANY || lists_messages(groups, peer, wait->op->group);
    for (uint32_t member = 0;
         wait->op->peer == RK_ANY &&
         (member = rk_rank_set_next(wait->group->members, member)) != RK_NO_RANK;
         member++) {
        is_exact &= lists_messages(groups, member, wait->op->group);
    }
    return (Targets){peer, is_exact && wait->group->group->size ? peer : NO_NODE};
}

// Under NCCL a rank's operations go on without it, and it may be busy with something else.
static bool stands_in_wait(const RkGroupRank *entry)
{
    return entry->gave_up || entry->threads.state == RK_HOST_UNREAD ||
           entry->threads.state >= RK_HOST_IN_GPU;
}

// Ranks are read at different moments, so waits that follow each other in a healthy job can look
// like a cycle. Counts of collectives only rise, so those that hold their thread cannot.
static bool is_firm(const RkGroupRank *entry, const RkGroupWait *wait)
{
    bool is_counted = wait->meeting && wait->group->group->backend == RK_GROUP_BACKEND_GLOO &&
                      rk_group_op_needs_all(wait->op) && entry->needs_all && entry->record->whole &&
                      entry->threads.is_blocked && !entry->threads.has_other;
    return rk_meeting_is_mismatch(wait->meeting) ||
           (stands_in_wait(entry) && (entry->has_lasted || is_counted));
}

static bool leads_to_waiter(const Groups *groups, uint32_t node)
{
    const RkRankSet *members = rk_wait_graph_node(groups->job->graph, node)->members;
    if (!members) {
        return rk_group_wait_of(groups->waits, node) || groups->job->ranks[node].is_waiting;
    }
    RK_FOREACH_RANK (member, members) {
        if (rk_group_wait_of(groups->waits, member) || groups->job->ranks[member].is_waiting) {
            return true;
        }
    }
    return false;
}

// Adds the thread that waits. Returns whether it is known whom it waits for.
static bool add_thread(const Groups *groups, uint32_t rank, const RkGroupRank *entry)
{
    RkWaitGraph *graph = groups->job->graph;
    const char *call = groups->job->ranks[rank].call;
    uint32_t thread = rk_wait_graph_add_node(
        graph, (RkWaitNode){RK_WAIT_NODE_THREAD, entry->needs_all ? RK_NEEDS_ALL : RK_NEEDS_ONE,
                            rank, .call = call});
    rk_wait_graph_add_edge(graph, (RkGraphEdge){rank, thread, RK_EDGE_BOTH, RK_EVIDENCE_COUNTED});
    bool is_known = false;
    for (const RkGroupWait *wait = entry->waits; wait < entry->waits + entry->n_waits; wait++) {
        Targets targets = aim(groups, wait);
        if (targets.blamed != NO_NODE &&
            (is_firm(entry, wait) || !leads_to_waiter(groups, targets.blamed))) {
            rk_wait_graph_add_edge(
                graph, (RkGraphEdge){thread, targets.blamed, RK_EDGE_BLAMES, RK_EVIDENCE_COUNTED});
            is_known = true;
        }
        if (targets.releaser != NO_NODE) {
            rk_wait_graph_add_edge(graph, (RkGraphEdge){thread, targets.releaser, RK_EDGE_RELEASES,
                                                        RK_EVIDENCE_COUNTED});
        } else if (!entry->needs_all) {
            rk_wait_graph_node(graph, thread)->rule = RK_NEEDS_NOTHING;
        }
    }
    return is_known;
}

// The stacks do not show which stream a host waits for. After a mismatch that does not matter.
static bool may_wait_for_other_stream(const RkGroupRank *entry)
{
    return entry->waits[0].group->group->backend == RK_GROUP_BACKEND_NCCL &&
           !rk_meeting_is_mismatch(entry->waits[0].meeting);
}

// Unless its call names a collective, a rank may wait for an operation that its record lacks.
static bool may_wait_for_unlisted(const RkGroupRank *entry)
{
    bool has_gap = false;
    RK_FOREACH_VALUE (const RkGroup, group, entry->record->groups) {
        has_gap |= group->backend == RK_GROUP_BACKEND_GLOO &&
                   (group->lacks_messages || group->gaps & RK_GROUP_GAP_UNRECORDED);
    }
    return has_gap && !(entry->needs_all && entry->waits[0].meeting);
}

static RkDoubt doubt_waiter(const RkJobGraph *job, const RkGroupRank *entry)
{
    const RkGroupThreads *threads = &entry->threads;
    if (!job->report) {
        return RK_DOUBT_NONE;
    }
    bool catches = entry->record->recovery == RK_RECOVERY_HANDLER || threads->drops_errors;
    return threads->has_other || threads->has_foreign                     ? RK_DOUBT_OTHER_THREAD
           : catches                                                      ? RK_DOUBT_CATCHES
           : entry->record->recovery == RK_RECOVERY_RESTART               ? RK_DOUBT_RESTART
           : threads->state == RK_HOST_UNREAD || entry->gave_up           ? RK_DOUBT_UNWATCHED
           : entry->waits[0].group->group->gaps & RK_GROUP_GAP_COMPLETION ? RK_DOUBT_COMPLETION
           : may_wait_for_other_stream(entry)                             ? RK_DOUBT_STREAM
           : may_wait_for_unlisted(entry)                                 ? RK_DOUBT_UNLISTED
           : !threads->is_blocked || !stands_in_wait(entry)               ? RK_DOUBT_NO_WAIT
                                                                          : RK_DOUBT_NONE;
}

// Returns why the rank may still act, given what its MPI ledger says.
static RkDoubt find_doubt(const RkJobGraph *job, uint32_t rank, const RkGroupRank *entry)
{
    const RkRankState *state = rank < job->waits->size ? &job->waits->ranks[rank] : NULL;
    const RkRankLedger *ledger = state ? state->ledger : NULL;
    RkDoubt known = job->ranks[rank].doubt;
    if (entry->record->gone) {
        return RK_DOUBT_GONE;
    }
    RkDoubt own = entry->n_waits ? doubt_waiter(job, entry) : RK_DOUBT_NO_WAIT;
    if (!ledger) {
        return own ? own : RK_DOUBT_UNWATCHED;
    }
    if (ledger->stopped || !state->still || !entry->record->whole) {
        return ledger->stopped ? RK_DOUBT_STOPPED : RK_DOUBT_MOVING;
    }
    if (ledger->phase != RK_PHASE_RUNNING && ledger->phase != RK_PHASE_FINALIZING) {
        return own;
    }
    if (rk_rank_ledger_call(ledger, 0) || ledger->phase == RK_PHASE_FINALIZING) {
        // PyTorch's own threads do not call MPI.
        bool is_alone = !entry->threads.has_other && !entry->threads.has_foreign;
        return known == RK_DOUBT_OTHER_THREAD && is_alone ? RK_DOUBT_NONE : known;
    }
    return known != RK_DOUBT_NO_WAIT ? known : own;
}

// A GPU that has not finished what its peers have finished waits for none of them.
static bool is_left_behind(const RkGroupRank *entry)
{
    const RkMeeting *meeting = entry->waits[0].meeting;
    return meeting && entry->has_lasted && !rk_rank_set_is_empty(meeting->finished);
}

static void place_rank(RkRankFacts *facts, const RkGroupRank *entry)
{
    const RkActivity *activity = &entry->threads.activity;
    if (activity->place) {
        facts->place = activity->place;
        facts->call = activity->mpi ? activity->mpi_call.name : NULL;
    } else if (entry->n_waits) {
        facts->place = rk_group_op_place(entry->record, entry->waits[0].op);
    }
    if (entry->n_waits && !facts->call) {
        facts->call = rk_group_op_name(entry->waits[0].op);
    }
}

// The rank may act as soon as any of its collectives in the background ends.
static void add_background(const Groups *groups, uint32_t rank, const RkGroupRank *entry)
{
    RkJobGraph *job = groups->job;
    for (guint i = 0; entry->background && i < entry->background->len && !job->ranks[rank].doubt;
         i++) {
        uint32_t releaser = aim(groups, &g_array_index(entry->background, RkGroupWait, i)).releaser;
        if (releaser == NO_NODE) {
            rk_job_graph_set_doubt(job, rank, RK_DOUBT_OTHER_THREAD);
        } else {
            rk_wait_graph_add_edge(
                job->graph, (RkGraphEdge){rank, releaser, RK_EDGE_RELEASES, RK_EVIDENCE_COUNTED});
        }
    }
}

static void add_rank(const Groups *groups, uint32_t rank, const RkGroupRank *entry)
{
    RkJobGraph *job = groups->job;
    RkRankFacts *facts = &job->ranks[rank];
    bool is_in_mpi = rank < job->waits->size && job->waits->ranks[rank].ledger &&
                     rk_rank_ledger_call(job->waits->ranks[rank].ledger, 0);
    rk_job_graph_set_doubt(job, rank, find_doubt(job, rank, entry));
    add_background(groups, rank, entry);
    if (is_in_mpi) {
        return;
    }
    place_rank(facts, entry);
    bool is_known = entry->n_waits && add_thread(groups, rank, entry);
    facts->is_waiting |= entry->n_waits > 0;
    facts->is_moving = !is_known && !facts->hindrance && entry->keeps_pace;
    bool waits = entry->n_waits ? !is_left_behind(entry) : entry->threads.state == RK_HOST_IN_SETUP;
    if (waits && !is_known) {
        facts->hindrance = MAX(facts->hindrance, RK_HINDRANCE_UNKNOWN_WAIT);
    }
}

// A rank that has left is shown at the call that it failed to make.
static void place_leavers(RkJobGraph *job)
{
    const RkGroupWaits *waits = job->group_waits;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (uint32_t rank = 0; rank < waits->size; rank++) {
        const RkGroupWait *wait = rk_group_wait_of(waits, rank);
        if (!wait || !wait->meeting || !g_hash_table_add(seen, (gpointer)wait->meeting)) {
            continue;
        }
        RK_FOREACH_RANK (absent, wait->meeting->lacking) {
            if (rk_group_rank_has_left(waits, absent)) {
                job->ranks[absent].place = rk_group_wait_place(waits, wait);
            }
        }
    }
}

void rk_source_groups(RkJobGraph *job)
{
    g_autoptr(GHashTable) nodes = g_hash_table_new(NULL, NULL);
    Groups groups = {job, job->group_waits, nodes};
    for (uint32_t rank = 0; rank < groups.waits->size; rank++) {
        const RkGroupRank *entry = &groups.waits->ranks[rank];
        RkRankFacts *facts = &job->ranks[rank];
        if (entry->record) {
            add_rank(&groups, rank, entry);
        } else if (entry->threads.state != RK_HOST_UNREAD || entry->threads.traceback) {
            place_rank(facts, entry);
        } else if (groups.waits->has_stacks && !facts->hindrance) {
            facts->hindrance = RK_HINDRANCE_UNKNOWN_WAIT;
        }
    }
    place_leavers(job);
}

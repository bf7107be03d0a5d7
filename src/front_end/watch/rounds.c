#include "front_end/watch/rounds.h"

#include "common/base/scoped.h"

// What the nodes say of one job in a round.
typedef struct {
    GArray *summaries; // RkNodeSummary
    bool is_parallel, has_failed, in_mpi, has_sleeper;
    int64_t io, unawaited_io;
    bool has_groups, has_pending;
} Tally;

typedef struct {
    RkWatch *watch;
    GHashTable *tallies; // By RkJobHistory.
    bool lacks_roster;   // A node has left out a roster that the front end does not have.
} Round;

typedef struct {
    RkTakeLedgers take;
    void *taker;
} LedgerTaker;

static void merge_ledgers(RkNode *node, RkMessage *message, void *result)
{
    const LedgerTaker *taker = result;
    const RkLedgersReply *reply = rk_message_as(message, &rk_ledgers_reply_schema);
    if (reply) {
        taker->take(node, reply, taker->taker);
    }
}

static void ask_for_ledgers(const RkLedgersRequest *request, const GPtrArray *nodes,
                            RkTakeLedgers take, void *taker, void *data)
{
    const RkJobHistory *job = data;
    RkLedgersRequest named = *request;
    named.job = job->id;
    rk_agents_request(job->watch->agents,
                      &(RkAgentRequest){&rk_ledgers_request_schema, &named, RK_AGENT_PATIENCE_US,
                                        merge_ledgers, &(LedgerTaker){take, taker}, nodes,
                                        .is_cancellable = true});
}

RkJobHistory *rk_watch_find_job(const RkWatch *watch, const char *id)
{
    RK_FOREACH (RkJobHistory, job, watch->jobs) {
        if (g_strcmp0(job->id, id) == 0) {
            return job;
        }
    }
    return NULL;
}

static RkJobHistory *add_job(RkWatch *watch, const char *id)
{
    RkJobHistory *job = g_new(RkJobHistory, 1);
    *job = (RkJobHistory){watch,
                          id,
                          rk_node_ranks_new(),
                          g_hash_table_new_full(NULL, NULL, NULL, g_free),
                          .hang = rk_hang_watch_new((RkLedgerSource){ask_for_ledgers, job}),
                          .aftermath = rk_hang_watch_new((RkLedgerSource){ask_for_ledgers, job}),
                          .io = -1};
    g_ptr_array_add(watch->jobs, job);
    return job;
}

void rk_job_history_free(RkJobHistory *job)
{
    rk_hang_watch_free(job->hang);
    rk_hang_watch_free(job->aftermath);
    g_hash_table_unref(job->placement);
    g_hash_table_unref(job->rosters);
    g_free(job);
}

static void tally_free(gpointer tally)
{
    g_array_unref(((Tally *)tally)->summaries);
    g_free(tally);
}

static Tally *find_tally(const Round *round, RkJobHistory *job)
{
    Tally *tally = g_hash_table_lookup(round->tallies, job);
    if (!tally) {
        tally =
            g_memdup2(&(Tally){g_array_new(false, false, sizeof(RkNodeSummary))}, sizeof *tally);
        g_hash_table_insert(round->tallies, job, tally);
    }
    return tally;
}

static void take_roster(RkJobHistory *job, RkNode *node, const RkJobProgress *progress)
{
    rk_node_ranks_set(job->placement, node, progress->roster->ranks);
    g_hash_table_insert(job->rosters, node, g_memdup2(&progress->roster_us, sizeof(int64_t)));
    bool is_local = node == job->watch->agents->local_node;
    if (is_local || !job->is_launcher_local) {
        job->launcher = progress->roster->launcher;
        job->is_launcher_local = is_local;
    }
}

static void add_progress(Round *round, RkNode *node, const RkJobProgress *progress)
{
    RkJobHistory *job = rk_watch_find_job(round->watch, progress->job);
    job = job ? job : add_job(round->watch, progress->job);
    if (progress->roster) {
        take_roster(job, node, progress);
    }
    const int64_t *roster_us = g_hash_table_lookup(job->rosters, node);
    round->lacks_roster |= !roster_us || *roster_us != progress->roster_us;
    Tally *tally = find_tally(round, job);
    tally->is_parallel |= progress->is_parallel;
    tally->has_failed |= progress->has_failed;
    tally->in_mpi |= progress->in_mpi;
    tally->has_sleeper |= progress->has_sleeper;
    tally->has_groups |= progress->has_groups;
    tally->has_pending |= progress->has_pending;
    tally->io += progress->io_hash;
    tally->unawaited_io += progress->unawaited_io_hash;
    g_array_append_vals(tally->summaries,
                        &(RkNodeSummary){node, rk_ledger_summary_unpack(progress->ledgers)}, 1);
}

static bool names_job(const RkRoundReply *reply, const char *id)
{
    RK_FOREACH (const RkJobProgress, progress, reply->jobs) {
        if (progress->job == id) {
            return true;
        }
    }
    return false;
}

static void merge_round(RkNode *node, RkMessage *message, void *result)
{
    Round *round = result;
    const RkRoundReply *reply = rk_message_as(message, &rk_round_reply_schema);
    RK_FOREACH (RkJobHistory, job, round->watch->jobs) {
        if (!reply || !names_job(reply, job->id)) {
            rk_job_history_remove_node(job, node);
        }
    }
    if (reply) {
        round->watch->had_debugger |= reply->had_debugger;
        RK_FOREACH (const RkJobProgress, progress, reply->jobs) {
            add_progress(round, node, progress);
        }
    }
}

void rk_job_history_remove_node(RkJobHistory *job, RkNode *node)
{
    g_hash_table_remove(job->placement, node);
    g_hash_table_remove(job->rosters, node);
}

static bool has_node_with_loss(const RkJobHistory *job, RkNodeLoss loss)
{
    GHashTableIter nodes;
    g_hash_table_iter_init(&nodes, job->placement);
    for (gpointer node; g_hash_table_iter_next(&nodes, &node, NULL);) {
        if (((RkNode *)node)->loss == loss) {
            return true;
        }
    }
    return false;
}

static void update_job(RkJobHistory *job, const Tally *tally, int64_t now_us, bool whole)
{
    job->is_parallel |= tally->is_parallel;
    job->has_failed = tally->has_failed;
    job->has_lost_node =
        has_node_with_loss(job, RK_LOSS_NODE) || has_node_with_loss(job, RK_LOSS_AGENT);
    job->in_mpi = tally->in_mpi;
    job->has_sleeper = tally->has_sleeper;
    job->has_groups = tally->has_groups;
    int64_t io = tally->io + (tally->has_pending ? 0 : tally->unawaited_io);
    if (job->io != io) {
        job->io = io;
        job->io_changed_us = now_us;
    }
    // After a failure, rounds go to a separate history, so that they do not overwrite who was
    // waiting for whom before it.
    rk_hang_watch_add_round(job->has_failed ? job->aftermath : job->hang, tally->summaries, now_us,
                            whole);
    job->quiet_us =
        MIN(now_us - job->io_changed_us,
            job->in_mpi || job->has_groups ? rk_hang_watch_quiet_us(job->hang) : INT64_MAX);
}

static bool ask_nodes(Round *round, bool whole, int64_t known_us)
{
    RkWatch *watch = round->watch;
    g_hash_table_remove_all(round->tallies);
    watch->round_start_us = MAX(g_get_monotonic_time(), watch->round_start_us + 1);
    RkRoundRequest request = {whole,
                              {watch->round_start_us, watch->round_end_us},
                              known_us,
                              .restarts = watch->jobs->len == 0,
                              watch->raised_job};
    bool is_complete = rk_agents_request(
        watch->agents, &(RkAgentRequest){&rk_round_request_schema, &request, RK_AGENT_PATIENCE_US,
                                         merge_round, round, .is_cancellable = true});
    watch->round_end_us = g_get_monotonic_time();
    watch->answered_us = is_complete ? watch->round_start_us : watch->answered_us;
    return is_complete;
}

bool rk_take_round(RkWatch *watch, bool whole)
{
    g_autoptr(GHashTable) tallies = g_hash_table_new_full(NULL, NULL, NULL, tally_free);
    Round round = {watch, tallies};
    watch->had_debugger = false;
    if (!ask_nodes(&round, whole, watch->answered_us) ||
        (round.lacks_roster && !ask_nodes(&round, whole, 0))) {
        return false;
    }
    for (size_t i = watch->jobs->len; i-- > 0;) {
        RkJobHistory *job = watch->jobs->pdata[i];
        if (g_hash_table_contains(tallies, job) || has_node_with_loss(job, RK_LOSS_NODE)) {
            update_job(job, find_tally(&round, job), watch->round_start_us, whole);
        } else {
            g_ptr_array_remove_index(watch->jobs, i);
        }
    }
    return true;
}

#include "front_end/verdict/job_graph.h"

#include "common/base/scoped.h"

// A report may have stacks of ranks beyond the size that it states.
static uint32_t count_ranks(const RkReport *report)
{
    g_autoptr(RkRankSet) read = rk_report_ranks_read(report);
    uint32_t size = MIN(report->size, RK_MAX_RANKS);
    for (uint32_t rank; (rank = rk_rank_set_next(read, size)) != RK_NO_RANK;) {
        size = rank + 1;
    }
    return size;
}

RkJobGraph *rk_job_graph_new(RkReport *report, const RkWaitHistory *history,
                             const RkMpiWaits *waits, const RkRankThreads *threads)
{
    uint32_t size = report ? count_ranks(report) : 0;
    size = MAX(size, waits->size);
    RkJobGraph *job = g_new(RkJobGraph, 1);
    *job = (RkJobGraph){
        .graph = rk_wait_graph_new(size),
        .size = size,
        .ranks = g_new(RkRankFacts, size),
        .report = report,
        .history = history,
        .waits = waits,
        .threads = threads,
        .group_waits = rk_group_waits_new(report, history, size),
        .groups = g_ptr_array_new_with_free_func((GDestroyNotify)rk_rank_set_free),
    };
    for (uint32_t rank = 0; rank < size; rank++) {
        job->ranks[rank] = (RkRankFacts){.doubt = RK_DOUBT_NO_RECORD};
    }
    return job;
}

void rk_job_graph_free(RkJobGraph *job)
{
    if (job) {
        rk_wait_graph_free(job->graph);
        g_free(job->ranks);
        rk_group_waits_free(job->group_waits);
        g_ptr_array_unref(job->groups);
        g_free(job);
    }
}

void rk_job_graph_set_doubt(RkJobGraph *job, uint32_t rank, RkDoubt doubt)
{
    job->ranks[rank].doubt = doubt;
    rk_wait_graph_node(job->graph, rank)->rule = doubt ? RK_NEEDS_NOTHING : RK_NEEDS_ONE;
}

void rk_job_graph_suppose_waiting(RkJobGraph *job, uint32_t rank, uint32_t releaser)
{
    rk_wait_graph_node(job->graph, rank)->rule = RK_NEEDS_ONE;
    rk_wait_graph_add_edge(job->graph,
                           (RkGraphEdge){rank, releaser, RK_EDGE_RELEASES, RK_EVIDENCE_GUESSED});
}

uint32_t rk_job_graph_add_group(RkJobGraph *job, const RkRankSet *members, RkEvidence evidence)
{
    RkRankSet *copy = rk_rank_set_new();
    if (job->size > 0) {
        rk_rank_set_add_range(copy, 0, job->size - 1);
    }
    if (members) {
        rk_rank_set_keep(copy, members);
    }
    g_ptr_array_add(job->groups, copy);
    return rk_wait_graph_add_group(job->graph, copy, false, evidence);
}

void rk_job_graph_hinder(RkJobGraph *job, const RkRankSet *ranks, RkHindrance hindrance)
{
    RK_FOREACH_RANK (rank, ranks) {
        if (rank < job->size) {
            job->ranks[rank].hindrance = MAX(job->ranks[rank].hindrance, hindrance);
        }
    }
}

RkRankSet *rk_job_graph_hindered(const RkJobGraph *job, RkHindrance hindrance)
{
    RkRankSet *ranks = rk_rank_set_new();
    for (uint32_t rank = 0; rank < job->size; rank++) {
        if (job->ranks[rank].hindrance == hindrance) {
            rk_rank_set_add(ranks, rank);
        }
    }
    return ranks;
}

RkRankSet *rk_job_graph_stuck_ranks(const RkJobGraph *job, const bool *is_stuck)
{
    g_autoptr(RkRankSet) stuck = rk_rank_set_new();
    bool one_waits = false;
    for (uint32_t rank = 0; rank < job->size; rank++) {
        if (is_stuck[rank]) {
            rk_rank_set_add(stuck, rank);
            one_waits |= job->ranks[rank].is_waiting;
        }
    }
    return one_waits ? g_steal_pointer(&stuck) : rk_rank_set_new();
}

static guint hash_place(gconstpointer data)
{
    const RkRankFacts *facts = data;
    return (facts->place ? rk_frame_hash(facts->place) : 0) ^ g_direct_hash(facts->call);
}

static gboolean places_equal(gconstpointer first, gconstpointer second)
{
    const RkRankFacts *a = first, *b = second;
    return a->call == b->call &&
           (a->place == b->place ||
            (a->place && b->place && rk_frame_same_place(a->place, b->place)));
}

GPtrArray *rk_job_graph_group_by_place(const RkJobGraph *job, const RkRankSet *ranks)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)rk_rank_set_free);
    g_autoptr(GHashTable) by_place = g_hash_table_new(hash_place, places_equal);
    const RkRankFacts *previous = NULL;
    RkRankSet *group = NULL;
    RK_FOREACH_RANK (rank, ranks) {
        const RkRankFacts *facts = &job->ranks[rank];
        if (!previous || !places_equal(previous, facts)) {
            group = g_hash_table_lookup(by_place, facts);
        }
        if (!group) {
            group = rk_rank_set_new();
            g_ptr_array_add(groups, group);
            g_hash_table_insert(by_place, (gpointer)facts, group);
        }
        rk_rank_set_add(group, rank);
        previous = facts;
    }
    return groups;
}

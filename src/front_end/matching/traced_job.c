#include "front_end/matching/traced_job.h"

static void clear_round(gpointer data)
{
    RkRound *round = data;
    for (guint i = 0; i < round->members->len; i++) {
        g_free(round->entries[i].call);
        g_free(round->entries[i].data);
    }
    g_array_unref(round->members);
}

void rk_round_unref(RkRound *round)
{
    g_rc_box_release_full(round, clear_round);
}

static void clear_op(gpointer data)
{
    RkTracedOp *op = data;
    g_free(op->data);
    g_clear_pointer(&op->round, rk_round_unref);
}

void rk_traced_op_unref(RkTracedOp *op)
{
    g_rc_box_release_full(op, clear_op);
}

bool rk_traced_job_excuses(const RkTracedJob *job, int rank)
{
    return job->ranks[rank] ? job->ranks[rank]->gap != RK_TRACED_WHOLLY
                            : job->checked && !rk_rank_set_contains(job->checked, rank);
}

bool rk_traced_job_ignores_messages(const RkTracedJob *job, int rank)
{
    return rk_traced_job_excuses(job, rank) || (job->ranks[rank] && job->ranks[rank]->is_unordered);
}

void rk_traced_job_blame(RkTracedJob *job, const RkMpiMistake *mistake)
{
    rk_mistakes_add(&job->ranks[mistake->own.rank]->mistakes, mistake);
}

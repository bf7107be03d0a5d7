#include "front_end/verdict/sources.h"

void rk_source_unreached(RkJobGraph *job)
{
    const RkLabels *unreached = job->report->unreached;
    g_autoptr(RkRankSet) halted = rk_labels_ranks_with(
        unreached,
        RK_CAUSES(RK_UNREACHED_STOPPED, RK_UNREACHED_UNINTERRUPTIBLE, RK_UNREACHED_EXITED));
    g_autoptr(RkRankSet) lost =
        rk_labels_ranks_with(unreached, RK_CAUSES(RK_UNREACHED_LOST_NODE, RK_UNREACHED_LOST_AGENT));
    rk_job_graph_hinder(job, halted, RK_HINDRANCE_HALTED);
    rk_job_graph_hinder(job, lost, RK_HINDRANCE_LOST);
}

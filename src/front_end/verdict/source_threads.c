#include "common/base/scoped.h"
#include "front_end/verdict/sources.h"

void rk_source_threads(RkJobGraph *job)
{
    RK_FOREACH (const RkChain, chain, job->report->chains) {
        if (chain->fault && !chain->aside) {
            rk_job_graph_hinder(job, chain->ranks, RK_HINDRANCE_THREADS);
        }
    }
}

#include "front_end/verdict/from_exception.h"
#include "front_end/verdict/sources.h"

const RkStack *rk_source_exception(RkJobGraph *job)
{
    const RkStack *traceback = rk_report_find_exception(job->report);
    const RkGroupRank *raiser =
        traceback ? rk_group_rank(job->group_waits, rk_rank_set_next(traceback->ranks, 0)) : NULL;
    if (!traceback || (raiser && raiser->gave_up)) {
        return NULL;
    }
    rk_job_graph_hinder(job, traceback->ranks, RK_HINDRANCE_EXCEPTION);
    return traceback;
}

#include "front_end/verdict/from_exception.h"
#include "front_end/verdict/sources.h"

void rk_source_exception(RkJobGraph *job)
{
    const RkStack *traceback = rk_report_find_exception(job->report);
    if (traceback) {
        rk_job_graph_hinder(job, traceback->ranks, RK_HINDRANCE_EXCEPTION);
    }
}

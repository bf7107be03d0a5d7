#include "front_end/watch/hang_check.h"

#include "common/base/scoped.h"
#include "front_end/verdict/group_causes.h"
#include "front_end/watch/variables_sample.h"

#define SAMPLES 3
#define SAMPLE_INTERVAL_US (100 * G_TIME_SPAN_MILLISECOND)
#define SLEEPER_QUIET_US (2500 * G_TIME_SPAN_MILLISECOND)
#define LOSS_QUIET_US (3 * G_TIME_SPAN_SECOND)

// A job that is slow by nature has to stand still twice as long each time.
static int64_t patience_us(const RkJobHistory *job, int64_t hang_after_us)
{
    return MAX(hang_after_us, 2 * job->last_standstill_us);
}

static bool is_overdue(const RkJobHistory *job, int64_t hang_after_us)
{
    return job->quiet_us >= patience_us(job, hang_after_us) && !job->is_reported;
}

static bool is_loss_due(const RkJobHistory *job)
{
    return job->has_lost_node && !job->is_loss_reported && job->quiet_us >= LOSS_QUIET_US;
}

// Only the stacks can show that a rank's own threads hold it up. A job whose ranks often wait for
// their threads has to stand still twice as long for each sample.
static bool is_look_due(const RkJobHistory *job)
{
    return job->has_sleeper && job->quiet_us >= MAX(SLEEPER_QUIET_US, 2 * job->last_look_us);
}

static RkJobHistory *find_suspect(const RkWatch *watch, int64_t hang_after_us)
{
    bool has_parallel = false;
    RK_FOREACH (RkJobHistory, job, watch->jobs) {
        has_parallel |= job->is_parallel;
        job->is_loss_reported &= job->has_lost_node;
        job->is_mistake_reported &= job->quiet_us > 0;
        if (job->quiet_us < job->last_standstill_us) {
            job->is_reported = job->is_proven = false;
        }
    }
    RK_FOREACH (RkJobHistory, job, watch->jobs) {
        // A serial program may be waiting for another job, as a driver or a server does.
        bool is_alone = !has_parallel;
        RK_FOREACH (const RkJobHistory, other, watch->jobs) {
            is_alone &= other->quiet_us >= hang_after_us;
        }
        if (!job->has_failed && !job->is_proven &&
            (rk_hang_watch_wants_stacks(job->hang) || is_loss_due(job) || is_look_due(job) ||
             (is_overdue(job, hang_after_us) && (job->is_parallel || is_alone)))) {
            return job;
        }
    }
    return NULL;
}

static bool judge_sample(RkJobHistory *job, const RkReport *report, int64_t hang_after_us)
{
    job->is_proven = report->verdict && report->verdict->certainty == RK_CERTAINTY_PROVEN;
    if (job->is_proven) {
        job->last_standstill_us = MAX(job->last_standstill_us, job->quiet_us);
        return true;
    }
    if (!is_overdue(job, hang_after_us)) {
        return false;
    }
    job->last_standstill_us = job->quiet_us;
    // Without MPI's calls to count, a program that computes in silence is taken to be at work.
    g_autoptr(RkRankSet) read = rk_report_ranks_read(report);
    job->is_reported = report->outcome == RK_OUTCOME_HANG &&
                       (job->in_mpi || !rk_rank_set_equal(read, report->moving));
    return job->is_reported;
}

RkReport *rk_check_for_hang(RkWatch *watch, int64_t hang_after_us, const char **id, bool *is_hung)
{
    rk_watch_take_round(watch, false);
    RkJobHistory *job = watch->had_debugger ? NULL : find_suspect(watch, hang_after_us);
    if (watch->had_debugger) {
        g_ptr_array_set_size(watch->jobs, 0); // Time in a debugger is no standstill.
    }
    if (!job) {
        return NULL;
    }
    *id = job->id;
    job->last_look_us = is_look_due(job) ? job->quiet_us : job->last_look_us;
    g_autoptr(RkStacksRequest) request = rk_stacks_request_new();
    request->samples =
        job->in_mpi || (job->has_groups && !is_overdue(job, hang_after_us)) ? 1 : SAMPLES;
    request->interval_us = SAMPLE_INTERVAL_US;
    request->asks_gpus = is_overdue(job, hang_after_us);
    RkSampleContext context = {MAX(patience_us(job, hang_after_us), 1)};
    if (is_loss_due(job)) {
        context.overdue_us = MIN(context.overdue_us, LOSS_QUIET_US);
    }
    g_autoptr(RkReport) report = rk_watch_sample(watch, *id, request, &context, NULL);
    job = rk_watch_find_job(watch, *id);
    if (!report || !job || job->has_failed) {
        return NULL;
    }
    bool reports_loss = is_loss_due(job);
    job->is_loss_reported |= reports_loss;
    *is_hung = judge_sample(job, report, hang_after_us);
    // A mistake that waiting cannot mend is told at once, also in a job that may survive it.
    bool reports_mistake = !job->is_mistake_reported && report->outcome == RK_OUTCOME_HANG &&
                           rk_group_cause_is_lasting(report->verdict->cause);
    job->is_mistake_reported |= reports_mistake;
    if (!*is_hung && !reports_loss && !reports_mistake) {
        return NULL;
    }
    rk_watch_add_variables(watch, *id, report);
    return g_steal_pointer(&report);
}

const char *rk_check_for_lingering(RkWatch *watch, int64_t hang_after_us)
{
    RK_FOREACH (RkJobHistory, job, watch->jobs) {
        if (job->has_failed && job->in_mpi && !job->is_lingering_reported &&
            MIN(rk_hang_watch_quiet_us(job->aftermath),
                g_get_monotonic_time() - job->io_changed_us) >= hang_after_us) {
            job->is_lingering_reported = true;
            return job->id;
        }
    }
    return NULL;
}

#include "front_end/verdict/failure_causes.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/verdict/from_exception.h"
#include "node/runtimes/failure_signs.h"
#include "node/runtimes/frame_roles.h"

bool rk_failure_is_kill(const RkFailure *failure)
{
    return failure->kind == RK_VERDICT_KILLED || failure->kind == RK_VERDICT_TERMINATED ||
           failure->kind == RK_VERDICT_OUT_OF_MEMORY;
}

static RkFailure describe(const RkFailureSign *sign, const RkStack *stack, uint32_t rank)
{
    RkActivity activity = rk_stack_activity(stack);
    bool names_call = sign->kind == RK_VERDICT_MPI_ERROR && activity.mpi &&
                      !g_str_equal(activity.mpi_call.name, "MPI");
    return (RkFailure){
        .rank = rank,
        .kind = sign->kind,
        .ending = {.sign = sign->id, .call = names_call ? activity.mpi_call.name : NULL},
    };
}

static void explain(RkFailure *failure, const RkStack *stack)
{
    const RkFailureSign *sign = rk_stack_find_failure_sign(stack);
    if (!sign || !rk_failure_sign_explains(sign, stack, failure)) {
        return;
    }
    RkFailure cause = describe(sign, stack, failure->rank);
    failure->kind = cause.kind;
    failure->ending.sign = cause.ending.sign;
    failure->ending.call = cause.ending.call;
}

// The figures on memory are dropped too, since they are only shown to explain a kill.
static void replace_failures(RkReport *report, const GArray *causes)
{
    g_array_append_vals(g_array_set_size(report->failures, 0), causes->data, causes->len);
    g_array_set_size(report->memory, 0);
}

// A rank that aborts tells the launcher before it exits. The launcher then kills the other ranks,
// which may therefore end before the one that is to blame.
static void blame_job_enders(RkReport *report)
{
    g_autoptr(GArray) causes = g_array_new(false, true, sizeof(RkFailure));
    RK_FOREACH (RkStack, stack, report->stacks) {
        const RkFailureSign *sign = stack->child ? NULL : rk_stack_find_failure_sign(stack);
        if (!sign || !sign->ends_job) {
            continue;
        }
        stack->failed = true;
        RK_FOREACH_RANK (rank, stack->ranks) {
            RkFailure cause = describe(sign, stack, rank);
            g_array_append_val(causes, cause);
        }
    }
    if (causes->len > 0) {
        replace_failures(report, causes);
    }
}

// An exception, abort or exit on the host after a GPU fault is a consequence, so only the GPU
// faults are kept.
static bool blame_gpus(RkReport *report)
{
    g_autoptr(GArray) faults = g_array_new(false, true, sizeof(RkFailure));
    RK_FOREACH_VALUE (const RkFailure, failure, report->failures) {
        if (failure->kind == RK_VERDICT_GPU_FAULT) {
            g_array_append_vals(faults, failure, 1);
        }
    }
    if (faults->len == 0) {
        return false;
    }
    RK_FOREACH (RkStack, stack, report->stacks) {
        stack->failed &= stack->gpu.kernel != NULL;
    }
    replace_failures(report, faults);
    return true;
}

// A rank that hangs in its handler for a fault may be found only as the job's time runs out.
static void prefer_crashes_to_termination(RkReport *report)
{
    g_autoptr(GArray) crashes = g_array_new(false, true, sizeof(RkFailure));
    RK_FOREACH_VALUE (const RkFailure, failure, report->failures) {
        if (failure->signal && !rk_failure_is_kill(failure)) {
            g_array_append_vals(crashes, failure, 1);
        }
    }
    if (crashes->len > 0 &&
        g_array_index(report->failures, RkFailure, 0).kind == RK_VERDICT_TERMINATED) {
        replace_failures(report, crashes);
    }
}

void rk_failures_find_causes(RkReport *report)
{
    if (blame_gpus(report)) {
        return;
    }
    prefer_crashes_to_termination(report);
    const RkFailure *first = &g_array_index(report->failures, RkFailure, 0);
    const RkStack *traceback = rk_report_find_exception(report);
    // The Python exception came first, so the failure that ends the job is its consequence.
    if (traceback && first->kind != RK_VERDICT_TERMINATED) {
        RK_FOREACH (RkStack, stack, report->stacks) {
            stack->failed = stack == traceback;
        }
        g_array_set_size(report->failures, 1);
        g_array_index(report->failures, RkFailure, 0) = rk_failure_from_exception(traceback);
        return;
    }
    if (rk_failure_is_kill(first) && first->kind != RK_VERDICT_OUT_OF_MEMORY) {
        blame_job_enders(report);
        return;
    }
    RK_FOREACH_VALUE (RkFailure, failure, report->failures) {
        RK_FOREACH (const RkStack, stack, report->stacks) {
            if (stack->failed && rk_rank_set_contains(stack->ranks, failure->rank)) {
                explain(failure, stack);
                break;
            }
        }
    }
}

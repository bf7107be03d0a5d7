#include "rank/nan/results.h"

#include "rank/nan/context.h"
#include "rank/nan/data_flow.h"
#include "rank/nan/journal.h"
#include "rank/nan/sites.h"
#include "rank/nan/x87_flags.h"

#include <asm/prctl.h>
#include <string.h>

enum {
    MAX_RESULTS = 8, // An unrolled loop computes several before it selects from any.
    MAX_STEPS = 80,
    MAX_STEPS_PAST_BRANCH = 400,
    N_PLAIN = 1021,
};

typedef struct {
    uintptr_t pc;
    int64_t time_us;
    unsigned n_steps;
    unsigned n_rounds; // How often its own instruction has come again.
    RkFloatFault fault;
    RkDataFlow flow;
} Result;

static _Thread_local Result results[MAX_RESULTS];
static _Thread_local size_t n_results;

// Instructions whose results nothing can drop, and which therefore need not be followed again.
static _Atomic uintptr_t plain[N_PLAIN];
// The same for those whose results could not be followed to their use.
static _Atomic uintptr_t doubtful[N_PLAIN];

// The thread has made no call or return since the result, so its callers are the same.
static void count(const Result *result, const ucontext_t *context)
{
    if (!result->flow.lanes) {
        return;
    }
    RkCallPath path;
    rk_call_path_read(&path, context);
    path.native[0] = result->pc;
    for (size_t i = 0; i < result->fault.n_faulty; i++) {
        const RkFaultyLane *lane = &result->fault.faulty[i];
        if (result->flow.lanes >> lane->index & 1) {
            rk_nan_sites_add(&result->fault, lane, &path, result->time_us,
                             result->flow.may_be_unused);
        }
    }
}

static RkFloatFault find_fault(const ucontext_t *context, const uint8_t *code)
{
    RkFloatInstruction instruction;
    if (!rk_float_instruction_decode(code, &instruction)) {
        return (RkFloatFault){0};
    }
    RkFloatState state;
    rk_context_read_state(context, &state);
    if (instruction.address.is_in_gs) {
        syscall(SYS_arch_prctl, ARCH_GET_GS, &state.gs_base);
    }
    return rk_float_fault_find(code, &state, RK_FLOAT_CATCHABLE);
}

void rk_results_add(const ucontext_t *context)
{
    uint8_t code[RK_FLOAT_CODE_BYTES];
    rk_context_read_code(context, code);
    Result result = {context->uc_mcontext.gregs[REG_RIP], rk_nan_journal_now_us(),
                     .fault = find_fault(context, code)};
    if (result.fault.n_faulty == 0) {
        return;
    }
    for (size_t i = 0; i < result.fault.n_faulty; i++) {
        rk_x87_flags_note_result(result.fault.faulty[i].exception);
    }
    result.flow = rk_data_flow_start(&result.fault, code);
    result.flow.may_be_unused = doubtful[result.pc % N_PLAIN] == result.pc;
    if (n_results == MAX_RESULTS || plain[result.pc % N_PLAIN] == result.pc ||
        result.flow.may_be_unused) {
        count(&result, context);
    } else {
        results[n_results++] = result;
    }
}

// Returns false once @result is final.
static bool advance(Result *result, const uint8_t *code, const RkFloatState *state, uintptr_t pc)
{
    RkDataFlow *flow = &result->flow;
    if (!rk_data_flow_advance(flow, code, state)) {
        return false;
    }
    result->n_steps++;
    if (!flow->has_branched) {
        return result->n_steps < MAX_STEPS;
    }
    // A value that outlives a whole round of its own loop is carried on, as a sum is.
    result->n_rounds += pc == result->pc;
    flow->may_be_unused = result->n_steps == MAX_STEPS_PAST_BRANCH;
    return result->n_rounds < 2 && !flow->may_be_unused;
}

bool rk_results_follow(const ucontext_t *context)
{
    if (n_results == 0) {
        return false;
    }
    uint8_t code[RK_FLOAT_CODE_BYTES];
    RkFloatState state;
    rk_context_read_code(context, code);
    rk_context_read_state(context, &state);
    size_t n_left = 0;
    for (Result *result = results; result < results + n_results; result++) {
        if (advance(result, code, &state, context->uc_mcontext.gregs[REG_RIP])) {
            memmove(&results[n_left++], result, sizeof *result);
            continue;
        }
        count(result, context);
        if (result->flow.may_be_unused) {
            doubtful[result->pc % N_PLAIN] = result->pc;
        } else if (!result->flow.may_drop) {
            plain[result->pc % N_PLAIN] = result->pc;
        }
    }
    n_results = n_left;
    return n_left > 0;
}

void rk_results_settle(const ucontext_t *context)
{
    for (size_t i = 0; i < n_results; i++) {
        count(&results[i], context);
    }
    n_results = 0;
}

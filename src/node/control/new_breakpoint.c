#include "node/control/new_breakpoint.h"

#include "common/base/scoped.h"
#include "common/protocol/command_messages.h"
#include "node/control/breakpoint_diagnosis.h"
#include "node/control/float_catch.h"
#include "node/control/patch_set.h"
#include "node/control/python_entry.h"
#include "node/control/python_link.h"
#include "node/control/python_orders.h"
#include "node/control/python_values.h"
#include "node/control/user_libraries.h"

static void report_state(const RkInferior *inferior, const RkBreakpointSpec *spec,
                         RkBreakpointState state, RkAnswers *answers)
{
    RkBreakpointStatus status = rk_breakpoint_status_of(spec, state);
    rk_breakpoint_report(inferior, &status, answers);
}

// Returns false, and sets @unsupported, if @inferior's Python cannot take the breakpoint.
static bool give_to_python(RkInferior *inferior, const RkBreakpointSpec *spec,
                           RkBreakpointUnsupported *unsupported)
{
    unsupported->obstacle = rk_python_entry_request(inferior);
    if (unsupported->obstacle != RK_PYTHON_OBSTACLE_NONE) {
        unsupported->reason = spec->kind == RK_BREAKPOINT_CATCH ? RK_UNSUPPORTED_PYTHON_CATCH
                                                                : RK_UNSUPPORTED_PYTHON_NO_HOOK;
        return false;
    }
    rk_rank_breakpoints_add(inferior, spec, 0);
    if (!rk_python_send_orders(inferior->rank_process)) {
        rk_breakpoint_remove(inferior, spec->number);
        unsupported->reason = RK_UNSUPPORTED_PYTHON_FULL;
        return false;
    }
    return true;
}

static void add_in_python(const GPtrArray *inferiors, const RkBreakpointSpec *spec,
                          RkAnswers *answers)
{
    g_autoptr(GPtrArray) held = g_ptr_array_new();
    RK_FOREACH (RkInferior, inferior, inferiors) {
        RkBreakpointUnsupported unsupported = {0};
        if (!give_to_python(inferior, spec, &unsupported)) {
            rk_inferior_refuse(inferior, answers, &rk_breakpoint_unsupported_schema, &unsupported);
        } else if (rk_python_is_held(inferior)) {
            g_ptr_array_add(held, inferior);
        } else {
            report_state(inferior, spec,
                         spec->kind == RK_BREAKPOINT_CATCH ? RK_BREAKPOINT_PLACED
                                                           : RK_BREAKPOINT_AWAITS_PYTHON,
                         answers);
        }
    }
    // A rank that is stopped in the hook can say at once where the breakpoint is.
    rk_python_ask(held, (RkPythonQuestion){RK_PYTHON_ASK_SYNC, ""}, answers);
}

// Returns the inferiors whose ranks are to have the breakpoint of @insertion, and disables it in
// other ranks. @asked has the main process of each rank that was asked.
static GPtrArray *choose_holders(const RkInsertion *insertion, GHashTable *asked)
{
    GPtrArray *holders = g_ptr_array_new();
    RK_FOREACH (RkInferior, inferior, insertion->inferior->instance->inferiors) {
        if (insertion->is_shared ? g_hash_table_contains(asked, inferior)
                                 : inferior == insertion->inferior) {
            g_ptr_array_add(holders, inferior);
        } else if (insertion->is_shared && !g_hash_table_contains(asked, inferior->rank_process)) {
            inferior->backend->breakpoint->disable_in_inferior(inferior, insertion->number);
        }
    }
    return holders;
}

static void give_to_holders(const RkInsertion *insertion, const RkBreakpointSpec *spec,
                            const GPtrArray *holders, RkAnswers *answers)
{
    // gdb's breakpoint is deleted with the last rank that has it. So every rank must have it before
    // the first one can refuse it.
    RK_FOREACH (RkInferior, inferior, holders) {
        rk_rank_breakpoints_add(inferior, spec, insertion->number);
    }
    RK_FOREACH (RkInferior, inferior, holders) {
        if (!rk_breakpoint_kind_is_in_code(spec->kind)) {
            report_state(inferior, spec, RK_BREAKPOINT_PLACED, answers);
        } else if (!rk_diagnose_new_breakpoint(inferior, spec->number, answers)) {
            rk_breakpoint_remove(inferior, spec->number);
        }
    }
}

static void add_in_backend(const GPtrArray *inferiors, const RkBreakpointSpec *spec,
                           RkAnswers *answers)
{
    g_autoptr(GHashTable) asked = g_hash_table_new(NULL, NULL);
    RK_FOREACH (RkInferior, inferior, inferiors) {
        rk_patch_set_clear(inferior);
        rk_libraries_read_users(inferior);
        g_hash_table_add(asked, inferior->rank_process);
    }
    const RkInferior *first = inferiors->pdata[0];
    g_autoptr(GArray) insertions = first->backend->breakpoint->insert(inferiors, spec);
    RK_FOREACH_VALUE (const RkInsertion, insertion, insertions) {
        g_autoptr(GPtrArray) holders = choose_holders(insertion, asked);
        if (!insertion->error) {
            give_to_holders(insertion, spec, holders, answers);
            continue;
        }
        RK_FOREACH (const RkInferior, inferior, holders) {
            rk_inferior_refuse(inferior, answers, &rk_debugger_text_schema,
                               &(RkDebuggerText){insertion->error});
        }
    }
}

static void add_float_catchpoint(const GPtrArray *inferiors, const RkBreakpointSpec *spec,
                                 RkAnswers *answers)
{
    RK_FOREACH (RkInferior, inferior, inferiors) {
        rk_rank_breakpoints_add(inferior, spec, RK_FLOAT_CATCHPOINT);
        if (rk_float_catch_update(inferior)) {
            report_state(inferior, spec, RK_BREAKPOINT_PLACED, answers);
        } else {
            rk_breakpoint_remove(inferior, spec->number);
            rk_inferior_refuse(inferior, answers, &rk_breakpoint_unsupported_schema,
                               &(RkBreakpointUnsupported){inferior->backend->traits.has_stub
                                                              ? RK_UNSUPPORTED_LATE_FLOAT_TRAPS
                                                              : RK_UNSUPPORTED_FLOAT_TRAPS});
        }
    }
}

void rk_breakpoint_add(const GPtrArray *inferiors, const RkBreakpointSpec *spec, RkAnswers *answers)
{
    if (rk_float_catch_exceptions(spec)) {
        add_float_catchpoint(inferiors, spec, answers);
    } else if (inferiors->len > 0) {
        (rk_breakpoint_is_in_python(spec) ? add_in_python : add_in_backend)(inferiors, spec,
                                                                            answers);
    }
}

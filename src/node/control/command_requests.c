/* command_requests.c: serves the requests of protocol/command_messages.h. */
#include "common/base/scoped.h"
#include "common/protocol/history_messages.h"
#include "node/backend/command_ops.h"
#include "node/backend/contents.h"
#include "node/backend/gpu.h"
#include "node/control/called_functions.h"
#include "node/control/frame_selection.h"
#include "node/control/gpu_threads.h"
#include "node/control/patch_set.h"
#include "node/control/printed_values.h"
#include "node/control/python_values.h"
#include "node/control/rank_call.h"
#include "node/control/read_only_scope.h"
#include "node/control/run_control.h"
#include "node/control/step_guard.h"
#include "node/control/used_variables.h"

static const RkCommandOps *find_ops(const GPtrArray *inferiors)
{
    return ((const RkInferior *)inferiors->pdata[0])->backend->command;
}

static void reply(RkOutcome *outcome, RkPrinted printed, RkAnswers *answers)
{
    RkInferior *inferior = outcome->inferior;
    g_autofree char *text = g_strchomp(rk_outcome_join_text(outcome));
    outcome->printed.gpu_advice = rk_gpu_advise_on_value(inferior, text);
    __auto_type add = outcome->has_failed ? rk_inferior_refuse : rk_inferior_reply;
    if (outcome->has_failed && rk_printed_values_preview(inferior, printed, text, answers)) {
        return;
    }
    if (outcome->printed.gpu_advice || !rk_outcome_is_plain(outcome)) {
        add(inferior, answers, &rk_command_output_schema, &outcome->printed);
    } else if (outcome->has_failed ||
               (outcome->n_bytes > 0 &&
                !rk_printed_values_reply(inferior, printed, text, answers))) {
        add(inferior, answers, &rk_debugger_text_schema, &(RkDebuggerText){text});
    }
    if (outcome->has_changed_frame) {
        rk_frame_reply(inferior, answers);
    }
}

static void choose_frame(RkInferior *inferior)
{
    g_autoptr(GPtrArray) one = RK_LIST(inferior);
    rk_frames_select_users(one, NULL);
}

static void run_in_debugger(const GPtrArray *inferiors, const char *line, RkCommandContext context,
                            RkPrinted printed, RkAnswers *answers)
{
    if (inferiors->len == 0) {
        return;
    }
    rk_called_functions_prepare(inferiors, line);
    context.pause = rk_inferiors_pause;
    context.choose_frame = choose_frame;
    g_autoptr(GPtrArray) outcomes = rk_outcomes_new(inferiors);
    find_ops(inferiors)->run(outcomes, line, &context);
    RK_FOREACH (RkOutcome, outcome, outcomes) {
        reply(outcome, printed, answers);
    }
}

static void run_in_frame(const RkRankCall *call)
{
    const RkFrameCommandRequest *request = call->body;
    run_in_debugger(call->inferiors, request->line, (RkCommandContext){0}, (RkPrinted){0},
                    call->answers);
}

static RkPrinted find_printed(const RkVariableRequest *request)
{
    switch (request->action) {
    case RK_VARIABLE_PRINT:
        // The history has the value, so a function is not called twice.
        return (RkPrinted){RK_PRINTED_VALUE, "$", request->argument};
    case RK_VARIABLE_EVALUATE:
    case RK_VARIABLE_SHOW_WHOLE:
        return (RkPrinted){RK_PRINTED_VALUE, request->argument, request->argument,
                           request->action == RK_VARIABLE_SHOW_WHOLE};
    case RK_VARIABLE_LIST_LOCALS:
    case RK_VARIABLE_LIST_ARGUMENTS:
        return (RkPrinted){RK_PRINTED_VARIABLES};
    default:
        return (RkPrinted){RK_PRINTED_NO_VALUES};
    }
}

// The values of all threads are kept, since the front end may ask where two of them differ.
static void forget_contents(const RkRankCall *call)
{
    if (!call->is_repeated) {
        rk_contents_forget(call->inferiors);
    }
}

// Then Python has gone, and only gdb's variables are left.
static bool have_ended(const RkRankCall *call)
{
    return call->inferiors->len > 0 && ((RkInferior *)call->inferiors->pdata[0])->state == RK_ENDED;
}

static void serve_variables(const RkRankCall *call)
{
    const RkVariableRequest *request = call->body;
    bool enters_history = request->action == RK_VARIABLE_PRINT;
    forget_contents(call);
    g_autoptr(GPtrArray) native =
        have_ended(call) ? g_ptr_array_ref((GPtrArray *)call->inferiors)
                         : rk_python_serve_variables(call->inferiors, request, call->answers);
    g_auto(RkReadOnlyScope) scope = {0};
    if (request->is_read_only) {
        scope = rk_read_only_scope_begin(native, request->argument, call->answers);
    }
    if (native->len > 0) {
        g_autofree char *line = find_ops(native)->format_variable_request(request);
        run_in_debugger(native, line, (RkCommandContext){.hides_numbers = enters_history},
                        find_printed(request), call->answers);
    }
}

static void pass_through(const RkRankCall *call)
{
    const RkPassThroughRequest *request = call->body;
    RK_FOREACH (RkInferior, inferior, call->inferiors) {
        if (inferior->state == RK_STOPPED) {
            rk_step_guard_expect_anything(inferior);
        }
        // A setting such as the radix may change how an expression is read or printed.
        if (g_str_has_prefix(request->line, "set ") && !g_str_has_prefix(request->line, "set $")) {
            rk_patch_set_clear(inferior);
        }
    }
    forget_contents(call);
    g_autoptr(GPtrArray) native =
                             rk_python_run_command(call->inferiors, request->line, call->answers),
                         others = rk_gpu_run_command(native, request->line, call->answers);
    if (others->len > 0) {
        run_in_debugger(others, request->line,
                        (RkCommandContext){.needs_stack = true,
                                           .is_for_all = request->is_for_all,
                                           .folder = request->folder,
                                           .file_mark = request->file_mark},
                        find_ops(others)->foresee_output(request->line), call->answers);
    }
    RK_FOREACH (RkInferior, inferior, call->inferiors) {
        if (inferior->state == RK_RUNNING) {
            rk_used_variables_check(inferior);
        }
    }
}

static void export_history(const RkRankCall *call)
{
    const RkExportHistory *request = call->body;
    RK_FOREACH (RkInferior, inferior, call->inferiors) {
        uint32_t length = inferior->user_state->history->len;
        if (length > 0) {
            g_auto(GStrv) constants =
                inferior->backend->command->export_history(inferior, request->max_values);
            rk_inferior_reply(inferior, call->answers, &rk_kept_history_schema,
                              &(RkKeptHistory){length, constants});
        }
    }
}

static void import_history(const RkRankCall *call)
{
    const RkImportHistory *request = call->body;
    RK_FOREACH (RkInferior, inferior, call->inferiors) {
        RK_FOREACH (const RkKeptHistory, kept, request->histories) {
            if (kept->ranks && rk_rank_set_contains(kept->ranks, inferior->rank)) {
                inferior->backend->command->import_history(inferior, kept->length, kept->constants);
            }
        }
    }
}

const RkRankHandler rk_command_handlers[] = {
    {.schema = &rk_frame_command_request_schema, .run = run_in_frame, .needs_stop = true},
    {.schema = &rk_variable_request_schema, .run = serve_variables, .needs_stop = true},
    {.schema = &rk_pass_through_request_schema, .run = pass_through, .may_be_dropped = true},
    {.schema = &rk_export_history_schema, .run = export_history, .is_for_parents = true},
    {.schema = &rk_import_history_schema, .run = import_history, .is_for_parents = true},
    {NULL},
};

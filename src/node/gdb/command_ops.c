/* command_ops.c: backend/command_ops.h for gdb. */
#include "common/base/scoped.h"
#include "common/base/truth_values.h"
#include "node/gdb/backends.h"
#include "node/gdb/command_sequence.h"
#include "node/gdb/command_table.h"
#include "node/gdb/gdb_instance.h"
#include "node/gdb/kept_history.h"
#include "node/gdb/python_variables.h"

#include <string.h>

// A descriptor that has not been set may claim any size, and gdb dies if it cannot allocate that.
#define WITHOUT_LIMITS                                                                             \
    "with max-value-size 0x40000000 -- with print elements unlimited -- "                          \
    "with print max-depth unlimited -- "

static void run(const GPtrArray *outcomes, const char *line, const RkCommandContext *context)
{
    RK_FOREACH (const RkOutcome, outcome, outcomes) {
        if (outcome->inferior->state == RK_ENDED) {
            rk_gdb_instance_add_empty(outcome->inferior);
        }
    }
    rk_command_sequence_run(outcomes, line, context);
}

static char *format_variable_request(const RkVariableRequest *request)
{
    static const char *const commands[] = {
        [RK_VARIABLE_EVALUATE] = "output ",
        [RK_VARIABLE_PRINT] = "print ",
        [RK_VARIABLE_ASSIGN] = "set var ",
        [RK_VARIABLE_LIST_LOCALS] = "info locals",
        [RK_VARIABLE_LIST_ARGUMENTS] = "info args",
        [RK_VARIABLE_SHOW_WHOLE] = (WITHOUT_LIMITS "output "),
    };
    if (request->action == RK_VARIABLE_TEST) {
        g_autofree char *negated = rk_truth_negate(request->argument);
        return g_strconcat("output ", negated, NULL);
    }
    return g_strconcat(commands[request->action], request->argument, NULL);
}

static RkPrinted foresee_output(const char *line)
{
    RkGdbCommand command = rk_gdb_command_parse(line);
    if (command.kind == RK_GDB_PRINT) {
        return (RkPrinted){RK_PRINTED_VALUE, "$"};
    }
    if (g_str_equal(command.name, "backtrace") || g_str_equal(command.name, "info stack")) {
        return (RkPrinted){RK_PRINTED_BACKTRACE};
    }
    bool may_show_values = command.kind == RK_GDB_EXAMINE || command.kind == RK_GDB_SHOW_VALUES ||
                           command.kind == RK_GDB_WITH || command.kind == RK_GDB_THREAD_APPLY ||
                           command.kind == RK_GDB_FRAME_APPLY || command.kind == RK_GDB_SCRIPT;
    return (RkPrinted){may_show_values ? RK_PRINTED_UNKNOWN_VALUES : RK_PRINTED_NO_VALUES};
}

static RkMissingValue find_missing_value(const char *output)
{
    if (strstr(output, "<optimized out>") || strstr(output, "<unavailable>")) {
        return RK_MISSING_LOCATION;
    }
    // These are gdb's own words.
    return g_str_has_prefix(output, "No symbol") || g_str_has_prefix(output, "No locals")
               ? RK_MISSING_SYMBOL
               : RK_MISSING_NOTHING;
}

const RkCommandOps rk_gdb_command_ops = {
    .run = run,
    .format_variable_request = format_variable_request,
    .foresee_output = foresee_output,
    .find_missing_value = find_missing_value,
    .is_number_variable = rk_variable_is_number,
    .describe_variables = rk_variables_describe,
    .needs_debugger = rk_python_variables_need_gdb,
    .expand_for_python = rk_python_variables_expand,
    .keep_python_value = rk_python_variables_keep,
    .export_history = rk_kept_history_export,
    .import_history = rk_kept_history_import,
};

/* command_requests.c: serves the requests about gdb's own commands. */
#include "common/base/scoped.h"
#include "common/net/channel.h"
#include "node/control/python_values.h"
#include "node/control/rank_call.h"
#include "node/gdb/convenience.h"
#include "node/gdb/gpu.h"
#include "node/gdb/user_command.h"

#include <string.h>

static void run_in_gdb(const RkRankCall *call, const GPtrArray *inferiors, const char *line,
                       const RkCommandContext *context)
{
    g_autoptr(GPtrArray) outcomes = rk_outcomes_new(inferiors);
    rk_user_command_run(outcomes, line, context, 0);
    rk_outcomes_answer(outcomes, call->answers);
}

// Returns the inferiors for which the command is gdb's.
static GPtrArray *run_in_python(const RkRankCall *call)
{
    if (rk_convenience_is_used(call->text)) {
        return g_ptr_array_copy((GPtrArray *)call->inferiors, NULL, NULL);
    }
    if (!strchr(call->text, '$')) {
        return rk_python_run_command(call->inferiors, call->text, call->answers);
    }
    GPtrArray *native = g_ptr_array_new();
    RK_FOREACH (RkInferior, inferior, call->inferiors) {
        g_autofree char *text = rk_convenience_expand_rank(call->text, inferior->rank);
        g_ptr_array_extend_and_steal(
            native,
            rk_python_run_command(&(GPtrArray){(gpointer *)&inferior, 1}, text, call->answers));
    }
    return native;
}

static void run_command(const RkRankCall *call)
{
    g_autoptr(GPtrArray) native = run_in_python(call);
    run_in_gdb(call, native, call->text, &(RkCommandContext){0});
}

static void print_value(const RkRankCall *call)
{
    g_autofree char *output = g_strconcat("output ", call->text, NULL),
                    *print = g_strconcat("print ", call->text, NULL);
    RkRankCall for_python = *call;
    for_python.text = output;
    g_autoptr(GPtrArray) native = run_in_python(&for_python);
    RK_FOREACH (RkInferior, inferior, call->inferiors) {
        if (rk_frame_is_python(&inferior->place) && !g_ptr_array_find(native, inferior, NULL)) {
            rk_history_add(inferior, NULL);
        }
    }
    run_in_gdb(call, native, print, &(RkCommandContext){.hides_numbers = true});
}

static void pass_through(const RkRankCall *call)
{
    g_autoptr(GPtrArray) others = rk_gpu_run_command(call->inferiors, call->text, call->answers);
    g_autofree char *folder = rk_json_to_path(json_object_get(call->request, "folder"));
    run_in_gdb(
        call, others, call->text,
        &(RkCommandContext){.needs_stack = true,
                            .is_for_all = json_is_true(json_object_get(call->request, "all")),
                            .folder = folder,
                            .file_mark = rk_message_text(call->request, "mark")});
}

const RkRankHandler rk_command_handlers[] = {
    {"command", run_command, true},
    {"print", print_value, true},
    {"passthrough", pass_through},
    {NULL},
};

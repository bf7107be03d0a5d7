#include "node/gdb/user_command.h"

#include "common/base/scoped.h"
#include "node/gdb/command_table.h"
#include "node/gdb/rank_command.h"
#include "node/gdb/settings.h"
#include "node/gdb/signal_handling.h"
#include "node/gdb/thread_commands.h"

#include <string.h>

// A line, split into its innermost command and the commands that wrap that one.
typedef struct {
    GString *wrappers;     // Those `with` and `frame apply`, as gdb takes them.
    RkThreadApply threads; // Without numbers unless there is a `thread apply`.
    char *line;
    RkGdbCommand command;
    RkCommandContext context;
    const GPtrArray *outcomes;
} Unwrapped;

static void unwrapped_clear(Unwrapped *unwrapped)
{
    g_string_free(unwrapped->wrappers, true);
    rk_thread_apply_clear(&unwrapped->threads);
    g_free(unwrapped->line);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Unwrapped, unwrapped_clear)

// Moves what @pattern matches at the start of @arguments into the wrappers. Returns the rest.
static const char *take_wrapper(Unwrapped *unwrapped, const char *name, const char *arguments,
                                const char *pattern, RkRemarkKind usage)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_ANCHORED, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int length = 0;
    if (!g_regex_match(regex, arguments, 0, &match) ||
        !g_match_info_fetch_pos(match, 0, NULL, &length) || !arguments[length]) {
        rk_outcomes_fail(unwrapped->outcomes, rk_remark(usage, NULL));
        return NULL;
    }
    g_string_append_printf(unwrapped->wrappers, "%s %.*s", name, length, arguments);
    return arguments + length;
}

// Takes the outermost command off the line.
static bool unwrap(Unwrapped *unwrapped)
{
    const RkGdbCommand *command = &unwrapped->command;
    g_autofree char *arguments = command->note
                                     ? g_strjoin(" ", command->note, command->arguments, NULL)
                                     : g_strdup(command->arguments);
    const char *inner = NULL;
    if (command->kind == RK_GDB_WITH) {
        inner = take_wrapper(unwrapped, "with", arguments, ".*?\\s--\\s+", RK_REMARK_WITH_USAGE);
    } else if (command->kind == RK_GDB_FRAME_APPLY) {
        inner = take_wrapper(unwrapped, "frame apply", arguments,
                             "(a\\w*|l\\w*(\\s+[$\\d][-$\\w]*)++|-?[$\\d]\\w*)\\s++"
                             "(-[a-z][-a-z]*\\s+((on|off)\\s+)?)*+(--\\s+)?+",
                             RK_REMARK_FRAME_APPLY_USAGE);
    } else if (unwrapped->threads.numbers) {
        rk_outcomes_fail(unwrapped->outcomes, rk_remark(RK_REMARK_SECOND_THREAD_APPLY, NULL));
    } else {
        inner = rk_thread_apply_parse(arguments, &unwrapped->threads);
        if (!inner) {
            rk_outcomes_fail(unwrapped->outcomes, rk_remark(RK_REMARK_THREAD_APPLY_USAGE, NULL));
        }
    }
    if (inner) {
        g_free(unwrapped->line);
        unwrapped->line = g_strdup(inner);
        unwrapped->command = rk_gdb_command_parse(unwrapped->line);
    }
    return inner != NULL;
}

static bool unwrap_all(Unwrapped *unwrapped)
{
    const RkGdbCommand *command = &unwrapped->command;
    bool is_wrapped = false;
    while (command->kind >= RK_GDB_WITH && command->kind <= RK_GDB_FRAME_APPLY) {
        if (!unwrap(unwrapped)) {
            return false;
        }
        is_wrapped = true;
    }
    bool is_for_each_thread = command->kind <= RK_GDB_SELECTS &&
                              command->kind != RK_GDB_THREAD_FIND && command->kind != RK_GDB_RETURN;
    RkCommandRemark refusal = {.subject = (char *)command->name, .reason = command->refusal};
    if (command->kind == RK_GDB_REFUSED) {
        refusal.kind = RK_REMARK_REFUSED;
    } else if (command->kind == RK_GDB_EVERY_RANK && !unwrapped->context.is_for_all) {
        refusal.kind = RK_REMARK_NEEDS_ALL_RANKS;
    } else if (is_wrapped && !is_for_each_thread) {
        refusal.kind = RK_REMARK_NEEDS_OWN_LINE;
    } else {
        return true;
    }
    rk_outcomes_fail(unwrapped->outcomes, refusal);
    return false;
}

static void run_unwrapped(const GPtrArray *outcomes, void *data)
{
    const Unwrapped *unwrapped = data;
    rk_rank_command_run(outcomes, unwrapped->wrappers->str, unwrapped->line, &unwrapped->context);
}

void rk_user_command_run(const GPtrArray *outcomes, const char *line,
                         const RkCommandContext *context)
{
    g_auto(Unwrapped) unwrapped = {g_string_new(NULL), .line = g_strdup(line), .context = *context,
                                   .outcomes = outcomes};
    unwrapped.command = rk_gdb_command_parse(unwrapped.line);
    if (!unwrap_all(&unwrapped)) {
        return;
    }
    const RkGdbCommand *command = &unwrapped.command;
    if (unwrapped.threads.numbers) {
        unwrapped.context.needs_stack = true;
        rk_thread_apply_run(&unwrapped.threads, outcomes, context, run_unwrapped, &unwrapped);
    } else if (command->kind == RK_GDB_THREAD_FIND) {
        rk_thread_find(outcomes, command->arguments);
    } else if (command->kind == RK_GDB_SETTING) {
        const char *space = unwrapped.line + strcspn(unwrapped.line, " \t");
        rk_settings_change(outcomes, space + strspn(space, " \t"));
    } else if (command->kind == RK_GDB_HANDLE) {
        rk_signal_handling_change(outcomes, command->arguments);
    } else if (command->kind >= RK_GDB_LOOKUP && command->kind <= RK_GDB_ONCE) {
        rk_settings_run_in_each_gdb(outcomes, line);
    } else {
        run_unwrapped(outcomes, &unwrapped);
    }
}

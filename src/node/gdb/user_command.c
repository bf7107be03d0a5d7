#include "node/gdb/user_command.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "node/gdb/command_sequence.h"
#include "node/gdb/command_table.h"
#include "node/gdb/rank_command.h"
#include "node/gdb/settings.h"
#include "node/gdb/signal_handling.h"
#include "node/gdb/thread_commands.h"

#include <string.h>

// A line without the commands that run its innermost one.
typedef struct {
    GString *wrappers;     // Those `with` and `frame apply`, as gdb takes them.
    RkThreadApply threads; // Without numbers unless there is a `thread apply`.
    char *line;
    RkGdbCommand command;
    RkCommandContext context;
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
                                const char *pattern, const char *usage, GError **error)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_ANCHORED, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int length = 0;
    if (!g_regex_match(regex, arguments, 0, &match) ||
        !g_match_info_fetch_pos(match, 0, NULL, &length) || !arguments[length]) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE, "Write: %s %s", name, usage);
        return NULL;
    }
    g_string_append_printf(unwrapped->wrappers, "%s %.*s", name, length, arguments);
    return arguments + length;
}

// Takes the outermost command off the line.
static bool unwrap(Unwrapped *unwrapped, GError **error)
{
    const RkGdbCommand *command = &unwrapped->command;
    g_autofree char *arguments = command->note
                                     ? g_strjoin(" ", command->note, command->arguments, NULL)
                                     : g_strdup(command->arguments);
    const char *inner = NULL;
    if (command->kind == RK_GDB_WITH) {
        inner = take_wrapper(unwrapped, "with", arguments, ".*?\\s--\\s+",
                             "SETTING [VALUE] -- COMMAND", error);
    } else if (command->kind == RK_GDB_FRAME_APPLY) {
        inner = take_wrapper(unwrapped, "frame apply", arguments,
                             "(a\\w*|l\\w*(\\s+[$\\d][-$\\w]*)++|-?[$\\d]\\w*)\\s++"
                             "(-[a-z][-a-z]*\\s+((on|off)\\s+)?)*+(--\\s+)?+",
                             "all | COUNT | level LEVEL... [FLAG...] COMMAND", error);
    } else if (unwrapped->threads.numbers) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE, "Write only one `thread apply`.");
    } else {
        inner = rk_thread_apply_parse(arguments, &unwrapped->threads, error);
    }
    if (inner) {
        g_free(unwrapped->line);
        unwrapped->line = g_strdup(inner);
        unwrapped->command = rk_gdb_command_parse(unwrapped->line);
    }
    return inner != NULL;
}

static bool unwrap_all(Unwrapped *unwrapped, GError **error)
{
    const RkGdbCommand *command = &unwrapped->command;
    bool is_wrapped = false;
    while (command->kind >= RK_GDB_WITH && command->kind <= RK_GDB_FRAME_APPLY) {
        if (!unwrap(unwrapped, error)) {
            return false;
        }
        is_wrapped = true;
    }
    if (command->kind == RK_GDB_REFUSED) {
        return rk_fail(error, RK_ERROR_USAGE, "gdb's `%s` cannot be used on a whole job: %s.",
                       command->name, command->note);
    }
    if (command->kind == RK_GDB_EVERY_RANK && !unwrapped->context.is_for_all) {
        return rk_fail(error, RK_ERROR_USAGE,
                       "`%s` cannot differ between ranks; `focus all` first.", command->name);
    }
    bool is_for_each_thread = command->kind <= RK_GDB_SELECTS &&
                              command->kind != RK_GDB_THREAD_FIND && command->kind != RK_GDB_RETURN;
    return !is_wrapped || is_for_each_thread ||
           rk_fail(error, RK_ERROR_USAGE,
                   "`%s` is for whole ranks, and cannot run under `with` or `apply`; type it by "
                   "itself.",
                   command->name);
}

static void run_unwrapped(const GPtrArray *outcomes, void *data)
{
    const Unwrapped *unwrapped = data;
    rk_rank_command_run(outcomes, unwrapped->wrappers->str, unwrapped->line, &unwrapped->context);
}

void rk_user_command_run(const GPtrArray *outcomes, const char *line,
                         const RkCommandContext *context, unsigned depth)
{
    g_auto(Unwrapped) unwrapped = {g_string_new(NULL), .line = g_strdup(line), .context = *context};
    unwrapped.command = rk_gdb_command_parse(unwrapped.line);
    g_autoptr(GError) error = NULL;
    if (!unwrap_all(&unwrapped, &error)) {
        RK_FOREACH (RkOutcome, outcome, outcomes) {
            rk_outcome_fail(outcome, "%s", error->message);
        }
        return;
    }
    const RkGdbCommand *command = &unwrapped.command;
    if (unwrapped.threads.numbers) {
        unwrapped.context.needs_stack = true;
        rk_thread_apply_run(&unwrapped.threads, outcomes, run_unwrapped, &unwrapped);
    } else if (command->kind == RK_GDB_THREAD_FIND) {
        rk_thread_find(outcomes, command->arguments);
    } else if (command->kind == RK_GDB_SETTING) {
        const char *space = unwrapped.line + strcspn(unwrapped.line, " \t");
        rk_settings_change(outcomes, space + strspn(space, " \t"));
    } else if (command->kind == RK_GDB_HANDLE) {
        rk_signal_handling_change(outcomes, command->arguments);
    } else if (command->kind >= RK_GDB_LOOKUP && command->kind <= RK_GDB_ONCE) {
        rk_settings_run_in_each_gdb(outcomes, line);
    } else if (command->kind != RK_GDB_SCRIPT || unwrapped.wrappers->len > 0 ||
               !rk_command_sequence_try(outcomes, line, context, depth)) {
        run_unwrapped(outcomes, &unwrapped);
    }
}

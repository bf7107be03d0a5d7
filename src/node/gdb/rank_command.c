#include "node/gdb/rank_command.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/gdb/convenience.h"
#include "node/gdb/expression.h"
#include "node/gdb/libraries.h"
#include "node/gdb/positions.h"
#include "node/gdb/rank_file.h"
#include "node/gdb/scripts.h"
#include "node/gdb/settings.h"
#include "node/gdb/signal_handling.h"
#include "node/gdb/stack_listing.h"
#include "node/gdb/value_contents.h"

#include <string.h>

// The variables that gdb sets when it shows or finds an address or a line.
static const char *const result_variables[] = {"_", "__", "numfound", NULL};

// What a kind of command needs around it.
enum {
    HAS_EXPRESSIONS = 1 << 0,
    SETS_VARIABLES = 1 << 1,
    MOVES_IN_MEMORY = 1 << 2,
    READS_SOURCE_POSITION = 1 << 3,
    MOVES_IN_SOURCE = 1 << 4,
    ADDS_TO_HISTORY = 1 << 5,
    HAS_FILE = 1 << 6,
};

static const unsigned needs_by_kind[RK_GDB_REFUSED + 1] = {
    [RK_GDB_SCRIPT] = MOVES_IN_MEMORY | READS_SOURCE_POSITION | ADDS_TO_HISTORY,
    [RK_GDB_EXPRESSION] = HAS_EXPRESSIONS,
    [RK_GDB_PRINT] = HAS_EXPRESSIONS | ADDS_TO_HISTORY,
    [RK_GDB_FIND] = HAS_EXPRESSIONS | SETS_VARIABLES,
    [RK_GDB_EXAMINE] = HAS_EXPRESSIONS | SETS_VARIABLES | MOVES_IN_MEMORY,
    [RK_GDB_LIST] = HAS_EXPRESSIONS | READS_SOURCE_POSITION | MOVES_IN_SOURCE,
    [RK_GDB_SEARCH] = SETS_VARIABLES | READS_SOURCE_POSITION | MOVES_IN_SOURCE,
    [RK_GDB_INFO_LINE] = HAS_EXPRESSIONS | SETS_VARIABLES | MOVES_IN_MEMORY | READS_SOURCE_POSITION,
    [RK_GDB_INFO_SOURCE] = HAS_EXPRESSIONS | READS_SOURCE_POSITION,
    [RK_GDB_WRITES_FILE] = HAS_EXPRESSIONS | HAS_FILE,
    [RK_GDB_WRITES_IMAGE] = HAS_FILE,
    [RK_GDB_READS_FILE] = HAS_EXPRESSIONS | HAS_FILE,
    [RK_GDB_RETURN] = HAS_EXPRESSIONS,
    [RK_GDB_SELECTS] = HAS_EXPRESSIONS,
};

// What is the same for all ranks.
typedef struct {
    const char *wrappers, *line;
    RkGdbCommand command;
    unsigned needs;
    const RkCommandContext *context;
    RkMiBatch *batch;
} Request;

// The command in one rank. The calls are in the request's batch, or NULL.
typedef struct {
    RkOutcome *outcome;
    RkRankFile *file;
    RkMiCall *call;
    const RkMiCall *memory_position, *source_position;
} Run;

// Returns the arguments with the name of the rank's own file.
static char *open_file(const Request *request, Run *run)
{
    const RkInferior *inferior = run->outcome->inferior;
    const char *rest;
    g_autofree char *name = rk_rank_file_take_name(&request->command, &rest);
    if (!*name && request->command.kind != RK_GDB_WRITES_IMAGE) {
        return g_strdup(""); // gdb says what is missing.
    }
    bool is_log = g_str_has_prefix(request->command.name, "record");
    g_autofree char *usual = g_strdup_printf(is_log ? "gdb_record.%d" : "core.%d", inferior->pid);
    run->file = rk_rank_file_open(run->outcome, *name ? name : usual, request->command.kind,
                                  request->context);
    return run->file ? g_strconcat(run->file->path_for_gdb, rest, NULL) : NULL;
}

// Returns the arguments, with what gdb would otherwise take from another rank.
static char *complete_arguments(const Request *request, Run *run)
{
    RkInferior *inferior = run->outcome->inferior;
    const char *arguments = request->command.arguments;
    if (request->needs & HAS_FILE) {
        return open_file(request, run);
    }
    // Without an expression, these take the last value of the history.
    if (rk_text_matches(request->command.name, "print call ptype whatis") &&
        g_regex_match_simple("^(-.*--\\s*)?(/\\w*)?\\s*$", arguments, G_REGEX_RAW, 0)) {
        return g_strconcat(arguments, " $", NULL);
    }
    switch (request->command.kind) {
    case RK_GDB_EXAMINE: {
        char *completed = rk_position_complete_examine(inferior, arguments);
        if (!completed) {
            rk_outcome_fail(run->outcome, rk_remark(RK_REMARK_NO_MEMORY_POSITION, NULL));
        }
        return completed;
    }
    case RK_GDB_INFO_LINE:
        return *arguments ? g_strdup(arguments) : rk_position_find_info_line(inferior);
    case RK_GDB_INFO_INFERIORS:
        return g_strdup_printf("%d", inferior->number);
    case RK_GDB_INFO_THREADS:
        // Without a list, or with a number before a dot, gdb goes to other inferiors.
        if (strchr(arguments, '.')) {
            rk_outcome_fail(run->outcome, rk_remark(RK_REMARK_QUALIFIED_THREAD, NULL));
            return NULL;
        }
        return g_strconcat(arguments, strpbrk(arguments, G_CSET_DIGITS "*") ? "" : " *", NULL);
    default:
        return g_strdup(arguments);
    }
}

// Returns the arguments as gdb must be given them; or NULL, and then the run has a failed call.
static char *prepare_arguments(const Request *request, Run *run, const char *arguments)
{
    RkInferior *inferior = run->outcome->inferior;
    // These are gdb's own words.
    bool is_one_frame = !strstr(request->wrappers, "frame apply ");
    if (!rk_text_matches(request->command.name, "print call output printf ptype whatis x set*") ||
        !(request->needs & HAS_EXPRESSIONS)) {
        return request->needs & HAS_EXPRESSIONS
                   ? rk_convenience_rewrite(inferior, arguments, run->outcome)
               : !*request->command.name ? rk_history_rewrite(inferior, arguments, run->outcome)
                                         : g_strdup(arguments);
    }
    // Options and a format may come before the expression.
    g_auto(GStrv) parts = g_regex_split_simple("^((?:-.*?--\\s)?\\s*(?:/\\w*)?\\s*)(.*)", arguments,
                                               G_REGEX_RAW | G_REGEX_DOTALL, 0);
    if (g_strv_length(parts) < 3) {
        return g_strdup(arguments);
    }
    g_autoptr(GError) error = NULL;
    RkExpressionUse use = {inferior, .is_for_any_frame = !is_one_frame, .outcome = run->outcome};
    g_autofree char *options = rk_convenience_rewrite(inferior, parts[1], run->outcome),
                    *expression = rk_expression_prepare(&use, parts[2], &error);
    if (expression && request->command.kind == RK_GDB_PRINT &&
        !rk_gdb_check_repeat_count(inferior, expression, &error)) {
        g_clear_pointer(&expression, g_free);
    }
    if (!expression && !run->outcome->has_failed) {
        run->call =
            rk_mi_batch_add_failure(request->batch, rk_gdb_of(inferior), inferior, error->message);
    }
    return expression ? g_strconcat(options, expression, NULL) : NULL;
}

// Returns the line that gdb is given for this rank.
static char *compose_line(const Request *request, Run *run)
{
    RkInferior *inferior = run->outcome->inferior;
    g_autofree char *arguments = complete_arguments(request, run);
    if (!arguments) {
        return NULL;
    }
    g_autofree char *own_arguments = prepare_arguments(request, run, arguments);
    if (!own_arguments || run->outcome->has_failed) {
        return NULL;
    }
    g_autofree char *wrappers = rk_convenience_rewrite(inferior, request->wrappers, NULL);
    int name_length = (int)(request->command.arguments - request->line);
    bool needs_space = !*request->command.arguments && *own_arguments;
    g_autofree char *line = g_strdup_printf("%s%.*s%s%s", wrappers, name_length, request->line,
                                            needs_space ? " " : "", own_arguments);
    return rk_settings_apply(inferior, line);
}

static void begin(const Request *request, Run *run)
{
    RkInferior *inferior = run->outcome->inferior;
    g_autofree char *line = compose_line(request, run);
    if (!line) {
        return;
    }
    if (request->needs & READS_SOURCE_POSITION) {
        rk_position_restore_source(inferior);
    }
    if (request->needs & MOVES_IN_MEMORY) {
        rk_position_restore_memory(inferior);
    }
    if (request->needs & SETS_VARIABLES) {
        rk_convenience_load(inferior, result_variables);
    }
    run->call = request->command.kind == RK_GDB_SCRIPT
                    ? rk_script_run(run->outcome, line, request->context, request->batch)
                    : rk_inferior_console(inferior, request->batch, "%s", line);
    run->call->is_interruptible = true;
    if (request->needs & SETS_VARIABLES) {
        rk_convenience_store(inferior, result_variables);
    }
    if (request->needs & MOVES_IN_MEMORY) {
        run->memory_position = rk_position_ask_memory(inferior, request->batch);
    }
    if (request->needs & MOVES_IN_SOURCE) {
        run->source_position = rk_position_ask_source(inferior, request->batch);
    }
}

// Notes what the command has done to the rank's state. Returns its output as the user sees it.
static char *take_output(const Request *request, const Run *run)
{
    RkInferior *inferior = run->outcome->inferior;
    bool is_wrapped = *request->wrappers || request->command.kind == RK_GDB_SCRIPT ||
                      inferior->rank_process->user_state->settings->len > 0;
    g_autofree char *output =
        (is_wrapped ? rk_settings_clean_output : g_strdup)(run->call->console->str);
    if (run->memory_position) {
        rk_position_take_memory(run->memory_position);
    }
    if (run->source_position) {
        rk_position_take_source(run->source_position, output);
    }
    if (request->needs & ADDS_TO_HISTORY) {
        return rk_history_take(inferior, output, request->context->hides_numbers);
    }
    switch (request->command.kind) {
    case RK_GDB_INFO_LINE:
        rk_position_take_info_line(inferior, output);
        return g_strdup(output);
    case RK_GDB_SHOW_CONVENIENCE:
        rk_convenience_list(run->outcome, output);
        return g_strdup("");
    case RK_GDB_SHOW_VALUES:
        rk_history_list(run->outcome, g_ascii_strtoull(request->command.arguments, NULL, 10));
        return g_strdup("");
    case RK_GDB_INFO_SIGNALS:
        return rk_signal_handling_amend_listing(inferior, output);
    case RK_GDB_RETURN:
        request->context->choose_frame(inferior);
        run->outcome->has_changed_frame = true;
        return g_strdup("");
    default:
        return g_strdup(output);
    }
}

// If @again is given, a rank whose error may come from unread symbols is added to that list, to be
// tried again, and prints nothing now.
static void finish(const Request *request, const Run *run, GPtrArray *again)
{
    const char *error = run->call ? run->call->error : NULL;
    bool is_repeated = again && run->call && rk_error_wants_symbols(error);
    // What a single command has printed before its error is only a fragment.
    bool has_parts = request->command.kind == RK_GDB_SCRIPT || strstr(request->wrappers, " apply ");
    g_autofree char *text =
        run->call && !is_repeated && (!error || has_parts) ? take_output(request, run) : NULL;
    if (run->file) {
        rk_rank_file_close(run->file, run->outcome, text ? text : "",
                           error || run->outcome->has_failed);
    } else if (text) {
        rk_outcome_print(run->outcome, text);
    }
    if (text && run->call->is_cut) {
        rk_outcome_note(run->outcome, rk_remark(RK_REMARK_OUTPUT_CUT, NULL));
    }
    if (is_repeated) {
        g_ptr_array_add(again, run->outcome);
    } else if (error) {
        rk_outcome_fail(run->outcome, rk_remark(RK_REMARK_TEXT, error));
    }
}

static void run_in_each(Request request, const GPtrArray *outcomes, GPtrArray *again)
{
    g_autoptr(RkMiBatch) batch = request.batch = rk_mi_batch_new();
    g_autoptr(GArray) runs = g_array_new(false, false, sizeof(Run));
    RK_FOREACH (RkOutcome, outcome, outcomes) {
        Run run = {outcome};
        begin(&request, &run);
        g_array_append_val(runs, run);
    }
    rk_mi_batch_await(batch);
    RK_FOREACH_VALUE (const Run, run, runs) {
        finish(&request, run, again);
    }
}

static void read_stacks(const GPtrArray *outcomes)
{
    g_autoptr(GPtrArray) stopped = g_ptr_array_new();
    RK_FOREACH (const RkOutcome, outcome, outcomes) {
        if (outcome->inferior->state == RK_STOPPED) {
            g_ptr_array_add(stopped, outcome->inferior);
        }
    }
    rk_gdb_read_stack_symbols(stopped);
}

// A script is not repeated, since it may have changed the rank before it failed.
static void read_symbols_after_script(const GPtrArray *outcomes)
{
    RK_FOREACH (RkOutcome, outcome, outcomes) {
        bool lacks_symbols = false;
        RK_FOREACH_VALUE (const RkLibrary, library, outcome->inferior->libraries) {
            lacks_symbols |= !library->has_symbols;
        }
        g_autofree char *text =
            lacks_symbols && outcome->has_failed ? rk_outcome_join_text(outcome) : NULL;
        if (text && strstr(text, "No symbol")) {
            g_autoptr(GPtrArray) one = RK_LIST(outcome->inferior);
            rk_libraries_read_all(one);
            rk_outcome_note(outcome, rk_remark(RK_REMARK_SYMBOLS_READ, NULL));
        }
    }
}

void rk_rank_command_run(const GPtrArray *outcomes, const char *wrappers, const char *line,
                         const RkCommandContext *context)
{
    Request request = {wrappers, line, rk_gdb_command_parse(line), .context = context};
    if (request.command.kind > RK_GDB_SELECTS) {
        request.command.kind = RK_GDB_SCRIPT;
    }
    request.needs = needs_by_kind[request.command.kind];
    if (context->needs_stack) {
        read_stacks(outcomes);
    }
    if (request.command.kind == RK_GDB_SCRIPT) {
        run_in_each(request, outcomes, NULL);
        read_symbols_after_script(outcomes);
        return;
    }
    g_autoptr(GPtrArray) again = g_ptr_array_new();
    run_in_each(request, outcomes, again);
    g_autoptr(GPtrArray) lacking = rk_outcomes_list_inferiors(again);
    rk_libraries_read_all(lacking);
    run_in_each(request, again, NULL);
}

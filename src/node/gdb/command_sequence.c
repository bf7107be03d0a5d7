// NOLINTBEGIN(misc-no-recursion): blocks and commands nest, down to MAX_DEPTH.
#include "node/gdb/command_sequence.h"

#include "common/base/scoped.h"
#include "common/base/task.h"
#include "common/base/text.h"
#include "common/base/truth_values.h"
#include "node/gdb/command_blocks.h"
#include "node/gdb/rank_command.h"
#include "node/gdb/rank_file.h"
#include "node/gdb/scripts.h"
#include "node/gdb/user_command.h"

#include <string.h>

// The time limit for one loop. It is shorter than the front end's timeout.
#define LOOP_PATIENCE_US (60 * G_TIME_SPAN_SECOND)

enum {
    MAX_DEPTH = 200,
    MAX_LOOP_OUTPUT_BYTES = 1 << 20,
};

typedef struct {
    char **lines;
    char **arguments; // Of a defined command; else NULL.
    bool is_file;
    RkCommandContext context;
    unsigned depth;
    GPtrArray *leaving, *skipping; // The ranks after a loop_break, and after a loop_continue.
} Sequence;

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t");
}

// Returns @line with the defined command's arguments; or NULL, after failing @outcomes.
static char *substitute(const Sequence *sequence, const GPtrArray *outcomes, const char *line)
{
    if (!sequence->arguments) {
        return g_strdup(line);
    }
    char *text = rk_arguments_substitute(sequence->arguments, line);
    if (!text) {
        rk_outcomes_fail(outcomes, rk_remark(RK_REMARK_MISSING_ARGUMENT, NULL));
    }
    return text;
}

// Returns what @line prints in each rank of @outcomes, in their order. An error makes that rank's
// entry of @outcomes fail.
static GPtrArray *ask(const Sequence *sequence, const GPtrArray *outcomes, const char *line)
{
    g_autoptr(GPtrArray) inferiors = rk_outcomes_list_inferiors(outcomes);
    GPtrArray *replies = rk_outcomes_new(inferiors);
    rk_rank_command_run(replies, "", line, &sequence->context);
    for (size_t i = 0; i < replies->len; i++) {
        const RkOutcome *reply = replies->pdata[i];
        if (reply->has_failed) {
            rk_outcome_fail(outcomes->pdata[i], *rk_outcome_cause(reply));
        }
    }
    return replies;
}

// Returns the ranks for which the condition of the `if` or `while` in @line holds, and adds the
// others to @others.
static GPtrArray *test(const Sequence *sequence, const GPtrArray *outcomes, const char *line,
                       GPtrArray *others)
{
    GPtrArray *holding = g_ptr_array_new();
    g_autofree char *condition =
        substitute(sequence, outcomes, rk_gdb_command_parse(line).arguments);
    if (!condition) {
        return holding;
    }
    g_autofree char *negated = rk_truth_negate(condition),
                    *question = g_strconcat("output/d ", negated, NULL);
    g_autoptr(GPtrArray) replies = ask(sequence, outcomes, question);
    for (size_t i = 0; i < replies->len; i++) {
        const RkOutcome *reply = replies->pdata[i];
        if (!reply->has_failed) {
            g_autofree char *value = rk_outcome_join_text(reply);
            g_ptr_array_add(rk_truth_parse(value) ? others : holding, outcomes->pdata[i]);
        }
    }
    return holding;
}

static void run_command(const Sequence *sequence, const GPtrArray *outcomes, const char *line);

static void run_nested(const GPtrArray *outcomes, const char *line, const RkCommandContext *context,
                       unsigned depth);

static void run_eval(const Sequence *sequence, const GPtrArray *outcomes, const char *arguments)
{
    g_autofree char *question = g_strconcat("printf ", arguments, NULL);
    g_autoptr(GPtrArray) replies = ask(sequence, outcomes, question);
    Sequence inner = *sequence;
    inner.depth++;
    for (size_t i = 0; i < replies->len; i++) {
        const RkOutcome *reply = replies->pdata[i];
        if (!reply->has_failed) {
            g_autoptr(GPtrArray) one = RK_LIST(outcomes->pdata[i]);
            g_autofree char *line = rk_outcome_join_text(reply);
            run_command(&inner, one, g_strstrip(line));
        }
    }
}

// Files such as ~/.gdbinit have these commands for a gdb that starts the program itself. They are
// skipped, since the rest of such a file is useful without them.
static bool is_dispensable(const RkGdbCommand *command)
{
    return (command->kind == RK_GDB_REFUSED || command->kind == RK_GDB_RANKLES) &&
           rk_text_matches(command->name,
                           "break tbreak rbreak dprintf catch commands layout tui set*");
}

static void leave_out(const GPtrArray *outcomes, const char *line)
{
    RK_FOREACH (RkOutcome, outcome, outcomes) {
        rk_outcome_remark(outcome, rk_remark(RK_REMARK_LEFT_OUT, line));
    }
}

static void run_command(const Sequence *sequence, const GPtrArray *outcomes, const char *line)
{
    g_autofree char *text = substitute(sequence, outcomes, skip_spaces(line));
    if (!text || !*text || *text == '#') {
        return;
    }
    RkGdbCommand command = rk_gdb_command_parse(text);
    if (sequence->depth > MAX_DEPTH) {
        rk_outcomes_fail(outcomes, rk_remark(RK_REMARK_NESTED_TOO_DEEPLY, NULL));
    } else if (rk_task_is_cancelled()) {
        rk_outcomes_fail(outcomes, rk_remark(RK_REMARK_INTERRUPTED, NULL));
    } else if (rk_text_matches(text, "loop_break loop_continue") && sequence->leaving) {
        g_ptr_array_extend(g_str_equal(text, "loop_break") ? sequence->leaving : sequence->skipping,
                           (GPtrArray *)outcomes, NULL, NULL);
    } else if (g_str_equal(command.name, "eval")) {
        run_eval(sequence, outcomes, command.arguments);
    } else if (sequence->is_file && is_dispensable(&command)) {
        leave_out(outcomes, text);
    } else {
        run_nested(outcomes, text, &sequence->context, sequence->depth + 1);
    }
}

// gdb itself reads the lines from @first to @last.
static void pass_block(const Sequence *sequence, const GPtrArray *outcomes, char **first,
                       char **last)
{
    RkGdbCommand command = rk_gdb_command_parse(*first);
    if (sequence->is_file && is_dispensable(&command)) {
        leave_out(outcomes, *first);
        return;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    for (char **line = first; *line && line <= last; line++) {
        g_string_append_printf(text, "%s\n", *line);
    }
    rk_autofd int fd = -1;
    g_autofree char *source = rk_script_format_source(text->str, &fd);
    rk_rank_command_run(outcomes, "", source, &sequence->context);
}

static void run_lines(const Sequence *sequence, const GPtrArray *outcomes, char **first,
                      char **end);

static void run_loop(const Sequence *sequence, const GPtrArray *outcomes, char **head, char **end)
{
    g_autoptr(GPtrArray) leaving = g_ptr_array_new(), skipping = g_ptr_array_new(),
                         looping = rk_outcomes_list_sound(outcomes);
    Sequence loop = *sequence;
    loop.leaving = leaving;
    loop.skipping = skipping;
    int64_t deadline_us = g_get_monotonic_time() + LOOP_PATIENCE_US;
    while (looping->len > 0) {
        g_autoptr(GPtrArray) holding = test(sequence, looping, *head, leaving);
        run_lines(&loop, holding, head + 1, end);
        g_ptr_array_set_size(skipping, 0);
        g_ptr_array_set_size(looping, 0);
        RK_FOREACH (RkOutcome, outcome, holding) {
            if (g_get_monotonic_time() > deadline_us || outcome->n_bytes > MAX_LOOP_OUTPUT_BYTES) {
                rk_outcome_fail(outcome, rk_remark(RK_REMARK_LOOP_LIMIT, NULL));
            } else if (rk_task_is_cancelled()) {
                rk_outcome_fail(outcome, rk_remark(RK_REMARK_INTERRUPTED, NULL));
            }
            if (!outcome->has_failed && !g_ptr_array_find(leaving, outcome, NULL)) {
                g_ptr_array_add(looping, outcome);
            }
        }
    }
}

static GPtrArray *list_active(const Sequence *sequence, const GPtrArray *outcomes)
{
    GPtrArray *active = rk_outcomes_list_sound(outcomes);
    for (size_t i = sequence->leaving ? active->len : 0; i-- > 0;) {
        if (g_ptr_array_find(sequence->leaving, active->pdata[i], NULL) ||
            g_ptr_array_find(sequence->skipping, active->pdata[i], NULL)) {
            g_ptr_array_remove_index(active, i);
        }
    }
    return active;
}

// Runs the lines from @first up to, and without, @end.
static void run_lines(const Sequence *sequence, const GPtrArray *outcomes, char **first, char **end)
{
    Sequence inner = *sequence;
    inner.depth++;
    for (char **line = first; line < end; line++) {
        g_autoptr(GPtrArray) active = list_active(sequence, outcomes);
        RkLineKind kind = rk_line_classify(*line);
        if (active->len == 0) {
            return;
        }
        if (kind == RK_LINE_COMMAND || kind == RK_LINE_ELSE || kind == RK_LINE_END ||
            sequence->depth > MAX_DEPTH) {
            run_command(sequence, active, *line);
            continue;
        }
        char **alternative = NULL, **last = rk_block_find_end(line, &alternative);
        if (kind == RK_LINE_IF) {
            g_autoptr(GPtrArray) others = g_ptr_array_new(),
                                 holding = test(sequence, active, *line, others);
            run_lines(&inner, holding, line + 1, alternative ? alternative : last);
            run_lines(&inner, others, alternative ? alternative + 1 : last, last);
        } else if (kind == RK_LINE_WHILE) {
            run_loop(&inner, active, line, last);
        } else {
            pass_block(sequence, active, line, last);
        }
        line = last;
    }
}

static char **split_lines(const char *text)
{
    g_autoptr(GString) joined = g_string_new(text);
    g_string_replace(joined, "\\\n", "", 0);
    char **lines = g_strsplit(joined->str, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_strchomp(*line);
    }
    return lines;
}

// Returns the body of the command that the first @length bytes of @line call, or NULL unless that
// is one from `define`.
static char *ask_body(RkInferior *inferior, const char *line, size_t length)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    const RkMiCall *call =
        rk_inferior_console(inferior, batch, "show user %.*s", (int)length, line);
    rk_mi_batch_await(batch);
    // A command's subcommands are listed after it.
    g_autoptr(GRegex) regex =
        g_regex_new("\\AUser [^\\n]*\":\\n(.*?)(?=^User [^\\n]*\":$|\\z)",
                    G_REGEX_RAW | G_REGEX_DOTALL | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, call->console->str, 0, &match) ? g_match_info_fetch(match, 1)
                                                               : NULL;
}

// Reads the body and arguments of the defined command that @line calls. gdb does not say how many
// words of @line are the command's name, so the name is taken to be the fewest words that give the
// same body as the whole line.
static void read_definition(Sequence *sequence, RkInferior *inferior, const char *line)
{
    g_autofree char *body = ask_body(inferior, line, strlen(line));
    for (const char *end = line; body && *end && !sequence->lines;) {
        end = skip_spaces(end);
        end += MAX(strspn(end, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-."), 1);
        g_autofree char *candidate = ask_body(inferior, line, end - line);
        if (g_strcmp0(candidate, body) == 0) {
            sequence->lines = split_lines(body);
            sequence->arguments = rk_arguments_split(end);
        }
    }
}

// Reads the file that `source` names with @arguments, unless gdb must: to search for it, to run it
// in another language, or to say why it cannot.
static void read_file(Sequence *sequence, const char *arguments)
{
    g_autofree char *path = rk_rank_file_resolve(arguments, sequence->context.folder), *text = NULL;
    if (!g_str_has_suffix(path, ".py") && !g_str_has_suffix(path, ".scm") &&
        g_file_test(path, G_FILE_TEST_IS_REGULAR) && g_file_get_contents(path, &text, NULL, NULL)) {
        sequence->lines = split_lines(text);
        sequence->is_file = true;
    }
}

// @depth is how many command files and defined commands are running already.
static void run_nested(const GPtrArray *outcomes, const char *line, const RkCommandContext *context,
                       unsigned depth)
{
    Sequence sequence = {.context = *context, .depth = depth};
    RkGdbCommand command = rk_gdb_command_parse(line);
    if (g_str_equal(command.name, "eval")) {
        run_command(&sequence, outcomes, line);
        return;
    }
    if (g_str_equal(command.name, "source")) {
        read_file(&sequence, command.arguments);
    } else if (!*command.name && outcomes->len > 0) {
        read_definition(&sequence, ((RkOutcome *)outcomes->pdata[0])->inferior, line);
    }
    g_auto(GStrv) lines = sequence.lines;
    if (lines) {
        run_lines(&sequence, outcomes, lines, lines + g_strv_length(lines));
    } else {
        rk_user_command_run(outcomes, line, context);
    }
    g_strfreev(sequence.arguments);
}

void rk_command_sequence_run(const GPtrArray *outcomes, const char *line,
                             const RkCommandContext *context)
{
    run_nested(outcomes, line, context, 0);
}
// NOLINTEND(misc-no-recursion)

#include "node/gdb/thread_commands.h"

#include "common/base/scoped.h"
#include "node/backend/gpu.h"

#include <string.h>

enum {
    MAX_LISTED_THREADS = 1 << 16,
};

// Takes a word of the list of threads or a flag. Returns false if it is the command's first.
static bool take_word(RkThreadApply *apply, const char *word, bool *has_threads)
{
    char *end;
    guint64 first = g_ascii_strtoull(word, &end, 10);
    guint64 last = *end == '-' && first ? g_ascii_strtoull(end + 1, &end, 10) : first;
    if (first && !*end && first <= last) {
        for (uint32_t number = MIN(first, G_MAXINT32);
             number <= last && apply->numbers->len < MAX_LISTED_THREADS; number++) {
            g_array_append_val(apply->numbers, number);
        }
        return *has_threads = true;
    }
    if (!*has_threads && (g_str_has_prefix("all", word) || g_str_equal(word, "*"))) {
        apply->is_ascending = *word == '*';
        return *has_threads = true;
    }
    bool *flag = g_str_equal(word, "-q")                           ? &apply->is_quiet
                 : g_str_equal(word, "-c")                         ? &apply->goes_on_after_error
                 : g_str_equal(word, "-s")                         ? &apply->is_silent_on_error
                 : word[1] && g_str_has_prefix("-ascending", word) ? &apply->is_ascending
                                                                   : NULL;
    return flag && (*flag = true);
}

const char *rk_thread_apply_parse(const char *arguments, RkThreadApply *apply)
{
    *apply = (RkThreadApply){g_array_new(false, false, sizeof(uint32_t))};
    bool has_threads = false;
    const char *rest = arguments;
    for (bool is_over = false; *rest && !is_over;) {
        g_autofree char *word = g_strndup(rest, strcspn(rest, " \t"));
        is_over = g_str_equal(word, "--");
        if (!is_over && !take_word(apply, word, &has_threads)) {
            break;
        }
        rest += strlen(word);
        rest += strspn(rest, " \t");
    }
    return has_threads && *rest && !g_ascii_isdigit(*rest) ? rest : NULL;
}

void rk_thread_apply_clear(RkThreadApply *apply)
{
    g_clear_pointer(&apply->numbers, g_array_unref);
}

// The progress of `thread apply` through one rank's threads.
typedef struct {
    RkOutcome *outcome;
    GArray *numbers;   // Of the threads that it had at the beginning.
    int thread, frame; // Those that were selected then.
    bool has_missed;   // It has been told that the list goes on past its last thread.
} Traversal;

// Returns the number of the thread that has @turn, counted from 0; or 0 if there is none.
static uint32_t find_number(const RkThreadApply *apply, const Traversal *traversal, uint32_t turn)
{
    if (apply->numbers->len > 0) {
        return turn < apply->numbers->len ? g_array_index(apply->numbers, uint32_t, turn) : 0;
    }
    guint count = traversal->numbers->len;
    return turn < count ? g_array_index(traversal->numbers, uint32_t,
                                        apply->is_ascending ? turn : count - 1 - turn)
                        : 0;
}

static bool is_mid_line(const RkOutcome *outcome)
{
    const GPtrArray *pieces = outcome->printed.output;
    const RkCommandRemark *last = pieces ? pieces->pdata[pieces->len - 1] : NULL;
    return last && (last->kind == RK_REMARK_TEXT ? !g_str_has_suffix(last->subject, "\n")
                                                 : last->kind == RK_REMARK_NO_VARIABLES);
}

// Adds what the thread @number has printed, @own, to its rank's outcome, in gdb's layout.
static void take_outcome(const RkThreadApply *apply, RkOutcome *whole, const RkOutcome *own,
                         uint32_t number)
{
    if (apply->is_silent_on_error && (own->has_failed || !own->printed.output)) {
        return;
    }
    if (!apply->is_quiet) {
        g_autofree char *heading =
            g_strdup_printf("%sThread %u:\n", is_mid_line(whole) ? "\n" : "", number);
        rk_outcome_print(whole, heading);
    }
    for (size_t i = 0; i < rk_list_length(own->printed.output); i++) {
        rk_outcome_remark(whole, *(const RkCommandRemark *)own->printed.output->pdata[i]);
    }
    for (size_t i = 0; i < rk_list_length(own->printed.notes); i++) {
        const RkCommandRemark *note = own->printed.notes->pdata[i];
        if (apply->goes_on_after_error) {
            rk_outcome_remark(whole, *note);
            rk_outcome_print(whole, "\n");
        } else {
            rk_outcome_note(whole, *note);
        }
    }
    whole->has_failed |= own->has_failed && !apply->goes_on_after_error;
}

// Returns false if no rank has a thread left.
static bool take_turn(const RkThreadApply *apply, const GArray *traversals, uint32_t turn,
                      void (*run)(const GPtrArray *outcomes, void *data), void *data)
{
    g_autoptr(GPtrArray) taking = g_ptr_array_new(), inferiors = g_ptr_array_new();
    bool has_any = false;
    RK_FOREACH_VALUE (Traversal, traversal, traversals) {
        uint32_t number = traversal->outcome->has_failed ? 0 : find_number(apply, traversal, turn);
        RkInferior *inferior = traversal->outcome->inferior;
        has_any |= number != 0;
        int id = rk_inferior_find_numbered_thread(inferior, number);
        if (number > inferior->last_thread_number) {
            if (!traversal->has_missed) {
                rk_outcome_remark(traversal->outcome,
                                  (RkCommandRemark){RK_REMARK_NO_SUCH_THREAD,
                                                    .number = inferior->last_thread_number + 1});
            }
            traversal->has_missed = true;
        } else if (number && !id) {
            rk_outcome_remark(traversal->outcome,
                              (RkCommandRemark){RK_REMARK_THREAD_HAS_ENDED, .number = number});
        } else if (number) {
            inferior->thread = id;
            inferior->frame = 0;
            g_ptr_array_add(taking, traversal);
            g_ptr_array_add(inferiors, inferior);
        }
    }
    g_autoptr(GPtrArray) outcomes = rk_outcomes_new(inferiors);
    if (outcomes->len > 0) {
        run(outcomes, data);
    }
    for (size_t i = 0; i < taking->len; i++) {
        const Traversal *traversal = taking->pdata[i];
        take_outcome(apply, traversal->outcome, outcomes->pdata[i],
                     find_number(apply, traversal, turn));
    }
    return has_any;
}

static Traversal begin_traversal(RkOutcome *outcome)
{
    RkInferior *inferior = outcome->inferior;
    Traversal traversal = {outcome, g_array_new(false, false, sizeof(uint32_t)), inferior->thread,
                           inferior->frame};
    rk_gpu_leave(inferior);
    RK_FOREACH_VALUE (const RkInferiorThread, thread, inferior->threads) {
        g_array_append_val(traversal.numbers, thread->number);
    }
    return traversal;
}

static void end_traversal(Traversal *traversal)
{
    RkInferior *inferior = traversal->outcome->inferior;
    inferior->thread = traversal->thread;
    inferior->frame = traversal->frame;
    rk_gpu_restore_focus(inferior);
    g_array_unref(traversal->numbers);
}

void rk_thread_apply_run(const RkThreadApply *apply, const GPtrArray *outcomes,
                         const RkCommandContext *context,
                         void (*run)(const GPtrArray *outcomes, void *data), void *data)
{
    RK_FOREACH (RkOutcome, outcome, outcomes) {
        if (outcome->inferior->state != RK_STOPPED) {
            rk_outcome_fail(outcome, rk_remark(RK_REMARK_RUNNING, NULL));
        }
    }
    g_autoptr(GPtrArray) stopped = rk_outcomes_list_sound(outcomes),
                         inferiors = rk_outcomes_list_inferiors(stopped);
    if (inferiors->len == 0) {
        return;
    }
    // The other threads of a rank that has just stopped may not have stopped yet.
    context->pause(inferiors);
    g_autoptr(GArray) traversals = g_array_new(false, false, sizeof(Traversal));
    g_array_set_clear_func(traversals, (GDestroyNotify)end_traversal);
    RK_FOREACH (RkOutcome, outcome, stopped) {
        Traversal traversal = begin_traversal(outcome);
        g_array_append_val(traversals, traversal);
    }
    for (uint32_t turn = 0; take_turn(apply, traversals, turn, run, data); turn++) {
    }
}

static void find_threads(RkOutcome *outcome, const GRegex *regex)
{
    static const char *const fields[][2] = {
        {"name", "name"}, {"target-id", "target id"}, {"details", "extra info"}};
    RkInferior *inferior = outcome->inferior;
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    RK_FOREACH_VALUE (const RkInferiorThread, thread, inferior->threads) {
        rk_gdb_send(rk_gdb_of(inferior), batch, NULL, "-thread-info %d", thread->id);
    }
    rk_mi_batch_await(batch);
    g_autoptr(GString) found = g_string_new(NULL); // In the words of gdb's own command.
    for (size_t i = 0; i < batch->len; i++) {
        const RkMiCall *call = batch->pdata[i];
        const json_t *thread = json_array_get(json_object_get(call->result, "threads"), 0);
        const RkInferiorThread *own =
            rk_inferior_find_thread(inferior, (int)rk_mi_number(thread, "id"));
        for (size_t j = 0; own && j < G_N_ELEMENTS(fields); j++) {
            const char *text = rk_mi_text(thread, fields[j][0]);
            if (text && g_regex_match(regex, text, 0, NULL)) {
                g_string_append_printf(found, "Thread %u has %s '%s'\n", own->number, fields[j][1],
                                       text);
            }
        }
    }
    if (found->len == 0) {
        g_string_append_printf(found, "No threads match '%s'\n", g_regex_get_pattern(regex));
    }
    rk_outcome_print(outcome, found->str);
}

void rk_thread_find(const GPtrArray *outcomes, const char *pattern)
{
    g_autoptr(GRegex) regex = *pattern ? g_regex_new(pattern, G_REGEX_RAW, 0, NULL) : NULL;
    RK_FOREACH (RkOutcome, outcome, outcomes) {
        if (regex) {
            find_threads(outcome, regex);
        } else {
            rk_outcome_fail(outcome, rk_remark(RK_REMARK_THREAD_FIND_USAGE, NULL));
        }
    }
}

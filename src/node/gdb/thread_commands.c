#include "node/gdb/thread_commands.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "node/control/run_control.h"
#include "node/gdb/gpu.h"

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

const char *rk_thread_apply_parse(const char *arguments, RkThreadApply *apply, GError **error)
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
    if (!has_threads || !*rest || g_ascii_isdigit(*rest)) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE,
                    "Write: thread apply all COMMAND, or with numbers from `info threads` in place "
                    "of all. `focus` chooses the ranks.");
        return NULL;
    }
    return rest;
}

void rk_thread_apply_clear(RkThreadApply *apply)
{
    g_clear_pointer(&apply->numbers, g_array_unref);
}

// One rank's way through its threads.
typedef struct {
    RkOutcome *outcome;
    GArray *ids;       // gdb's, of the threads that it had at the beginning.
    int thread, frame; // Those that were selected then.
    bool has_missed;   // It has been told that it lacks a thread of the list.
} Tour;

// Returns the number of the thread that has @turn, counted from 0; or 0 if there is none.
static uint32_t find_number(const RkThreadApply *apply, const Tour *tour, uint32_t turn)
{
    if (apply->numbers->len > 0) {
        return turn < apply->numbers->len ? g_array_index(apply->numbers, uint32_t, turn) : 0;
    }
    return turn >= tour->ids->len ? 0 : apply->is_ascending ? turn + 1 : tour->ids->len - turn;
}

static void take_outcome(const RkThreadApply *apply, RkOutcome *whole, const RkOutcome *own,
                         uint32_t number)
{
    GString *output = whole->output;
    if (apply->is_silent_on_error && (own->error || own->output->len == 0)) {
        return;
    }
    if (!apply->is_quiet) {
        bool is_mid_line = output->len > 0 && !g_str_has_suffix(output->str, "\n");
        g_string_append_printf(output, "%sThread %u:\n", is_mid_line ? "\n" : "", number);
    }
    g_string_append(output, own->output->str);
    if (own->error && apply->goes_on_after_error) {
        g_string_append_printf(output, "%s\n", own->error);
    } else if (own->error) {
        rk_outcome_fail(whole, "%s", own->error);
    }
}

// Returns false if no rank has a thread left.
static bool take_turn(const RkThreadApply *apply, const GArray *tours, uint32_t turn,
                      void (*run)(const GPtrArray *outcomes, void *data), void *data)
{
    g_autoptr(GPtrArray) taking = g_ptr_array_new(), inferiors = g_ptr_array_new();
    bool has_any = false;
    RK_FOREACH_VALUE (Tour, tour, tours) {
        uint32_t number = tour->outcome->error ? 0 : find_number(apply, tour, turn);
        RkInferior *inferior = tour->outcome->inferior;
        has_any |= number != 0;
        if (number > tour->ids->len) {
            g_string_append_printf(tour->outcome->output,
                                   tour->has_missed ? "" : "There is no thread %u or later.\n",
                                   tour->ids->len + 1);
            tour->has_missed = true;
        } else if (number) {
            inferior->thread = g_array_index(tour->ids, int, number - 1);
            inferior->frame = 0;
            g_ptr_array_add(taking, tour);
            g_ptr_array_add(inferiors, inferior);
        }
    }
    g_autoptr(GPtrArray) outcomes = rk_outcomes_new(inferiors);
    if (outcomes->len > 0) {
        run(outcomes, data);
    }
    for (size_t i = 0; i < taking->len; i++) {
        const Tour *tour = taking->pdata[i];
        take_outcome(apply, tour->outcome, outcomes->pdata[i], find_number(apply, tour, turn));
    }
    return has_any;
}

static Tour begin_tour(RkOutcome *outcome)
{
    RkInferior *inferior = outcome->inferior;
    Tour tour = {outcome, g_array_new(false, false, sizeof(int)), inferior->thread,
                 inferior->frame};
    rk_gpu_leave(inferior);
    RK_FOREACH_VALUE (const RkGdbThread, thread, inferior->threads) {
        g_array_append_val(tour.ids, thread->id);
    }
    return tour;
}

static void end_tour(Tour *tour)
{
    RkInferior *inferior = tour->outcome->inferior;
    inferior->thread = tour->thread;
    inferior->frame = tour->frame;
    rk_gpu_restore_focus(inferior);
    g_array_unref(tour->ids);
}

void rk_thread_apply_run(const RkThreadApply *apply, const GPtrArray *outcomes,
                         void (*run)(const GPtrArray *outcomes, void *data), void *data)
{
    RK_FOREACH (RkOutcome, outcome, outcomes) {
        if (outcome->inferior->state != RK_STOPPED) {
            rk_outcome_fail(outcome, "Running; `halt` stops it.");
        }
    }
    g_autoptr(GPtrArray) stopped = rk_outcomes_list_sound(outcomes),
                         inferiors = rk_outcomes_list_inferiors(stopped);
    if (inferiors->len == 0) {
        return;
    }
    // The other threads of a rank that has just stopped may not have stopped yet.
    rk_run_control_pause(((RkInferior *)inferiors->pdata[0])->pool, inferiors);
    g_autoptr(GArray) tours = g_array_new(false, false, sizeof(Tour));
    g_array_set_clear_func(tours, (GDestroyNotify)end_tour);
    RK_FOREACH (RkOutcome, outcome, stopped) {
        Tour tour = begin_tour(outcome);
        g_array_append_val(tours, tour);
    }
    for (uint32_t turn = 0; take_turn(apply, tours, turn, run, data); turn++) {
    }
}

static void find_threads(RkOutcome *outcome, const GRegex *regex)
{
    static const char *const fields[][2] = {
        {"name", "name"}, {"target-id", "target id"}, {"details", "extra info"}};
    RkInferior *inferior = outcome->inferior;
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    RK_FOREACH_VALUE (const RkGdbThread, thread, inferior->threads) {
        rk_gdb_send(inferior->instance->gdb, batch, NULL, "-thread-info %d", thread->id);
    }
    rk_mi_batch_await(batch);
    size_t length_before = outcome->output->len;
    for (size_t i = 0; i < batch->len; i++) {
        const RkMiCall *call = batch->pdata[i];
        const json_t *thread = json_array_get(json_object_get(call->result, "threads"), 0);
        for (size_t j = 0; j < G_N_ELEMENTS(fields); j++) {
            const char *text = rk_mi_text(thread, fields[j][0]);
            if (text && g_regex_match(regex, text, 0, NULL)) {
                g_string_append_printf(outcome->output, "Thread %zu has %s '%s'\n", i + 1,
                                       fields[j][1], text);
            }
        }
    }
    if (outcome->output->len == length_before) {
        g_string_append_printf(outcome->output, "No threads match '%s'\n",
                               g_regex_get_pattern(regex));
    }
}

void rk_thread_find(const GPtrArray *outcomes, const char *pattern)
{
    g_autoptr(GRegex) regex = *pattern ? g_regex_new(pattern, G_REGEX_RAW, 0, NULL) : NULL;
    RK_FOREACH (RkOutcome, outcome, outcomes) {
        if (regex) {
            find_threads(outcome, regex);
        } else {
            rk_outcome_fail(outcome, "Write: thread find REGULAR-EXPRESSION");
        }
    }
}

#include "front_end/render/value_stats.h"

#include "common/base/scoped.h"
#include "common/model/labels.h"
#include "common/protocol/command_messages.h"
#include "common/protocol/value_messages.h"
#include "front_end/render/answer_lines.h"
#include "front_end/render/answer_text.h"

#include <math.h>
#include <string.h>

enum {
    MAX_LISTED_VALUES = 8,
    SPARK_COLUMNS = 64,
    MAX_RANK_CHARS = 24,
    MAX_THREAD_GROUPS = 3,
    // Tukey's fences for values that are "far out", in interquartile ranges.
    FENCE = 3,
};

typedef struct {
    double value;
    const RkAnswer *answer;
    uint32_t rank;
} Sample;

static int compare_ranks(gconstpointer a, gconstpointer b)
{
    const Sample *x = a, *y = b;
    int order = g_strcmp0(x->answer->app, y->answer->app);
    order = order ? order : (int)x->rank - (int)y->rank;
    return order ? order : (int)x->answer->thread - (int)y->answer->thread;
}

static int compare_values(gconstpointer a, gconstpointer b)
{
    double x = ((const Sample *)a)->value, y = ((const Sample *)b)->value;
    return (x > y) - (x < y);
}

static bool read_number(const RkAnswer *answer, double *number)
{
    const RkValue *value = rk_answer_as(answer, &rk_value_schema);
    if (value) {
        *number = value->number;
        return value->kind == RK_VALUE_NUMBER;
    }
    const RkDebuggerText *printed = rk_answer_as(answer, &rk_debugger_text_schema);
    g_autofree char *text = printed ? g_strchomp(g_strdup(printed->text)) : NULL;
    return text && rk_value_parse_number(text, number);
}

// Returns NULL if an answer is neither a decimal number nor an error, or too few differ.
static GArray *list_samples(const RkAnswers *values, size_t min_distinct)
{
    g_autoptr(GArray) samples = g_array_new(false, false, sizeof(Sample));
    size_t n_distinct = 0;
    // Threads with one value have an answer each.
    g_autoptr(GHashTable) of_threads = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    RK_FOREACH (const RkAnswer, answer, values->items) {
        double value = 0;
        if (answer->error) {
            continue;
        }
        if (!read_number(answer, &value)) {
            return NULL;
        }
        n_distinct += !answer->thread || g_hash_table_add(of_threads, rk_answer_describe(answer));
        RK_FOREACH_RANK (rank, answer->ranks) {
            Sample sample = {value, answer, rank};
            g_array_append_val(samples, sample);
        }
    }
    g_array_sort(samples, compare_ranks);
    return n_distinct >= min_distinct ? g_steal_pointer(&samples) : NULL;
}

// Appends " [0-3] threads 4-5" for each of the first few groups of @threads, which have no words.
static void append_threads(GString *text, const RkAnswers *threads, bool names_apps)
{
    g_autoptr(GPtrArray) lines = rk_answer_lines_new(threads);
    for (size_t i = 0; i < MIN(lines->len, MAX_THREAD_GROUPS); i++) {
        const RkAnswerLine *line = lines->pdata[i];
        g_autofree char *ranks = rk_rank_set_format_short(line->ranks, MAX_RANK_CHARS);
        g_string_append_printf(text, " %s[%s] %.*s", names_apps ? line->answer->app : "", ranks,
                               (int)strcspn(line->text, ":"), line->text);
    }
    g_string_append(text, lines->len > MAX_THREAD_GROUPS ? " …" : "");
}

static void add_thread(RkAnswers *threads, const Sample *sample)
{
    rk_answers_add_rank(threads, sample->rank,
                        (RkAnswer){.app = sample->answer->app,
                                   .schema = &rk_debugger_text_schema,
                                   .body = &(RkDebuggerText){""},
                                   .thread = sample->answer->thread});
}

// Appends the ranks whose values are outside @low to @high, or if @wants_nan is set are NaN.
static void append_ranks(GString *text, const char *title, const GArray *samples, double low,
                         double high, bool wants_nan, bool names_apps)
{
    g_autoptr(RkLabels) apps = rk_labels_new();
    g_autoptr(RkAnswers) threads = rk_answers_new();
    uint32_t count = 0;
    RK_FOREACH_VALUE (const Sample, sample, samples) {
        if (wants_nan ? isnan(sample->value) : sample->value < low || sample->value > high) {
            if (sample->answer->thread) {
                add_thread(threads, sample);
            } else {
                rk_labels_add_rank(apps, sample->rank, NULL, sample->answer->app);
            }
            count++;
        }
    }
    if (count > 0 || wants_nan) {
        g_string_append_printf(text, ", %u %s", count, title);
    }
    RK_FOREACH (const RkLabel, app, apps->items) {
        g_autofree char *ranks = rk_rank_set_format_short(app->ranks, MAX_RANK_CHARS);
        g_string_append_printf(text, " %s[%s]", names_apps ? app->text : "", ranks);
    }
    append_threads(text, threads, names_apps);
}

static void append_extreme(GString *text, const char *title, const Sample *sample,
                           const GArray *samples, bool names_apps)
{
    g_autofree char *ranks = rk_rank_set_format_short(sample->answer->ranks, MAX_RANK_CHARS),
                    *number = rk_answer_describe(sample->answer);
    g_string_append_printf(text, "%s %s", title, number);
    if (!sample->answer->thread) {
        g_string_append_printf(text, " %s[%s]", names_apps ? sample->answer->app : "", ranks);
        return;
    }
    g_autoptr(RkAnswers) threads = rk_answers_new();
    RK_FOREACH_VALUE (const Sample, other, samples) {
        if (other->value == sample->value && other->answer->thread) {
            add_thread(threads, other);
        }
    }
    append_threads(text, threads, names_apps);
}

// Outliers are marked, and the rest gets the whole height. A column may stand for several ranks.
static void append_sparkline(GString *text, const GArray *samples, double low, double high)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    double least = INFINITY, most = -INFINITY;
    RK_FOREACH_VALUE (const Sample, sample, samples) {
        if (isfinite(sample->value) && sample->value >= low && sample->value <= high) {
            least = MIN(least, sample->value);
            most = MAX(most, sample->value);
        }
    }
    size_t n_columns = MIN(samples->len, SPARK_COLUMNS), top = G_N_ELEMENTS(bars) - 1;
    for (size_t column = 0; column < n_columns; column++) {
        size_t begin = column * samples->len / n_columns,
               end = (column + 1) * samples->len / n_columns;
        const char *mark = NULL;
        double height = 0;
        for (size_t i = begin; i < end; i++) {
            double value = g_array_index(samples, Sample, i).value;
            mark = isnan(value)    ? "!"
                   : mark          ? mark
                   : value > most  ? "↑"
                   : value < least ? "↓"
                                   : NULL;
            height += most > least ? (value / 2 - least / 2) / (most / 2 - least / 2) : 0;
        }
        g_string_append(
            text, mark ? mark : bars[(size_t)(height / (double)(end - begin) * (double)top + 0.5)]);
    }
}

static char *summarise(const RkAnswers *values, bool names_apps, bool has_sparkline)
{
    g_autoptr(GArray) samples = list_samples(values, MAX_LISTED_VALUES + 1);
    g_autoptr(GArray) sorted = g_array_new(false, false, sizeof(Sample));
    for (size_t i = 0; samples && i < samples->len; i++) {
        g_array_append_vals(sorted, &g_array_index(samples, Sample, i),
                            !isnan(g_array_index(samples, Sample, i).value));
    }
    if (!samples || sorted->len == 0) {
        return NULL;
    }
    g_array_sort(sorted, compare_values);
    const Sample *ordered = (const Sample *)sorted->data;
    double lower = ordered[sorted->len / 4].value,
           upper = ordered[sorted->len - 1 - sorted->len / 4].value;
    double low = lower - FENCE * (upper - lower), high = upper + FENCE * (upper - lower);
    GString *text = g_string_new(NULL);
    append_extreme(text, "min", &ordered[0], samples, names_apps);
    append_extreme(text, ", max", &ordered[sorted->len - 1], samples, names_apps);
    append_ranks(text, "NaN", samples, 0, 0, true, names_apps);
    append_ranks(text, "outlying", samples, low, high, false, names_apps);
    if (has_sparkline) {
        g_string_append_c(text, '\n');
        append_sparkline(text, samples, low, high);
    }
    return g_string_free(text, false);
}

char *rk_value_stats_describe(const RkAnswers *values, bool names_apps)
{
    return summarise(values, names_apps, false);
}

char *rk_summarise_numbers(const RkAnswers *values, bool names_apps)
{
    return summarise(values, names_apps, true);
}

GArray *rk_value_stats_columns(const RkAnswers *values)
{
    g_autoptr(GArray) samples = list_samples(values, 1);
    GArray *columns = g_array_new(false, false, sizeof(RkColumn));
    size_t count = samples ? MIN(samples->len, SPARK_COLUMNS) : 0;
    for (size_t i = 0; i < count; i++) {
        RkColumn column = {INFINITY, -INFINITY};
        for (size_t at = i * samples->len / count; at < (i + 1) * samples->len / count; at++) {
            double value = g_array_index(samples, Sample, at).value;
            column = isfinite(value) && !isnan(column.low)
                         ? (RkColumn){MIN(column.low, value), MAX(column.high, value)}
                         : (RkColumn){NAN, NAN};
        }
        g_array_append_val(columns, column);
    }
    return columns;
}

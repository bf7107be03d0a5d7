#include "node/checkers/cuda_log_totals.h"

#include "common/base/text.h"
#include "node/checkers/cuda_log_entry.h"
#include "node/checkers/regexes.h"

#include <inttypes.h>

enum {
    BANNER,
    SUMMARY,
    UNPRINTED,
    SKIPPED,
    HARMLESS,
    N_PATTERNS,
};

#define COUNT RK_CUDA_COUNT

static const char *const patterns_text[N_PATTERNS] = {
    [BANNER] = "^(COMPUTE-SANITIZER|CUDA-MEMCHECK)$",
    // racecheck counts what it has displayed, and then all that it has found.
    [SUMMARY] = "^(?:ERROR|RACECHECK) SUMMARY: " COUNT " (?:error|hazard)s?"
                "(?: displayed(?: \\(" COUNT " errors?, " COUNT " warnings?\\))?)?$",
    [UNPRINTED] = "^ERROR SUMMARY: " COUNT " errors? (?:was|were) not printed",
    [SKIPPED] = "^" COUNT " errors? (?:was|were) skipped \\(error buffer overflow",
    // The last is what those who post a log put for the entries that they leave out.
    [HARMLESS] = "^(Target application returned an error|LEAK SUMMARY|Generating coredump file|"
                 "(?!Deadlock).* called by threads starting at|"
                 "(Process ID|Created|System (OS|CPU)|OS build|CPU architecture|Computer Name|"
                 "Target application|CUDA version|Display Driver version):|[][. ]*$)",
};

GPtrArray *rk_cuda_totals_patterns_new(void)
{
    return rk_regexes_new(patterns_text, N_PATTERNS);
}

static bool add_count(const GRegex *regex, const char *heading, uint64_t *total)
{
    g_auto(GStrv) count = rk_log_match(regex, heading);
    *total += count ? rk_cuda_count_parse(count[1]) : 0;
    return count;
}

bool rk_cuda_totals_read(RkCudaTotals *totals, const GPtrArray *patterns, const char *heading)
{
    if (rk_regexes_match(patterns, BANNER, heading)) {
        totals->n_running++;
        totals->most_running = MAX(totals->most_running, totals->n_running);
        return true;
    }
    g_auto(GStrv) summary = rk_log_match(patterns->pdata[SUMMARY], heading);
    if (summary) {
        uint64_t first = rk_cuda_count_parse(summary[1]);
        uint64_t found = rk_cuda_count_parse(summary[2]) + rk_cuda_count_parse(summary[3]);
        totals->n_counted += MAX(first, found);
        totals->n_unprinted += MAX(first, found) - first;
        totals->n_running -= totals->n_running > 0;
        return totals->has_summary = true;
    }
    return add_count(patterns->pdata[UNPRINTED], heading, &totals->n_unprinted) ||
           add_count(patterns->pdata[SKIPPED], heading, &totals->n_skipped) ||
           rk_regexes_match(patterns, HARMLESS, heading);
}

void rk_cuda_totals_add_message(RkCudaTotals *totals, const char *message)
{
    for (size_t i = 0; i < G_N_ELEMENTS(totals->words); i++) {
        if (!totals->words[i]) {
            totals->words[i] = rk_text_intern(message);
        }
        if (totals->words[i] == rk_text_intern(message)) {
            return;
        }
    }
    totals->n_more_words++;
}

static GString *next_clause(GString *text)
{
    return g_string_append(text, text->len ? "; " : "");
}

static const char *errors_were(uint64_t count)
{
    return count == 1 ? "error was" : "errors were";
}

static void describe_counts(const RkCudaTotals *totals, GString *text)
{
    if (totals->n_counted > totals->n_read) {
        g_string_append_printf(next_clause(text),
                               "compute-sanitizer counted %" PRIu64
                               " error%s, and the log has %" PRIu64 " in a known form",
                               totals->n_counted, totals->n_counted == 1 ? "" : "s",
                               totals->n_read);
    }
    if (totals->n_unprinted) {
        g_string_append_printf(next_clause(text),
                               "%" PRIu64 " %s not printed (its --print-limit allows more)",
                               totals->n_unprinted, errors_were(totals->n_unprinted));
    }
    if (totals->n_skipped) {
        g_string_append_printf(next_clause(text), "%" PRIu64 " %s skipped as its buffer overflowed",
                               totals->n_skipped, errors_were(totals->n_skipped));
    }
}

static void quote_messages(const RkCudaTotals *totals, GString *text)
{
    for (size_t i = 0; i < G_N_ELEMENTS(totals->words) && totals->words[i]; i++) {
        g_string_append_printf(i ? text : next_clause(text),
                               i ? " and \"%s\"" : "compute-sanitizer says \"%s\"",
                               totals->words[i]);
    }
    if (totals->n_more_words) {
        g_string_append_printf(text, ", and has %" PRIu64 " more such messages in the log",
                               totals->n_more_words);
    }
}

void rk_cuda_totals_judge(const RkCudaTotals *totals, RkLogPart *part)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (totals->is_mixed) {
        g_string_assign(text, "the lines of several entries are mixed; give each rank a log of its "
                              "own, or have the launcher label the lines");
    }
    describe_counts(totals, text);
    quote_messages(totals, text);
    // The tool counts its messages among the errors, so they may explain what is missing.
    bool is_damaged =
        totals->is_mixed ||
        (totals->n_counted > totals->n_read + totals->n_unprinted && !totals->words[0]);
    if ((!totals->has_summary || totals->n_running) && !totals->words[0]) {
        g_string_append(next_clause(text), "its log breaks off, as when it is killed");
    }
    if (text->len) {
        *(is_damaged ? &part->damage : &part->cut_short) = rk_text_intern(text->str);
    }
}

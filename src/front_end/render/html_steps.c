/* html_steps.c: a session's commands, answers and stops. Each has a bounded size. */
#include "front_end/render/html_session.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/protocol/answer_facts.h"
#include "front_end/render/answer_lines.h"
#include "front_end/render/answer_text.h"
#include "front_end/render/html_parts.h"
#include "front_end/render/value_stats.h"
#include "node/symbols/secrets.h"

#include <string.h>

enum {
    MAX_RANK_CHARS = 48,
    MAX_TEXT_BYTES = 64 << 10,
    MAX_VALUE_BYTES = 1000,
    MAX_VALUES = 8,
    MAX_STEP_BYTES = 256 << 10,
};

static void put_cut_text(GString *page, const char *text, size_t max_bytes)
{
    g_autofree char *shown = rk_text_cut(text, max_bytes);
    rk_html_put_text(page, shown);
}

void rk_html_put_value(GString *page, const RkRankSet *ranks, const char *text)
{
    g_autofree char *who = ranks ? rk_rank_set_format_short(ranks, MAX_RANK_CHARS) : NULL;
    g_string_append_printf(page, who ? "<span><b>[%s]</b>" : "<span>", who);
    rk_html_put_text(page, text);
    rk_html_put(page, "</span>");
}

static void put_time(GString *page, int64_t elapsed_us)
{
    int seconds = (int)(elapsed_us / G_USEC_PER_SEC);
    g_string_append_printf(page, "<time title=\"since the session began\">%d:%02d:%02d</time>",
                           seconds / 3600, seconds / 60 % 60, seconds % 60);
}

void rk_html_put_command(GString *page, const char *line, int64_t elapsed_us)
{
    put_time(g_string_append(page, "<h3>"), elapsed_us);
    put_cut_text(page, line, MAX_TEXT_BYTES);
    rk_html_put(page, "</h3>");
}

static void put_answer(GString *page, const char *ranks, const char *text, bool is_error)
{
    rk_html_put(page, "<div class=\"answer%s\"><b>%s</b><pre>", is_error ? " failed" : "", ranks);
    put_cut_text(page, text, MAX_TEXT_BYTES);
    rk_html_put(page, "</pre></div>");
}

void rk_html_put_answers(GString *page, const RkAnswers *answers, const char *summary,
                         bool is_report, bool names_app)
{
    g_autoptr(RkAnswers) others = rk_answers_new();
    RK_FOREACH (const RkAnswer, answer, answers->items) {
        if (!rk_answer_is_trace(answer)) {
            rk_answers_add(others, answer);
        }
    }
    if (summary) {
        put_answer(page, "", summary, false);
    }
    g_autoptr(GPtrArray) lines = rk_answer_lines_new(others);
    size_t start = page->len, n_cut = 0;
    RK_FOREACH (const RkAnswerLine, line, lines) {
        const RkAnswer *answer = line->answer;
        if (page->len - start > (answer->error ? 2 : 1) * (size_t)MAX_STEP_BYTES) {
            n_cut++;
            continue;
        }
        g_autofree char *ranks = rk_rank_set_format_short(line->ranks, MAX_RANK_CHARS);
        g_autofree char *prefix =
            *ranks && !is_report ? g_strdup_printf("%s[%s]", names_app ? answer->app : "", ranks)
                                 : g_strdup("");
        put_answer(page, prefix, line->text, answer->error);
    }
    if (n_cut) {
        rk_html_put(page, "<p class=\"cut\">%zu more answers are cut</p>", n_cut);
    }
}

// Nobody has asked for this value, so it is treated as a report's.
static char *censor(const char *name, const char *text)
{
    bool is_hidden = strpbrk(text, "'\"") && rk_string_may_be_secret(name, text);
    return rk_text_cut(is_hidden ? RK_HIDDEN_TEXT : text, MAX_VALUE_BYTES);
}

static void put_variable(GString *page, const RkPageVariable *variable, const RkRankSet *all)
{
    g_autoptr(GPtrArray) lines = rk_answer_lines_new(variable->values);
    g_autofree char *summary = rk_summarise_numbers(variable->values, false);
    rk_html_put(page, "<tr><th>%s</th><td class=\"values\">", variable->name);
    if (summary) {
        rk_html_put_value(page, NULL, summary);
    }
    for (size_t i = 0; !summary && i < MIN(lines->len, MAX_VALUES); i++) {
        const RkAnswerLine *line = lines->pdata[i];
        g_autofree char *text = censor(variable->name, line->text);
        rk_html_put_value(page, rk_rank_set_equal(line->ranks, all) ? NULL : line->ranks, text);
    }
    if (!summary && lines->len > MAX_VALUES) {
        rk_html_put(page, "<span class=\"faint\">(%u more values are cut)</span>",
                    lines->len - MAX_VALUES);
    }
    rk_html_put(page, "</td></tr>");
}

void rk_html_put_locals(GString *page, const RkRankSet *ranks, const RkFrame *frame,
                        const GArray *variables)
{
    if (variables->len == 0) {
        return;
    }
    rk_html_put(page, "<div class=\"party\">");
    rk_html_put_ranks(page, ranks, NULL);
    rk_html_put(page, "Locals of <span class=\"function\">%s</span>",
                frame->function ? frame->function : "the frame");
    rk_html_put_place(page, frame);
    rk_html_put(page, "<table class=\"variables\">");
    size_t n_shown = 0;
    for (; n_shown < variables->len && page->len < MAX_STEP_BYTES; n_shown++) {
        put_variable(page, &g_array_index(variables, RkPageVariable, n_shown), ranks);
    }
    rk_html_put(page, "</table></div>");
    if (n_shown < variables->len) {
        rk_html_put(page, "<p class=\"cut\">%zu more variables are cut</p>",
                    variables->len - n_shown);
    }
}

// Markup cannot be cut, so a tree that is too large is given as text.
static void put_stacks(GString *page, const RkReport *report)
{
    g_autoptr(RkRankSet) nobody = rk_rank_set_new();
    size_t start = page->len;
    g_autoptr(RkTree) tree = rk_tree_new(report, false);
    rk_html_put_tree(page, report, tree, nobody, false);
    if (page->len - start > MAX_STEP_BYTES) {
        g_autofree char *text = rk_render_tree(report, &(RkRenderOptions){0});
        put_answer(g_string_truncate(page, start), "", text, false);
    }
    RK_FOREACH (const RkLabel, label, report->unreached->items) {
        rk_html_put(page, "<p>");
        rk_html_put_ranks(page, label->ranks, NULL);
        rk_html_put(page, "No stacks: %s</p>", label->text);
    }
}

void rk_html_put_stop(GString *page, const char *app, const RkReport *report, const char *locals,
                      bool is_open)
{
    rk_html_put(page, "<details class=\"stop\"%s><summary>Stacks and locals%s%s</summary>",
                is_open ? " open" : "", app ? " of $" : "", app ? app : "");
    g_string_append(page, locals);
    put_stacks(page, report);
    rk_html_put(page, "</details>");
}

void rk_html_put_earlier_stacks(GString *page, const RkReport *report, int64_t elapsed_us)
{
    rk_html_put(page,
                "<details class=\"stop\" open><summary>The last sample while the job ran, at ");
    put_time(page, elapsed_us);
    rk_html_put(page, "</summary>");
    put_stacks(page, report);
    rk_html_put(page, "</details>");
}

void rk_html_put_fault(GString *page, const RkAnswers *stops, const char *survey, bool names_app)
{
    const RkAnswer *first = stops->items->pdata[0];
    g_autofree char *who = rk_rank_set_describe(first->ranks),
                    *what = rk_answer_describe_briefly(first);
    rk_html_put(page, "<section><h1>Failure in %s: %s.</h1>", who, what);
    rk_html_put_answers(page, stops, NULL, false, names_app);
    rk_html_put(g_string_append(page, survey), "</section>");
}

void rk_html_put_missing_stop(GString *page, const GError *error)
{
    rk_html_put(page, "<p class=\"faint\">No stacks or locals: %s.</p>",
                error ? error->message : "they are cut, since there were so many stops before");
}

/* text.c: the report for a person: the verdict first, then the tree, then what is missing. */
#include "front_end/render/render.h"

#include "common/base/duration.h"
#include "common/base/host_list.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/render/text_examination.h"
#include "front_end/render/text_findings.h"
#include "front_end/render/text_pending.h"
#include "front_end/render/text_tree.h"
#include "front_end/render/text_variables.h"

#include <string.h>

enum {
    MAX_LISTED = 6, // Details or notes, so that a large job fits a screen.
    MAX_DETAIL_ROWS = 10,
    MAX_WHO_COLUMNS = 28,
    MAX_HOST_CHARS = 24,
};

static size_t count_listed(const RkScreen *screen, size_t count)
{
    return screen->options->all_frames || count <= MAX_LISTED + 1 ? count : MAX_LISTED;
}

// Returns "(process 4711 on node3)" for a lone rank whose process is known; else the hosts, if the
// job has several.
static char *describe_process(const RkReport *report, const RkRankSet *ranks)
{
    uint32_t rank = rk_rank_set_next(ranks, 0);
    const RkLabel *host = rk_labels_find(report->hosts, rank);
    RK_FOREACH (const RkStack, stack, report->stacks) {
        if (host && rk_rank_set_count(ranks) == 1 && !stack->child && stack->pid &&
            rk_rank_set_next(stack->ranks, 0) == rank) {
            return g_strdup_printf("(process %d on %s)", stack->pid, host->text);
        }
    }
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    RK_FOREACH (const RkLabel, other, report->hosts->items) {
        if (rk_rank_set_intersects(other->ranks, ranks)) {
            g_ptr_array_add(names, (gpointer)other->text);
        }
    }
    g_autofree char *list = rk_host_list_format(names, MAX_HOST_CHARS);
    return names->len && report->hosts->items->len > 1 ? g_strdup_printf("(on %s)", list) : NULL;
}

static void put_detail(RkScreen *screen, const RkReport *report, const RkParty *detail,
                       bool is_culprit, size_t indent)
{
    g_autofree char *who = rk_rank_set_describe(detail->ranks);
    g_autofree char *process = is_culprit ? describe_process(report, detail->ranks) : NULL;
    g_autofree char *function = rk_frame_label(&detail->place, screen->options->all_frames);
    g_autofree char *fallback =
        g_strconcat("in ", detail->place.function ? function : "unknown code", NULL);
    g_autofree char *text = g_strjoin(" ", detail->text ? detail->text : fallback, process, NULL);
    rk_screen_pad(screen, 2);
    rk_screen_put(screen, is_culprit ? RK_ALERT : RK_STRONG, who);
    if (screen->column + 2 > indent) {
        rk_screen_end_line(screen);
    }
    rk_screen_put_line(screen, RK_PLAIN, indent, text);
}

static void put_place(RkScreen *screen, const RkFrame *place, size_t indent)
{
    g_autofree char *line = rk_frame_format_line(place);
    if (line) {
        rk_screen_pad(screen, indent);
        rk_screen_put(screen, RK_PLACE, line);
        if (place->source) {
            rk_screen_pad(screen, screen->column + 2);
            rk_screen_put(screen, RK_FAINT, place->source);
        }
        rk_screen_end_line(screen);
    }
}

// Returns "Deadlock (proven): " or the like.
static char *format_title(const RkReport *report)
{
    const RkVerdict *verdict = report->verdict;
    GString *title = g_string_new(rk_verdict_kind_name(verdict->kind));
    g_strdelimit(title->str, "-", ' ');
    title->str[0] = g_ascii_toupper(title->str[0]);
    if (verdict->kind == RK_VERDICT_MPI_ABORT || verdict->kind == RK_VERDICT_MPI_ERROR) {
        g_string_overwrite(title, 0, "MPI");
    } else if (verdict->kind == RK_VERDICT_GPU_FAULT) {
        g_string_overwrite(title, 0, "GPU");
    }
    if (verdict->certainty != RK_CERTAINTY_UNKNOWN && !report->is_comparison) {
        g_string_append_printf(title, " (%s)", rk_certainty_name(verdict->certainty));
    }
    // A healthy job is briefly in such states all the time, so one sample must be read with care.
    if (report->outcome == RK_OUTCOME_RUNNING && verdict->certainty == RK_CERTAINTY_LIKELY &&
        (verdict->kind == RK_VERDICT_DEADLOCK || verdict->kind == RK_VERDICT_STALL)) {
        g_string_append(title, ", if the job is stuck");
    }
    return g_string_free(g_string_append_c(title, ':'), false);
}

static void put_verdict(RkScreen *screen, const RkReport *report, const RkRankSet *culprits)
{
    const RkVerdict *verdict = report->verdict;
    g_autofree char *title = format_title(report);
    rk_screen_put_wrapped(screen, verdict->culprits->len ? RK_ALERT : RK_STRONG, title, 0);
    g_autofree char *summary = g_strdup(verdict->summary);
    if (summary[0] && g_ascii_islower(summary[1])) {
        summary[0] = g_ascii_tolower(summary[0]);
    }
    g_autofree char *spaced = g_strconcat(" ", summary, NULL);
    rk_screen_put_wrapped(screen, RK_STRONG, spaced, 0);
    rk_screen_end_paragraph(screen);

    const GPtrArray *parties = verdict->details->len ? verdict->details : verdict->culprits;
    size_t listed = count_listed(screen, parties->len), widest = 0, width = screen->options->width;
    size_t max_columns = width ? MIN(width / 3, MAX_WHO_COLUMNS) : MAX_WHO_COLUMNS;
    for (size_t i = 0; i < listed; i++) {
        g_autofree char *who = rk_rank_set_describe(((RkParty *)parties->pdata[i])->ranks);
        size_t columns = rk_screen_measure(who);
        widest = MAX(widest, columns <= max_columns ? columns : 0);
    }
    size_t last_row = screen->options->all_frames ? SIZE_MAX : screen->row + MAX_DETAIL_ROWS;
    size_t shown = 0;
    for (bool goes_on = listed > 0; goes_on;) {
        const RkParty *party = parties->pdata[shown++];
        put_detail(screen, report, party,
                   rk_rank_set_contains(culprits, rk_rank_set_next(party->ranks, 0)), widest + 4);
        goes_on = shown < listed && (screen->row + 1 < last_row || shown + 1 == parties->len);
        // Neighbours that are in one place share its line.
        const RkParty *next = goes_on ? parties->pdata[shown] : NULL;
        if (!next || !rk_frame_same_place(&party->place, &next->place)) {
            put_place(screen, &party->place, widest + 4);
        }
    }
    rk_screen_put_remainder(screen, parties->len - shown);
    rk_screen_end_paragraph(screen);
}

static void put_heading(RkScreen *screen, const RkReport *report)
{
    g_autoptr(RkRankSet) read = rk_report_ranks_read(report);
    g_autoptr(GString) text = g_string_new(NULL);
    if (rk_rank_set_count(read) < report->size) {
        g_string_printf(text, "%u of ", rk_rank_set_count(read));
    }
    g_string_append_printf(text, "%u rank%s", report->size, report->size == 1 ? "" : "s");
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    RK_FOREACH (const RkLabel, host, report->hosts->items) {
        g_ptr_array_add(hosts, (gpointer)host->text);
    }
    g_autofree char *list = rk_host_list_format(hosts, MAX_HOST_CHARS),
                    *whole = rk_host_list_format(hosts, SIZE_MAX);
    if (!g_str_equal(list, whole)) {
        g_string_append_printf(text, " on %u hosts", hosts->len);
    } else if (hosts->len > 0) {
        g_string_append_printf(text, " on %s", list);
    }
    if (report->launcher) {
        g_string_append_printf(text, " (%s)", report->launcher);
    }
    rk_screen_put(screen, RK_STRONG, text->str);
    rk_screen_end_line(screen);
}

static void put_sampling(RkScreen *screen, const RkReport *report)
{
    g_autoptr(RkRankSet) stuck = rk_report_ranks_read(report);
    rk_rank_set_remove_all(stuck, report->moving);
    g_autofree char *interval = rk_duration_format(report->interval_us);
    g_autofree char *still = rk_rank_set_describe(stuck);
    g_autofree char *moving = rk_rank_set_describe(report->moving);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "In %u samples, %s apart, %s moved", report->samples, interval,
                    rk_rank_set_is_empty(report->moving) ? "no rank" : moving);
    if (!rk_rank_set_is_empty(report->moving) && !rk_rank_set_is_empty(stuck)) {
        g_string_append_printf(text, " and %s stayed in one place", still);
    }
    rk_screen_put_sentence(screen, RK_PLAIN, g_string_append_c(text, '.')->str);
}

static void put_labels(RkScreen *screen, const RkReport *report, const RkLabels *labels,
                       const char *title, RkStyle style)
{
    size_t listed = count_listed(screen, labels->items->len);
    for (size_t i = 0; i < listed; i++) {
        const RkLabel *label = labels->items->pdata[i];
        uint32_t count = rk_rank_set_count(label->ranks);
        bool names_ranks = count > 0 && (labels == report->unreached || count < report->size);
        g_autofree char *who = rk_rank_set_describe(label->ranks);
        g_autofree char *text = g_strdup_printf("%s: %s%s%s.", title, names_ranks ? who : "",
                                                names_ranks ? ": " : "", label->text);
        rk_screen_put_sentence(screen, style, text);
    }
    rk_screen_put_remainder(screen, labels->items->len - listed);
}

static void put_stacks(RkScreen *screen, const RkReport *report, const RkTree *tree,
                       const RkRankSet *culprits)
{
    if (report->stacks->len > 0 || !report->verdict) {
        if (!report->is_comparison) {
            put_heading(screen, report);
        }
        rk_screen_put_tree(screen, tree, culprits);
        rk_screen_end_paragraph(screen);
    }
    if (report->tasks->len > 0) {
        g_autoptr(RkTree) tasks = rk_tree_new_of_tasks(report, screen->options->all_frames);
        rk_screen_put_sentence(screen, RK_STRONG, "asyncio's tasks, and where each awaits:");
        rk_screen_put_tree(screen, tasks, culprits);
        rk_screen_end_paragraph(screen);
    }
    if (report->samples > 1) {
        put_sampling(screen, report);
    }
    put_labels(screen, report, report->unreached, report->is_comparison ? "Left out" : "Unreached",
               RK_ALERT);
    put_labels(screen, report, report->notes, "Note", RK_PLAIN);
    if (tree->hidden_threads) {
        bool one = tree->hidden_threads == 1;
        g_autofree char *text =
            g_strdup_printf("%u idle library thread%s hidden (--all-frames shows %s).",
                            tree->hidden_threads, one ? "" : "s", one ? "it" : "them");
        rk_screen_put_sentence(screen, RK_FAINT, text);
    }
}

static char *finish(RkScreen *screen)
{
    g_string_truncate(screen->out, screen->out->len - g_str_has_suffix(screen->out->str, "\n\n"));
    return g_string_free(screen->out, false);
}

char *rk_render_text_with_tree(const RkReport *report, const RkTree *tree,
                               const RkRenderOptions *options)
{
    RkScreen screen = {.out = g_string_new(NULL), .options = options};
    if (report->subject) {
        rk_screen_put_examination(&screen, report);
        return finish(&screen);
    }
    if (report->checker) {
        rk_screen_put_findings(&screen, report);
        put_labels(&screen, report, report->unreached, "Incomplete", RK_ALERT);
        put_labels(&screen, report, report->notes, "Note", RK_PLAIN);
        return finish(&screen);
    }
    const RkVerdict *verdict = report->verdict;
    g_autoptr(RkRankSet) culprits = rk_verdict_culprit_ranks(report->verdict);
    if (verdict) {
        put_verdict(&screen, report, culprits);
    }
    rk_screen_put_variables(&screen, report);
    rk_screen_put_pending(&screen, report, culprits);
    put_stacks(&screen, report, tree, culprits);
    if (verdict && verdict->advice) {
        rk_screen_put_sentence(&screen, RK_FAINT, verdict->advice);
    }
    return finish(&screen);
}

char *rk_render_text(const RkReport *report, const RkRenderOptions *options)
{
    g_autoptr(RkTree) tree = rk_tree_new(report, options->all_frames);
    return rk_render_text_with_tree(report, tree, options);
}

char *rk_render_verdict(const RkReport *report, const RkRenderOptions *options)
{
    RkScreen screen = {.out = g_string_new(NULL), .options = options};
    g_autoptr(RkRankSet) culprits = rk_verdict_culprit_ranks(report->verdict);
    if (report->verdict) {
        put_verdict(&screen, report, culprits);
    } else {
        rk_screen_put_sentence(&screen, RK_PLAIN, "No rank waits for another.");
    }
    put_labels(&screen, report, report->unreached, "Unreached", RK_ALERT);
    return finish(&screen);
}

char *rk_render_tree(const RkReport *report, const RkRenderOptions *options)
{
    RkScreen screen = {.out = g_string_new(NULL), .options = options};
    g_autoptr(RkRankSet) nobody = rk_rank_set_new();
    g_autoptr(RkTree) tree = rk_tree_new(report, options->all_frames);
    put_stacks(&screen, report, tree, nobody);
    return finish(&screen);
}

#include "support/sketch.h"

#include "common/base/text.h"

#include <stdlib.h>
#include <string.h>

RkRankSet *sketch_ranks(const char *text)
{
    g_autoptr(GError) error = NULL;
    RkRankSet *ranks = rk_rank_set_parse(text, RK_MAX_RANKS, &error);
    g_assert_no_error(error);
    return ranks;
}

static RkFrame sketch_frame(char *word)
{
    RkFrame frame = {0};
    char *colon = strrchr(word, ':');
    if (colon && g_ascii_isdigit(colon[1])) {
        *colon = '\0';
        frame.line = strtoul(colon + 1, NULL, 10);
        frame.file = rk_text_intern("/src/app.c");
    }
    frame.function = rk_text_intern(word);
    frame.module = rk_text_intern(frame.line                      ? "app"
                                  : g_str_has_prefix(word, "MPI") ? "libmpi.so.40"
                                                                  : "libc.so.6");
    return frame;
}

RkStack *sketch_stack(const char *ranks, const char *frames)
{
    RkStack *stack = rk_stack_new();
    rk_rank_set_free(stack->ranks);
    stack->ranks = sketch_ranks(ranks);
    stack->threads = rk_rank_set_count(stack->ranks);
    stack->thread = rk_text_intern("main");
    stack->program = rk_text_intern("app");
    g_auto(GStrv) words = g_strsplit(frames, " ", -1);
    for (char **word = words; *word; word++) {
        RkFrame frame = sketch_frame(*word);
        g_array_append_val(stack->frames, frame);
    }
    return stack;
}

RkReport *sketch_report(const char *lines)
{
    RkReport *report = rk_report_new();
    g_auto(GStrv) rows = g_strsplit(lines, "\n", -1);
    for (char **row = rows; *row && **row; row++) {
        g_auto(GStrv) parts = g_strsplit(*row, " ", 2);
        RkStack *stack = sketch_stack(parts[0], parts[1]);
        RK_FOREACH_RANK (rank, stack->ranks) {
            report->size = MAX(report->size, rank + 1);
        }
        rk_labels_add(report->hosts, stack->ranks, NULL, "node1");
        rk_report_add_stack(report, stack);
    }
    return report;
}

#include "front_end/render/html_parts.h"

#include "common/base/text.h"

enum {
    MAX_BADGE_CHARS = 32,
};

void rk_html_put(GString *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *markup = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    g_autofree char *printable = rk_text_printable(markup);
    g_string_append_printf(page, "%s\n", printable);
}

void rk_html_put_text(GString *page, const char *text)
{
    g_auto(GStrv) lines = rk_text_printable_lines(text);
    for (char **line = lines; *line; line++) {
        g_autofree char *markup = g_markup_escape_text(*line, -1);
        g_string_append(g_string_append(page, line == lines ? "" : "\n"), markup);
    }
}

void rk_html_put_ranks(GString *page, const RkRankSet *ranks, const RkRankSet *culprits)
{
    g_autofree char *text = rk_rank_set_format_short(ranks, MAX_BADGE_CHARS),
                    *whole = rk_rank_set_format(ranks);
    uint32_t count = rk_rank_set_count(ranks);
    if (count > 0) {
        rk_html_put(
            page,
            "<span class=\"ranks%s\" title=\"%u in all: %s\" data-ranks=\"%s\">rank%s %s</span>",
            culprits && rk_rank_set_is_subset(ranks, culprits) ? " blamed" : "", count, whole,
            whole, count == 1 ? "" : "s", text);
    }
}

void rk_html_put_place(GString *page, const RkFrame *frame)
{
    g_autofree char *line = rk_frame_format_line(frame);
    if (line) {
        rk_html_put(page, "<span class=\"place\" title=\"%s\" data-line=\"%u\">%s</span>",
                    frame->file, frame->line, line);
    }
    if (frame->source) {
        rk_html_put(page, "<code>%s</code>", frame->source);
    }
}

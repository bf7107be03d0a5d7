#include "front_end/render/html_parts.h"

#include "common/base/text.h"

#include <string.h>

enum {
    MAX_BADGE_CHARS = 32,
    FOLD_SIZE = 100,
};

static void append_escaped(GString *page, const char *text)
{
    size_t plain = strcspn(text, "&<>'\""), printable = 0;
    while (g_ascii_isprint(text[printable])) {
        printable++;
    }
    if (!text[plain] && !text[printable]) {
        g_string_append_len(page, text, (gssize)plain);
        return;
    }
    g_autofree char *markup = g_markup_escape_text(text, -1), *shown = rk_text_printable(markup);
    g_string_append(page, shown);
}

static bool has_only_texts_and_counts(const char *format)
{
    for (const char *at = format; (at = strchr(at, '%')); at++) {
        if (at[1] != 's' && at[1] != 'u') {
            return false;
        }
    }
    return true;
}

// GLib's function formats the whole twice over to learn where the arguments are, which is too slow
// for a page with a million frames.
static void append_texts_and_counts(GString *page, const char *format, va_list arguments)
{
    for (const char *at; (at = strchr(format, '%')); format = at + 2) {
        g_string_append_len(page, format, at - format);
        if (at[1] == 's') {
            const char *text = va_arg(arguments, const char *);
            append_escaped(page, text ? text : "(null)");
        } else {
            char digits[sizeof "4294967295"];
            g_snprintf(digits, sizeof digits, "%u", va_arg(arguments, unsigned));
            g_string_append(page, digits);
        }
    }
    g_string_append(page, format);
}

void rk_html_put(GString *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (has_only_texts_and_counts(format)) {
        append_texts_and_counts(page, format, arguments);
    } else {
        g_autofree char *markup = g_markup_vprintf_escaped(format, arguments);
        g_autofree char *printable = rk_text_printable(markup);
        g_string_append(page, printable);
    }
    va_end(arguments);
    g_string_append_c(page, '\n');
}

typedef struct {
    const char *noun;
    RkHtmlItem put;
    void *data;
} List;

static void put_range(GString *page, const List *list, size_t first, size_t end)
{
    size_t step = 1;
    while (end - first > step * FOLD_SIZE * (step == 1 ? 2 : 1)) {
        step *= FOLD_SIZE;
    }
    for (size_t i = first; i < end; i += step) {
        if (step == 1) {
            list->put(page, i, list->data);
            continue;
        }
        size_t last = MIN(i + step, end);
        rk_html_put(page, "<details class=\"more\"><summary>%s %zu to %zu</summary>", list->noun,
                    i + 1, last);
        put_range(page, list, i, last);
        rk_html_put(page, "</details>");
    }
}

void rk_html_put_list(GString *page, size_t count, const char *noun, RkHtmlItem put, void *data)
{
    size_t shown = count <= 2 * (size_t)FOLD_SIZE ? count : FOLD_SIZE;
    put_range(page, &(List){noun, put, data}, 0, shown);
    if (shown < count) {
        rk_html_put(page, "<details class=\"more\"><summary>%zu more %s</summary>", count - shown,
                    noun);
        put_range(page, &(List){noun, put, data}, shown, count);
        rk_html_put(page, "</details>");
    }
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
    g_autofree char *whole = rk_rank_set_format(ranks);
    g_autofree char *cut = strlen(whole) > MAX_BADGE_CHARS / 2
                               ? rk_rank_set_format_short(ranks, MAX_BADGE_CHARS)
                               : NULL;
    uint32_t count = rk_rank_set_count(ranks);
    if (count > 0) {
        rk_html_put(
            page,
            "<span class=\"ranks%s\" title=\"%u in all: %s\" data-ranks=\"%s\">rank%s %s</span>",
            culprits && rk_rank_set_is_subset(ranks, culprits) ? " blamed" : "", count, whole,
            whole, count == 1 ? "" : "s", cut ? cut : whole);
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

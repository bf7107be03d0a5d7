#include "front_end/render/screen.h"

#include "common/base/text.h"

#include <string.h>

static const char *const style_codes[] = {
    [RK_PLAIN] = NULL,         [RK_STRONG] = "\033[1m", [RK_FAINT] = "\033[2m",
    [RK_ALERT] = "\033[1;31m", [RK_PLACE] = "\033[36m",
};

static size_t char_columns(const char *at)
{
    if (g_ascii_isprint(*at)) {
        return 1;
    }
    gunichar c = g_utf8_get_char(at);
    return g_unichar_iszerowidth(c) ? 0 : 1 + g_unichar_iswide(c);
}

static size_t count_columns(const char *printable)
{
    size_t columns = 0;
    for (const char *at = printable; *at; at = g_utf8_next_char(at)) {
        columns += char_columns(at);
    }
    return columns;
}

size_t rk_screen_measure(const char *text)
{
    g_autofree char *printable = rk_text_printable(text);
    return count_columns(printable);
}

void rk_screen_put_within(RkScreen *screen, RkStyle style, const char *text, size_t last_column)
{
    if (!*text || screen->column >= last_column) {
        return;
    }
    g_autofree char *printable = rk_text_printable(text);
    size_t columns = count_columns(printable);
    bool is_cut = screen->column + columns > last_column;
    const char *end = printable, *code = screen->options->colour ? style_codes[style] : NULL;
    for (; is_cut && screen->column + char_columns(end) < last_column;
         end = g_utf8_next_char(end)) {
        screen->column += char_columns(end);
    }
    screen->column += is_cut ? 1 : columns;
    if (code) {
        g_string_append(screen->out, code);
    }
    g_string_append_len(screen->out, printable, is_cut ? end - printable : -1);
    if (is_cut || code) {
        g_string_append(g_string_append(screen->out, is_cut ? "…" : ""), code ? "\033[0m" : "");
    }
}

static size_t edge(const RkScreen *screen)
{
    return screen->options->width ? screen->options->width : SIZE_MAX;
}

void rk_screen_put(RkScreen *screen, RkStyle style, const char *text)
{
    rk_screen_put_within(screen, style, text, edge(screen));
}

void rk_screen_put_wrapped(RkScreen *screen, RkStyle style, const char *text, size_t indent)
{
    if (!screen->options->width) {
        rk_screen_put(screen, style, text);
        return;
    }
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    g_autoptr(GString) line = g_string_new(NULL);
    size_t column = screen->column;
    for (char **word = words; *word; word++) {
        size_t columns = rk_screen_measure(*word), gap = word > words;
        if (column + gap + columns > edge(screen) && column > indent) {
            rk_screen_put_within(screen, style, line->str, SIZE_MAX);
            rk_screen_end_line(screen);
            rk_screen_pad(screen, indent);
            g_string_truncate(line, 0);
            column = indent;
            gap = 0;
        }
        g_string_append(g_string_append(line, gap ? " " : ""), *word);
        column += gap + columns;
    }
    // A word longer than a line, such as a path, is left for the terminal to break.
    rk_screen_put_within(screen, style, line->str, SIZE_MAX);
}

void rk_screen_put_line(RkScreen *screen, RkStyle style, size_t indent, const char *text)
{
    rk_screen_pad(screen, indent);
    rk_screen_put_wrapped(screen, style, text, indent);
    rk_screen_end_line(screen);
}

void rk_screen_put_sentence(RkScreen *screen, RkStyle style, const char *text)
{
    rk_screen_put_wrapped(screen, style, text, 2);
    rk_screen_end_line(screen);
}

void rk_screen_pad(RkScreen *screen, size_t column)
{
    for (; screen->column < MIN(column, edge(screen)); screen->column++) {
        g_string_append_c(screen->out, ' ');
    }
}

void rk_screen_end_line(RkScreen *screen)
{
    g_string_append_c(screen->out, '\n');
    screen->column = 0;
    screen->row++;
}

void rk_screen_end_paragraph(RkScreen *screen)
{
    GString *out = screen->out;
    while (out->len && !g_str_has_suffix(out->str + out->len - MIN(out->len, 2), "\n\n")) {
        rk_screen_end_line(screen);
    }
}

void rk_screen_put_remainder(RkScreen *screen, size_t count)
{
    if (count > 0) {
        g_autofree char *text = g_strdup_printf("  and %zu more (--all-frames shows them)", count);
        rk_screen_put(screen, RK_FAINT, text);
        rk_screen_end_line(screen);
    }
}

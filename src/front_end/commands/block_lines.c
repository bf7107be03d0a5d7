#include "front_end/commands/block_lines.h"

#include "common/base/error.h"

static void line_clear(gpointer line)
{
    g_free(((RkBlockLine *)line)->text);
}

// Fills in the jumps of the block that begins at @first.
static bool link_block(char **lines, size_t first, RkBlockLine *parsed, GError **error)
{
    char **alternative = NULL, **end = rk_block_find_end(lines + first, &alternative);
    if (!*end) {
        return rk_fail(error, RK_ERROR_USAGE, "`%s` has no `end`", lines[first]);
    }
    size_t last = end - lines;
    parsed[first].partner = last;
    parsed[first].otherwise = last + 1;
    parsed[last].partner = first;
    if (alternative && parsed[first].kind == RK_LINE_IF) {
        parsed[first].otherwise = alternative - lines + 1;
        parsed[alternative - lines].partner = last;
    }
    for (size_t i = first + 1; i < last; i++) {
        if (parsed[first].kind == RK_LINE_TEXT) {
            parsed[i].kind = RK_LINE_COMMAND;
        } else if (parsed[first].kind == RK_LINE_WHILE && parsed[i].kind == RK_LINE_COMMAND) {
            parsed[i].partner = last;
        }
    }
    return true;
}

GArray *rk_block_lines_parse(char **lines, GError **error)
{
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(RkBlockLine));
    g_array_set_clear_func(all, line_clear);
    for (char **line = lines; *line; line++) {
        g_array_append_val(all, ((RkBlockLine){g_strdup(*line), rk_line_classify(*line)}));
    }
    RkBlockLine *parsed = (RkBlockLine *)all->data;
    for (size_t i = 0; i < all->len; i++) {
        if (parsed[i].kind >= RK_LINE_IF && !link_block(lines, i, parsed, error)) {
            return NULL;
        }
        if (parsed[i].kind == RK_LINE_ELSE && !parsed[i].partner) {
            g_set_error(error, RK_ERROR, RK_ERROR_USAGE,
                        "an `else` belongs to no `if`; write: if ... else ... end");
            return NULL;
        }
        // Such an `end` may be that of a `build`, and is refused otherwise.
        if (parsed[i].kind == RK_LINE_END && (i == 0 || parsed[parsed[i].partner].partner != i)) {
            parsed[i].kind = RK_LINE_COMMAND;
        }
    }
    return g_steal_pointer(&all);
}

void rk_block_lines_format(char **lines, int indent, GString *text)
{
    for (int depth = 0; *lines; lines++) {
        RkLineKind kind = rk_line_classify(*lines);
        depth -= depth > 0 && kind == RK_LINE_END;
        g_string_append_printf(text, "%*s%s\n",
                               indent + 2 * (depth - (depth > 0 && kind == RK_LINE_ELSE)), "",
                               *lines);
        depth += kind >= RK_LINE_IF;
    }
}

#include "node/gdb/command_blocks.h"

#include "common/base/text.h"
#include "node/gdb/command_table.h"

#include <string.h>

RkLineKind rk_line_classify(const char *line)
{
    RkGdbCommand command = rk_gdb_command_parse(line);
    const char *word = line + strspn(line, " \t");
    bool is_bare = !*command.arguments;
    return g_str_equal(command.name, "if")                    ? RK_LINE_IF
           : g_str_equal(command.name, "while")               ? RK_LINE_WHILE
           : g_str_equal(word, "else")                        ? RK_LINE_ELSE
           : g_str_equal(word, "end")                         ? RK_LINE_END
           : rk_text_matches(command.name, "define commands") ? RK_LINE_DEFINITION
           : g_str_equal(command.name, "document") ||
                   (is_bare && rk_text_matches(command.name, "python guile compile"))
               ? RK_LINE_TEXT
               : RK_LINE_COMMAND;
}

char **rk_block_find_end(char **line, char ***alternative)
{
    bool is_in_text = rk_line_classify(*line) == RK_LINE_TEXT;
    for (int depth = 1; *++line;) {
        RkLineKind kind = rk_line_classify(*line);
        if (kind == RK_LINE_END) {
            is_in_text = false;
            if (--depth == 0) {
                break;
            }
        } else if (!is_in_text && kind == RK_LINE_ELSE) {
            *alternative = depth == 1 ? line : *alternative;
        } else if (!is_in_text && kind != RK_LINE_COMMAND) {
            is_in_text = kind == RK_LINE_TEXT;
            depth++;
        }
    }
    return line;
}

typedef struct {
    char **arguments;
    bool lacks_one;
} Substitution;

static gboolean substitute_argument(const GMatchInfo *match, GString *result, gpointer data)
{
    Substitution *substitution = data;
    g_autofree char *which = g_match_info_fetch(match, 1);
    guint64 count = g_strv_length(substitution->arguments),
            index = g_ascii_strtoull(which, NULL, 10);
    if (*which == 'c') {
        g_string_append_printf(result, "%" G_GUINT64_FORMAT, count);
    } else if (index < count) {
        g_string_append(result, substitution->arguments[index]);
    } else {
        substitution->lacks_one = true;
    }
    return false;
}

char *rk_arguments_substitute(char **arguments, const char *line)
{
    g_autoptr(GRegex) regex = g_regex_new("\\$arg(c|\\d+)", G_REGEX_RAW, 0, NULL);
    Substitution substitution = {arguments};
    g_autofree char *text =
        g_regex_replace_eval(regex, line, -1, 0, 0, substitute_argument, &substitution, NULL);
    return substitution.lacks_one ? NULL : g_steal_pointer(&text);
}

char **rk_arguments_split(const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(
        "(?:[^\\s'\"\\\\]|\\\\.|'[^']*'?|\"(?:\\\\.|[^\"\\\\])*\"?)+", G_REGEX_RAW, 0, NULL);
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *word = g_match_info_fetch(match, 0);
        g_strv_builder_add(arguments, word);
    }
    return g_strv_builder_end(arguments);
}

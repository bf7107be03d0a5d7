#include "front_end/commands/command_file.h"

#include "common/base/error.h"

#include <string.h>

char **rk_command_file_read(const char *path, GError **error)
{
    g_autofree char *bytes = NULL;
    size_t size;
    if (!g_file_get_contents(path, &bytes, &size, error)) {
        return NULL;
    }
    if (memchr(bytes, '\0', size)) {
        g_set_error(error, RK_ERROR, RK_ERROR_FORMAT, "%s is not plain text; save it as UTF-8",
                    path);
        return NULL;
    }
    g_autofree char *valid = g_utf8_make_valid(bytes, (gssize)size);
    // As in gdb, a backslash joins two lines. A comment ends with its own line.
    g_autoptr(GRegex) join =
        g_regex_new("^[ \\t]*#.*(*SKIP)(*FAIL)|\\\\\\r?\\n", G_REGEX_MULTILINE, 0, NULL);
    g_autofree char *text = g_regex_replace_literal(join, valid, -1, 0, "", 0, NULL);
    g_auto(GStrv) lines = g_strsplit_set(
        text + (g_str_has_prefix(text, "\uFEFF") ? strlen("\uFEFF") : 0), "\r\n", -1);
    g_autoptr(GStrvBuilder) commands = g_strv_builder_new();
    for (char **line = lines; *line; line++) {
        if (*g_strstrip(*line) && **line != '#') {
            g_strv_builder_add(commands, *line);
        }
    }
    return g_strv_builder_end(commands);
}

#include "node/checkers/numpy_errstate.h"

#include "common/base/hung_files.h"

#include <glib.h>
#include <string.h>

// The call may go on over several lines.
static bool ignores_errors(const char *statement)
{
    return g_regex_match_simple("^\\s*(with\\b[^\\n]*|@[\\w.]*)errstate\\([^)]*ignore", statement,
                                G_REGEX_RAW, 0);
}

static const char *find_line_before(const char *text, const char *line)
{
    const char *end = line > text ? memrchr(text, '\n', line - 1 - text) : NULL;
    return end ? end + 1 : line > text ? text : NULL;
}

// The enclosing blocks begin at the lines above that are indented less and less.
bool rk_numpy_ignores_errors_at(const char *path, uint32_t line)
{
    g_autofree char *text = NULL;
    if (rk_file_hangs(path) || !g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
        !g_file_get_contents(path, &text, NULL, NULL)) {
        return false;
    }
    const char *at = text;
    for (uint32_t i = 1; at && i < line; i++) {
        at = strchr(at, '\n');
        at = at ? at + 1 : NULL;
    }
    bool encloses = false;
    for (size_t limit = SIZE_MAX; at; at = find_line_before(text, at)) {
        size_t indent = strspn(at, " \t");
        bool is_its_decorator = encloses && at[indent] == '@';
        encloses = is_its_decorator || (indent < limit && !strchr("#)\r\n", at[indent]));
        if (!encloses) {
            continue;
        }
        if (ignores_errors(at)) {
            return true;
        }
        limit = indent;
    }
    return false;
}

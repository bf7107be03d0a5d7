/* json_document.c: JSON as it is written to a file. */
#include "front_end/render/render.h"

#include <stdlib.h>

char *rk_render_json_document(const json_t *json)
{
    // In ASCII, so that a target's control characters stay harmless when the file is printed.
    char *text = json_dumps(json, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    GString *document = g_string_new(text);
    free(text);
    g_string_replace(document, "\x7f", "\\u007f", 0);
    return g_string_free(g_string_append_c(document, '\n'), false);
}

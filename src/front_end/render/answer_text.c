#include "front_end/render/answer_text.h"

#include "front_end/render/wording.h"

#include <string.h>

static const RkWording *const tables[] = {
    rk_run_wordings,     rk_breakpoint_wordings, rk_inspect_wordings, rk_value_wordings,
    rk_command_wordings, rk_session_wordings,    rk_heap_wordings};

char *rk_answer_describe(const RkAnswer *answer)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        for (const RkWording *wording = tables[i]; wording->schema; wording++) {
            if (wording->schema == answer->schema) {
                wording->describe(answer->body, text);
            }
        }
    }
    return g_strchomp(g_utf8_make_valid(text->str, -1));
}

// Each wording puts what has happened on its first line, and the details below.
char *rk_answer_describe_briefly(const RkAnswer *answer)
{
    char *text = rk_answer_describe(answer);
    text[strcspn(text, "\n")] = '\0';
    return text;
}

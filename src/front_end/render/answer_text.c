#include "front_end/render/answer_text.h"

#include "common/base/scoped.h"
#include "front_end/render/wording.h"

static const RkWording *const tables[] = {rk_run_wordings,     rk_breakpoint_wordings,
                                          rk_inspect_wordings, rk_value_wordings,
                                          rk_command_wordings, rk_session_wordings};

char *rk_answer_describe(const RkAnswer *answer)
{
    GString *text = g_string_new(answer->schema ? NULL : answer->text);
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        for (const RkWording *wording = tables[i]; wording->schema; wording++) {
            if (wording->schema == answer->schema) {
                wording->describe(answer->body, text);
            }
        }
    }
    return g_strchomp(g_string_free(text, false));
}

void rk_answers_describe(RkAnswers *answers)
{
    RK_FOREACH (RkAnswer, answer, answers->items) {
        if (answer->schema && !*answer->text) {
            g_free(answer->text);
            answer->text = rk_answer_describe(answer);
        }
    }
}

#include "faces/web/web_messages.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

const RkSchema rk_web_empty_schema = {"WebEmpty", 1, (const RkField[]){{NULL}}};

const RkSchema rk_web_answers_schema =
    RK_SCHEMA(WebAnswers, RK_ANSWERS_FIELD(RkWebAnswers, answers));

const RkSchema rk_web_answer_schema = RK_SCHEMA(
    WebAnswer, RK_FIELD(RkWebAnswer, text, STRING, true), RK_FIELD(RkWebAnswer, app, TEXT),
    RK_FIELD(RkWebAnswer, ranks, RANKS), RK_FIELD(RkWebAnswer, error, BOOL),
    RK_FIELD(RkWebAnswer, state, TEXT,
             .typescript = "\"stopped\" | \"running\" | \"ended\" | \"released\" | \"lost\""),
    RK_FIELD(RkWebAnswer, file, TEXT), RK_FIELD(RkWebAnswer, line, U32),
    RK_FIELD(RkWebAnswer, breakpoint, U32));

char *rk_web_printable(const char *text)
{
    g_auto(GStrv) lines = text ? rk_text_printable_lines(text) : NULL;
    return lines ? g_strjoinv("\n", lines) : NULL;
}

static void make_strings_printable(json_t *json)
{
    g_autofree char *printable = rk_web_printable(json_string_value(json));
    if (printable) {
        json_string_set(json, printable);
    }
    for (size_t i = 0; i < json_array_size(json); i++) {
        make_strings_printable(json_array_get(json, i));
    }
    const char *key;
    json_t *member;
    json_object_foreach (json, key, member) {
        make_strings_printable(member);
    }
}

json_t *rk_web_answer_to_json(const RkAnswerLine *line)
{
    json_t *object = rk_answer_line_to_typed_json(line);
    make_strings_printable(json_object_get(object, "text"));
    make_strings_printable(json_object_get(object, "body"));
    return object;
}

json_t *rk_web_answers_to_json(const RkAnswers *answers)
{
    json_t *list = json_array();
    g_autoptr(GPtrArray) lines = rk_answer_lines_new(answers);
    RK_FOREACH (const RkAnswerLine, line, lines) {
        json_array_append_new(list, rk_web_answer_to_json(line));
    }
    return list;
}

json_t *rk_web_selection_to_json(const RkSelection *selection)
{
    if (!selection) {
        return NULL;
    }
    json_t *parts = json_object();
    RK_FOREACH_VALUE (const RkPart, part, selection) {
        json_object_set_new(parts, part->app->name, rk_json_from_ranks(part->ranks));
    }
    return parts;
}

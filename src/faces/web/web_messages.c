#include "faces/web/web_messages.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/protocol/answer_facts.h"
#include "front_end/render/answer_text.h"
#include "front_end/session/faults.h"

const RkSchema rk_web_empty_schema = {"WebEmpty", 1, (const RkField[]){{NULL}}};

const RkSchema rk_web_answers_schema =
    RK_SCHEMA(WebAnswers, RK_ANSWERS_FIELD(RkWebAnswers, answers));

const RkSchema rk_web_answer_schema = RK_SCHEMA(
    WebAnswer, RK_FIELD(RkWebAnswer, text, STRING, true), RK_FIELD(RkWebAnswer, app, TEXT),
    RK_FIELD(RkWebAnswer, ranks, RANKS), RK_FIELD(RkWebAnswer, error, BOOL),
    RK_FIELD(RkWebAnswer, state, TEXT, .typescript = "Exclude<RunState, 'attaching'>"),
    RK_FIELD(RkWebAnswer, file, TEXT), RK_FIELD(RkWebAnswer, line, U32),
    RK_FIELD(RkWebAnswer, title, STRING), RK_FIELD(RkWebAnswer, is_fault, BOOL));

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
    const RkAnswer *answer = line->answer;
    RkAnswerFacts facts = rk_answer_facts(answer);
    g_autofree char *text = rk_web_printable(line->text);
    g_autofree char *brief = facts.has_state ? rk_answer_describe_briefly(answer) : NULL,
                    *title = rk_web_printable(brief);
    RkWebAnswer common = {.text = text,
                          .app = answer->app,
                          .ranks = line->ranks,
                          .error = answer->error,
                          .state = facts.has_state ? rk_run_state_name(facts.state) : NULL,
                          .file = facts.file,
                          .line = facts.line,
                          .title = title,
                          .is_fault = rk_answer_is_fault(answer)};
    json_t *object = rk_fields_to_json(rk_web_answer_schema.fields, &common);
    if (answer->schema) {
        json_t *body = rk_fields_to_json(answer->schema->fields, answer->body);
        make_strings_printable(body);
        json_object_set_new(object, "type", json_string(answer->schema->name));
        json_object_set_new(object, "body", body);
    }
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
    RK_FOREACH_VALUE (const RkAppRanks, part, selection) {
        json_object_set_new(parts, part->app->name, rk_json_from_ranks(part->ranks));
    }
    return parts;
}

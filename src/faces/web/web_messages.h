/* web_messages.h: the parts that many of the page's requests and responses have in common. */
#pragma once

#include "front_end/render/answer_lines.h"
#include "front_end/session/selection.h"

/** For a request or a response that has no fields. */
extern const RkSchema rk_web_empty_schema;

/** A response that consists of answers. */
typedef struct {
    json_t *answers; /* From rk_web_answers_to_json(). */
} RkWebAnswers;

extern const RkSchema rk_web_answers_schema;

/** What the page's type `Answer` has besides "type" and "body". */
typedef struct {
    char *text;
    const char *app;
    RkRankSet *ranks;
    bool error;
    const char *state, *file; /* With the line, its RkAnswerFacts. */
    uint32_t line;
    char *title;   /* If it has a state, its words on one line. */
    bool is_fault; /* See front_end/session/faults.h. */
} RkWebAnswer;

extern const RkSchema rk_web_answer_schema;

/** Returns an `Answer` of the page. Its text and the strings in its body are made printable. */
json_t *rk_web_answer_to_json(const RkAnswerLine *line);
json_t *rk_web_answers_to_json(const RkAnswers *answers);

/** Returns a `Selection` of the page, which maps applications' names to ranks. NULL stays NULL. */
json_t *rk_web_selection_to_json(const RkSelection *selection);

/** Returns @text with control and direction characters spelled out, except for its line ends. NULL
 * stays NULL. Text that comes from the job must pass through this before the page shows it. */
char *rk_web_printable(const char *text);

// clang-format off
/** Fields of the type json_t *, for what the functions above return. */
#define RK_ANSWERS_FIELD(Struct, member) RK_FIELD(Struct, member, JSON, true, .typescript = "Answer[]")
#define RK_SELECTION_FIELD(Struct, member) RK_FIELD(Struct, member, JSON, .typescript = "Selection")
// clang-format on

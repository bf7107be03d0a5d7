/* answers.h: what ranks answer to a debugger's request. Equal answers are kept once.
 *
 * An answer has no words. The front end makes those last; see front_end/render/answer_lines.h. */
#pragma once

#include "common/model/json_fields.h"

typedef struct {
    RkRankSet *ranks; /* Empty in an answer of Rankle's own. */
    const char *app;  /* Interned. NULL on a node, and in an answer of Rankle's own. */
    bool error;
    const RkSchema *schema; /* One of those in the *_messages.h files. */
    void *body;             /* A struct of that schema. */
    uint32_t thread;        /* Its number, if the request was for each of some threads; else 0. */
} RkAnswer;

/** Returns the body of @answer if it is of @schema, and otherwise NULL. */
static inline const void *rk_answer_as(const RkAnswer *answer, const RkSchema *schema)
{
    return answer->schema == schema ? answer->body : NULL;
}

/** Lists of the schemas that an answer can have. Each ends in NULL, and so does this. */
extern const RkSchema *const *const rk_answer_schemas[];

typedef struct {
    GPtrArray *items; /* RkAnswer, in order of arrival. */
    GHashTable *index;
} RkAnswers;

RkAnswers *rk_answers_new(void);
void rk_answers_free(RkAnswers *answers);

/** Adds a copy of @answer, or only its ranks if there is an equal one. */
void rk_answers_add(RkAnswers *answers, const RkAnswer *answer);

/** The same for @rank alone; @answer's own ranks are ignored. */
void rk_answers_add_rank(RkAnswers *answers, uint32_t rank, RkAnswer answer);
void rk_answers_add_all(RkAnswers *answers, const RkAnswers *other);

/** Takes @ranks out of all answers, and drops those that this leaves empty. */
void rk_answers_remove(RkAnswers *answers, const RkRankSet *ranks);
void rk_answers_clear(RkAnswers *answers);

/** Tests whether both have the same answers, for the same ranks. */
bool rk_answers_equal(const RkAnswers *a, const RkAnswers *b);

/** Orders them by application, lowest rank and thread. */
void rk_answers_sort(RkAnswers *answers);

/** Returns the form in which a node sends them. */
json_t *rk_answers_to_json(const RkAnswers *answers);

/** Adds the list @json, which may be NULL, as the answers of @app. */
void rk_answers_add_json(RkAnswers *answers, const json_t *json, const char *app);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkAnswers, rk_answers_free)

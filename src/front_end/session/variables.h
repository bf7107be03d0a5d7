/* variables.h: values as a tree that a person can open, each with its spread over ranks. */
#pragma once

#include "front_end/session/session.h"

typedef struct {
    char *name;
    char *expression; /* NULL if none is known. */
    RkAnswers *values;
    GHashTable *known; /* While it is put together: each application's ranks that have a value. */
} RkVariable;

RkVariable *rk_variable_copy(const RkVariable *variable);
void rk_variable_free(RkVariable *variable);

/** These read the selected frames of @ranks. Lists are of RkVariable, and own them. */
RkVariable *rk_variable_evaluate(RkSession *session, const RkSelection *ranks,
                                 const char *expression);
GPtrArray *rk_variables_list_locals(RkSession *session, const RkSelection *ranks);

bool rk_variable_has_parts(const RkVariable *variable);

/** Lists its members, or what it points to; else its different values, named by their ranks. */
GPtrArray *rk_variable_list_parts(RkSession *session, const RkVariable *variable);

/** Returns the ranks that have a value. */
RkSelection *rk_variable_ranks(const RkSession *session, const RkVariable *variable);

/** Returns one line: "5", "[0-2] 5  [3] 7", or a summary of many numbers. */
char *rk_variable_describe(const RkVariable *variable);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkVariable, rk_variable_free)

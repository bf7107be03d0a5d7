/* variables.h: values as a tree that a person can open, each with what it holds in many ranks. The
 * editor's and the page's variables, watches and hovers all come from here.
 *
 * The functions that take a session read the ranks' selected frames. Lists are of RkVariable, and
 * own them. */
#pragma once

#include "common/protocol/value_messages.h"
#include "front_end/session/session.h"

typedef struct {
    char *name;
    char *expression;   /* That selects it; NULL if none is known. */
    RkAnswers *values;  /* Sorted. Each is an RkValue, or says why those ranks have none. */
    bool is_rank_group; /* It is its parent's value in some ranks, and is named after those. */
    RkValuesRequest children; /* The request for its children. */
} RkVariable;

RkVariable *rk_variable_copy(const RkVariable *variable);
void rk_variable_free(RkVariable *variable);

/**
 * @expression may begin with gdb's /FORMAT. Its value enters no history. Where it would change
 * the program, by an assignment or a call, the ranks give errors as its values.
 */
RkVariable *rk_variable_evaluate(RkSession *session, const RkSelection *ranks,
                                 const char *expression);

/** Lists the arguments, and then the local variables. */
GPtrArray *rk_variables_list_locals(RkSession *session, const RkSelection *ranks);

/** The same, but a Python object is not asked for its text. */
GPtrArray *rk_variables_list_plain_locals(RkSession *session, const RkSelection *ranks);

/** Tests whether any rank has a value. */
bool rk_variable_has_value(const RkVariable *variable);
bool rk_variable_has_parts(const RkVariable *variable);

/** Lists its members, elements or target. If it has none, lists a rank group for each value. */
GPtrArray *rk_variable_list_parts(RkSession *session, const RkVariable *variable);

/** Returns the ranks that have answered for it. */
RkSelection *rk_variable_ranks(const RkSession *session, const RkVariable *variable);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkVariable, rk_variable_free)

/* log_point.h: the message of an editor's log point. Its expressions become a tracepoint's, and the
 * text around them stays here. So no text is ever part of a command or a format. */
#pragma once

#include "common/protocol/answers.h"

typedef struct {
    char **expressions;
    char **texts; /* Before each expression, and after the last. */
} RkLogPoint;

/**
 * Expressions stand in braces, and may hold braces themselves. Outside them, `{{` and `}}`, or `\{`
 * and `\}`, are braces; so are those that do not pair, or that enclose nothing.
 */
RkLogPoint *rk_log_point_parse(const char *message);
void rk_log_point_free(RkLogPoint *point);

/** Appends @prefix and the message, on a line for each hit in the trace @answer. */
void rk_log_point_append(const RkLogPoint *point, const RkAnswer *answer, const char *prefix,
                         GString *text);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkLogPoint, rk_log_point_free)

/* value_contents.h: reads the whole of a value that gdb has printed cut short, through contents.py.
 * Without gdb's Python, such a value's content is marked as partial. */
#pragma once

#include "node/backend/contents.h"
#include "node/backend/value_ops.h"
#include "node/gdb/variable_objects.h"

/**
 * Returns the content of @expression, which gdb has printed as *@text; or NULL if that text tells
 * all. @expression is as gdb must be given it, and nothing in the rank is called or changed for it.
 * With the @thread 0 it is read in the selected frame. See rk_content_read() for *@text.
 */
RkContent *rk_gdb_read_content(RkInferior *inferior, int thread, const char *expression,
                               RkContentUse use, char **text);

/**
 * Fails with gdb's own refusal if `print` must not be given @expression. From version 14 on that
 * keeps room for only the start of a long array, and for `p[0]@n` overruns it: gdb 18 dies.
 */
bool rk_gdb_check_repeat_count(RkInferior *inferior, const char *expression, GError **error);

/** The operations of backend/value_ops.h. */
bool rk_gdb_is_too_large(const char *text);
RkContent *rk_gdb_read_printed_content(RkInferior *inferior, const char *arguments,
                                       RkContentUse use, char **text);
RkContent *rk_gdb_read_variable_content(RkInferior *inferior, RkFrameVariable variable,
                                        char **text);
RkContent *rk_gdb_read_watched_content(RkInferior *inferior, int thread, const char *expression,
                                       char **text);

/** Gives its content to the value of @object, whose text is complete. */
void rk_var_object_read_content(RkVarObject *object, RkContentUse use);

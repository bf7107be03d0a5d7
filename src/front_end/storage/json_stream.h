/* json_stream.h: reads a JSON document piece by piece, so that a large one is never in memory as
 * a whole. */
#pragma once

#include "common/model/json_fields.h"

/** What is done with the members of the document's outermost object, in their order. */
typedef struct {
    /** Takes a member. A list comes without its elements, each of which then goes to @element. */
    void (*member)(const char *key, json_t *value, void *data);
    void (*element)(const char *key, size_t index, json_t *value, void *data);
    void *data;
} RkJsonVisitor;

/**
 * Reads @fd to its end. A document that is a list has no members. Fails with RK_ERROR_FORMAT and a
 * message such as "line 3: premature EOF", or with RK_ERROR_SYSTEM if @fd cannot be read.
 */
bool rk_json_stream_read(int fd, const RkJsonVisitor *visitor, GError **error);

/* rank_request.h: a request that the debugger sends to ranks. The *_messages.h files define them.
 */
#pragma once

#include "common/model/json_fields.h"

/** Returns the request whose body is the struct of @schema at @body. */
static inline json_t *rk_rank_request_new(const RkSchema *schema, const void *body)
{
    return json_pack("{s:s, s:o}", "op", schema->name, "body",
                     rk_fields_to_json(schema->fields, body));
}

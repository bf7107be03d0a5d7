/* endpoints.h: finds the endpoint that a path names, and calls it with JSON. */
#pragma once

#include "faces/web/endpoint.h"

/** All tables of endpoints, ending in NULL. */
extern const RkWebEndpoint *const rk_web_endpoint_tables[];

/** Returns NULL if there is none. @path is a URL's, and starts with a slash. */
const RkWebEndpoint *rk_web_endpoint_find(const char *path);

/** Returns the body of the response, or NULL on failure. */
json_t *rk_web_endpoint_call(const RkWebEndpoint *endpoint, RkWebState *state, const json_t *body,
                             GError **error);

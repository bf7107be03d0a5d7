/* http.h: a server on the loopback address, for one user. Only requests that have its token, and
 * that come from its own page, are passed on. It has no thread, and never blocks. */
#pragma once

#include "common/model/json_fields.h"

typedef struct RkHttp RkHttp;
typedef struct RkRequest RkRequest;

/** @body is NULL for a GET. Each request must be given one response, now or later. */
typedef void RkRequestHandler(RkRequest *request, const char *path, json_t *body, void *data);

/** With 0 for @port, takes a free one. */
RkHttp *rk_http_new(uint32_t port, RkRequestHandler *handle, void *data, GError **error);

/** All requests must have had their responses. */
void rk_http_free(RkHttp *http);

uint16_t rk_http_port(const RkHttp *http);
const char *rk_http_token(const RkHttp *http);

/** Returns a descriptor that is readable when rk_http_run() has something to do. */
int rk_http_fd(const RkHttp *http);
void rk_http_run(RkHttp *http);

/** Copies @text. */
void rk_http_respond(RkRequest *request, unsigned status, const char *type, const char *text);

/** Takes @body. */
void rk_http_respond_json(RkRequest *request, json_t *body);

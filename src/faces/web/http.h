/* http.h: a server on the loopback address, for one user. Only requests that have its token, and
 * that come from its own page, are passed on. The server is a task, and so is each
 * request. */
#pragma once

#include "common/model/json_fields.h"

typedef struct RkHttp RkHttp;
typedef struct RkHttpRequest RkHttpRequest;

/** Runs in a task of its own, and must respond before it returns. @body is NULL for a GET. */
typedef void RkRequestHandler(RkHttpRequest *request, const char *path, json_t *body, void *data);

/** With 0 for @port, takes a free one. */
RkHttp *rk_http_new(uint32_t port, RkRequestHandler *handle, void *data, GError **error);

/** Waits for the handlers that still run, and sends their responses. */
void rk_http_free(RkHttp *http);

uint16_t rk_http_port(const RkHttp *http);
const char *rk_http_token(const RkHttp *http);

/** Copies @text. */
void rk_http_respond(RkHttpRequest *request, unsigned status, const char *type, const char *text);

/** Takes @body. */
void rk_http_respond_json(RkHttpRequest *request, json_t *body);

/* web.h: a debugging session in a browser. */
#pragma once

#include "front_end/session/session.h"

typedef struct RkWeb RkWeb;

/** Begins to listen, on a free port if @port is 0. Fails in a build that has no page. */
RkWeb *rk_web_new(uint32_t port, const RkSessionOptions *options, GError **error);
void rk_web_free(RkWeb *web);

RkSession *rk_web_debugger(const RkWeb *web);

/** Prints the address, shows @answers, runs @commands, and serves pages until the user quits. */
void rk_web_serve(RkWeb *web, const RkAnswers *answers, const GPtrArray *commands);

/** Appends the page's TypeScript types to @out. Fails in a build that has no page. */
bool rk_web_describe_messages(GString *out, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkWeb, rk_web_free)

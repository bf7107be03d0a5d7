/* web.c: stands in for the rest of the folder above where the page cannot be built. */
#include "faces/web/web.h"

#include "common/base/error.h"

static bool refuse(GError **error)
{
    return rk_fail(error, RK_ERROR_USAGE,
                   "this Rankle was built without its page; install Node 18, npm and "
                   "libmicrohttpd's headers, and run make again");
}

bool rk_web_describe_messages(GString *out G_GNUC_UNUSED, GError **error)
{
    return refuse(error);
}

RkWeb *rk_web_new(uint32_t port G_GNUC_UNUSED, const RkSessionOptions *options G_GNUC_UNUSED,
                  GError **error)
{
    refuse(error);
    return NULL;
}

void rk_web_free(RkWeb *web G_GNUC_UNUSED)
{
    g_assert_not_reached();
}

RkSession *rk_web_debugger(const RkWeb *web G_GNUC_UNUSED)
{
    g_assert_not_reached();
}

void rk_web_serve(RkWeb *web G_GNUC_UNUSED, const RkAnswers *answers G_GNUC_UNUSED,
                  const GPtrArray *commands G_GNUC_UNUSED)
{
    g_assert_not_reached();
}

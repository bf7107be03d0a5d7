/* web.c: stands in for the rest of the folder above where the page cannot be built. */
#include "faces/web/web.h"

#include "common/base/error.h"

RkWeb *rk_web_new(uint32_t port G_GNUC_UNUSED, const RkSessionOptions *options G_GNUC_UNUSED,
                  GError **error)
{
    g_set_error(error, RK_ERROR, RK_ERROR_USAGE,
                "this Rankle was built without its page; install Node 18, npm and libmicrohttpd's "
                "headers, and run make again");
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

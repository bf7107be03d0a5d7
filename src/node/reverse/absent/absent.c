/* absent.c: stands in for the stub where that cannot be built. */
#include "common/base/error.h"
#include "node/reverse/stub.h"

bool rk_stub_is_built(void)
{
    return false;
}

bool rk_stub_serve(pid_t pid G_GNUC_UNUSED, GError **error)
{
    return rk_fail(error, RK_ERROR_USAGE, "this build of Rankle cannot run a replay backwards");
}

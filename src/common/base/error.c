#include "common/base/error.h"

#include <errno.h>

GQuark rk_error_quark(void)
{
    return g_quark_from_static_string("rankle");
}

bool rk_fail_errno(GError **error, const char *format, ...)
{
    const char *cause = g_strerror(errno);
    va_list args;
    va_start(args, format);
    g_autofree char *what = g_strdup_vprintf(format, args);
    va_end(args);
    return rk_fail(error, RK_ERROR_SYSTEM, "%s: %s", what, cause);
}

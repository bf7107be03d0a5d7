/* gpu_commands.c: kernels and their threads. */
#include "front_end/session/commands.h"

#include "common/base/error.h"

#define INDEX "(\\d{1,10}|\\(\\d{1,10}(?:, *\\d{1,10}){0,2}\\)|\\d{1,10}(?:,\\d{1,10}){1,2})"

static bool run_gpu(const RkInvocation *call, GError **error)
{
    g_autoptr(GRegex) regex =
        g_regex_new("^(?:block +" INDEX ")? *(?:thread +" INDEX ")?()$", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, call->arguments, 0, &match)) {
        return rk_fail(error, RK_ERROR_USAGE,
                       "write: gpu [block INDEX] [thread INDEX], where INDEX is 12 or (1,2,0)");
    }
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    rk_session_ask_stopped(
        call->session, call->ranks,
        json_pack("{s:s, s:s, s:s}", "op", "gpu", "text", parts[1], "argument", parts[2]),
        call->reply->answers);
    rk_remember_places(call);
    return true;
}

bool rk_list_gpu(const RkInvocation *call, const char *what, GError **error)
{
    for (const char *const *topic = (const char *[]){"kernels", "threads", "devices", NULL}; *topic;
         topic++) {
        if (g_str_has_prefix(*topic, what)) {
            rk_session_ask_stopped(call->session, call->ranks,
                                   json_pack("{s:s, s:s}", "op", "gpu-list", "text", *topic),
                                   call->reply->answers);
            return true;
        }
    }
    return rk_fail(error, RK_ERROR_USAGE, "write: info gpu devices | kernels | threads");
}

const RkDebugCommand rk_gpu_commands[] = {
    {"gpu", "", "[block INDEX] [thread INDEX]",
     "Show or select a kernel's thread; `info gpu threads` lists them", run_gpu, RK_NEEDS_APP},
    {NULL},
};

#include "front_end/commands/gpu_commands.h"

#include "common/base/error.h"
#include "front_end/session/inspection.h"

#define INDEX "(\\d{1,10}|\\(\\d{1,10}(?:, *\\d{1,10}){0,2}\\)|\\d{1,10}(?:,\\d{1,10}){1,2})"

#define USAGE "write: gpu [block INDEX] [thread INDEX], where INDEX is 12 or (1,2,0)"

bool rk_check_gpu_index(const char *index, GError **error)
{
    return !index || g_regex_match_simple("^" INDEX "\\z", index, 0, 0) ||
           rk_fail(error, RK_ERROR_USAGE, USAGE);
}

static bool run_gpu(const RkInvocation *call, GError **error)
{
    g_autoptr(GRegex) regex =
        g_regex_new("^(?:block +" INDEX ")? *(?:thread +" INDEX ")?()$", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, call->arguments, 0, &match)) {
        return rk_fail(error, RK_ERROR_USAGE, USAGE);
    }
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    RkSelectGpuThread request = {*parts[1] ? parts[1] : NULL, *parts[2] ? parts[2] : NULL};
    rk_session_select_gpu_thread(call->session, call->ranks, &request, call->reply->answers);
    return true;
}

bool rk_list_gpu(const RkInvocation *call, const char *what, GError **error)
{
    static const struct {
        const char *name;
        RkListTopic topic;
    } topics[] = {
        {"kernels", RK_LIST_GPU_KERNELS},
        {"threads", RK_LIST_GPU_THREADS},
        {"devices", RK_LIST_GPU_DEVICES},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(topics); i++) {
        if (g_str_has_prefix(topics[i].name, what)) {
            rk_session_list(call->session, call->ranks, topics[i].topic, call->reply->answers);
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

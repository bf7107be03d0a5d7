#include "common/protocol/stacks_request.h"

#include "common/base/error.h"
#include "common/base/scoped.h"

#include <stddef.h>

static const RkField fields[] = {
    {"ranks", RK_FIELD_RANKS, offsetof(RkStacksRequest, ranks)},
    {"program", RK_FIELD_PATH, offsetof(RkStacksRequest, program)},
    {"samples", RK_FIELD_U32, offsetof(RkStacksRequest, samples), true},
    {"interval_us", RK_FIELD_I64, offsetof(RkStacksRequest, interval_us), true},
    {"timeout_us", RK_FIELD_I64, offsetof(RkStacksRequest, timeout_us), true},
    {"complete", RK_FIELD_BOOL, offsetof(RkStacksRequest, complete)},
    {"locals", RK_FIELD_BOOL, offsetof(RkStacksRequest, locals)},
    {"no_pause", RK_FIELD_BOOL, offsetof(RkStacksRequest, no_pause)},
    {"debuginfod", RK_FIELD_BOOL, offsetof(RkStacksRequest, debuginfod)},
    {"asks_gpus", RK_FIELD_BOOL, offsetof(RkStacksRequest, asks_gpus)},
    {"key", RK_FIELD_TEXT, offsetof(RkStacksRequest, key)},
    {"is_part", RK_FIELD_BOOL, offsetof(RkStacksRequest, is_part)},
    {"wants_hints", RK_FIELD_BOOL, offsetof(RkStacksRequest, wants_hints)},
    {NULL},
};

RkStacksRequest *rk_stacks_request_new(void)
{
    RkStacksRequest *request = g_new(RkStacksRequest, 1);
    *request = (RkStacksRequest){
        .pids = g_array_new(false, false, sizeof(pid_t)),
        .cores = g_ptr_array_new_with_free_func(g_free),
        .samples = 1,
        .interval_us = 500 * G_TIME_SPAN_MILLISECOND,
        .timeout_us = 10 * G_TIME_SPAN_SECOND,
    };
    return request;
}

void rk_stacks_request_free(RkStacksRequest *request)
{
    if (request) {
        g_array_unref(request->pids);
        g_ptr_array_unref(request->cores);
        rk_rank_set_free(request->ranks);
        g_free(request->program);
        g_free(request);
    }
}

json_t *rk_stacks_request_to_json(const RkStacksRequest *request)
{
    json_t *json = rk_fields_to_json(fields, request), *pids = json_array(), *cores = json_array();
    for (size_t i = 0; i < request->pids->len; i++) {
        json_array_append_new(pids, json_integer(g_array_index(request->pids, pid_t, i)));
    }
    RK_FOREACH (const char, path, request->cores) {
        json_array_append_new(cores, rk_json_from_path(path));
    }
    json_object_set_new(json, "pids", pids);
    json_object_set_new(json, "cores", cores);
    return json;
}

static bool read_pid(const json_t *json, void *pids, GError **error)
{
    pid_t pid = (pid_t)json_integer_value(json);
    g_array_append_val(pids, pid);
    return pid > 0 || rk_fail(error, RK_ERROR_FORMAT, "not a process id");
}

static bool read_core(const json_t *json, void *cores, GError **error)
{
    char *path = rk_json_to_path(json);
    g_ptr_array_add(cores, path);
    return path || rk_fail(error, RK_ERROR_FORMAT, "not a path");
}

RkStacksRequest *rk_stacks_request_from_json(const json_t *json, GError **error)
{
    g_autoptr(RkStacksRequest) request = rk_stacks_request_new();
    bool ok = rk_fields_from_json(fields, json, request, error) &&
              rk_json_read_list(json, "pids", read_pid, request->pids, error) &&
              rk_json_read_list(json, "cores", read_core, request->cores, error);
    return ok ? g_steal_pointer(&request) : NULL;
}

bool rk_request_check_ranks(const RkRankSet *ranks, uint32_t size, GError **error)
{
    uint32_t beyond = ranks ? rk_rank_set_next(ranks, size) : RK_NO_RANK;
    return beyond == RK_NO_RANK ||
           rk_fail(error, RK_ERROR_USAGE, "--ranks names rank %u, but the job's last rank is %u",
                   beyond, size - 1);
}

#include "session/stacks.h"

#include "agent/connection.h"
#include "base/error.h"
#include "session/local_agent.h"
#include "target/core_file.h"
#include "verdict/verdict.h"

#include <string.h>

// What one process's debug files may take to load, or to download.
#define LOADING_PATIENCE_US G_TIME_SPAN_MINUTE
#define DOWNLOAD_PATIENCE_US (10 * G_TIME_SPAN_MINUTE)

static int compare_paths(gconstpointer a, gconstpointer b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static bool add_folder(RkStacksRequest *request, const char *folder, GError **error)
{
    g_autoptr(GDir) dir = g_dir_open(folder, 0, error);
    if (!dir) {
        return false;
    }
    size_t before = request->cores->len;
    for (const char *name; (name = g_dir_read_name(dir));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR) && rk_core_is_core_file(path)) {
            g_ptr_array_add(request->cores, g_steal_pointer(&path));
        }
    }
    g_ptr_array_sort(request->cores, compare_paths);
    return request->cores->len > before ||
           rk_fail(error, RK_ERROR_TARGET,
                   "there is no core file that you can read in %s; unpack compressed ones first",
                   folder);
}

bool rk_stacks_add_target(RkStacksRequest *request, const char *target, GError **error)
{
    guint64 number;
    if (g_ascii_string_to_unsigned(target, 10, 1, G_MAXINT32, &number, NULL)) {
        pid_t pid = (pid_t)number;
        g_array_append_val(request->pids, pid);
    } else if (g_file_test(target, G_FILE_TEST_IS_DIR)) {
        if (!add_folder(request, target, error)) {
            return false;
        }
    } else if (g_file_test(target, G_FILE_TEST_IS_REGULAR)) {
        g_ptr_array_add(request->cores, g_strdup(target));
    } else {
        return rk_fail(error, RK_ERROR_USAGE,
                       "'%s' is neither a process id, a core file nor a folder of them", target);
    }
    return !request->pids->len || !request->cores->len ||
           rk_fail(error, RK_ERROR_USAGE, "name either processes or core files, not both");
}

static json_t *await_answer(int fd, const RkStacksRequest *request, GError **error)
{
    int64_t patience_us = 2 * request->timeout_us + request->interval_us +
                          (request->debuginfod ? DOWNLOAD_PATIENCE_US : LOADING_PATIENCE_US);
    for (;;) {
        g_autoptr(GError) failure = NULL;
        g_autoptr(json_t) message =
            rk_channel_receive(fd, g_get_monotonic_time() + patience_us, &failure);
        if (!message) {
            bool is_late = g_error_matches(failure, RK_ERROR, RK_ERROR_TIMEOUT);
            g_set_error(error, RK_ERROR, failure->code, "the agent %s; the job is unharmed",
                        is_late ? "stopped answering, as it would on a hung file system"
                                : "ended without an answer");
            return NULL;
        }
        if (rk_message_propagate_error(message, error)) {
            return NULL;
        }
        if (!rk_message_is(message, "progress")) {
            return g_steal_pointer(&message);
        }
    }
}

static json_t *ask_agent(const char *type, const RkStacksRequest *request, GError **error)
{
    g_autoptr(RkLocalAgent) agent = rk_local_agent_start(error);
    if (!agent) {
        return NULL;
    }
    json_t *message = rk_stacks_request_to_json(request);
    json_object_set_new(message, "type", json_string(type));
    return rk_channel_send(agent->fd, message, error) ? await_answer(agent->fd, request, error)
                                                      : NULL;
}

RkReport *rk_stacks_collect(const RkStacksRequest *request, GError **error)
{
    g_autoptr(json_t) answer = ask_agent("stacks", request, error);
    RkReport *report = rk_message_to_report(answer, error);
    // A run that holds the job has concluded already, from more than the stacks.
    if (report && !report->outcome) {
        rk_report_conclude(report);
    }
    return report;
}

bool rk_stacks_release(const RkStacksRequest *request, GError **error)
{
    g_autoptr(json_t) answer = ask_agent("release", request, error);
    return answer != NULL;
}

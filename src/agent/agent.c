#include "agent/agent.h"

#include "agent/core_reader.h"
#include "base/error.h"
#include "base/scoped.h"
#include "model/report_json.h"
#include "net/channel.h"
#include "target/pause.h"

#include <signal.h>

#define PROGRESS_PERIOD_US (200 * G_TIME_SPAN_MILLISECOND)

typedef struct {
    int fd;
    int64_t last_sent_us;
} Connection;

static void send_progress(void *data)
{
    Connection *connection = data;
    if (g_get_monotonic_time() > connection->last_sent_us + PROGRESS_PERIOD_US) {
        rk_channel_send(connection->fd, json_pack("{s:s}", "type", "progress"), NULL);
        connection->last_sent_us = g_get_monotonic_time();
    }
}

static bool copy_threads(GPtrArray *snapshots, const RkStacksRequest *request,
                         void *data G_GNUC_UNUSED, GError **error)
{
    if (!request->no_pause) {
        return rk_pause_and_copy(snapshots, request->timeout_us, error);
    }
    RK_FOREACH (RkSnapshot, snapshot, snapshots) {
        if (!snapshot->obstacle.cause) {
            rk_snapshot_copy_without_pause(snapshot);
        }
    }
    return true;
}

static RkReport *answer_stacks(const json_t *message, Connection *connection, GError **error)
{
    g_autoptr(RkStacksRequest) request = rk_stacks_request_from_json(message, error);
    if (!request) {
        return NULL;
    }
    // libdwfl obeys this variable unasked, and by default waits 90 s for a dead server per module.
    if (!request->debuginfod) {
        g_unsetenv("DEBUGINFOD_URLS");
    }
    g_setenv("DEBUGINFOD_TIMEOUT", "5", false);

    RkSamplerOps ops = {copy_threads, send_progress, connection};
    g_autoptr(RkStackReader) reader = rk_stack_reader_new(request->program);
    if (request->cores->len > 0) {
        return rk_read_cores(request, reader, &ops, error);
    }
    g_autoptr(RkJob) job = rk_job_find(request->pids, request->program, error);
    return job ? rk_sample_job(job, request, reader, &ops, error) : NULL;
}

bool rk_agent_serve(int fd, GError **error)
{
    signal(SIGCHLD, SIG_DFL); // If it is ignored, the kernel does not announce a tracee's stops.
    Connection connection = {fd, g_get_monotonic_time()};
    g_autoptr(json_t) message =
        rk_channel_receive(fd, g_get_monotonic_time() + G_TIME_SPAN_MINUTE, error);
    if (!message) {
        return false;
    }
    g_autoptr(GError) failure = NULL;
    g_autoptr(RkReport) report = answer_stacks(message, &connection, &failure);
    return rk_channel_send(
        fd,
        report ? json_pack("{s:s, s:o}", "type", "report", "report", rk_report_to_json(report))
               : rk_message_from_error(failure),
        error);
}

#include "node/agent/hosted_debugger.h"

#include "common/base/scoped.h"
#include "common/net/channel.h"
#include "common/protocol/stacks_request.h"
#include "node/agent/agent.h"
#include "node/agent/tracer_handoff.h"
#include "node/target/yama.h"

#include <glib-unix.h>
#include <sys/socket.h>

#define START_PATIENCE_US (30 * G_TIME_SPAN_SECOND)

// It must outlive the run, to take its breakpoints out.
static void leave_session(gpointer unused G_GNUC_UNUSED)
{
    setsid();
}

void rk_hosted_debugger_start(int fd, const json_t *request)
{
    const json_t *variables = json_object_get(request, "environment");
    g_auto(GStrv) environment = g_new0(char *, json_array_size(variables) + 1);
    for (size_t i = 0; i < json_array_size(variables) && (i == 0 || environment[i - 1]); i++) {
        environment[i] = rk_json_to_path(json_array_get(variables, i));
    }
    g_autofree char *folder = rk_json_to_path(json_object_get(request, "folder"));
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    // The tracer collects it. If it does not start, the other end sees the channel close.
    if (self) {
        g_spawn_async_with_pipes_and_fds(
            folder, (const char *[]){self, "agent", NULL}, (const char *const *)environment,
            G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL,
            leave_session, NULL, -1, -1, -1, &fd, &(int){RK_AGENT_FD}, 1, NULL, NULL, NULL, NULL,
            NULL);
    }
}

// Returns a connection to the run that holds the job, if some rank admits only that. Else -1.
static int connect_if_refused(const json_t *attach)
{
    g_autoptr(RkStacksRequest) what =
        rk_yama_is_present() ? rk_stacks_request_from_json(attach, NULL) : NULL;
    g_autoptr(RkJob) job = what && what->cores->len == 0
                               ? rk_job_find(what->pids, what->key, what->program, NULL)
                               : NULL;
    for (size_t i = 0; job && i < job->members->len; i++) {
        if (!rk_may_trace(((const RkMember *)job->members->pdata[i])->pid)) {
            return rk_handoffs_connect(job);
        }
    }
    return -1;
}

static json_t *make_host_request(void)
{
    json_t *variables = json_array();
    for (char **variable = environ; *variable; variable++) {
        json_array_append_new(variables, rk_json_from_path(*variable));
    }
    g_autofree char *folder = g_get_current_dir();
    return json_pack("{s:s, s:o, s:o}", "type", "host", "environment", variables, "folder",
                     rk_json_from_path(folder));
}

// Brings the new agent to where this one is. This one still has the session's address.
static bool hand_over(int fd, const json_t *watch, const json_t *attach)
{
    json_t *greeting = json_deep_copy(watch);
    json_object_set_new(greeting, "address",
                        json_sprintf("%s-hosted", rk_message_text(watch, "address")));
    json_object_set_new(greeting, "hosted", json_true());
    bool is_asked = rk_channel_send(fd, make_host_request(), NULL);
    g_autoptr(json_t) answer =
        rk_channel_send(fd, greeting, NULL) && is_asked
            ? rk_channel_receive(fd, g_get_monotonic_time() + START_PATIENCE_US, NULL)
            : NULL;
    return rk_message_is(answer, "watching") && rk_channel_send(fd, json_deep_copy(attach), NULL);
}

// Copies from the first of two sockets to the second, and then passes the end of the stream on.
static gpointer copy_stream(gpointer data)
{
    const int *ends = data;
    char bytes[BUFSIZ];
    // What cannot be delivered is still read, so that the sender never waits.
    for (ssize_t size; (size = read(ends[0], bytes, sizeof bytes)) > 0;) {
        send(ends[1], bytes, size, MSG_NOSIGNAL);
    }
    shutdown(ends[1], SHUT_WR);
    return NULL;
}

bool rk_hosted_debugger_serve(const RkConnection *connection, const json_t *watch,
                              const json_t *attach)
{
    rk_autofd int fd = json_object_get(watch, "hosted") ? -1 : connect_if_refused(attach);
    if (fd < 0 || !hand_over(fd, watch, attach)) {
        return false;
    }
    g_unix_set_fd_nonblocking(fd, false, NULL);
    g_unix_set_fd_nonblocking(connection->fd, false, NULL);
    int requests[] = {connection->fd, fd};
    GThread *thread = g_thread_new("requests", copy_stream, requests);
    copy_stream((int[]){fd, connection->fd});
    shutdown(connection->fd, SHUT_RD);
    g_thread_join(thread);
    return true;
}

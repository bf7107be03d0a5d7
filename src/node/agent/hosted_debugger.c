#include "node/agent/hosted_debugger.h"

#include "common/base/hung_files.h"
#include "common/base/scoped.h"
#include "node/agent/handoff_client.h"
#include "node/target/yama.h"

#include <sys/socket.h>

#define START_PATIENCE_US (30 * G_TIME_SPAN_SECOND)

// Returns a connection to the run that holds the job, if some rank admits only that run. Else -1.
static int connect_if_refused(const RkStacksRequest *what)
{
    g_autoptr(RkJob) job = rk_yama_is_present() && what->cores->len == 0
                               ? rk_job_find(what->pids, what->key, what->program, NULL)
                               : NULL;
    for (size_t i = 0; job && i < job->members->len; i++) {
        if (!rk_may_trace(((const RkMember *)job->members->pdata[i])->pid)) {
            return rk_handoff_connect(job);
        }
    }
    return -1;
}

// Starts the hosted agent, and repeats the @watch request for it. That needs another address, since
// this agent still listens at the session's.
static bool start_hosted_agent(int fd, RkWatchRequest watch)
{
    g_autofree char *folder = rk_current_folder();
    G_GNUC_UNUSED g_autofree char *address = watch.address =
        g_strconcat(watch.address, "-hosted", NULL);
    watch.is_hosted = true;
    bool is_asked =
        rk_channel_send(fd, rk_message_pack_external_request(&rk_host_request_schema,
                                                             &(RkHostRequest){environ, folder})) &&
        rk_channel_send(fd, rk_message_pack_external_request(&rk_watch_request_schema, &watch));
    g_autoptr(RkMessage) reply =
        is_asked ? rk_channel_receive(fd, g_get_monotonic_time() + START_PATIENCE_US, NULL) : NULL;
    return rk_message_has_type(reply, &rk_watching_schema);
}

// A task, which ends when the hosted agent does. What cannot be delivered is still read, so that
// the hosted agent never waits.
static void pass_to_front_end(void *data)
{
    RkRequestServer *server = data;
    for (RkMessage *message;
         (message = rk_channel_receive(server->delegate->fd, RK_NO_DEADLINE, NULL));) {
        rk_connection_send(server->connection, message);
        rk_task_yield();
    }
}

bool rk_hosted_debugger_serve(const RkServedRequest *attach, const RkStacksRequest *job)
{
    RkRequestServer *server = attach->server;
    rk_autofd int fd = server->watch->is_hosted ? -1 : connect_if_refused(job);
    if (fd < 0 || !start_hosted_agent(fd, *server->watch) ||
        !rk_channel_send(fd, rk_message_copy(attach->message))) {
        return false;
    }
    RkConnection hosted = {fd};
    server->delegate = &hosted;
    if (server->is_closed) {
        shutdown(fd, SHUT_WR); // The front end has gone in the meantime.
    }
    // A task of its own is out of reach of this request's cancellation.
    rk_task_join(rk_task_start(pass_to_front_end, server));
    server->delegate = NULL;
    rk_lock_release(rk_lock_take(&hosted.write_lock));
    rk_request_server_close(server);
    return true;
}

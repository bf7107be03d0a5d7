#include "front_end/watch/control_socket.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/net/local_socket.h"
#include "node/agent/run_client.h"

#include <sys/socket.h>

#define PROGRESS_PERIOD_US G_TIME_SPAN_SECOND

// Another invocation of Rankle, which waits for a reply.
typedef struct {
    RkWatch *watch;
    RkNode *node;            // On which it has asked.
    RkConnection connection; // Its descriptor is -1 unless that is this host.
} Client;

int rk_control_socket_listen(const RkWatch *watch, GError **error)
{
    if (!rk_watch_is_on(watch)) {
        g_set_error(error, RK_ERROR, RK_ERROR_SYSTEM, "the agent on this host has ended");
        return -1;
    }
    g_autofree char *address = rk_run_client_address(watch->agents->local_node->local->pid);
    return rk_local_listen(address, SOCK_STREAM, error);
}

static RkReport *sample(RkWatch *watch, RkNode *node, const RkRunRequest *request, GError **error)
{
    g_autoptr(RkStacksRequest) options =
        rk_stacks_request_from_json(request->request.options, error);
    if (options && options->debuginfod) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE,
                    "`rankle run` holds this job, and does not keep it waiting for a server; leave "
                    "out --debuginfod, or use `rankle release` first");
        return NULL;
    }
    g_autoptr(RkMessage) reply =
        options ? rk_agents_call(watch->agents, node, &rk_locate_request_schema,
                                 &(RkLocateRequest){request->member}, RK_AGENT_PATIENCE_US, error)
                : NULL;
    const RkLocateReply *place = rk_message_read(reply, &rk_locate_reply_schema, error);
    return place ? rk_watch_sample(watch, place->job, options, &(RkSampleContext){0}, error) : NULL;
}

static void send_to_client(Client *client, RkMessage *message)
{
    if (client->connection.fd >= 0) {
        rk_connection_send(&client->connection, message);
    } else {
        rk_agents_send(client->watch->agents, client->node, message);
    }
}

static void reply(Client *client, RkMessage *message)
{
    send_to_client(client, rk_message_address(message, RK_MESSAGE_REPLY, 0));
}

// A task.
static void send_progress(void *client)
{
    for (;;) {
        rk_wait((RkWakeUp){.is_cancellable = true}, g_get_monotonic_time() + PROGRESS_PERIOD_US);
        if (rk_task_is_cancelled()) {
            return;
        }
        send_to_client(client, rk_run_client_progress());
    }
}

// Returns whether it has released the job.
static bool serve(Client *client, RkMessage *message)
{
    RkWatch *watch = client->watch;
    g_autoptr(GError) error = NULL;
    const RkRunRequest *request = rk_message_read(message, &rk_run_request_schema, &error);
    g_autoptr(RkReport) report = NULL;
    if (request && request->request.action != RK_JOB_RELEASE) {
        G_GNUC_UNUSED g_autoptr(RkTask) progress = rk_task_start(send_progress, client);
        report = sample(watch, client->node, request, &error);
    } else if (request && watch->is_debugger) {
        g_set_error(&error, RK_ERROR, RK_ERROR_USAGE,
                    "`rankle debug` holds that job; type `release` at its prompt");
    } else if (request) {
        rk_watch_dismiss(watch);
        // A client on another host gets this reply from its proxy, as the proxy ends.
        reply(client, rk_message_pack(&rk_done_schema, NULL));
        return true;
    }
    reply(client, report ? rk_message_from_report(report) : rk_message_pack_error(error));
    return false;
}

bool rk_control_socket_serve(int listener, RkWatch *watch)
{
    rk_autofd int fd = -1;
    g_autoptr(RkMessage) message = rk_run_client_accept(listener, &fd);
    return message && serve(&(Client){watch, watch->agents->local_node, {fd}}, message);
}

bool rk_control_socket_serve_remote(const RkNodeEvent *event, RkWatch *watch)
{
    return serve(&(Client){watch, event->node, {-1}}, event->message);
}

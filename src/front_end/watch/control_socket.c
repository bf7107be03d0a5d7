#include "front_end/watch/control_socket.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/net/local_socket.h"
#include "front_end/verdict/from_hosts.h"
#include "node/agent/run_client.h"

#include <sys/socket.h>

#define PROGRESS_PERIOD_US G_TIME_SPAN_SECOND

typedef struct {
    RkWatch *watch;
    RkNode *node; // On which it has asked.
    int fd;       // Its connection, if that is this host.
    int64_t told_us;
} Asker;

int rk_control_socket_listen(const RkWatch *watch, GError **error)
{
    g_autofree char *address = rk_run_client_address(watch->agents->home->local->pid);
    return rk_local_listen(address, SOCK_STREAM, error);
}

static RkReport *look(RkWatch *watch, RkNode *node, const json_t *message, GError **error)
{
    g_autoptr(RkStacksRequest) request = rk_stacks_request_from_json(message, error);
    if (request && request->debuginfod) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE,
                    "`rankle run` holds this job, and does not keep it waiting for a server; leave "
                    "out --debuginfod, or use `rankle release` first");
        return NULL;
    }
    g_autoptr(json_t) place =
        request ? rk_watch_call(watch, node,
                                json_pack("{s:s, s:I}", "type", "locate", "member",
                                          (json_int_t)rk_message_number(message, "member")),
                                error)
                : NULL;
    RkReport *report =
        place ? rk_watch_look(watch, rk_message_text(place, "job"), request, error) : NULL;
    if (report) {
        rk_report_suspect_hosts(report);
    }
    return report;
}

static void reply(const Asker *asker, json_t *answer)
{
    if (asker->fd >= 0) {
        rk_channel_send(asker->fd, answer, NULL);
    } else {
        rk_agents_tell(asker->watch->agents, asker->node,
                       json_pack("{s:s, s:o}", "type", "reply", "answer", answer));
    }
}

static void reassure(uint32_t answered G_GNUC_UNUSED, uint32_t asked G_GNUC_UNUSED, void *data)
{
    Asker *asker = data;
    if (g_get_monotonic_time() > asker->told_us + PROGRESS_PERIOD_US) {
        reply(asker, rk_message_new("progress"));
        asker->told_us = g_get_monotonic_time();
    }
}

static bool serve(Asker *asker, const json_t *message)
{
    RkWatch *watch = asker->watch;
    if (rk_message_is(message, "release") && watch->is_steering) {
        g_autoptr(GError) refusal =
            g_error_new(RK_ERROR, RK_ERROR_USAGE,
                        "`rankle debug` holds that job; type `release` at its prompt");
        reply(asker, rk_message_from_error(refusal));
        return false;
    }
    if (rk_message_is(message, "release")) {
        rk_watch_dismiss(watch);
        // Another host's asker hears it from its bridge, as that ends.
        reply(asker, rk_message_new("done"));
        return true;
    }
    g_autoptr(GError) error = NULL;
    watch->agents->progress = (RkProgress){reassure, asker};
    g_autoptr(RkReport) report = look(watch, asker->node, message, &error);
    watch->agents->progress = (RkProgress){0};
    reply(asker, report ? rk_message_from_report(report) : rk_message_from_error(error));
    return false;
}

bool rk_control_socket_serve(int listener, RkWatch *watch)
{
    rk_autofd int fd = -1;
    g_autoptr(json_t) message = rk_run_client_accept(listener, &fd);
    return message && serve(&(Asker){watch, watch->agents->home, fd}, message);
}

bool rk_control_socket_serve_remote(const RkNews *news, RkWatch *watch)
{
    return serve(&(Asker){watch, news->node, -1}, json_object_get(news->message, "request"));
}

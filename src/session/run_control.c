#include "session/run_control.h"

#include "agent/relay.h"
#include "base/error.h"
#include "base/scoped.h"
#include "net/local_socket.h"

#include <sys/socket.h>

#define REQUEST_PATIENCE_US (2 * G_TIME_SPAN_SECOND)

int rk_run_control_listen(const RkWatch *watch, GError **error)
{
    g_autofree char *address = rk_relay_address(watch->agent->pid);
    return rk_local_listen(address, SOCK_STREAM, error);
}

static RkReport *look(RkWatch *watch, const json_t *message, GError **error)
{
    g_autoptr(RkStacksRequest) request = rk_stacks_request_from_json(message, error);
    if (request && request->debuginfod) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE,
                    "`rankle run` holds this job, and does not keep it waiting for a server; leave "
                    "out --debuginfod, or use `rankle release` first");
        return NULL;
    }
    g_autoptr(json_t) place =
        request ? rk_watch_call(watch,
                                json_pack("{s:s, s:I}", "type", "locate", "member",
                                          (json_int_t)rk_message_number(message, "member")),
                                error)
                : NULL;
    return place ? rk_watch_look(watch, rk_message_number(place, "job"), request, error) : NULL;
}

bool rk_run_control_serve(int listener, RkWatch *watch)
{
    pid_t peer;
    rk_autofd int fd = rk_local_accept(listener, &peer);
    g_autoptr(json_t) message =
        fd >= 0 ? rk_channel_receive(fd, g_get_monotonic_time() + REQUEST_PATIENCE_US, NULL) : NULL;
    // The greeting fails if the asker has given up meanwhile.
    if (!message || !rk_channel_send(fd, json_pack("{s:s}", "type", "progress"), NULL)) {
        return false;
    }
    if (rk_message_is(message, "release")) {
        rk_watch_dismiss_agent(watch);
        rk_channel_send(fd, json_pack("{s:s}", "type", "done"), NULL);
        return true;
    }
    g_autoptr(GError) error = NULL;
    RkConnection asker = {fd};
    watch->asker = &asker;
    g_autoptr(RkReport) report = look(watch, message, &error);
    watch->asker = NULL;
    rk_channel_send(fd, report ? rk_message_from_report(report) : rk_message_from_error(error),
                    NULL);
    return false;
}

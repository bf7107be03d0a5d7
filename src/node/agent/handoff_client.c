#include "node/agent/handoff_client.h"

#include "common/base/scoped.h"
#include "common/net/channel.h"
#include "common/net/local_socket.h"
#include "common/rank_interface/link.h"
#include "node/launchers/launcher.h"
#include "node/runtimes/environment.h"

#include <sys/socket.h>

// The run may first have to write a core file.
#define HANDOFF_PATIENCE_US (90 * G_TIME_SPAN_SECOND)

char *rk_handoff_socket_name(const char *address)
{
    return g_strconcat(address, "-handoff", NULL);
}

int rk_handoff_connect(const RkJob *job)
{
    RK_FOREACH (const RkMember, member, job->members) {
        g_autoptr(GBytes) environment = rk_environment_read(member->pid);
        const char *address = rk_environment_get(environment, RK_LINK_VARIABLE);
        if (address) {
            g_autofree char *name = rk_handoff_socket_name(address);
            return rk_local_connect(name, SOCK_STREAM);
        }
    }
    return -1;
}

static RkMessage *make_request(const RkJob *job)
{
    RkHandoffList request = {0};
    RK_FOREACH (const RkMember, member, job->members) {
        RkHandoffProcess *process =
            rk_schema_list_add(&rk_handoff_process_schema, &request.processes);
        process->pid = member->pid;
    }
    RkMessage *message = rk_message_pack_external_request(&rk_handoff_list_schema, &request);
    rk_schema_clear(&rk_handoff_list_schema, &request);
    return message;
}

RkHandoffList *rk_handoff_request(const RkJob *job, int *connection, GError **error)
{
    *connection = rk_handoff_connect(job);
    g_autoptr(RkMessage) reply =
        *connection >= 0 && rk_channel_send(*connection, make_request(job))
            ? rk_channel_receive(*connection, g_get_monotonic_time() + HANDOFF_PATIENCE_US, NULL)
            : NULL;
    return reply ? rk_schema_copy(&rk_handoff_list_schema,
                                  rk_message_read(reply, &rk_handoff_list_schema, error))
                 : g_new0(RkHandoffList, 1);
}

RkHandoffProcess rk_handoff_find(const RkHandoffList *handoff, pid_t pid)
{
    RK_FOREACH (const RkHandoffProcess, process, handoff->processes) {
        if (process->pid == pid) {
            return *process;
        }
    }
    return (RkHandoffProcess){0};
}

#include "rank/preload/link.h"

#include "common/rank_interface/link.h"
#include "rank/preload/early_text.h"
#include "rank/preload/fallback_state.h"
#include "rank/preload/join.h"
#include "rank/preload/record_gate.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

// Kept from the start, since a program may clear its environment.
static struct sockaddr_un agent_address = {.sun_family = AF_UNIX};
static size_t agent_address_bytes;
static uint64_t hook_address;
static bool wants_post_mortem;
static RkLinkPlace place;

static void find_agent(char **environment)
{
    const char *at = rk_variable_find(environment, RK_LINK_VARIABLE "=");
    size_t length = 1; // An abstract name begins with a zero byte.
    while (at && *at && length < sizeof agent_address.sun_path) {
        agent_address.sun_path[length++] = *at++;
    }
    agent_address_bytes = at ? offsetof(struct sockaddr_un, sun_path) + length : 0;
}

static bool connect_to_agent(long fd, pid_t *agent)
{
    struct timeval timeout = {.tv_sec = RK_LINK_PATIENCE_S};
    syscall(SYS_setsockopt, fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    syscall(SYS_setsockopt, fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    struct ucred peer = {0};
    socklen_t size = sizeof peer;
    bool is_connected =
        TEMP_FAILURE_RETRY(syscall(SYS_connect, fd, &agent_address, agent_address_bytes)) == 0 &&
        syscall(SYS_getsockopt, fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0;
    *agent = peer.pid;
    return is_connected && peer.uid == geteuid();
}

typedef enum {
    NO_AGENT,
    NO_REPLY,
    REPLY,
    DEBUG_REPLY,
} Response;

static Response await_reply(long fd)
{
    for (RkLinkPlace reply; TEMP_FAILURE_RETRY(syscall(SYS_read, fd, &reply, sizeof reply)) > 0;) {
        if (reply.kind == RK_LINK_WANTS_POST_MORTEM) {
            wants_post_mortem = true;
        } else if (reply.kind == RK_LINK_PLACE) {
            place = reply;
        } else if (reply.kind != RK_LINK_WAIT) {
            return reply.kind == RK_LINK_DEBUG ? DEBUG_REPLY : REPLY;
        }
    }
    return NO_REPLY;
}

// Yama then lets @tracer and its descendants trace this process, in place of any tracer that was
// named before.
static void set_ptracer(pid_t tracer)
{
    int saved_errno = errno;
    syscall(SYS_prctl, PR_SET_PTRACER, (unsigned long)tracer, 0, 0, 0);
    errno = saved_errno;
}

// A control message with room for one descriptor.
typedef union {
    struct cmsghdr header;
    int words[CMSG_SPACE(sizeof(int)) / sizeof(int)];
} Rights;

// @passed is a descriptor to send along, or -1. With one, no reply is waited for. @admits_agent
// names the agent to Yama as this process's tracer.
static Response send_message(RkLinkMessage message, int passed, bool admits_agent)
{
    Rights rights = {.words = {0}};
    rights.header = (struct cmsghdr){CMSG_LEN(sizeof passed), SOL_SOCKET, SCM_RIGHTS};
    rights.words[CMSG_LEN(0) / sizeof(int)] = passed;
    struct msghdr envelope = {
        .msg_iov = &(struct iovec){&message, sizeof message},
        .msg_iovlen = 1,
        .msg_control = passed < 0 ? NULL : &rights,
        .msg_controllen = passed < 0 ? 0 : sizeof rights,
    };
    int saved_errno = errno;
    message.tid = (int32_t)syscall(SYS_gettid);
    message.python_hook = hook_address;
    message.fallback = (uintptr_t)&rk_fallback;
    pid_t agent = 0;
    long fd =
        agent_address_bytes ? syscall(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0) : -1;
    Response response = fd >= 0 && connect_to_agent(fd, &agent) ? NO_REPLY : NO_AGENT;
    // An agent outside the process's PID namespace has no id here, and cannot be named.
    if (response == NO_REPLY && admits_agent && agent > 0) {
        set_ptracer(agent);
    }
    // An agent that holds one rank for the user takes no call of another until the debugger comes.
    if (response == NO_REPLY && message.kind == RK_LINK_POST_MORTEM) {
        static const struct timeval forever;
        syscall(SYS_setsockopt, fd, SOL_SOCKET, SO_RCVTIMEO, &forever, sizeof forever);
    }
    if (response == NO_REPLY &&
        TEMP_FAILURE_RETRY(syscall(SYS_sendmsg, fd, &envelope, MSG_NOSIGNAL)) > 0 && passed < 0) {
        response = await_reply(fd);
    }
    if (fd >= 0) {
        syscall(SYS_close, fd);
    }
    errno = saved_errno;
    return response;
}

// The program, or MPI for its shared-memory transport, may have allowed tracing already, and naming
// the agent would undo that. Without Yama there is nothing to undo.
static bool must_admit_agent(void)
{
    int saved_errno = errno;
    bool has_yama = syscall(SYS_faccessat, AT_FDCWD, RK_LINK_YAMA_FOLDER, F_OK) == 0;
    errno = saved_errno;
    return !has_yama || send_message((RkLinkMessage){RK_LINK_ACCESS}, -1, false) != REPLY;
}

static Response notify_agent(RkLinkMessage message, int passed)
{
    return agent_address_bytes ? send_message(message, passed, must_admit_agent()) : NO_AGENT;
}

static RkProcessRole to_role(Response response)
{
    return response == DEBUG_REPLY ? RK_ROLE_DEBUGGED
           : response == REPLY     ? RK_ROLE_WATCHED
                                   : RK_ROLE_NO_RANK;
}

RkProcessRole rk_link_register(char **environment, const void *python_hook)
{
    find_agent(environment);
    if (!agent_address_bytes) {
        return RK_ROLE_NO_RANK;
    }
    hook_address = (uintptr_t)python_hook;
    bool admits_agent = must_admit_agent();
    RkLinkMessage hello = {RK_LINK_HELLO, rk_record_gate_is_armed(environment)};
    Response response = send_message(hello, -1, admits_agent);
    if (response == NO_AGENT && rk_join_run(environment)) {
        admits_agent = must_admit_agent();
        response = send_message(hello, -1, admits_agent);
    }
    if (response == NO_REPLY && admits_agent) {
        set_ptracer(0);
    }
    return to_role(response);
}

// Sends @message, and receives the reply into @envelope. Returns the reply's size, or 0.
static size_t ask(RkLinkMessage message, struct msghdr *envelope)
{
    pid_t agent;
    long fd =
        agent_address_bytes ? syscall(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0) : -1;
    bool is_sent = fd >= 0 && connect_to_agent(fd, &agent) &&
                   TEMP_FAILURE_RETRY(syscall(SYS_sendto, fd, &message, sizeof message,
                                              MSG_NOSIGNAL, NULL, 0)) > 0;
    long size =
        is_sent ? TEMP_FAILURE_RETRY(syscall(SYS_recvmsg, fd, envelope, MSG_CMSG_CLOEXEC)) : 0;
    if (fd >= 0) {
        syscall(SYS_close, fd);
    }
    return size > 0 ? (size_t)size : 0;
}

int rk_link_fetch_library(const char *name)
{
    static const char *const names[] = RK_LINK_LIBRARIES;
    Rights rights = {.words = {0}};
    struct msghdr envelope = {.msg_iov = &(struct iovec){&(char){0}, 1},
                              .msg_iovlen = 1,
                              .msg_control = &rights,
                              .msg_controllen = sizeof rights};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (rk_early_is_among(name, rk_early_length(name), names[i]) &&
            ask((RkLinkMessage){RK_LINK_LIBRARY, (uint8_t)i}, &envelope) &&
            rights.header.cmsg_type == SCM_RIGHTS) {
            return rights.words[CMSG_LEN(0) / sizeof(int)];
        }
    }
    return -1;
}

bool rk_link_fetch_identity(char *text, size_t room)
{
    struct msghdr envelope = {.msg_iov = &(struct iovec){text, room - 1}, .msg_iovlen = 1};
    size_t length = ask((RkLinkMessage){RK_LINK_IDENTITY}, &envelope);
    text[length] = '\0';
    return length > 0 && !(envelope.msg_flags & MSG_TRUNC);
}

const RkLinkPlace *rk_link_place(void)
{
    return place.kind ? &place : NULL;
}

void rk_link_announce_fork(void)
{
    // A new process has named no tracer yet.
    send_message((RkLinkMessage){RK_LINK_FORK}, -1, true);
}

RkProcessRole rk_link_announce_member(RkLinkHint hint, bool is_ending)
{
    return to_role(notify_agent((RkLinkMessage){RK_LINK_MEMBER, is_ending, .hint = hint}, -1));
}

void rk_link_share_ledger(int fd)
{
    notify_agent((RkLinkMessage){RK_LINK_LEDGER}, fd);
}

void rk_link_share_exception(int fd, bool is_of_thread)
{
    send_message((RkLinkMessage){RK_LINK_RAISE, is_of_thread}, fd, false);
}

bool rk_link_wants_post_mortem(void)
{
    return wants_post_mortem;
}

bool rk_link_offer_post_mortem(bool is_child)
{
    return wants_post_mortem &&
           notify_agent((RkLinkMessage){RK_LINK_POST_MORTEM, is_child}, -1) == DEBUG_REPLY;
}

void rk_link_announce_abort(void)
{
    notify_agent((RkLinkMessage){RK_LINK_ABORT}, -1);
}

void rk_link_announce_failure(int status)
{
    notify_agent((RkLinkMessage){RK_LINK_ABORT, status, .is_failure = true}, -1);
}

void rk_link_leave(int status)
{
    notify_agent((RkLinkMessage){RK_LINK_LEAVE, status}, -1);
}

void rk_link_announce_privileged_exec(bool has_failed)
{
    send_message((RkLinkMessage){RK_LINK_PRIVILEGED_EXEC, has_failed}, -1, false);
}

void rk_link_recall_agent(void)
{
    notify_agent((RkLinkMessage){RK_LINK_RECALL}, -1);
}

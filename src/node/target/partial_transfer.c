#include "node/target/partial_transfer.h"

#include "node/target/descriptor.h"
#include "node/target/detour.h"
#include "node/target/interrupted_call.h"
#include "node/target/memory.h"

#include <errno.h>
#include <limits.h>
#include <linux/aio_abi.h>
#include <sys/socket.h>
#include <sys/syscall.h>

enum {
    MAX_BYTES = INT_MAX - RK_PAGE_BYTES + 1, // The kernel never moves more in one call.
    ERESTARTSYS = 512,
};

// What the arguments of the call for the rest point to. Unused pieces are not copied.
typedef struct {
    RkTimeoutData timeout;
    struct msghdr message;
    struct iovec pieces[IOV_MAX];
} RestData;

// The call for the rest, while it is being made from the call that was cut.
typedef struct {
    pid_t pid;
    const struct user_regs_struct *kernel;
    RkSystemCall call; // Its result is the count so far.
    size_t n_pieces;
    RestData data;
    bool has_stale_error; // The socket has an error that the thread must first clear.
} Rest;

typedef struct {
    long number;
    // Tests whether the call would wait until all is done. NULL if it always does.
    bool (*waits_for_all)(pid_t pid, int fd, uint64_t flags);
    // Changes the arguments, from the one at @position on. Returns false if nothing is left to do.
    bool (*skip_done_part)(Rest *rest, unsigned position);
    unsigned position;
    unsigned flags;         // The position of the MSG_ flags, or 0.
    bool has_total_timeout; // Else a timeout begins anew whenever the call makes progress.
} Entry;

static bool sends_all(pid_t pid, int fd, uint64_t flags)
{
    mode_t type = rk_descriptor_type(pid, fd);
    return !(flags & MSG_DONTWAIT) && (type == S_IFIFO || type == S_IFSOCK) &&
           rk_descriptor_blocks(pid, fd);
}

// Into a pipe, sendfile() moves only what fits.
static bool copies_all(pid_t pid, int fd, G_GNUC_UNUSED uint64_t flags)
{
    mode_t type = rk_descriptor_type(pid, fd);
    return type == S_IFREG || (type == S_IFSOCK && rk_descriptor_blocks(pid, fd));
}

static bool receives_all(pid_t pid, int fd, uint64_t flags)
{
    return flags & MSG_WAITALL && !(flags & (MSG_DONTWAIT | MSG_PEEK)) &&
           rk_descriptor_blocks(pid, fd) && rk_descriptor_is_stream_socket(pid, fd);
}

static bool receives_all_messages(pid_t pid, int fd, uint64_t flags)
{
    return !(flags & (MSG_DONTWAIT | MSG_WAITFORONE | MSG_OOB | MSG_ERRQUEUE)) &&
           rk_descriptor_blocks(pid, fd);
}

static bool reads_all(pid_t pid, int fd, G_GNUC_UNUSED uint64_t flags)
{
    return rk_descriptor_is_endless(pid, fd);
}

static size_t data_bytes(const Rest *rest)
{
    return offsetof(RestData, pieces) + rest->n_pieces * sizeof(struct iovec);
}

// Returns where the member of RestData at @offset will lie. The number of pieces must be final.
static uint64_t locate(const Rest *rest, size_t offset)
{
    return rk_detour_locate_data(rest->kernel, data_bytes(rest)) + offset;
}

static bool skip_count(Rest *rest, unsigned position)
{
    uint64_t *count = &rest->call.arguments[position];
    *count = MIN(*count, MAX_BYTES) - rest->call.result;
    return (int64_t)*count > 0;
}

static bool skip_buffer(Rest *rest, unsigned position)
{
    rest->call.arguments[position] += rest->call.result;
    return skip_count(rest, position + 1);
}

// Reads the @count pieces at @address without their first @done bytes. Returns how many are left,
// or -1.
static ssize_t read_pieces(pid_t pid, uint64_t address, size_t count, size_t done,
                           struct iovec *pieces)
{
    if (count > IOV_MAX || !rk_memory_read_once(pid, address, pieces, count * sizeof *pieces)) {
        return -1;
    }
    size_t room = MAX_BYTES - MIN(done, MAX_BYTES);
    ssize_t n_left = 0;
    for (size_t i = 0; i < count; i++) {
        size_t skipped = MIN(done, pieces[i].iov_len),
               size = MIN(pieces[i].iov_len - skipped, room);
        done -= skipped;
        room -= size;
        if (size > 0) {
            pieces[n_left++] =
                (struct iovec){GSIZE_TO_POINTER((uintptr_t)pieces[i].iov_base + skipped), size};
        }
    }
    return n_left;
}

static bool skip_pieces(Rest *rest, uint64_t address, size_t count)
{
    ssize_t n_left = read_pieces(rest->pid, address, count, rest->call.result, rest->data.pieces);
    rest->n_pieces = MAX(n_left, 0);
    return n_left > 0;
}

static bool skip_vector(Rest *rest, unsigned position)
{
    uint64_t *arguments = &rest->call.arguments[position];
    bool has_rest = skip_pieces(rest, arguments[0], arguments[1]);
    arguments[0] = locate(rest, offsetof(RestData, pieces));
    arguments[1] = rest->n_pieces;
    return has_rest;
}

// Ancillary data has gone with the first bytes, and is left out.
static bool skip_message(Rest *rest, unsigned position)
{
    struct msghdr message;
    bool has_rest =
        rk_memory_read_once(rest->pid, rest->call.arguments[position], &message, sizeof message) &&
        skip_pieces(rest, (uintptr_t)message.msg_iov, message.msg_iovlen);
    rest->data.message =
        (struct msghdr){.msg_iov = GSIZE_TO_POINTER(locate(rest, offsetof(RestData, pieces))),
                        .msg_iovlen = rest->n_pieces};
    rest->call.arguments[position] = locate(rest, offsetof(RestData, message));
    return has_rest;
}

static bool skip_messages(Rest *rest, unsigned position, uint32_t limit)
{
    uint64_t *arguments = &rest->call.arguments[position];
    arguments[0] += rest->call.result * sizeof(struct mmsghdr);
    arguments[1] = MIN((uint32_t)arguments[1], limit) - rest->call.result;
    return (int64_t)arguments[1] > 0;
}

// On a stream socket, a message of which only a part was sent counts too. Later messages must not
// follow that part.
static bool skip_sent_messages(Rest *rest, unsigned position)
{
    struct mmsghdr last;
    return skip_messages(rest, position, IOV_MAX) &&
           rk_memory_read_once(rest->pid, rest->call.arguments[position] - sizeof last, &last,
                               sizeof last) &&
           (last.msg_hdr.msg_iovlen == 0 ||
            read_pieces(rest->pid, (uintptr_t)last.msg_hdr.msg_iov, last.msg_hdr.msg_iovlen,
                        last.msg_len, rest->data.pieces) == 0);
}

// After its first message recvmmsg() stores an error in the socket for the next call to return,
// even that it was interrupted. Reading the error clears it.
static bool skip_received_messages(Rest *rest, unsigned position)
{
    uint64_t timeout = rest->call.arguments[4];
    struct timespec left = {.tv_sec =
                                1}; // The kernel has written back what is left of the timeout.
    if (!skip_messages(rest, position, UINT32_MAX) ||
        (timeout && !rk_memory_read_once(rest->pid, timeout, &left, sizeof left)) ||
        (left.tv_sec == 0 && left.tv_nsec == 0)) {
        return false;
    }
    int error = 0;
    rest->has_stale_error = !rk_descriptor_read_socket_option(
        rest->pid, (int)rest->call.arguments[0], SO_ERROR, &error, sizeof error);
    return error == 0 || error == EINTR || error == ERESTARTSYS;
}

// The arguments are the least and the most number of events, and their array.
static bool skip_events(Rest *rest, unsigned position)
{
    uint64_t *arguments = &rest->call.arguments[position];
    arguments[0] -= rest->call.result;
    arguments[1] -= rest->call.result;
    arguments[2] += rest->call.result * sizeof(struct io_event);
    return (int64_t)arguments[0] > 0;
}

static bool skip_submissions(Rest *rest, unsigned position)
{
    bool has_rest = rk_uring_was_woken_early(&rest->call, rest->pid);
    rest->call.arguments[position] = 0;
    return has_rest;
}

static const Entry entries[] = {
    {SYS_write, sends_all, skip_buffer, 1},
    {SYS_writev, sends_all, skip_vector, 1},
    {SYS_sendto, sends_all, skip_buffer, 1, .flags = 3},
    {SYS_sendmsg, sends_all, skip_message, 1, .flags = 2},
    {SYS_sendmmsg, sends_all, skip_sent_messages, 1, .flags = 3},
    {SYS_sendfile, copies_all, skip_count, 3},
    {SYS_recvfrom, receives_all, skip_buffer, 1, .flags = 3, .has_total_timeout = true},
    {SYS_recvmsg, receives_all, skip_message, 1, .flags = 2, .has_total_timeout = true},
    {SYS_recvmmsg, receives_all_messages, skip_received_messages, 1, .flags = 3},
    {SYS_read, reads_all, skip_buffer, 1},
    {SYS_getrandom, NULL, skip_buffer, 0},
    {SYS_io_getevents, NULL, skip_events, 1, .has_total_timeout = true},
    {SYS_io_pgetevents, NULL, skip_events, 1, .has_total_timeout = true},
    {RK_CALL_IO_URING_ENTER, NULL, skip_submissions, RK_URING_TO_SUBMIT, .has_total_timeout = true},
};

static const Entry *find_entry(long number)
{
    for (size_t i = 0; i < G_N_ELEMENTS(entries); i++) {
        if (entries[i].number == number) {
            return &entries[i];
        }
    }
    return NULL;
}

bool rk_transfer_can_be_cut(const RkSystemCall *call, pid_t pid)
{
    const Entry *entry = find_entry(call->number);
    return entry && (!entry->waits_for_all ||
                     entry->waits_for_all(pid, (int)call->arguments[0],
                                          entry->flags ? call->arguments[entry->flags] : 0));
}

bool rk_transfer_may_be_short(const struct user_regs_struct *kernel)
{
    RkSystemCall call;
    return rk_system_call_from_kernel(kernel, &call) && find_entry(call.number) &&
           rk_arch_is_after_call(kernel) &&
           (call.result > 0 || (call.result == 0 && call.number == RK_CALL_IO_URING_ENTER));
}

// Gives the rest only the time that is left, if an argument can say so. Returns false if none is.
static bool shorten_timeout(Rest *rest, int64_t *since_us)
{
    int64_t now_us = g_get_monotonic_time();
    int64_t duration_us = rk_call_read_timeout(&rest->call, rest->pid).duration_us;
    int64_t left_us = *since_us + duration_us - now_us;
    if (duration_us >= 0 && left_us > 0 &&
        rk_call_shorten_timeout(&rest->call, rest->pid, left_us, &rest->data.timeout,
                                locate(rest, offsetof(RestData, timeout)))) {
        *since_us = now_us;
    }
    return duration_us < 0 || left_us > 0;
}

bool rk_transfer_continue(pid_t pid, struct user_regs_struct *kernel, uint64_t code,
                          int64_t *since_us)
{
    if (!rk_transfer_may_be_short(kernel)) {
        return false;
    }
    // If an earlier rest was cut in its turn, start from the program's own call and the whole
    // count.
    struct user_regs_struct own = *kernel;
    int64_t started_us = *since_us;
    rk_detour_end(pid, &own, &started_us);
    g_autofree Rest *rest = g_new0(Rest, 1);
    rest->pid = pid;
    rest->kernel = &own;
    rk_system_call_from_kernel(&own, &rest->call);
    const Entry *entry = find_entry(rest->call.number);
    if (!entry || !rk_transfer_can_be_cut(&rest->call, pid) ||
        !entry->skip_done_part(rest, entry->position)) {
        return false;
    }
    int64_t rest_since_us = entry->has_total_timeout ? started_us : g_get_monotonic_time();
    if ((entry->has_total_timeout && !shorten_timeout(rest, &rest_since_us)) ||
        !rk_detour_begin(pid, &own, code,
                         &(RkDetour){RK_DETOUR_ADD, rest->call, &rest->data, data_bytes(rest),
                                     .started_us = started_us})) {
        return false;
    }
    if (rest->has_stale_error) {
        rk_detour_read_socket_option(pid, &own, code, SO_ERROR);
    }
    *kernel = own;
    *since_us = rest_since_us;
    return true;
}

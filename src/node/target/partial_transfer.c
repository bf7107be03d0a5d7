#include "node/target/partial_transfer.h"

#include "node/target/descriptor.h"
#include "node/target/detour.h"
#include "node/target/interrupted_call.h"
#include "node/target/memory.h"
#include "node/target/proc.h"
#include "node/target/proc_syscall.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/aio_abi.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum {
    MAX_BYTES = INT_MAX - RK_PAGE_BYTES + 1, // The kernel never moves more in one call.
    MAX_PIECES = 16, // How many pieces of a vector are copied to the thread's stack.
    ERESTARTSYS = 512,
    REPLACED_FILE = 2, // The number of a real file is odd.
};

// What the arguments of the call for the rest point to. Unused pieces are not copied.
typedef struct {
    RkTimeoutData timeout;
    struct msghdr message;
    struct iovec pieces[MAX_PIECES];
} RestData;

// The call for the rest, while it is being made from the call that was cut.
typedef struct {
    pid_t pid;
    const struct user_regs_struct *kernel;
    RkSystemCall call; // Its result is the count so far.
    size_t limit;      // The most that the program's call may move in all.
    RkDetourKind kind;
    RkTransferStep step;
    size_t n_pieces;
    RestData data;
    bool has_polled;      // The thread comes from an RK_TRANSFER_POLL.
    bool has_stale_error; // The socket has an error that the thread must first clear.
} Rest;

typedef enum {
    OTHER,
    SENDS,    // Bytes, to a descriptor that may be a stream socket.
    RECEIVES, // The same from one.
} Direction;

typedef struct {
    long number;
    // Tests whether the call would wait until all is done. NULL if it has no descriptor to ask.
    bool (*waits_for_all)(pid_t pid, const RkSystemCall *call, uint64_t flags);
    // Changes the arguments, from the one at @position on. Returns false if nothing is left to do.
    bool (*skip_done_part)(Rest *rest, unsigned position);
    unsigned position;
    Direction direction;
    unsigned flags;         // The position of the flags, or 0.
    unsigned other_fd;      // The position of a second descriptor, or 0.
    bool has_total_timeout; // Else a timeout begins anew whenever the call makes progress.
} Entry;

static int first_fd(const RkSystemCall *call)
{
    return (int)call->arguments[0];
}

static bool sends_all(pid_t pid, const RkSystemCall *call, uint64_t flags)
{
    int fd = first_fd(call);
    mode_t type = rk_descriptor_type(pid, fd);
    return !(flags & MSG_DONTWAIT) &&
           (type == S_IFIFO || type == S_IFSOCK ||
            (type == S_IFCHR && rk_descriptor_is_terminal(pid, fd))) &&
           rk_descriptor_blocks(pid, fd);
}

// The last argument of preadv2() and pwritev2() holds RWF_ flags.
static uint64_t to_message_flags(const RkSystemCall *call)
{
    return call->arguments[5] & RWF_NOWAIT ? MSG_DONTWAIT : 0;
}

static bool writes_all(pid_t pid, const RkSystemCall *call, G_GNUC_UNUSED uint64_t flags)
{
    return sends_all(pid, call, to_message_flags(call));
}

// Into a pipe, sendfile() moves only what fits.
static bool copies_all(pid_t pid, const RkSystemCall *call, G_GNUC_UNUSED uint64_t flags)
{
    mode_t type = rk_descriptor_type(pid, first_fd(call));
    return type == S_IFREG || (type == S_IFSOCK && rk_descriptor_blocks(pid, first_fd(call)));
}

// From a pipe to a socket, splice() goes on until the pipe is empty.
static bool splices_all(pid_t pid, const RkSystemCall *call, uint64_t flags)
{
    int out = (int)call->arguments[2];
    return !(flags & SPLICE_F_NONBLOCK) && rk_descriptor_type(pid, out) == S_IFSOCK &&
           rk_descriptor_blocks(pid, out) && rk_descriptor_blocks(pid, first_fd(call));
}

static int read_option(pid_t pid, int fd, int option, int otherwise)
{
    int value;
    return rk_descriptor_read_socket_option(pid, fd, option, &value, sizeof value) ? value
                                                                                   : otherwise;
}

// Only TCP waits for more to peek at. With SO_PEEK_OFF, a peek cannot be made a second time.
static bool receives_all(pid_t pid, const RkSystemCall *call, uint64_t flags)
{
    int fd = first_fd(call);
    return !(flags & (MSG_DONTWAIT | MSG_OOB | MSG_ERRQUEUE)) &&
           rk_descriptor_type(pid, fd) == S_IFSOCK && rk_descriptor_blocks(pid, fd) &&
           (flags & MSG_WAITALL || read_option(pid, fd, SO_RCVLOWAT, 1) > 1) &&
           (flags & MSG_PEEK
                ? rk_descriptor_is_tcp_socket(pid, fd) && read_option(pid, fd, SO_PEEK_OFF, -1) < 0
                : rk_descriptor_is_stream_socket(pid, fd));
}

static bool receives_all_messages(pid_t pid, const RkSystemCall *call, uint64_t flags)
{
    return !(flags & (MSG_DONTWAIT | MSG_WAITFORONE | MSG_OOB | MSG_ERRQUEUE)) &&
           rk_descriptor_blocks(pid, first_fd(call));
}

static bool reads_all(pid_t pid, const RkSystemCall *call, G_GNUC_UNUSED uint64_t flags)
{
    return rk_descriptor_is_endless(pid, first_fd(call)) ||
           receives_all(pid, call, call->number == SYS_preadv2 ? to_message_flags(call) : 0);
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
    *count = MIN(*count, rest->limit) - rest->call.result;
    return (int64_t)*count > 0;
}

static bool skip_buffer(Rest *rest, unsigned position)
{
    rest->call.arguments[position] += rest->call.result;
    return skip_count(rest, position + 1);
}

// A call with an empty pipe would wait, where the one that was cut would have returned.
static bool skip_spliced(Rest *rest, unsigned position)
{
    rest->limit = rest->call.result + rk_descriptor_count_unread(rest->pid, first_fd(&rest->call));
    return skip_count(rest, position);
}

// Returns the @count pieces at @address, or NULL.
static struct iovec *read_pieces(pid_t pid, uint64_t address, size_t count)
{
    g_autofree struct iovec *pieces = count <= IOV_MAX ? g_new(struct iovec, count) : NULL;
    return pieces && rk_memory_read_once(pid, address, pieces, count * sizeof *pieces)
               ? g_steal_pointer(&pieces)
               : NULL;
}

static size_t count_bytes(const struct iovec *pieces, size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        size += MIN(pieces[i].iov_len, MAX_BYTES);
    }
    return size;
}

// Copies as many of @pieces as fit, without the first @done bytes.
static void copy_pieces(Rest *rest, const struct iovec *pieces, size_t count, size_t done)
{
    size_t room = rest->limit - MIN((size_t)rest->call.result, rest->limit);
    for (size_t i = 0; i < count; i++, done = 0) {
        size_t size = MIN(pieces[i].iov_len - done, room);
        room -= size;
        if (size > 0 && rest->n_pieces == MAX_PIECES) {
            rest->step = RK_TRANSFER_PART;
        } else if (size > 0) {
            rest->data.pieces[rest->n_pieces++] =
                (struct iovec){GSIZE_TO_POINTER((uintptr_t)pieces[i].iov_base + done), size};
        }
    }
}

// Changes the vector of *@count pieces at *@address to its rest. That is the end of the program's
// own vector if the call was cut between two pieces.
static bool skip_pieces(Rest *rest, uint64_t *address, uint64_t *count)
{
    g_autofree struct iovec *pieces = read_pieces(rest->pid, *address, *count);
    if (!pieces) {
        return false;
    }
    size_t first = 0, done = rest->call.result;
    for (; first < *count && pieces[first].iov_len <= done; first++) {
        done -= pieces[first].iov_len;
    }
    if (done == 0 && count_bytes(pieces, *count) <= rest->limit) {
        *address += first * sizeof *pieces;
        *count -= first;
    } else {
        copy_pieces(rest, pieces + first, *count - first, done);
        *address = locate(rest, offsetof(RestData, pieces));
        *count = rest->n_pieces;
    }
    return *count > 0;
}

static bool skip_vector(Rest *rest, unsigned position)
{
    return skip_pieces(rest, &rest->call.arguments[position], &rest->call.arguments[position + 1]);
}

static void set_message(Rest *rest, uint64_t pieces, uint64_t count)
{
    rest->data.message = (struct msghdr){.msg_iov = GSIZE_TO_POINTER(pieces), .msg_iovlen = count};
    rest->call.arguments[1] = locate(rest, offsetof(RestData, message));
}

// The rest can receive no ancillary data, because the kernel has overwritten the size of its buffer
// with the size that it used. TCP gives such data with every call or with none.
static bool may_lose_ancillary_data(const Rest *rest, const struct msghdr *message)
{
    return message->msg_flags & MSG_CTRUNC ||
           (message->msg_control &&
            (message->msg_controllen > 0 ||
             !rk_descriptor_is_tcp_socket(rest->pid, first_fd(&rest->call))));
}

// Ancillary data that is sent has gone with the first bytes, and is left out.
static bool skip_message(Rest *rest, unsigned position)
{
    struct msghdr message;
    if (!rk_memory_read_once(rest->pid, rest->call.arguments[position], &message, sizeof message) ||
        (rest->call.number == SYS_recvmsg && may_lose_ancillary_data(rest, &message))) {
        return false;
    }
    uint64_t pieces = (uintptr_t)message.msg_iov, count = message.msg_iovlen;
    bool has_rest = skip_pieces(rest, &pieces, &count);
    set_message(rest, pieces, count);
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
    if (!skip_messages(rest, position, IOV_MAX) ||
        !rk_memory_read_once(rest->pid, rest->call.arguments[position] - sizeof last, &last,
                             sizeof last)) {
        return false;
    }
    size_t count = last.msg_hdr.msg_iovlen;
    g_autofree struct iovec *pieces =
        read_pieces(rest->pid, (uintptr_t)last.msg_hdr.msg_iov, count);
    return count == 0 || (pieces && count_bytes(pieces, count) <= last.msg_len);
}

// After its first message recvmmsg() stores an error in the socket for the next call to return,
// even that it was interrupted. Reading the error clears it.
static bool skip_received_messages(Rest *rest, unsigned position)
{
    uint64_t timeout = rest->call.arguments[4];
    // The kernel has written back what is left of the timeout.
    struct timespec left = {.tv_sec = 1};
    if (!skip_messages(rest, position, UINT32_MAX) ||
        (timeout && !rk_memory_read_once(rest->pid, timeout, &left, sizeof left)) ||
        (left.tv_sec == 0 && left.tv_nsec == 0)) {
        return false;
    }
    if (rest->has_polled) {
        return true;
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
    {SYS_write, sends_all, skip_buffer, 1, SENDS},
    {SYS_writev, sends_all, skip_vector, 1, SENDS},
    {SYS_pwritev2, writes_all, skip_vector, 1, SENDS},
    {SYS_sendto, sends_all, skip_buffer, 1, SENDS, .flags = 3},
    {SYS_sendmsg, sends_all, skip_message, 1, SENDS, .flags = 2},
    {SYS_sendmmsg, sends_all, skip_sent_messages, 1, .flags = 3},
    {SYS_sendfile, copies_all, skip_count, 3, .other_fd = 1},
    {SYS_splice, splices_all, skip_spliced, 4, .flags = 5, .other_fd = 2},
    {SYS_read, reads_all, skip_buffer, 1, RECEIVES, .has_total_timeout = true},
    {SYS_readv, reads_all, skip_vector, 1, RECEIVES, .has_total_timeout = true},
    {SYS_preadv2, reads_all, skip_vector, 1, RECEIVES, .has_total_timeout = true},
    {SYS_recvfrom, receives_all, skip_buffer, 1, RECEIVES, .flags = 3, .has_total_timeout = true},
    {SYS_recvmsg, receives_all, skip_message, 1, RECEIVES, .flags = 2, .has_total_timeout = true},
    {SYS_recvmmsg, receives_all_messages, skip_received_messages, 1, .flags = 3},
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

static uint64_t get_flags(const Entry *entry, const RkSystemCall *call)
{
    return entry->flags ? call->arguments[entry->flags] : 0;
}

bool rk_transfer_can_be_cut(const RkSystemCall *call, pid_t pid)
{
    const Entry *entry = find_entry(call->number);
    return entry &&
           (!entry->waits_for_all || entry->waits_for_all(pid, call, get_flags(entry, call)));
}

uint64_t rk_transfer_identify_file(const RkSystemCall *call, pid_t pid)
{
    const Entry *entry = find_entry(call->number);
    if (!entry || !entry->waits_for_all) {
        return 0;
    }
    uint64_t other =
        entry->other_fd ? rk_descriptor_identify(pid, (int)call->arguments[entry->other_fd]) : 0;
    return rk_descriptor_identify(pid, first_fd(call)) ^ other << 1;
}

// A writer that sleeps all the while that its descriptor has room is waiting for another file.
static bool waits_for_other_file(const RkSystemCall *call, pid_t tid)
{
    mode_t type = rk_descriptor_type(tid, first_fd(call));
    if (type != S_IFIFO && type != S_IFSOCK) {
        return false;
    }
    g_autofree char *before = rk_proc_read(tid, "status", NULL);
    pid_t pid = (pid_t)rk_proc_status_field(before, "Tgid", 10);
    RkSleepingThread thread;
    return before && strstr(before, "\nState:\tS") && rk_descriptor_has_room(pid, first_fd(call)) &&
           rk_sleeping_thread_read(tid, &thread) && thread.call.number == call->number &&
           first_fd(&thread.call) == first_fd(call) &&
           rk_proc_status_number(tid, "voluntary_ctxt_switches") ==
               (int64_t)rk_proc_status_field(before, "voluntary_ctxt_switches", 10);
}

uint64_t rk_transfer_sample_file(const RkSystemCall *call, pid_t tid)
{
    const Entry *entry = find_entry(call->number);
    return entry && entry->direction == SENDS && waits_for_other_file(call, tid)
               ? REPLACED_FILE
               : rk_transfer_identify_file(call, tid);
}

bool rk_transfer_has_lost_file(pid_t pid, const struct user_regs_struct *kernel)
{
    struct user_regs_struct own = *kernel;
    RkCallOrigin origin;
    RkSystemCall call;
    return rk_detour_end(pid, &own, &origin) && origin.file &&
           rk_system_call_from_kernel(&own, &call) &&
           origin.file != rk_transfer_identify_file(&call, pid);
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

// Adds @flags to the call for the rest. A call that takes none becomes its like for sockets.
static void add_message_flags(Rest *rest, const Entry *entry, uint64_t flags)
{
    RkSystemCall *call = &rest->call;
    bool sends = entry->direction == SENDS;
    if (entry->flags) {
        call->arguments[entry->flags] |= flags;
    } else if (entry->skip_done_part == skip_buffer) {
        call->number = sends ? SYS_sendto : SYS_recvfrom;
        call->arguments[3] = flags;
        call->arguments[4] = 0;
    } else {
        call->number = sends ? SYS_sendmsg : SYS_recvmsg;
        set_message(rest, call->arguments[1], call->arguments[2]);
        call->arguments[2] = flags;
    }
}

// Changes the call to one for its rest. Returns false if there is none.
static bool plan_rest(Rest *rest, const Entry *entry)
{
    int fd = first_fd(&rest->call);
    if (entry->direction == OTHER || rk_descriptor_type(rest->pid, fd) != S_IFSOCK) {
        return entry->skip_done_part(rest, entry->position);
    }
    bool receives = entry->direction == RECEIVES;
    uint64_t flags = get_flags(entry, &rest->call);
    if (receives && !(flags & MSG_WAITALL)) {
        rest->limit = read_option(rest->pid, fd, SO_RCVLOWAT, 1);
    }
    if (receives && flags & MSG_PEEK) {
        rest->kind = RK_DETOUR_REPEAT;
        Rest trial = *rest;
        return entry->skip_done_part(&trial, entry->position);
    }
    if (!entry->skip_done_part(rest, entry->position)) {
        return false;
    }
    // A call that has sent something raises no SIGPIPE.
    add_message_flags(rest, entry, receives ? MSG_WAITALL : MSG_NOSIGNAL);
    return true;
}

// On TCP, and in recvmmsg(), a call that has moved data leaves a socket's error for the next call.
// One that has moved none takes the error, so the rest must not begin until the socket is ready.
static bool must_poll_first(const Rest *rest, const Entry *entry)
{
    int fd = first_fd(&rest->call);
    if (entry->number == SYS_recvmmsg) {
        return !rest->has_stale_error && !rest->call.arguments[4]; // That timeout must run on.
    }
    // With SO_RCVLOWAT, poll() could wait for more than the rest.
    return entry->direction != OTHER && rest->kind == RK_DETOUR_ADD &&
           rk_descriptor_is_tcp_socket(rest->pid, fd) &&
           (entry->direction == SENDS || read_option(rest->pid, fd, SO_RCVLOWAT, 1) == 1);
}

// Changes the call to one that waits for its socket, unless the socket's timeout is unknown.
static void plan_poll(Rest *rest, RkTransfer *transfer)
{
    int64_t duration_us = rk_call_read_timeout(&rest->call, rest->pid).duration_us;
    if (duration_us == RK_TIMEOUT_UNKNOWN) {
        return;
    }
    transfer->poll_ends_us = duration_us >= 0 ? transfer->since_us + duration_us : 0;
    int64_t left_us = MAX(transfer->poll_ends_us - g_get_monotonic_time(), 0);
    rest->call = rk_call_poll_socket(&rest->call, left_us, &rest->data.timeout,
                                     locate(rest, offsetof(RestData, timeout)));
    if (duration_us == RK_TIMEOUT_NONE) {
        rest->call.arguments[2] = 0;
    }
    rest->kind = RK_DETOUR_WAIT;
    rest->step = RK_TRANSFER_POLL;
}

// Tests whether the ppoll() in @kernel has timed out or found an error. On TCP, POLLERR without
// POLLHUP only says that there are notices, such as timestamps.
static bool has_poll_failed(const Rest *rest, const struct user_regs_struct *kernel)
{
    RkSystemCall poll;
    struct pollfd socket;
    short failure = rest->call.number == SYS_recvmmsg ? POLLERR : POLLERR | POLLHUP;
    return !rk_system_call_from_kernel(kernel, &poll) ||
           (poll.result != RK_RESULT_RESTART &&
            (poll.result <= 0 ||
             !rk_memory_read_once(rest->pid, poll.arguments[0], &socket, sizeof socket) ||
             (socket.revents & failure) == failure));
}

// Tests whether the descriptors refer to the same files as when @origin was noted, or notes them.
static bool check_file(const Rest *rest, RkCallOrigin *origin)
{
    uint64_t file = rk_transfer_identify_file(&rest->call, rest->pid);
    origin->file = origin->file ? origin->file : file;
    return origin->file == file;
}

// TCP has one timeout for all that a call sends, and a Unix socket one for each wait.
static bool has_total_timeout(const Rest *rest, const Entry *entry)
{
    return entry->has_total_timeout ||
           (entry->direction == SENDS &&
            rk_descriptor_is_tcp_socket(rest->pid, first_fd(&rest->call)));
}

bool rk_transfer_continue(pid_t pid, struct user_regs_struct *kernel, RkTransfer *transfer)
{
    bool has_polled = transfer->step == RK_TRANSFER_POLL;
    if (!has_polled && !rk_transfer_may_be_short(kernel)) {
        return false;
    }
    // If an earlier rest was cut in its turn, start from the program's own call and the whole
    // count.
    struct user_regs_struct own = *kernel;
    rk_detour_end(pid, &own, &transfer->origin);
    Rest rest = {pid, &own, .limit = MAX_BYTES, .kind = RK_DETOUR_ADD, .has_polled = has_polled};
    rk_system_call_from_kernel(&own, &rest.call);
    const Entry *entry = find_entry(rest.call.number);
    if (!entry || !rk_transfer_can_be_cut(&rest.call, pid) ||
        !check_file(&rest, &transfer->origin) || (has_polled && has_poll_failed(&rest, kernel)) ||
        !plan_rest(&rest, entry)) {
        return false;
    }
    bool is_total = has_total_timeout(&rest, entry);
    transfer->since_us = is_total ? transfer->origin.started_us : g_get_monotonic_time();
    if (is_total && !shorten_timeout(&rest, &transfer->since_us)) {
        return false;
    }
    if (transfer->is_followed && !has_polled && must_poll_first(&rest, entry)) {
        plan_poll(&rest, transfer);
    }
    if (!rk_detour_begin(pid, &own, transfer->code,
                         &(RkDetour){rest.kind, rest.call, &rest.data, data_bytes(&rest),
                                     .origin = transfer->origin})) {
        return false;
    }
    if (rest.has_stale_error) {
        rk_detour_read_socket_option(pid, &own, transfer->code, SO_ERROR);
    }
    *kernel = own;
    transfer->step = rest.step;
    return true;
}

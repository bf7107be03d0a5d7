#include "node/target/partial_transfer.h"

#include "common/rank_interface/fallback.h"
#include "node/target/descriptor.h"
#include "node/target/interrupted_call.h"
#include "node/target/memory.h"

#include <limits.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>

typedef enum {
    BUFFER,  // The data's argument points to it, and the next one is its size.
    VECTOR,  // The same with an array of struct iovec.
    MESSAGE, // It points to a struct msghdr.
} DataForm;

typedef enum {
    SENDS,     // To a pipe or a stream socket.
    RECEIVES,  // From a stream socket.
    READS,     // From a device such as /dev/urandom.
    GENERATES, // With no descriptor.
} Direction;

typedef struct {
    long number;
    Direction direction;
    DataForm form;
    unsigned data;
    unsigned flags; // The argument with the MSG_ flags, or 0.
} Entry;

static const Entry entries[] = {
    {SYS_write, SENDS, BUFFER, 1},          {SYS_writev, SENDS, VECTOR, 1},
    {SYS_sendto, SENDS, BUFFER, 1, 3},      {SYS_sendmsg, SENDS, MESSAGE, 1, 2},
    {SYS_recvfrom, RECEIVES, BUFFER, 1, 3}, {SYS_recvmsg, RECEIVES, MESSAGE, 1, 2},
    {SYS_read, READS, BUFFER, 1},           {SYS_getrandom, GENERATES, BUFFER, 0},
};

// What is written onto the thread's stack. Of the pieces, only those in use are.
typedef struct {
    RkTransferFrame saved;
    struct msghdr message;
    struct iovec pieces[IOV_MAX];
} Frame;

static bool is_stream_socket(pid_t pid, int fd)
{
    int type;
    return rk_descriptor_read_socket_option(pid, fd, SO_TYPE, &type, sizeof type) &&
           type == SOCK_STREAM;
}

static bool moves_all_data(const Entry *entry, const RkSystemCall *call, pid_t pid)
{
    int fd = (int)call->arguments[0];
    uint64_t flags = entry->flags ? call->arguments[entry->flags] : 0;
    switch (entry->direction) {
    case SENDS: {
        // A datagram is sent whole or not at all, so its count is never short.
        mode_t type = rk_descriptor_type(pid, fd);
        return !(flags & MSG_DONTWAIT) && (type == S_IFIFO || type == S_IFSOCK) &&
               rk_descriptor_blocks(pid, fd);
    }
    case RECEIVES:
        return flags & MSG_WAITALL && !(flags & (MSG_DONTWAIT | MSG_PEEK)) &&
               rk_descriptor_blocks(pid, fd) && is_stream_socket(pid, fd);
    case READS:
        return rk_descriptor_is_endless(pid, fd);
    default:
        return true;
    }
}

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
    return entry && moves_all_data(entry, call, pid);
}

// Fills @frame with the data that is left after the call's result. Returns the number of pieces.
static size_t read_rest(const Entry *entry, const RkSystemCall *call, pid_t pid, Frame *frame)
{
    uint64_t address = call->arguments[entry->data];
    size_t count = call->arguments[entry->data + 1];
    if (entry->form == BUFFER) {
        frame->pieces[0] = (struct iovec){GSIZE_TO_POINTER(address), count};
        count = 1;
    } else if (entry->form == MESSAGE) {
        if (!rk_memory_read_once(pid, address, &frame->message, sizeof frame->message)) {
            return 0;
        }
        address = (uintptr_t)frame->message.msg_iov;
        count = frame->message.msg_iovlen;
    }
    if (entry->form != BUFFER &&
        (count > IOV_MAX ||
         !rk_memory_read_once(pid, address, frame->pieces, count * sizeof *frame->pieces))) {
        return 0;
    }
    size_t kept = 0, done = call->result;
    for (size_t i = 0; i < count; i++) {
        struct iovec piece = frame->pieces[i];
        size_t skipped = MIN(done, piece.iov_len);
        done -= skipped;
        if (skipped < piece.iov_len) {
            frame->pieces[kept++] = (struct iovec){
                GSIZE_TO_POINTER((uintptr_t)piece.iov_base + skipped), piece.iov_len - skipped};
        }
    }
    return kept;
}

// Points @call at the @n_pieces of @frame, which will lie at @address.
static void aim_at_rest(const Entry *entry, RkSystemCall *call, Frame *frame, size_t n_pieces,
                        uint64_t address)
{
    uint64_t *data = &call->arguments[entry->data], pieces = address + offsetof(Frame, pieces);
    if (entry->form == MESSAGE) {
        // Ancillary data has gone with the first bytes.
        frame->message =
            (struct msghdr){.msg_iov = GSIZE_TO_POINTER(pieces), .msg_iovlen = n_pieces};
        data[0] = address + offsetof(Frame, message);
    } else {
        data[0] = entry->form == VECTOR ? pieces : (uintptr_t)frame->pieces[0].iov_base;
        data[1] = entry->form == VECTOR ? n_pieces : frame->pieces[0].iov_len;
    }
    call->result = RK_RESULT_RESTART;
}

bool rk_transfer_continue(pid_t pid, struct user_regs_struct *kernel, uint64_t stub)
{
    RkSystemCall call;
    const Entry *entry = rk_system_call_from_kernel(kernel, &call) ? find_entry(call.number) : NULL;
    // The kernel never moves more than this at once.
    if (!entry || call.result <= 0 || call.result > INT_MAX - RK_PAGE_BYTES ||
        rk_arch_has_rewound_call(kernel, stub)) {
        return false;
    }
    g_autofree Frame *frame = g_new0(Frame, 1);
    size_t n_pieces = read_rest(entry, &call, pid, frame);
    if (n_pieces == 0 || !moves_all_data(entry, &call, pid)) {
        return false;
    }
    RkRegisters registers = rk_registers_from_kernel(kernel);
    size_t size = offsetof(Frame, pieces) + n_pieces * sizeof *frame->pieces;
    uint64_t sp = rk_registers_sp(&registers);
    if (registers.pc != stub) {
        frame->saved = (RkTransferFrame){.sp = sp, .pc = registers.pc};
        memcpy(frame->saved.arguments, call.arguments, sizeof frame->saved.arguments);
        sp = (sp - rk_arch.red_zone - size) / sizeof sp * sizeof sp;
    } else if (!rk_memory_read_once(pid, sp, &frame->saved, sizeof frame->saved)) {
        return false;
    }
    frame->saved.count += call.result;
    aim_at_rest(entry, &call, frame, n_pieces, sp);
    if (!rk_memory_write_once(pid, sp, frame, size)) {
        return false;
    }
    rk_system_call_to_kernel(&call, kernel);
    rk_arch_jump(kernel, stub, sp);
    return true;
}

bool rk_transfer_cut(struct user_regs_struct *kernel, uint64_t stub)
{
    RkSystemCall call;
    if (!rk_system_call_from_kernel(kernel, &call) || call.result >= 0 ||
        rk_registers_from_kernel(kernel).pc != stub) {
        return false;
    }
    call.result = 0;
    rk_system_call_to_kernel(&call, kernel);
    return true;
}

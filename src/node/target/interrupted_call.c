#include "node/target/interrupted_call.h"

#include "node/target/descriptor.h"
#include "node/target/memory.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/syscall.h>

// Older headers lack it. New calls have the same number on every processor.
#define CALL_EPOLL_PWAIT2 441

typedef enum {
    NO_TIMEOUT,
    MILLISECONDS,
    TIMESPEC,       // The argument points to one, or is NULL.
    URING_ARGUMENT, // It points to a struct io_uring_getevents_arg.
    RECEIVE_OPTION, // It is a descriptor, and SO_RCVTIMEO counts if that is a socket.
    SEND_OPTION,    // The same with SO_SNDTIMEO.
} TimeoutForm;

typedef struct {
    long number;
    TimeoutForm form;
    unsigned argument;
    int expired_result;
} Entry;

static const Entry entries[] = {
#ifdef SYS_epoll_wait
    {SYS_epoll_wait, MILLISECONDS, 3, 0},
#endif
    {SYS_epoll_pwait, MILLISECONDS, 3, 0},
    {CALL_EPOLL_PWAIT2, TIMESPEC, 3, 0},
    {SYS_rt_sigtimedwait, TIMESPEC, 2, -EAGAIN},
    {SYS_semop, NO_TIMEOUT},
    {SYS_semtimedop, TIMESPEC, 3, -EAGAIN},
    {SYS_io_getevents, TIMESPEC, 4, 0},
    {SYS_io_pgetevents, TIMESPEC, 4, 0},
    {RK_CALL_IO_URING_ENTER, URING_ARGUMENT, 4, -ETIME},
    {SYS_accept, RECEIVE_OPTION, 0, -EAGAIN},
    {SYS_accept4, RECEIVE_OPTION, 0, -EAGAIN},
    {SYS_read, RECEIVE_OPTION, 0, -EAGAIN},
    {SYS_readv, RECEIVE_OPTION, 0, -EAGAIN},
    {SYS_preadv2, RECEIVE_OPTION, 0, -EAGAIN},
    {SYS_recvfrom, RECEIVE_OPTION, 0, -EAGAIN},
    {SYS_recvmsg, RECEIVE_OPTION, 0, -EAGAIN},
    {SYS_recvmmsg, RECEIVE_OPTION, 0, -EAGAIN},
    {SYS_connect, SEND_OPTION, 0, -EINPROGRESS},
    {SYS_write, SEND_OPTION, 0, -EAGAIN},
    {SYS_writev, SEND_OPTION, 0, -EAGAIN},
    {SYS_pwritev2, SEND_OPTION, 0, -EAGAIN},
    {SYS_sendto, SEND_OPTION, 0, -EAGAIN},
    {SYS_sendmsg, SEND_OPTION, 0, -EAGAIN},
    {SYS_sendmmsg, SEND_OPTION, 0, -EAGAIN},
    {SYS_sendfile, SEND_OPTION, 0, -EAGAIN},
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

bool rk_call_fails_after_stop(long number)
{
    return find_entry(number) != NULL;
}

bool rk_call_was_interrupted(const RkSystemCall *call)
{
    return (call->result == -EINTR || call->result == RK_RESULT_RESTART) &&
           find_entry(call->number);
}

static struct timespec to_timespec(int64_t duration_us)
{
    return (struct timespec){duration_us / G_USEC_PER_SEC, duration_us % G_USEC_PER_SEC * 1000};
}

bool rk_call_shorten_timeout(RkSystemCall *call, pid_t pid, int64_t left_us, RkTimeoutData *data,
                             uint64_t address)
{
    const Entry *entry = find_entry(call->number);
    *data = (RkTimeoutData){to_timespec(left_us)};
    switch (entry ? entry->form : NO_TIMEOUT) {
    case MILLISECONDS:
        // The mark in the upper half of the register is ignored by the kernel, which takes an int.
        call->arguments[entry->argument] = UINT64_C(0x524b) << 32 | (left_us + 999) / 1000;
        return true;
    case TIMESPEC:
        call->arguments[entry->argument] = address;
        return true;
    case URING_ARGUMENT:
        if (!rk_uring_read_argument(call, pid, &data->uring)) {
            return false;
        }
        data->uring.timespec = address;
        call->arguments[entry->argument] = address + offsetof(RkTimeoutData, uring);
        return true;
    default:
        return false;
    }
}

int rk_call_timeout_option(long number)
{
    const Entry *entry = find_entry(number);
    TimeoutForm form = entry ? entry->form : NO_TIMEOUT;
    return form == RECEIVE_OPTION ? SO_RCVTIMEO : form == SEND_OPTION ? SO_SNDTIMEO : 0;
}

RkSystemCall rk_call_poll_socket(const RkSystemCall *call, int64_t left_us, RkTimeoutData *data,
                                 uint64_t address)
{
    short events = rk_call_timeout_option(call->number) == SO_RCVTIMEO ? POLLIN : POLLOUT;
    *data = (RkTimeoutData){to_timespec(left_us), .socket = {(int)call->arguments[0], events}};
    return (RkSystemCall){SYS_ppoll, {address + offsetof(RkTimeoutData, socket), 1, address}};
}

// Programs write "for ever" as a huge number, which must not overflow when a time is added to it.
static int64_t to_duration_us(int64_t seconds, int64_t microseconds)
{
    return seconds < 0 || seconds > INT32_MAX ? RK_TIMEOUT_NONE
                                              : seconds * G_USEC_PER_SEC + microseconds;
}

static int64_t read_timespec(pid_t pid, uint64_t address)
{
    struct timespec time;
    if (!address) {
        return RK_TIMEOUT_NONE;
    }
    return rk_memory_read_once(pid, address, &time, sizeof time)
               ? to_duration_us(time.tv_sec, time.tv_nsec / 1000 + (time.tv_nsec % 1000 > 0))
               : RK_TIMEOUT_UNKNOWN;
}

static int64_t read_uring_timeout(const RkSystemCall *call, pid_t pid)
{
    RkUringArgument argument;
    // A restart does not move a deadline that is given as a time of the clock.
    if (call->arguments[RK_URING_FLAGS] & RK_URING_ABSOLUTE_TIME) {
        return RK_TIMEOUT_NONE;
    }
    return rk_uring_read_argument(call, pid, &argument) ? read_timespec(pid, argument.timespec)
                                                        : RK_TIMEOUT_UNKNOWN;
}

int64_t rk_socket_timeout_us(struct timeval time)
{
    return time.tv_sec || time.tv_usec ? to_duration_us(time.tv_sec, time.tv_usec)
                                       : RK_TIMEOUT_NONE;
}

static int64_t read_socket_timeout(pid_t pid, int fd, int option)
{
    struct timeval time;
    if (rk_descriptor_type(pid, fd) != S_IFSOCK) {
        return RK_TIMEOUT_NONE;
    }
    return rk_descriptor_read_socket_option(pid, fd, option, &time, sizeof time)
               ? rk_socket_timeout_us(time)
               : RK_TIMEOUT_UNKNOWN;
}

static int64_t read_duration_us(const Entry *entry, const RkSystemCall *call, pid_t pid)
{
    uint64_t argument = call->arguments[entry->argument];
    switch (entry->form) {
    case MILLISECONDS:
        return (int)argument < 0 ? RK_TIMEOUT_NONE : (int)argument * G_TIME_SPAN_MILLISECOND;
    case TIMESPEC:
        return read_timespec(pid, argument);
    case URING_ARGUMENT:
        return read_uring_timeout(call, pid);
    case RECEIVE_OPTION:
        return read_socket_timeout(pid, (int)argument, SO_RCVTIMEO);
    case SEND_OPTION:
        return read_socket_timeout(pid, (int)argument, SO_SNDTIMEO);
    default:
        return RK_TIMEOUT_NONE;
    }
}

RkCallTimeout rk_call_read_timeout(const RkSystemCall *call, pid_t pid)
{
    const Entry *entry = find_entry(call->number);
    if (!entry) {
        return (RkCallTimeout){RK_TIMEOUT_NONE};
    }
    bool connects_locally =
        call->number == SYS_connect && rk_descriptor_is_unix_socket(pid, (int)call->arguments[0]);
    return (RkCallTimeout){read_duration_us(entry, call, pid),
                           connects_locally ? -EAGAIN : entry->expired_result};
}

bool rk_call_would_fail(const RkSystemCall *call, pid_t pid)
{
    const Entry *entry = find_entry(call->number);
    return entry && ((entry->form != RECEIVE_OPTION && entry->form != SEND_OPTION) ||
                     read_duration_us(entry, call, pid) != RK_TIMEOUT_NONE);
}

#include "node/target/io_uring.h"

#include "node/target/descriptor.h"
#include "node/target/memory.h"
#include "node/target/proc.h"

#include <errno.h>
#include <string.h>

bool rk_uring_read_argument(const RkSystemCall *call, pid_t pid, RkUringArgument *argument)
{
    uint64_t flags = call->arguments[RK_URING_FLAGS];
    *argument = (RkUringArgument){0};
    return !(flags & RK_URING_EXTENDED_ARGUMENT) ||
           (!(flags & RK_URING_REGISTERED_ARGUMENT) &&
            rk_memory_read_once(pid, call->arguments[RK_URING_ARGUMENT], argument,
                                sizeof *argument));
}

bool rk_uring_was_woken_early(const RkSystemCall *call, pid_t pid)
{
    uint64_t flags = call->arguments[RK_URING_FLAGS];
    RkUringArgument argument;
    // The kernel does not wait if it could not submit all. A registered ring has no descriptor.
    if (!(flags & RK_URING_GET_EVENTS) || flags & RK_URING_REGISTERED_RING ||
        call->result != (uint32_t)call->arguments[RK_URING_TO_SUBMIT] ||
        !rk_uring_read_argument(call, pid, &argument)) {
        return false;
    }
    // Linux lists a ring's completions there since 5.16.
    g_autofree char *ring = rk_descriptor_read_info(pid, (int)call->arguments[RK_URING_FD]);
    if (!ring || !strstr(ring, "\nCqTail:")) {
        return false;
    }
    uint32_t n_ready =
        rk_proc_status_field(ring, "CqTail", 10) - rk_proc_status_field(ring, "CqHead", 10);
    uint32_t n_wanted = MIN((uint32_t)call->arguments[RK_URING_MIN_COMPLETE],
                            rk_proc_status_field(ring, "CqMask", 16) + 1);
    // A timeout request that expires ends the wait too, and so does any completion after min_wait.
    bool has_timed_out = strstr(ring, " res:-" G_STRINGIFY(ETIME) ",");
    return n_ready < n_wanted && !has_timed_out && !(argument.min_wait_us && n_ready > 0);
}

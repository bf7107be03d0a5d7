#include "node/runtimes/worker_waits.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/target/open_files.h"

#include <string.h>

#define NS_PER_SECOND INT64_C(1000000000)

// The modules through which the two packages wait.
#define WAITING_MODULES "threading.py selectors.py queue.py socket.py"

static bool is_pool_code(const RkFrame *frame)
{
    return frame->file && rk_frame_is_python_library(frame) &&
           (strstr(frame->file, "/multiprocessing/") ||
            strstr(frame->file, "/concurrent/futures/"));
}

void rk_find_python_worker_wait(RkThreadView *view)
{
    RkWaiter *waiter = &view->waiter;
    bool is_innermost = false;
    RK_FOREACH_VALUE (const RkFrame, frame, view->stack->frames) {
        if (!rk_frame_is_python(frame) || !frame->file ||
            (rk_frame_is_python_library(frame) &&
             rk_text_matches(rk_text_basename(frame->file), WAITING_MODULES))) {
            continue;
        }
        is_innermost = is_pool_code(frame);
        waiter->is_pooled |= is_innermost;
    }
    waiter->is_shared |= is_innermost && waiter->is_blocked && waiter->waits != RK_WAIT_CHILD;
}

bool rk_waiter_works_for(const RkWaiter *other, const RkWaiter *waiter)
{
    if (other == waiter || other->is_idle || other->is_shared) {
        return false;
    }
    if (other->pid == waiter->parent) {
        return other->waits != RK_WAIT_CHILD && (other->is_main || other->place.function);
    }
    // A fork server only waits for its children.
    return other->is_pooled ? other->waits != RK_WAIT_CHILD || other->place.function
                            : other->pid != waiter->pid && other->is_child && other->is_forked;
}

// A pipe has the time of its making until it is used; since Linux 6.15, for ever.
static bool is_pipe_newer(const RkWaiter *waiter, const RkDeath *death)
{
    struct statx status;
    if (!death->reaped_ns || waiter->file.n_files == 0 ||
        !rk_open_file_stat((RkOpenFile){waiter->outer_tid, waiter->file.files[0].fd}, &status)) {
        return false;
    }
    int64_t written_ns = status.stx_mtime.tv_sec * NS_PER_SECOND + status.stx_mtime.tv_nsec;
    int64_t read_ns = status.stx_atime.tv_sec * NS_PER_SECOND + status.stx_atime.tv_nsec;
    return written_ns == read_ns && written_ns > death->reaped_ns;
}

const RkDeath *rk_find_fatal_death(const RkWaiter *waiter, const GArray *deaths)
{
    const RkDeath *found = NULL;
    for (size_t i = 0; deaths && i < deaths->len; i++) {
        const RkDeath *death = &g_array_index(deaths, RkDeath, i);
        if (death->pid == waiter->foreign_owner) {
            return death;
        }
        // Any program may have been given a pipe. But many give a status other than 0 as an answer.
        bool took_part = death->is_worker || (!waiter->is_shared && death->facts.signal);
        if (!found && took_part && !waiter->foreign_owner && !is_pipe_newer(waiter, death)) {
            found = death;
        }
    }
    return found;
}

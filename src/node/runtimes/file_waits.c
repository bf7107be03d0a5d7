#include "node/runtimes/file_waits.h"

#include "common/base/scoped.h"
#include "common/base/task.h"
#include "common/base/text.h"
#include "node/target/open_files.h"
#include "node/target/proc.h"
#include "node/target/proc_syscall.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/file.h>
#include <sys/select.h>
#include <sys/syscall.h>

// After the pause, a thread needs a turn on a processor to go back to sleep.
#define SETTLING_PATIENCE_US (200 * G_TIME_SPAN_MILLISECOND)
#define SETTLING_POLL_US (5 * G_TIME_SPAN_MILLISECOND)

enum {
    SELECT_TIMEOUT = 4, // Its place among the arguments.
};

static uint64_t argument(const RkThreadView *view, unsigned index)
{
    return rk_registers_call_argument(&view->thread->registers, index);
}

// Returns false if @fd is no pipe, or one too many.
static bool add_pipe(RkFileWait *wait, pid_t pid, int fd, bool writes)
{
    struct statx status;
    RkOpenFile file = {pid, fd};
    if (wait->n_files == RK_MAX_AWAITED_FILES || !rk_open_file_stat(file, &status) ||
        !S_ISFIFO(status.stx_mode)) {
        return false;
    }
    g_autofree char *name = rk_open_file_name(file);
    wait->path = name && *name == '/' ? rk_text_intern(name) : wait->path;
    wait->files[wait->n_files].fd = fd;
    wait->files[wait->n_files++].writes = writes;
    return true;
}

static bool add_polled_pipes(RkThreadView *view, const RkSnapshot *snapshot)
{
    struct pollfd polled[RK_MAX_AWAITED_FILES];
    uint64_t count = argument(view, 1);
    bool ok =
        count > 0 && count <= G_N_ELEMENTS(polled) &&
        rk_memory_read_once(snapshot->live_tid, argument(view, 0), polled, count * sizeof *polled);
    for (size_t i = 0; ok && i < count; i++) {
        ok = polled[i].fd < 0 || add_pipe(&view->waiter.file, snapshot->live_tid, polled[i].fd,
                                          polled[i].events & POLLOUT);
    }
    return ok && view->waiter.file.n_files > 0;
}

static bool add_selected_pipes(RkThreadView *view, const RkSnapshot *snapshot)
{
    int count = (int)argument(view, 0);
    bool ok = count > 0 && count <= FD_SETSIZE;
    for (unsigned writes = 0; ok && writes <= 1; writes++) {
        fd_set set = {0};
        uint64_t address = argument(view, 1 + writes);
        ok = !address || rk_memory_read_once(snapshot->live_tid, address, &set,
                                             (count + CHAR_BIT - 1) / CHAR_BIT);
        for (int fd = 0; ok && fd < count; fd++) {
            ok =
                !FD_ISSET(fd, &set) || add_pipe(&view->waiter.file, snapshot->live_tid, fd, writes);
        }
    }
    return ok && view->waiter.file.n_files > 0;
}

// Once a stop has interrupted poll(), the kernel goes on with it under another number.
static bool is_in_poll(const RkThreadView *view)
{
#ifdef SYS_poll
    long number = view->thread->registers.system_call;
    RK_FOREACH_VALUE (const RkFrame, frame, view->stack->frames) {
        if (number == SYS_restart_syscall &&
            rk_text_matches(frame->function, "poll __poll __GI___poll __libc_poll")) {
            return true;
        }
    }
    return number == SYS_poll;
#else
    return false;
#endif
}

static bool find_pipes(RkThreadView *view, const RkSnapshot *snapshot)
{
    long number = view->thread->registers.system_call;
    bool writes = number == SYS_write || number == SYS_writev;
    if (writes || number == SYS_read || number == SYS_readv) {
        return add_pipe(&view->waiter.file, snapshot->live_tid, (int)argument(view, 0), writes);
    }
    view->waiter.file.polls = true;
    if (number == SYS_pselect6 && add_selected_pipes(view, snapshot)) {
        view->waiter.is_timed = argument(view, SELECT_TIMEOUT) != 0;
        return true;
    }
    if ((number == SYS_ppoll || is_in_poll(view)) && add_polled_pipes(view, snapshot)) {
        view->waiter.is_timed =
            number == SYS_ppoll ? argument(view, 2) != 0 : (int)argument(view, 2) >= 0;
        return true;
    }
    return false;
}

// Returns what the offset in a struct flock counts from.
static int64_t find_origin(RkOpenFile file, int whence)
{
    struct statx status;
    g_autofree char *text = whence == SEEK_CUR ? rk_open_file_describe(file) : NULL;
    // The position is on the first line.
    g_autofree char *lines = g_strconcat("\n", text, NULL);
    return whence == SEEK_END && rk_open_file_stat(file, &status)
               ? (int64_t)status.stx_size
               : (int64_t)rk_proc_status_field(lines, "pos", 10);
}

static bool read_record_lock(const RkThreadView *view, RkOpenFile file, RkFileLock *lock)
{
    int command = (int)argument(view, 1);
    struct flock range;
    int64_t start, end;
    if ((command != F_SETLKW && command != F_OFD_SETLKW) ||
        !rk_memory_read_once(file.pid, argument(view, 2), &range, sizeof range) ||
        __builtin_add_overflow(find_origin(file, range.l_whence), range.l_start, &start) ||
        __builtin_add_overflow(start, range.l_len, &end) || start < 0) {
        return false;
    }
    *lock = (RkFileLock){command == F_SETLKW ? RK_LOCK_POSIX : RK_LOCK_OFD, range.l_type == F_WRLCK,
                         MIN(start, end), range.l_len ? MAX(start, end) - 1 : INT64_MAX};
    return range.l_type != F_UNLCK;
}

static bool find_lock(RkThreadView *view, const RkSnapshot *snapshot)
{
    long number = view->thread->registers.system_call;
    RkOpenFile file = {snapshot->live_tid, (int)argument(view, 0)};
    RkFileWait wait = {{{file.fd}}, 1};
    if (number == SYS_flock && !(argument(view, 1) & (LOCK_NB | LOCK_UN))) {
        wait.lock = (RkFileLock){RK_LOCK_FLOCK, argument(view, 1) & LOCK_EX, 0, INT64_MAX};
    } else if (number != SYS_fcntl || !read_record_lock(view, file, &wait.lock)) {
        return false;
    }
    g_autofree char *name = rk_open_file_name(file);
    wait.path = rk_text_intern(name);
    view->waiter.file = wait;
    return true;
}

// The kernel names the function in which a thread sleeps, and so says that the file is a FIFO.
// Looking the path up instead could hang on the same file server as the thread.
static bool find_fifo_opening(RkThreadView *view, const RkSnapshot *snapshot)
{
    char path[PATH_MAX] = "";
    if (view->thread->registers.system_call != SYS_openat) {
        return false;
    }
    int64_t deadline_us = g_get_monotonic_time() + SETTLING_PATIENCE_US;
    g_autofree char *function = rk_proc_read_line(view->thread->tid, "wchan");
    RkProcStat stat;
    while (g_strcmp0(function, "0") == 0 && rk_proc_stat(view->thread->tid, &stat) &&
           stat.state == 'R' && g_get_monotonic_time() < deadline_us) {
        rk_sleep_until(g_get_monotonic_time() + SETTLING_POLL_US);
        g_free(function);
        function = rk_proc_read_line(view->thread->tid, "wchan");
    }
    if (!rk_text_matches(function, "wait_for_partner* fifo_open*")) {
        return false;
    }
    rk_memory_read_constant(snapshot->memory, argument(view, 1), path, sizeof path - 1);
    view->waiter.file = (RkFileWait){.path = rk_text_intern(path)};
    return true;
}

void rk_find_file_wait(RkThreadView *view, const RkSnapshot *snapshot)
{
    RkWaiter *waiter = &view->waiter;
    if (find_lock(view, snapshot)) {
        waiter->waits = RK_WAIT_FILE_LOCK;
    } else if (find_fifo_opening(view, snapshot)) {
        waiter->waits = RK_WAIT_FIFO_OPEN;
    } else if (find_pipes(view, snapshot)) {
        waiter->waits = waiter->file.files[0].writes ? RK_WAIT_PIPE_WRITE : RK_WAIT_PIPE_READ;
    } else {
        waiter->file = (RkFileWait){0};
        return;
    }
    waiter->file.argument = argument(view, 0);
}

// Returns how often the thread has gone to sleep, if it still sleeps in its call; else 0.
static uint64_t count_sleeps(const RkWaiter *waiter)
{
    RkSleepingThread thread;
    bool is_in_call = rk_sleeping_thread_read(waiter->outer_tid, &thread) &&
                      thread.call.number >= 0 && thread.call.arguments[0] == waiter->file.argument;
    g_autofree char *status = rk_proc_read(waiter->outer_tid, "status", NULL);
    return is_in_call && status && !strstr(status, "\nState:\tR")
               ? 1 + rk_proc_status_field(status, "voluntary_ctxt_switches", 10)
               : 0;
}

// Returns those of @waiters that did not sleep from before one moment until after it.
static GPtrArray *list_restless(const GPtrArray *waiters)
{
    g_autofree uint64_t *before = g_new(uint64_t, waiters->len);
    for (size_t i = 0; i < waiters->len; i++) {
        before[i] = count_sleeps(waiters->pdata[i]);
    }
    GPtrArray *restless = g_ptr_array_new();
    for (size_t i = 0; i < waiters->len; i++) {
        if (!before[i] || count_sleeps(waiters->pdata[i]) != before[i]) {
            g_ptr_array_add(restless, waiters->pdata[i]);
        }
    }
    return restless;
}

void rk_forget_passing_file_waits(const GArray *ranks)
{
    g_autoptr(GPtrArray) waiters = g_ptr_array_new();
    RK_FOREACH_VALUE (const RkRankWaiters, rank, ranks) {
        RK_FOREACH_VALUE (RkWaiter, waiter, rank->waiters) {
            if (waiter->file.n_files > 0) {
                g_ptr_array_add(waiters, waiter);
            }
        }
    }
    int64_t deadline_us = g_get_monotonic_time() + SETTLING_PATIENCE_US;
    g_autoptr(GPtrArray) restless = list_restless(waiters);
    while (restless->len > 0 && g_get_monotonic_time() < deadline_us) {
        rk_sleep_until(g_get_monotonic_time() + SETTLING_POLL_US);
        g_ptr_array_unref(restless);
        restless = list_restless(waiters);
    }
    RK_FOREACH (RkWaiter, waiter, restless) {
        waiter->waits = RK_WAIT_NONE;
        waiter->file = (RkFileWait){0};
    }
}

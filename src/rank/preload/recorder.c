#include "rank/preload/recorder.h"

#include "rank/preload/link.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

RkRecorder rk_recorder = {.lock = PTHREAD_MUTEX_INITIALIZER};
RkLastMessage rk_last_message;
_Thread_local RkRecordedThread rk_thread;

static pthread_key_t thread_key;

static void forget_thread(void *slot)
{
    // Below MPI_THREAD_MULTIPLE there is no lock, and another thread may be writing: so this is
    // one store, outside any change.
    __atomic_store_n(&((RkLedgerThread *)slot)->tid, 0, __ATOMIC_RELEASE);
    free(rk_thread.scratch);
    rk_thread = (RkRecordedThread){0};
}

// A forked child must not write to the parent's ledger. It may still return through a recorded call
// that was in progress, so it gets private memory in its place.
static void leave_ledger_to_parent(void)
{
    rk_recorder.recording = rk_recorder.threaded = false;
    rk_last_message.peers = 0;
    (void)mmap(rk_recorder.page, sizeof(RkLedgerPage), PROT_READ | PROT_WRITE,
               MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

int rk_recorder_exit_status(int status)
{
    return status == 0 && rk_recorder.page && rk_recorder.page->is_being_ended ? 128 + SIGTERM
                                                                               : status;
}

// glibc lets an exit handler call exit(), and goes on with the remaining handlers.
static void correct_exit_status(int status, void *unused)
{
    (void)unused;
    if (rk_recorder_exit_status(status) != status) {
        exit(rk_recorder_exit_status(status));
    }
}

static RkLedgerPage *map_page(int fd)
{
    // Growing a file past `ulimit -f` is fatal, even one in memory.
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < sizeof(RkLedgerPage)) {
        return NULL;
    }
    // The seal keeps the reader from SIGBUS.
    if (ftruncate(fd, sizeof(RkLedgerPage)) != 0 || fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) != 0) {
        return NULL;
    }
    void *page = mmap(NULL, sizeof(RkLedgerPage), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return page == MAP_FAILED ? NULL : page;
}

void rk_recorder_open(const RkCall calls[RK_N_CALLS])
{
    int fd = memfd_create("rankle-ledger", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0) {
        return;
    }
    RkLedgerPage *page = pthread_key_create(&thread_key, forget_thread) == 0 ? map_page(fd) : NULL;
    if (page) {
        // A core dump would fill in the holes of the sparse file.
        madvise(page, sizeof *page, MADV_DONTDUMP);
        page->header.magic = RK_LEDGER_MAGIC;
        for (int id = RK_NO_CALL + 1; id < RK_N_CALLS; id++) {
            const RkCall *call = &calls[id];
            int length =
                (int)(strlen(call->name) - (call->large && !call->partitions ? strlen("_c") : 0));
            snprintf(page->call_names[id], RK_LEDGER_NAME_BYTES, "%.*s", length, call->name);
        }
        rk_call_sites_open(&page->sites);
        rk_recorder.page = page;
        pthread_atfork(NULL, NULL, leave_ledger_to_parent);
        if (rk_libc_is_glibc()) {
            on_exit(correct_exit_status, NULL);
        }
        rk_link_share_ledger(fd);
    }
    close(fd);
}

bool rk_recorder_adopt_thread(void)
{
    RkLedgerPage *page = rk_recorder.page;
    rk_change_begin();
    uint32_t index = 0;
    while (index < RK_LEDGER_THREADS && page->threads[index].tid) {
        index++;
    }
    if (index < RK_LEDGER_THREADS) {
        rk_thread.slot = &page->threads[index];
        *rk_thread.slot = (RkLedgerThread){.tid = (int32_t)syscall(SYS_gettid)};
        page->header.n_threads += index == page->header.n_threads;
        pthread_setspecific(thread_key, rk_thread.slot);
    } else {
        page->header.gaps |= RK_GAP_OVERFLOW;
    }
    rk_change_end();
    return rk_thread.slot;
}

void *rk_recorder_scratch(size_t bytes)
{
    if (bytes > rk_thread.scratch_bytes) {
        free(rk_thread.scratch);
        rk_thread.scratch = malloc(2 * bytes);
        rk_thread.scratch_bytes = rk_thread.scratch ? 2 * bytes : 0;
    }
    return rk_thread.scratch;
}

void rk_recorder_add_gap(RkGap gap)
{
    rk_change_begin();
    rk_recorder.page->header.gaps |= gap;
    rk_change_end();
}

#include "node/runtimes/ledger_reader.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/shortage.h"
#include "node/runtimes/ledger_tables.h"
#include "node/runtimes/live_handlers.h"
#include "node/target/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>

enum {
    MAX_ATTEMPTS = 3,
};

struct RkLedgerReader {
    const RkLedgerPage *page;
    int fd;
    pid_t pid;
    bool gone; // The process has ended. That is remembered, since another one may get its pid.
    uint64_t last_version;
    RkFutexHistory *futexes; // Since the rank last made progress.
    const char *call_names[RK_LEDGER_CALLS];
};

RkLedgerReader *rk_ledger_reader_new(int fd, pid_t pid, GError **error)
{
    // Without the seal, the rank could shrink the file and kill us with SIGBUS.
    int seals = fcntl(fd, F_GET_SEALS);
    struct stat file;
    uint64_t magic = 0;
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &file) != 0 ||
        file.st_size != sizeof(RkLedgerPage) || pread(fd, &magic, sizeof magic, 0) < 0 ||
        magic != RK_LEDGER_MAGIC) {
        g_set_error(error, RK_ERROR, RK_ERROR_FORMAT,
                    "process %d shared no ledger that this Rankle reads; use the "
                    "librankle-preload.so that was built with it",
                    pid);
        return NULL;
    }
    const RkLedgerPage *page = mmap(NULL, sizeof *page, PROT_READ, MAP_SHARED, fd, 0);
    if (page == MAP_FAILED && errno == ENOMEM) {
        rk_shortage_end(RK_SHORTAGE_MEMORY);
    }
    if (page == MAP_FAILED) {
        rk_fail_errno(error, "cannot map the ledger of process %d", pid);
        return NULL;
    }
    RkLedgerReader *reader = g_new(RkLedgerReader, 1);
    *reader = (RkLedgerReader){.page = page,
                               .fd = fcntl(fd, F_DUPFD_CLOEXEC, 0),
                               .pid = pid,
                               .last_version = UINT64_MAX,
                               .futexes = rk_futex_history_new()};
    for (size_t i = 0; i < RK_LEDGER_CALLS; i++) {
        reader->call_names[i] = rk_ledger_intern_name(page->call_names[i]);
    }
    return reader;
}

void rk_ledger_reader_free(RkLedgerReader *reader)
{
    if (reader) {
        munmap((void *)reader->page, sizeof *reader->page);
        rk_close(&reader->fd);
        rk_futex_history_free(reader->futexes);
        g_free(reader);
    }
}

int rk_ledger_reader_fd(const RkLedgerReader *reader)
{
    return reader->fd;
}

const RkLedgerSites *rk_ledger_reader_sites(const RkLedgerReader *reader)
{
    return &reader->page->sites;
}

void rk_ledger_reader_forbid_success(const RkLedgerReader *reader)
{
    uint32_t yes = true;
    (void)!pwrite(reader->fd, &yes, sizeof yes, offsetof(RkLedgerPage, is_being_ended));
}

bool rk_ledger_reader_is_mpi_thread(const RkLedgerReader *reader, pid_t tid)
{
    for (size_t i = 0; i < RK_LEDGER_MPI_THREADS; i++) {
        if (reader->page->mpi_threads[i] == tid) {
            return true;
        }
    }
    return false;
}

const RkFutexHistory *rk_ledger_reader_futex_history(const RkLedgerReader *reader)
{
    return reader->futexes;
}

static uint64_t load_version(const RkLedgerReader *reader)
{
    return __atomic_load_n(&reader->page->header.version, __ATOMIC_ACQUIRE) +
           2 * __atomic_load_n(&reader->page->other_calls, __ATOMIC_RELAXED);
}

// Returns NULL if the rank changed the ledger while a @whole copy was taken.
static RkRankLedger *try_copy(const RkLedgerReader *reader, bool whole, bool with_history)
{
    uint64_t version = load_version(reader);
    g_autoptr(RkRankLedger) copy = rk_rank_ledger_new();
    RkLedgerReading reading = {reader->page, reader->call_names, reader->page->header, with_history,
                               copy};
    const RkLedgerHeader *header = &reading.header;
    copy->rank = header->size ? (uint32_t)header->rank : RK_NO_RANK;
    copy->size = header->size;
    copy->phase = header->phase;
    copy->thread_level = header->thread_level;
    copy->aborted = header->aborted;
    copy->abort_code = header->abort_code;
    copy->progress = (int64_t)version;
    copy->gaps = header->gaps | (header->magic == RK_LEDGER_MAGIC ? 0 : RK_GAP_DAMAGED);
    copy->live_requests = header->live_requests;
    copy->whole = whole;
    rk_ledger_read_tables(&reading);
    if (!whole) {
        return g_steal_pointer(&copy);
    }
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    return version % 2 == 0 && load_version(reader) == version ? g_steal_pointer(&copy) : NULL;
}

// Returns what is still usable of a ledger that is inconsistent.
static RkRankLedger *salvage(const RkLedgerReader *reader)
{
    RkRankLedger *copy = try_copy(reader, false, false);
    if (!rk_rank_ledger_is_valid(copy)) {
        copy->rank = RK_NO_RANK;
        copy->size = 0;
        copy->phase = RK_PHASE_RUNNING;
    }
    copy->gaps |= RK_GAP_DAMAGED;
    return copy;
}

static void read_thread_states(pid_t pid, RkRankLedger *copy)
{
    g_autoptr(GArray) tids = rk_proc_list_threads(pid);
    bool alive = false;
    RK_FOREACH_VALUE (const pid_t, tid, tids) {
        RkProcStat thread;
        if (rk_proc_stat(*tid, &thread)) {
            alive = alive || !strchr("ZX", thread.state);
            copy->runnable = copy->runnable || thread.state == 'R';
            copy->stopped = copy->stopped || strchr("TtD", thread.state);
        }
    }
    copy->gone = !alive;
}

void rk_rank_ledger_add_process_facts(RkRankLedger *copy, pid_t pid)
{
    clockid_t clock;
    struct timespec cpu;
    copy->gone =
        copy->gone || clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &cpu) != 0;
    if (!copy->gone) {
        copy->cpu_us = cpu.tv_sec * G_TIME_SPAN_SECOND + cpu.tv_nsec / 1000;
    }
    if (!copy->gone && copy->whole) {
        read_thread_states(pid, copy);
    }
}

RkRankLedger *rk_ledger_reader_copy(RkLedgerReader *reader, RkCopyDepth depth)
{
    bool whole = depth == RK_COPY_WHOLE || load_version(reader) == reader->last_version;
    RkRankLedger *copy = NULL;
    for (int attempt = 0; !copy; attempt++) {
        copy = try_copy(reader, whole && attempt < MAX_ATTEMPTS, depth == RK_COPY_WHOLE);
    }
    if (!rk_rank_ledger_is_valid(copy)) {
        rk_rank_ledger_free(copy);
        copy = salvage(reader);
    }
    reader->last_version = copy->progress;
    copy->gone = reader->gone;
    rk_rank_ledger_add_process_facts(copy, reader->pid);
    reader->gone = copy->gone;
    bool waits = rk_rank_ledger_call(copy, 0) || copy->phase == RK_PHASE_FINALIZING;
    // A rank that sleeps outside MPI may be held up by its own threads.
    if (!copy->whole || copy->gone || (!waits && copy->runnable && depth == RK_COPY_IF_STILL)) {
        rk_futex_history_clear(reader->futexes);
    } else if (depth == RK_COPY_IF_STILL) {
        rk_futex_history_update(reader->futexes, reader->pid);
    } else {
        // This copy follows a pause, from which threads may still be going back to sleep.
        rk_find_live_handlers(reader->pid, reader->page, copy);
    }
    return copy;
}

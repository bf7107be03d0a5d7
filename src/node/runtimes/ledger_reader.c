#include "node/runtimes/ledger_reader.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/runtimes/live_handlers.h"
#include "node/target/proc.h"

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

/** One attempt at a copy. The rank may write at any time, so each entry is read once, by value. */
typedef struct {
    const RkLedgerReader *reader;
    RkLedgerHeader header;
    RkRankLedger *copy;
} Reading;

static const char *intern_name(const char name[RK_LEDGER_NAME_BYTES])
{
    g_autofree char *text = g_strndup(name, RK_LEDGER_NAME_BYTES);
    return rk_text_intern(text);
}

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
        reader->call_names[i] = intern_name(page->call_names[i]);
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

static uint64_t comm_id(const Reading *reading, uint16_t comm)
{
    return comm < RK_LEDGER_COMMS ? reading->reader->page->comms[comm].id : 0;
}

// Returns a value that no valid ledger holds if @comm has no rank @peer.
static int32_t world_rank(const Reading *reading, uint16_t comm, int32_t peer)
{
    const RkLedgerPage *page = reading->reader->page;
    uint32_t n_runs = comm_id(reading, comm) ? page->comms[comm].n_runs : 0;
    for (uint32_t i = 0; i < MIN(n_runs, RK_LEDGER_RUNS) && peer >= 0; i++) {
        RkLedgerRun run = page->runs[comm][i];
        if (peer < run.count) {
            return (int32_t)(run.first + (int64_t)run.stride * peer);
        }
        peer -= MAX(run.count, 0);
    }
    return INT32_MIN;
}

static void add_operation(const Reading *reading, GArray *list, RkLedgerOp op, int32_t tid)
{
    RkMpiOperation copy = {.call = reading->reader->call_names[op.call], .tid = tid};
    copy.comm = op.kind > RK_OP_UNKNOWN ? comm_id(reading, op.comm) : 0;
    copy.kind = copy.comm ? op.kind : RK_OP_UNKNOWN;
    if (copy.comm) {
        bool is_rank = op.kind != RK_OP_COLLECTIVE && op.peer != RK_ANY;
        copy.peer = is_rank ? world_rank(reading, op.comm, op.peer) : op.peer;
        copy.tag = op.tag;
        copy.bytes = op.bytes;
        copy.number = (int64_t)op.number;
    }
    if (op.kind != RK_OP_NONE) {
        g_array_append_val(list, copy);
    }
}

static void read_threads(const Reading *reading)
{
    const char *const *names = reading->reader->call_names;
    for (uint32_t i = 0; i < MIN(reading->header.n_threads, RK_LEDGER_THREADS); i++) {
        RkLedgerThread thread = reading->reader->page->threads[i];
        if (!thread.tid) {
            continue;
        }
        RkCaller caller = {
            .tid = thread.tid,
            .call = thread.call ? names[thread.call] : NULL,
            .polled = thread.polled ? names[thread.polled] : NULL,
            .polls = (int64_t)thread.polls,
            .blocked = thread.call && !thread.testing && !thread.nested,
            .needs_one = thread.needs_one,
        };
        g_array_append_val(reading->copy->callers, caller);
        for (size_t k = 0; reading->copy->whole && k < G_N_ELEMENTS(thread.ops); k++) {
            RkLedgerOp op = thread.ops[k];
            if ((thread.call && !thread.testing) || (thread.polled && op.call == thread.polled)) {
                add_operation(reading, reading->copy->operations, op, thread.tid);
            }
        }
    }
}

static void read_requests(const Reading *reading)
{
    const RkLedgerPage *page = reading->reader->page;
    for (uint32_t i = 0; i < MIN(reading->header.n_requests, RK_LEDGER_REQUESTS); i++) {
        RkLedgerRequest request = page->requests[i];
        bool has_thread = request.thread && request.thread <= RK_LEDGER_THREADS;
        const RkLedgerThread *thread = has_thread ? &page->threads[request.thread - 1] : NULL;
        int32_t tid = thread && (request.awaited || thread->polled) ? thread->tid : 0;
        if (request.active) {
            add_operation(reading, reading->copy->operations, request.op, tid);
        }
    }
}

static const char *name_comm(const Reading *reading, const RkLedgerComm *comm)
{
    const char *origin = reading->reader->call_names[comm->origin];
    return comm->name[0]
               ? intern_name(comm->name)
               : rk_text_intern_printf(
                     "a %s from %s",
                     g_str_has_prefix(origin, "MPI_Win") ? "window" : "communicator", origin);
}

static void read_comm(const Reading *reading, uint32_t index)
{
    RkLedgerComm comm = reading->reader->page->comms[index];
    if (!comm.id) {
        return;
    }
    RkComm copy = {comm.id, name_comm(reading, &comm), (int64_t)comm.collectives, comm.gaps};
    g_array_append_val(reading->copy->comms, copy);
    for (size_t i = 0; i < RK_LEDGER_RECENT; i++) {
        add_operation(reading, reading->copy->recent, comm.recent[i], 0);
    }
    for (uint32_t i = 0; i < MIN(comm.n_runs, RK_LEDGER_RUNS); i++) {
        RkLedgerRun run = reading->reader->page->runs[index][i];
        int64_t last = run.first + (int64_t)run.stride * ((int64_t)run.count - 1);
        RkMemberRun members = {comm.id, MIN(run.first, last), ABS((int64_t)run.stride), run.count};
        g_array_append_val(reading->copy->members, members);
    }
}

static void read_channels(const Reading *reading)
{
    for (uint32_t i = 0; i < MIN(reading->header.n_channels, RK_LEDGER_CHANNELS); i++) {
        RkLedgerChannel channel = reading->reader->page->channels[i];
        if (channel.sent || channel.received) {
            RkChannel copy = {comm_id(reading, channel.comm),
                              world_rank(reading, channel.comm, channel.peer), channel.tag,
                              (int64_t)channel.sent, (int64_t)channel.received};
            g_array_append_val(reading->copy->channels, copy);
        }
    }
}

// The rank counts a blocking send only on its return, which keeps that work off the message's path.
static void count_sends_in_progress(RkRankLedger *copy)
{
    RK_FOREACH_VALUE (RkMpiOperation, op, copy->operations) {
        if (op->kind < RK_OP_SEND || op->kind >= RK_OP_RECEIVE || op->number != 0) {
            continue;
        }
        RK_FOREACH_VALUE (RkChannel, channel, copy->channels) {
            if (channel->comm == op->comm && channel->peer == op->peer && channel->tag == op->tag) {
                op->number = channel->sent += channel->sent < INT64_MAX;
            }
        }
        if (op->number == 0) {
            RkChannel added = {op->comm, op->peer, op->tag, .sent = op->number = 1};
            g_array_append_val(copy->channels, added);
        }
    }
}

static uint64_t load_version(const RkLedgerReader *reader)
{
    return __atomic_load_n(&reader->page->header.version, __ATOMIC_ACQUIRE);
}

// Returns NULL if the rank changed the ledger while a @whole copy was taken.
static RkRankLedger *try_copy(const RkLedgerReader *reader, bool whole)
{
    uint64_t version = load_version(reader);
    g_autoptr(RkRankLedger) copy = rk_rank_ledger_new();
    Reading reading = {reader, reader->page->header, copy};
    const RkLedgerHeader *header = &reading.header;
    copy->rank = header->size ? (uint32_t)header->rank : RK_NO_RANK;
    copy->size = header->size;
    copy->phase = header->phase;
    copy->thread_level = header->thread_level;
    copy->aborted = header->aborted;
    copy->abort_code = header->abort_code;
    copy->progress = (int64_t)version;
    copy->gaps = header->gaps | (header->magic == RK_LEDGER_MAGIC ? 0 : RK_GAP_DAMAGED);
    copy->whole = whole;
    read_threads(&reading);
    if (!whole) {
        return g_steal_pointer(&copy);
    }
    for (uint32_t i = 0; i < MIN(header->n_comms, RK_LEDGER_COMMS); i++) {
        read_comm(&reading, i);
    }
    read_requests(&reading);
    read_channels(&reading);
    count_sends_in_progress(copy);
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    return version % 2 == 0 && load_version(reader) == version ? g_steal_pointer(&copy) : NULL;
}

// Returns what is still usable of a ledger that is inconsistent.
static RkRankLedger *salvage(const RkLedgerReader *reader)
{
    RkRankLedger *copy = try_copy(reader, false);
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

static void add_process_facts(RkLedgerReader *reader, RkRankLedger *copy)
{
    clockid_t clock;
    struct timespec cpu;
    copy->gone = reader->gone || clock_getcpuclockid(reader->pid, &clock) != 0 ||
                 clock_gettime(clock, &cpu) != 0;
    reader->gone = copy->gone;
    if (!copy->gone) {
        copy->cpu_us = cpu.tv_sec * G_TIME_SPAN_SECOND + cpu.tv_nsec / 1000;
    }
    if (!copy->gone && copy->whole) {
        read_thread_states(reader->pid, copy);
    }
}

RkRankLedger *rk_ledger_reader_copy(RkLedgerReader *reader, RkCopyDepth depth)
{
    bool whole = depth == RK_COPY_WHOLE || load_version(reader) == reader->last_version;
    RkRankLedger *copy = NULL;
    for (int attempt = 0; !copy; attempt++) {
        copy = try_copy(reader, whole && attempt < MAX_ATTEMPTS);
    }
    if (!rk_rank_ledger_is_valid(copy)) {
        rk_rank_ledger_free(copy);
        copy = salvage(reader);
    }
    reader->last_version = copy->progress;
    add_process_facts(reader, copy);
    bool waits = rk_rank_ledger_call(copy, 0) || copy->phase == RK_PHASE_FINALIZING;
    if (!copy->whole || copy->gone || !waits) {
        rk_futex_history_clear(reader->futexes);
    } else if (depth == RK_COPY_IF_STILL) {
        rk_futex_history_update(reader->futexes, reader->pid);
    } else {
        // This copy follows a pause, from which threads may still be going back to sleep.
        rk_find_live_handlers(reader->pid, reader->page, copy);
    }
    return copy;
}

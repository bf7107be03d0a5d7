/* recorder.c: fills the log in common/rank_interface/nccl_log.h from NCCL's events.
 *
 * It asks for no event that tells of completion. For those NCCL has its kernels write counters and
 * a thread poll them, which would change how the job runs. */
#include "common/rank_interface/nccl_log.h"
#include "rank/nccl/profiler_interface.h"
#include "rank/preload/call_sites.h"

#include <errno.h>
#include <linux/memfd.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-redundant-declaration): the preload library may not be there.
void rankle_count_other_call(void) __attribute__((weak, visibility("default")));

// What is kept of a communicator besides the log, which a program may overwrite.
typedef struct {
    uint16_t index;
    int size;
    uint64_t n_parts;    // Of all its calls of ncclAlltoAll.
    uint16_t channels[]; // By peer: 1 + the index of its channel, or 0.
} Comm;

static struct {
    pthread_mutex_t lock; // Held for a few stores.
    RkNcclLog *log;
    uint32_t n_comms, n_channels;
    uint64_t n_batches;
} recorder = {PTHREAD_MUTEX_INITIALIZER};

// Growing a file beyond the limit would raise SIGXFSZ.
static void open_log(void)
{
    struct rlimit limit;
    bool fits = getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur >= sizeof(RkNcclLog);
    int fd = fits ? (int)syscall(SYS_memfd_create, RK_NCCL_LOG_NAME, MFD_CLOEXEC) : -1;
    if (fd < 0) {
        return;
    }
    RkNcclLog *log = ftruncate(fd, sizeof *log) == 0
                         ? mmap(NULL, sizeof *log, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0)
                         : MAP_FAILED;
    close(fd);
    if (log != MAP_FAILED) {
        log->calls.magic = RK_NCCL_MAGIC;
        rk_call_sites_open(&log->sites);
        recorder.log = log;
    }
}

static RkNcclCalls *begin_change(void)
{
    pthread_mutex_lock(&recorder.lock);
    RkNcclCalls *calls = &recorder.log->calls;
    __atomic_store_n(&calls->version, calls->version + 1, __ATOMIC_RELAXED);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    return calls;
}

static void end_change(RkNcclCalls *calls)
{
    __atomic_store_n(&calls->version, calls->version + 1, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&recorder.lock);
}

static void copy_text(char *to, size_t size, const char *text)
{
    size_t length = text ? strnlen(text, size - 1) : 0;
    for (size_t i = 0; i < length; i++) {
        to[i] = text[i];
    }
    to[length] = '\0';
}

// A communicator that cannot be recorded has no context.
static int init(void **context, uint64_t id, int *events, const char *name, int n_nodes, int size,
                int rank, void *logger)
{
    (void)n_nodes, (void)logger;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, open_log);
    Comm *comm =
        recorder.log && size > 1 ? calloc(1, sizeof *comm + size * sizeof(uint16_t)) : NULL;
    if (comm) {
        RkNcclCalls *calls = begin_change();
        comm->index = recorder.n_comms;
        comm->size = size;
        if (comm->index < RK_NCCL_COMMS) {
            calls->comms[comm->index] = (RkNcclComm){id, .rank = rank, .size = size};
            copy_text(calls->comms[comm->index].name, RK_NCCL_NAME_BYTES, name);
            calls->n_comms = ++recorder.n_comms;
        }
        end_change(calls);
    }
    if (comm && comm->index == RK_NCCL_COMMS) {
        free(comm);
        comm = NULL;
    }
    *context = comm;
    __atomic_store_n(events,
                     RK_NCCL_EVENT_GROUP_CALL | RK_NCCL_EVENT_COLLECTIVE_CALL |
                         RK_NCCL_EVENT_MESSAGE_CALL | RK_NCCL_EVENT_MESSAGE_LAUNCH,
                     __ATOMIC_RELAXED);
    errno = saved_errno;
    return 0;
}

static int finalize(void *context)
{
    Comm *comm = context;
    if (comm) {
        RkNcclCalls *calls = begin_change();
        calls->comms[comm->index].has_ended = true;
        end_change(calls);
        free(comm);
    }
    return 0;
}

// Returns how many operations there are with this one.
static uint64_t add_op(const Comm *comm, RkNcclOp *op, const char *function, const char *datatype)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    op->time_us = (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
    op->comm = comm->index;
    op->site = rk_call_site();
    copy_text(op->function, sizeof op->function, function);
    copy_text(op->datatype, sizeof op->datatype, datatype);
    RkNcclCalls *calls = begin_change();
    op->number = op->kind == RK_NCCL_COLLECTIVE ? ++calls->comms[comm->index].collectives : 0;
    calls->ops[calls->n_ops % RK_NCCL_OPS] = *op;
    uint64_t n_ops = ++calls->n_ops;
    end_change(calls);
    return n_ops;
}

static bool is_named(const char *function, const char *name)
{
    return function && strcmp(function, name) == 0;
}

// What is captured into a graph runs later, and any number of times, without an event. NCCL makes
// ncclGather and ncclScatter of messages whose number a profiler cannot tell.
static void add_collective(const Comm *comm, const RkNcclEvent *event)
{
    const char *function = event->collective.function;
    if (!event->collective.is_captured && !is_named(function, "Gather") &&
        !is_named(function, "Scatter")) {
        RkNcclOp op = {.batch = (uintptr_t)event->parent,
                       .stream = (uintptr_t)event->collective.stream,
                       .count = event->collective.count,
                       .peer = event->collective.root};
        add_op(comm, &op, function, event->collective.datatype);
    }
}

// Returns the handle by which the launch of the message will be known, or 0. ncclAlltoAll comes as
// a send and a receive for each member.
static uint64_t add_message(Comm *comm, const RkNcclEvent *event)
{
    const char *function = event->message.function;
    RkNcclOp op = {.batch = (uintptr_t)event->parent,
                   .stream = (uintptr_t)event->message.stream,
                   .count = event->message.count,
                   .kind = is_named(function, "Send")   ? RK_NCCL_SEND
                           : is_named(function, "Recv") ? RK_NCCL_RECEIVE
                                                        : RK_NCCL_COLLECTIVE};
    if (event->message.is_captured ||
        (op.kind == RK_NCCL_COLLECTIVE &&
         (!is_named(function, "AlltoAll") || comm->n_parts++ % (2 * (uint64_t)comm->size)))) {
        return 0;
    }
    uint64_t handle = add_op(comm, &op, function, event->message.datatype);
    return op.kind == RK_NCCL_COLLECTIVE ? 0 : handle;
}

static void note_launch(Comm *comm, const RkNcclEvent *event)
{
    uint64_t handle = (uintptr_t)event->parent;
    int peer = event->launch.peer;
    if (!handle || peer < 0 || peer >= comm->size) {
        return;
    }
    RkNcclCalls *calls = begin_change();
    if (!comm->channels[peer] && recorder.n_channels < RK_NCCL_CHANNELS) {
        calls->channels[recorder.n_channels] = (RkNcclChannel){.peer = peer, .comm = comm->index};
        comm->channels[peer] = calls->n_channels = ++recorder.n_channels;
    }
    if (comm->channels[peer]) {
        RkNcclChannel *channel = &calls->channels[comm->channels[peer] - 1];
        uint64_t number =
            is_named(event->launch.function, "Send") ? ++channel->sent : ++channel->received;
        if (calls->n_ops - handle < RK_NCCL_OPS) {
            calls->ops[(handle - 1) % RK_NCCL_OPS].number = number;
            calls->ops[(handle - 1) % RK_NCCL_OPS].peer = peer;
        }
    } else {
        calls->comms[comm->index].lacks_channels = true;
    }
    end_change(calls);
}

static int start_event(void *context, void **handle, RkNcclEvent *event)
{
    uint64_t number = 0;
    if (event->type == RK_NCCL_EVENT_GROUP_CALL) {
        number = __atomic_add_fetch(&recorder.n_batches, 1, __ATOMIC_RELAXED);
        if (rankle_count_other_call) {
            rankle_count_other_call();
        }
    } else if (context && event->type == RK_NCCL_EVENT_COLLECTIVE_CALL) {
        add_collective(context, event);
    } else if (context && event->type == RK_NCCL_EVENT_MESSAGE_CALL) {
        number = add_message(context, event);
    } else if (context && event->type == RK_NCCL_EVENT_MESSAGE_LAUNCH) {
        note_launch(context, event);
    }
    *handle = (void *)(uintptr_t)number;
    return 0;
}

static int stop_event(void *handle)
{
    (void)handle;
    return 0;
}

static int record_state(void *handle, int state, void *arguments)
{
    (void)handle, (void)state, (void)arguments;
    return 0;
}

const RkNcclProfiler rk_nccl_recorder = {"Rankle",   init,         start_event,
                                         stop_event, record_state, finalize};

#include "node/recovery/in_gdb/patch_orders.h"

#include "common/base/scoped.h"
#include "node/recovery/in_gdb/checkpoint.h"
#include "node/recovery/in_gdb/function_call.h"
#include "node/recovery/in_gdb/patching.h"
#include "node/recovery/in_gdb/step_traps.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

// Returns a thread that can make system calls for us without loss of a signal, or NULL.
static RkGdbTracee *find_free_thread(const RkTracees *tracees, const RkTracedProcess *process)
{
    RK_FOREACH (RkGdbTracee, tracee, tracees->threads) {
        const RkTraceeStop *stop = &tracee->stop;
        if (tracee->process == process && stop->is_for_signal && stop->code == SIGTRAP &&
            stop->call == RK_NONE && !stop->checkpoint.return_address) {
            return tracee;
        }
    }
    return NULL;
}

static bool lock_for_life(pthread_mutex_t *mutex)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    return pthread_mutex_init(mutex, &attributes) == 0 && pthread_mutex_lock(mutex) == 0;
}

// The process makes the file itself, since it may be in a container that hides gdb's files.
static bool share_block(RkTracedProcess *process, RkInjection *injection)
{
    const RkArea *area = &process->area;
    int64_t theirs = rk_injection_call(injection, SYS_memfd_create,
                                       (uint64_t[6]){RK_AREA_AT(area, block_name), MFD_CLOEXEC});
    if (theirs < 0) {
        return false;
    }
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", injection->stopper.tid, (int)theirs);
    int fd = open(path, O_RDWR | O_CLOEXEC), access = PROT_READ | PROT_WRITE;
    RkFilterBlock *block = fd >= 0 && ftruncate(fd, sizeof *block) == 0
                               ? mmap(NULL, sizeof *block, access, MAP_SHARED, fd, 0)
                               : MAP_FAILED;
    int64_t address =
        block == MAP_FAILED
            ? -1
            : rk_injection_call(injection, SYS_mmap,
                                (uint64_t[6]){0, sizeof *block, access, MAP_SHARED, theirs});
    rk_injection_call(injection, SYS_close, (uint64_t[6]){theirs});
    if (address > 0) {
        rk_area_write(area, RK_AREA_AT(area, block), &address, sizeof address);
    }
    if (address <= 0 || !lock_for_life(&block->gdb_lives)) {
        munmap(block, sizeof *block);
        rk_close(&fd);
        return false;
    }
    process->block = block;
    process->reply =
        (RkPatchReply){.block = address, .serial = g_get_monotonic_time(), getpid(), fd};
    return true;
}

static bool map_arena(RkTracedProcess *process, RkInjection *injection, uint64_t wanted)
{
    const RkArea *area = &process->area;
    size_t index = 0;
    while (index < RK_MAX_ARENAS && rk_area_read_word(area, RK_AREA_ELEMENT(area, arenas, index))) {
        index++;
    }
    // Without MAP_FIXED the kernel takes the address if it is free, and overwrites nothing.
    int64_t address =
        index == RK_MAX_ARENAS
            ? -1
            : rk_injection_call(injection, SYS_mmap,
                                (uint64_t[6]){wanted, RK_ARENA_BYTES, PROT_READ | PROT_EXEC,
                                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1});
    if ((uint64_t)address == wanted) {
        g_array_append_val(process->arenas, wanted);
        return rk_area_write(area, RK_AREA_ELEMENT(area, arenas, index), &wanted, sizeof wanted);
    }
    if (address > 0) {
        rk_injection_call(injection, SYS_munmap, (uint64_t[6]){address, RK_ARENA_BYTES});
    }
    return false;
}

static RkPatchStatus map(const RkTracees *tracees, RkTracedProcess *process,
                         const RkPatchOrder *order)
{
    RkGdbTracee *tracee = find_free_thread(tracees, process);
    RkInjection injection;
    if (!tracee) {
        return RK_PATCH_NOT_NOW;
    }
    // The copy of a call leaves the original's return address, which such a stack would refuse.
    if (rk_thread_has_shadow_stack(tracee->tid) ||
        !rk_checkpoint_begin_injection(tracee, &injection)) {
        return RK_PATCH_REFUSED;
    }
    bool is_done = order->verb == RK_PATCH_OPEN ? share_block(process, &injection)
                                                : map_arena(process, &injection, order->address);
    rk_checkpoint_end_injection(tracee, &injection);
    return is_done ? RK_PATCH_DONE : RK_PATCH_REFUSED;
}

static RkPatchStatus serve(const RkTracees *tracees, RkTracedProcess *process,
                           const RkPatchOrder *order, const uint8_t *code, size_t code_bytes)
{
    const RkPatch *patch = &order->patch;
    switch (order->verb) {
    case RK_PATCH_OPEN: {
        if (process->block) {
            return RK_PATCH_DONE;
        }
        // Any patches are those of a gdb that was killed.
        RkPatchStatus status = rk_patching_remove_all(tracees, process);
        return status == RK_PATCH_DONE ? map(tracees, process, order) : status;
    }
    case RK_PATCH_MAP_ARENA:
        return map(tracees, process, order);
    case RK_PATCH_ADD:
        rk_step_traps_remove(process, patch->at_site.address, patch->at_site.size);
        rk_step_traps_remove(process, patch->at_relay.address, patch->at_relay.size);
        return patch->end - patch->start == code_bytes && patch->n_moved <= RK_MAX_MOVED
                   ? rk_patching_add(tracees, process, patch, code)
                   : RK_PATCH_REFUSED;
    case RK_PATCH_REMOVE_ALL:
        return rk_patching_remove_all(tracees, process);
    default:
        return RK_PATCH_REFUSED;
    }
}

void rk_patch_orders_serve(const RkTracees *tracees, RkTracedProcess *process, const uint8_t *bytes,
                           size_t size)
{
    RkPatchOrder order;
    RkPatchStatus status = RK_PATCH_REFUSED;
    if (size >= sizeof order && process->area.address) {
        memcpy(&order, bytes, sizeof order);
        status = serve(tracees, process, &order, bytes + sizeof order, size - sizeof order);
    }
    process->reply.status = status;
}

#include "rank/preload/handle_log.h"

#include "rank/preload/call_log.h"
#include "rank/preload/recorder.h"

enum {
    FIRST_SLOTS = 256,
};

RkCallLog rk_call_log = {RK_CALL_LOG_MAGIC};

static RkLoggedHandle *table;
static uint32_t n_used, n_freed; // The freed ones are among the used.

// Returns the slot of @handle, or the vacant one where it belongs.
static RkLoggedHandle *probe(RkLoggedHandle *slots, uint32_t n_slots, uint64_t handle)
{
    uint32_t index = rk_call_log_first_slot(handle, n_slots);
    while (slots[index].kind && slots[index].handle != handle) {
        index = (index + 1) & (n_slots - 1);
    }
    return &slots[index];
}

static RkLoggedHandle *find(uint64_t handle)
{
    RkLoggedHandle *slot = table ? probe(table, rk_call_log.n_handle_slots, handle) : NULL;
    return slot && slot->kind ? slot : NULL;
}

// Keeps the table at most half full. It is not on the heap, whose layout would then be another than
// without Rankle.
static bool make_room(void)
{
    uint32_t n_old = rk_call_log.n_handle_slots;
    if (2 * n_used < n_old) {
        return true;
    }
    uint32_t n_slots = !n_old ? FIRST_SLOTS : 2 * n_freed > n_used ? n_old : 2 * n_old;
    RkLoggedHandle *slots = n_slots > RK_MAX_HANDLE_SLOTS
                                ? MAP_FAILED
                                : mmap(NULL, n_slots * sizeof *slots, PROT_READ | PROT_WRITE,
                                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (slots == MAP_FAILED) {
        return false;
    }
    for (uint32_t i = 0; i < n_old; i++) {
        if (table[i].kind && !table[i].is_freed) {
            *probe(slots, n_slots, table[i].handle) = table[i];
        }
    }
    if (table) {
        munmap(table, n_old * sizeof *table);
    }
    table = slots;
    rk_call_log.handles = (uintptr_t)slots;
    rk_call_log.n_handle_slots = n_slots;
    n_used -= n_freed;
    n_freed = 0;
    return true;
}

void rk_handle_log_add(const RkLoggedHandle *made)
{
    rk_lock();
    RkLoggedHandle *slot = find(made->handle);
    if (slot && slot->is_freed) {
        n_freed--;
    } else if (slot) {
        rk_call_log.alive[slot->kind]--;
    } else if (make_room()) {
        slot = probe(table, rk_call_log.n_handle_slots, made->handle);
        n_used++;
    } else {
        rk_call_log.has_lost_handles = true;
    }
    if (slot) {
        *slot = *made;
    }
    rk_call_log.alive[made->kind]++;
    rk_unlock();
}

void rk_handle_log_commit(const RkLoggedHandle *committed)
{
    rk_lock();
    RkLoggedHandle *slot = find(committed->handle);
    if (slot && !slot->is_freed) {
        uint16_t site = slot->site;
        *slot = *committed;
        slot->site = site;
    }
    rk_unlock();
}

void rk_handle_log_free(RkHandleKind kind, uint64_t handle, uint16_t site)
{
    rk_lock();
    RkLoggedHandle *slot = find(handle);
    if (slot && slot->kind == kind && !slot->is_freed) {
        slot->is_freed = true;
        slot->site = site;
        n_freed++;
        rk_call_log.alive[kind]--;
    } else if (!slot && rk_call_log.has_lost_handles && rk_call_log.alive[kind] > 0) {
        rk_call_log.alive[kind]--;
    }
    rk_unlock();
}

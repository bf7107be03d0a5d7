#include "rank/heap/transfers.h"

#include "rank/heap/damage.h"
#include "rank/heap/guards.h"
#include "rank/heap/system.h"

#include <errno.h>

// Returns 0 if all that was tried can be read.
static uintptr_t find_unreadable(uintptr_t start, size_t bytes, size_t stride)
{
    for (size_t offset = 0; offset < bytes; offset += stride) {
        if (!rk_heap_is_readable(start + offset)) {
            return start + offset;
        }
    }
    uintptr_t last = start + bytes - 1, page = (uintptr_t)getpagesize();
    return last / page == start / page || rk_heap_is_readable(last) ? 0 : last;
}

RkHeapTransfer rk_heap_transfer_begin(const void *buffer, size_t bytes)
{
    RkHeapTransfer transfer = {(uintptr_t)buffer};
    size_t stride = rk_heap_guards_bytes_after();
    uintptr_t address = stride && bytes && !rk_heap_holds_lock()
                            ? find_unreadable(transfer.start, bytes, stride)
                            : 0;
    RkHeapBlock block;
    // A buffer that starts in other memory is not this block's.
    if (address && rk_heap_guards_explain(address, &block, &transfer.error) &&
        (address == transfer.start || transfer.start >= block.address)) {
        int saved_errno = errno;
        transfer.block = block;
        rk_heap_guards_admit(&block, transfer.start);
        errno = saved_errno;
    }
    return transfer;
}

void rk_heap_transfer_end(RkHeapTransfer *transfer, size_t bytes, RkHeapSighting sighting,
                          const RkCaller *caller)
{
    const RkHeapBlock *block = &transfer->block;
    RkHeapError *error = &transfer->error;
    uintptr_t end = block->address + block->size;
    bool starts_inside = error->kind == RK_HEAP_OVERRUN && transfer->start < end;
    uintptr_t first_bad = starts_inside ? end : transfer->start;
    if (block->address && transfer->start + bytes > first_bad) {
        int saved_errno = errno;
        *error = (RkHeapError){error->kind, sighting, rk_heap_site_of(caller, true), block,
                               (int64_t)(first_bad - block->address)};
        rk_heap_journal_add(error);
        rk_heap_damage_excuse(block->address);
        errno = saved_errno;
    }
}

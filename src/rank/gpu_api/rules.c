#include "rank/gpu_api/rules.h"

#include "rank/buffers/stack_frame.h"
#include "rank/gpu_api/host_memory.h"
#include "rank/gpu_api/modules.h"
#include "rank/gpu_api/operands.h"
#include "rank/gpu_api/questions.h"
#include "rank/gpu_api/statuses.h"
#include "rank/gpu_api/unseen_frees.h"

enum {
    LARGEST_PAGE_BYTES = 2 << 20, // A runtime may round a block up to this.
};

static const char *const places[] = {
    [RK_STATED_HOST] = "host", [RK_STATED_DEVICE] = "device", [RK_STATED_NOTHING] = "any memory"};

// Unwinding is slow, and most calls never need it.
static const RkSite *find_site(RkGpuCall *call)
{
    call->site = call->site ? call->site : rk_site_capture(call->caller);
    return call->site;
}

static RkMistake mistake(RkGpuCall *call, const char *kind, const RkBlock *block)
{
    call->has_mistake = true;
    return (RkMistake){kind, find_site(call), block ? block->allocated : NULL,
                       block ? block->freed : NULL, call->function};
}

static void log_use_of_freed(RkGpuCall *call, const RkBlock *block, const char *verb)
{
    const char *name = call->function->name;
    if (verb) {
        rk_journal_add(mistake(call, "use-after-free", block), "%s %s a block that has been freed",
                       name, verb);
    } else if (block->memory == RK_ARRAY || block->memory == RK_UNSIZED) {
        rk_journal_add(mistake(call, "double-free", block), "%s frees %s a second time", name,
                       block->memory == RK_ARRAY ? "an array" : "a block");
    } else {
        rk_journal_add(mistake(call, "double-free", block),
                       "%s frees a block of %zu bytes a second time", name, (size_t)block->size);
    }
}

// The runtime's answer on a pool's block depends on how far its stream or graph has come, and CUDA
// leaves it undefined after cudaFreeAsync. So that is asked only once the call has failed.
static void suspect_use_of_freed(RkJudgedCall *judged, const RkBlock *block, uintptr_t address,
                                 const char *verb)
{
    RkPointerAnswer answer = block->memory == RK_IN_POOL || block->memory == RK_ARRAY
                                 ? RK_POINTER_UNANSWERED
                                 : rk_ask_about_pointer(&judged->call, address);
    if (rk_pointer_is_unallocated(answer)) {
        log_use_of_freed(&judged->call, block, verb);
    } else if (answer == RK_POINTER_UNANSWERED) {
        judged->suspect = *block;
        judged->suspect_address = address;
        judged->suspect_verb = verb;
    } else {
        rk_blocks_remove(block);
    }
}

// Tests whether the live @block is still what holds @address. A reset or an unseen call may have
// freed it. The runtime's range for a pool's block or a mapping may be all that surrounds it.
static bool is_current(const RkGpuCall *call, const RkBlock *block, uintptr_t address)
{
    uintptr_t start;
    size_t size;
    bool has_own_range = block->memory == RK_ON_DEVICE || block->memory == RK_SHARED;
    if (!has_own_range || !rk_ask_for_range(call, address, &start, &size)) {
        return !rk_block_predates_reset(block) &&
               !(has_own_range && rk_pointer_is_unallocated(rk_ask_about_pointer(call, address)));
    }
    size_t slack = rk_block_predates_reset(block) ? 1 : LARGEST_PAGE_BYTES;
    return start == block->start && size < block->size + slack;
}

// Returns how many bytes follow @address in its block, and in the mappings that adjoin that.
static uintptr_t count_room(const RkBlock *block, uintptr_t address, uintptr_t wanted)
{
    uintptr_t end = block->start + block->size;
    RkBlock next;
    while (block->memory == RK_MAPPED && end - address < wanted && rk_blocks_find(end, &next) &&
           next.memory == RK_MAPPED && !next.freed) {
        end = next.start + next.size;
    }
    return end - address;
}

static void check_block_extent(RkGpuCall *call, const RkBlock *block, const RkOperand *side,
                               const char *verb)
{
    uintptr_t offset = side->address - block->start;
    uintptr_t room = count_room(block, side->address, side->bytes);
    if (side->bytes <= room || block->memory == RK_UNSIZED ||
        !is_current(call, block, side->address)) {
        return;
    }
    // The rows may skip a hole, and the next mapping may have been made by an unseen call.
    if (block->memory == RK_MAPPED &&
        rk_pointer_is_allocated(rk_ask_about_pointer(call, side->address + side->bytes - 1))) {
        return;
    }
    rk_journal_add(mistake(call, "overrun", block),
                   "%s %s %zu bytes at offset %zu of a block of %zu bytes", call->function->name,
                   verb, (size_t)side->bytes, (size_t)offset, (size_t)(offset + room));
}

static void check_local_extent(RkGpuCall *call, const RkOperand *side, const char *verb,
                               RkStackFrame frame)
{
    const char *name = call->function->name;
    size_t room = frame.cfa - side->address;
    const RkModule *module = rk_modules_find(frame.pc);
    if (side->bytes > room) {
        rk_journal_add(
            mistake(call, "overrun", NULL),
            "%s %s %zu bytes of a local variable, whose whole stack frame ends after %zu", name,
            verb, (size_t)side->bytes, room);
    } else if (module) {
        RkMistake copy = {verb, find_site(call), .is_undecided = true,
                          .reach = (long)(side->bytes - room)};
        rk_journal_add(copy, "%s %s %zu bytes, %zu below the CFA of %s+%#lx", name, verb,
                       (size_t)side->bytes, room, module->path,
                       (unsigned long)(frame.pc - 1 - module->bias));
    }
}

static void check_host_extent(RkGpuCall *call, const RkOperand *side, const char *verb)
{
    char where[160];
    const char *name = call->function->name;
    RkStackFrame frame;
    if (rk_stack_frame_find(side->address, &frame)) {
        check_local_extent(call, side, verb, frame);
    } else if (rk_host_memory_is_overrun(side->address, side->bytes, where, sizeof where)) {
        rk_journal_add(mistake(call, "overrun", NULL), "%s %s %zu bytes %s", name, verb,
                       (size_t)side->bytes, where);
    } else if (side->place != RK_STATED_DEVICE && !side->has_gaps &&
               !rk_host_memory_is_mapped(side->address, side->bytes) &&
               rk_host_memory_is_readable(side->address)) {
        rk_journal_add(mistake(call, "overrun", NULL),
                       "%s %s %zu bytes, which go past the end of the host's mapping", name, verb,
                       (size_t)side->bytes);
    }
}

// Memory of the host's that an unseen call has registered or allocated may count as the device's.
static bool is_hosts(const RkGpuCall *call, uintptr_t address)
{
    if (rk_host_memory_is_plain(address)) {
        RkPointerAnswer answer = rk_ask_about_pointer(call, address);
        return answer == RK_POINTER_UNKNOWN || answer == RK_POINTER_UNANSWERED;
    }
    return rk_host_memory_is_readable(address) &&
           rk_ask_about_pointer(call, address) == RK_POINTER_UNKNOWN;
}

// A pool or a mapping can also be made of the host's memory.
static bool is_devices(const RkGpuCall *call, const RkBlock *block, uintptr_t address)
{
    if (block->memory == RK_SHARED) {
        return false;
    }
    RkPointerAnswer answer = rk_ask_about_pointer(call, address);
    return answer == RK_POINTER_ON_DEVICE ||
           (answer == RK_POINTER_UNANSWERED && !rk_block_predates_reset(block));
}

// Returns the memory that @side is in, if that is not where it is stated to be; or NULL.
static const char *check_side(RkJudgedCall *judged, const RkOperand *side, const char *verb)
{
    RkGpuCall *call = &judged->call;
    RkBlock block;
    if (!side->address || !side->bytes) {
        return NULL;
    }
    bool is_known = rk_blocks_find(side->address, &block);
    if (is_known && !block.freed && block.memory != RK_REGISTERED) {
        check_block_extent(call, &block, side, verb);
        return side->place == RK_STATED_HOST && is_devices(call, &block, side->address)
                   ? places[RK_STATED_DEVICE]
                   : NULL;
    }
    // The host may have been given a freed block's addresses since.
    if (is_known && block.freed &&
        (side->place == RK_STATED_DEVICE || !rk_host_memory_is_mapped(side->address, 1))) {
        suspect_use_of_freed(judged, &block, side->address, verb);
        return NULL;
    }
    check_host_extent(call, side, verb);
    return !is_known && side->place == RK_STATED_DEVICE && is_hosts(call, side->address)
               ? places[RK_STATED_HOST]
               : NULL;
}

static void enter_copy(RkJudgedCall *judged)
{
    RkGpuCall *call = &judged->call;
    RkTransfer copy = rk_operands_of_transfer(call);
    const char *to = check_side(judged, &copy.to, "writes");
    const char *from = check_side(judged, &copy.from, "reads");
    if (to && from) {
        rk_journal_add(mistake(call, "wrong-direction", NULL),
                       "%s is told to copy from %s to %s, but the source is %s memory and the "
                       "destination %s memory",
                       call->function->name, places[copy.from.place], places[copy.to.place], from,
                       to);
    } else if (to || from) {
        rk_journal_add(mistake(call, "wrong-direction", NULL),
                       "%s is told to copy from %s to %s, but the %s is %s memory",
                       call->function->name, places[copy.from.place], places[copy.to.place],
                       to ? "destination" : "source", to ? to : from);
    }
}

static void enter_fill(RkJudgedCall *judged)
{
    RkTransfer fill = rk_operands_of_transfer(&judged->call);
    check_side(judged, &fill.to, "writes");
}

// Noted before the call, since another thread may be given the block as soon as it is free.
static void enter_free(RkJudgedCall *judged)
{
    RkGpuCall *call = &judged->call;
    uintptr_t address = rk_gpu_call_argument(call, 'd', 0);
    RkBlock block;
    bool is_array = call->function->rule == RK_GPU_DESTROY_ARRAY;
    if (!(is_array ? rk_blocks_find_array : rk_blocks_find)(address, &block) ||
        block.memory == RK_REGISTERED) {
        return;
    }
    if (block.start == address && block.freed) {
        suspect_use_of_freed(judged, &block, address, NULL);
    } else if (block.start == address) {
        judged->freeing = block;
        rk_blocks_set_freed(&block, find_site(call));
    } else if (!block.freed && is_current(call, &block, address)) {
        rk_journal_add(mistake(call, "bad-free", &block),
                       "%s is given a pointer %zu bytes inside a block", call->function->name,
                       (size_t)(address - block.start));
    }
}

// One call may undo several mappings.
static void enter_unmap(RkJudgedCall *judged)
{
    RkGpuCall *call = &judged->call;
    uintptr_t start = rk_gpu_call_argument(call, 'd', 0), size = rk_gpu_call_argument(call, 'n', 0);
    RkBlock block;
    for (uintptr_t at = start;
         at - start < size && rk_blocks_find(at, &block) && block.memory == RK_MAPPED;
         at = block.start + block.size) {
        if (!block.freed) {
            rk_blocks_set_freed(&block, find_site(call));
        } else if (at == start) {
            suspect_use_of_freed(judged, &block, at, NULL);
        }
    }
}

static void enter_forget(RkJudgedCall *judged)
{
    RkBlock block;
    if (rk_blocks_find(rk_gpu_call_argument(&judged->call, 'd', 0), &block) &&
        (block.memory == RK_REGISTERED) == (judged->call.function->rule == RK_GPU_UNREGISTER)) {
        rk_blocks_remove(&block);
    }
}

static void enter_reset(RkJudgedCall *judged)
{
    (void)judged;
    rk_unseen_frees_collect();
    rk_blocks_note_reset();
}

static const struct {
    void (*enter)(RkJudgedCall *judged);
    bool adds_block;
    RkGpuMemoryKind memory;
} rules[RK_GPU_N_RULES] = {
    [RK_GPU_ALLOCATE] = {NULL, true, RK_ON_DEVICE},
    [RK_GPU_ALLOCATE_3D] = {NULL, true, RK_ON_DEVICE},
    [RK_GPU_ALLOCATE_IN_POOL] = {NULL, true, RK_IN_POOL},
    [RK_GPU_SHARE] = {NULL, true, RK_SHARED},
    [RK_GPU_IMPORT] = {NULL, true, RK_UNSIZED},
    [RK_GPU_REGISTER] = {NULL, true, RK_REGISTERED},
    [RK_GPU_MAP] = {NULL, true, RK_MAPPED},
    [RK_GPU_CREATE_ARRAY] = {NULL, true, RK_ARRAY},
    [RK_GPU_FREE] = {enter_free},
    [RK_GPU_DESTROY_ARRAY] = {enter_free},
    [RK_GPU_FREE_LATER] = {enter_forget},
    [RK_GPU_UNREGISTER] = {enter_forget},
    [RK_GPU_UNMAP] = {enter_unmap},
    [RK_GPU_RESET] = {enter_reset},
    [RK_GPU_COPY] = {enter_copy},
    [RK_GPU_COPY_3D] = {enter_copy},
    [RK_GPU_DRIVER_COPY_2D] = {enter_copy},
    [RK_GPU_DRIVER_COPY_3D] = {enter_copy},
    [RK_GPU_FILL] = {enter_fill},
    [RK_GPU_FILL_3D] = {enter_fill},
};

void rk_rules_enter(RkJudgedCall *judged)
{
    if (rules[judged->call.function->rule].enter) {
        rules[judged->call.function->rule].enter(judged);
    }
}

static void add_block(RkGpuCall *call)
{
    RkOperand made = rk_operands_of_allocation(call);
    RkBlock block = {made.address,   made.bytes,   rules[call->function->rule].memory,
                     call->function, call->target, find_site(call)};
    uintptr_t start;
    size_t size;
    if (block.memory == RK_UNSIZED && rk_ask_for_range(call, block.start, &start, &size)) {
        block.memory = RK_IMPORTED;
        block.size = start + size - block.start;
    }
    // Pinned memory may be registered too, and remains the block that it was.
    RkBlock old;
    bool is_in_block = block.memory == RK_REGISTERED && rk_blocks_find(block.start, &old) &&
                       !old.freed && old.memory == RK_SHARED;
    if (block.start && block.size && !is_in_block) {
        rk_blocks_add(&block);
    }
}

static void judge_failure(RkJudgedCall *judged, int status)
{
    RkGpuCall *call = &judged->call;
    const RkBlock *suspect = &judged->suspect;
    bool blames_arguments = rk_status_blames_arguments(status);
    // The wrong kind of free has left the block as it was.
    if (blames_arguments && judged->freeing.size) {
        rk_blocks_set_freed(&judged->freeing, NULL);
    }
    if (blames_arguments && suspect->size &&
        (suspect->memory != RK_IN_POOL ||
         !rk_pointer_is_allocated(rk_ask_about_pointer(call, judged->suspect_address)))) {
        log_use_of_freed(call, suspect, judged->suspect_verb);
    }
    if (!(blames_arguments && call->has_mistake) &&
        !rk_status_is_expected(call->function, status)) {
        const char *name = rk_ask_for_error_name(call, status);
        rk_journal_add(mistake(call, "failed-call", NULL), "%s fails with %s (%d)",
                       call->function->name, name ? name : "an error", status);
    }
}

bool rk_rules_leave(RkJudgedCall *judged, int status)
{
    if (status) {
        judge_failure(judged, status);
    } else if (rules[judged->call.function->rule].adds_block) {
        add_block(&judged->call);
        return true;
    }
    return false;
}

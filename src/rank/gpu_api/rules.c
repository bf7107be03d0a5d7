#include "rank/gpu_api/rules.h"

#include <execinfo.h>
#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

enum {
    OWN_FRAMES = 8,
    // The bits of a direction, which both vendors number alike.
    TO_DEVICE = 1,
    FROM_DEVICE = 2,
    N_DIRECTIONS = 4,
};

static const char *const directions[N_DIRECTIONS] = {"host to host", "host to device",
                                                     "device to host", "device to device"};

// Unwinding is slow, and most calls never need it.
static const RkSite *find_site(RkGpuCall *call)
{
    if (!call->site) {
        void *frames[RK_GPU_MAX_FRAMES + OWN_FRAMES];
        int depth = backtrace(frames, sizeof frames / sizeof *frames), first = 0;
        while (first < depth && frames[first] != call->caller) {
            first++;
        }
        RkSite site = {1, {(void *)call->caller}};
        for (; site.depth < RK_GPU_MAX_FRAMES && first + site.depth < depth; site.depth++) {
            site.frames[site.depth] = frames[first + site.depth];
        }
        call->site = rk_site_keep(&site);
    }
    return call->site;
}

static uintptr_t argument(const RkGpuCall *call, char role, uintptr_t otherwise)
{
    const char *at = strchr(call->roles, role);
    return at ? call->words[at - call->roles] : otherwise;
}

static RkMistake mistake(RkGpuCall *call, const char *kind, const RkBlock *block)
{
    call->is_explained = true;
    return (RkMistake){kind, find_site(call), block ? block->allocated : NULL,
                       block ? block->freed : NULL};
}

// A pointer that we do not know may still be the device's: a symbol's, or the driver API's.
static bool is_surely_hosts(uintptr_t address)
{
    static _Thread_local void *stack;
    static _Thread_local size_t stack_size;
    pthread_attr_t thread;
    if (!stack && pthread_getattr_np(pthread_self(), &thread) == 0) {
        pthread_attr_getstack(&thread, &stack, &stack_size);
        pthread_attr_destroy(&thread);
    }
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    bool is_in_program_or_heap = address >= getauxval(AT_PHDR) && address < (uintptr_t)sbrk(0);
    return is_in_program_or_heap || (address >= frame && address < (uintptr_t)stack + stack_size);
}

static void check_extent(RkGpuCall *call, const RkBlock *block, char role, const char *verb)
{
    uintptr_t address = argument(call, role, 0), rows = argument(call, 'h', 1);
    uintptr_t pitch = argument(call, role == 'd' ? 'D' : 'S', 0), bytes;
    if (__builtin_mul_overflow(rows - 1, pitch, &bytes) ||
        __builtin_add_overflow(bytes, argument(call, 'n', 0), &bytes)) {
        bytes = UINTPTR_MAX;
    }
    if (block->memory != RK_REGISTERED && bytes > block->size - (address - block->start)) {
        rk_journal_add(mistake(call, "overrun", block),
                       "%s %s %zu bytes at offset %zu of a block of %zu bytes", call->name, verb,
                       (size_t)bytes, (size_t)(address - block->start), (size_t)block->size);
    }
}

// Returns the memory that the argument @role is in, if that contradicts the @direction; or NULL.
static const char *check_side(RkGpuCall *call, char role, unsigned direction)
{
    uintptr_t address = argument(call, role, 0);
    bool is_stated = direction < N_DIRECTIONS;
    bool wants_device = is_stated && (direction & (role == 'd' ? TO_DEVICE : FROM_DEVICE));
    const char *verb = role == 'd' ? "writes" : "reads";
    const RkBlock *block = rk_blocks_find(address);
    if (!block) {
        return wants_device && is_surely_hosts(address) ? "host" : NULL;
    }
    // The host may have been given a freed block's addresses since.
    if (block->freed && wants_device) {
        rk_journal_add(mistake(call, "use-after-free", block), "%s %s a block that has been freed",
                       call->name, verb);
    } else if (!block->freed) {
        check_extent(call, block, role, verb);
    }
    return is_stated && !wants_device && !block->freed && block->memory == RK_ON_DEVICE ? "device"
                                                                                        : NULL;
}

static bool moves_nothing(const RkGpuCall *call)
{
    return !argument(call, 'n', 0) || !argument(call, 'h', 1);
}

static void enter_copy(RkGpuCall *call)
{
    if (moves_nothing(call)) {
        return;
    }
    unsigned direction = argument(call, 'k', call->roles[strlen(call->roles) - 1] - '0');
    const char *to = check_side(call, 'd', direction), *from = check_side(call, 's', direction);
    if (to && from) {
        rk_journal_add(mistake(call, "wrong-direction", NULL),
                       "%s is told to copy from %s, but the source is %s memory and the "
                       "destination %s memory",
                       call->name, directions[direction], from, to);
    } else if (to || from) {
        rk_journal_add(mistake(call, "wrong-direction", NULL),
                       "%s is told to copy from %s, but the %s is %s memory", call->name,
                       directions[direction], to ? "destination" : "source", to ? to : from);
    }
}

static void enter_fill(RkGpuCall *call)
{
    if (!moves_nothing(call)) {
        check_side(call, 'd', TO_DEVICE);
    }
}

// Noted before the call, since another thread may be given the block as soon as it is free.
static void enter_free(RkGpuCall *call)
{
    uintptr_t address = argument(call, 'd', 0);
    RkBlock *block = rk_blocks_find(address);
    if (block && block->start == address && block->freed) {
        rk_journal_add(mistake(call, "double-free", block),
                       "%s frees a block of %zu bytes a second time", call->name,
                       (size_t)block->size);
    } else if (block && block->start == address) {
        block->freed = find_site(call);
    } else if (block && !block->freed) {
        rk_journal_add(mistake(call, "bad-free", block),
                       "%s is given a pointer %zu bytes inside a block", call->name,
                       (size_t)(address - block->start));
    }
}

static void enter_unregister(RkGpuCall *call)
{
    RkBlock *block = rk_blocks_find(argument(call, 'd', 0));
    if (block && block->memory == RK_REGISTERED) {
        rk_blocks_remove(block);
    }
}

static const struct {
    void (*enter)(RkGpuCall *call);
    bool adds_block;
    RkGpuMemoryKind memory;
} rules[RK_GPU_N_RULES] = {
    [RK_GPU_ALLOCATE] = {NULL, true, RK_ON_DEVICE},
    [RK_GPU_SHARE] = {NULL, true, RK_SHARED},
    [RK_GPU_REGISTER] = {NULL, true, RK_REGISTERED},
    [RK_GPU_UNREGISTER] = {enter_unregister},
    [RK_GPU_FREE] = {enter_free},
    [RK_GPU_COPY] = {enter_copy},
    [RK_GPU_FILL] = {enter_fill},
};

void rk_rules_enter(RkGpuCall *call)
{
    if (rules[call->rule].enter) {
        rules[call->rule].enter(call);
    }
}

void rk_rules_succeed(RkGpuCall *call)
{
    if (!rules[call->rule].adds_block) {
        return;
    }
    const uintptr_t *out = (void *)argument(call, 'o', 0), *pitch = (void *)argument(call, 'P', 0);
    uintptr_t start = out ? *out : argument(call, 'd', 0);
    uintptr_t size = (pitch ? *pitch : argument(call, 'n', 0)) * argument(call, 'h', 1);
    if (start && size) {
        rk_blocks_add(
            &(RkBlock){start, size, rules[call->rule].memory, call->name, find_site(call)});
    }
}

void rk_rules_fail(RkGpuCall *call, int number, const char *name)
{
    if (!call->is_explained) {
        rk_journal_add(mistake(call, "failed-call", NULL), "%s fails with %s (%d)", call->name,
                       name, number);
    }
}

#include "rank/nan/call_path.h"

#include "rank/preload/frame_rules.h"
#include "rank/preload/thread_stack.h"

#include <sys/uio.h>

enum {
    RULE_BITS = 12,
    MAX_PROBES = 8,
};

// An entry is written once, by the thread that has claimed its address.
static struct {
    uintptr_t address;
    bool is_ready;
    RkFrameRule rule;
} rules[1 << RULE_BITS];

static bool has_python;

void rk_call_path_prepare(void)
{
    has_python = rk_python_frames_open();
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

static RkFrameRule find_rule(uintptr_t address)
{
    for (size_t i = 0; i < MAX_PROBES; i++) {
        __auto_type entry = &rules[(mix(0, address) + i) % (1 << RULE_BITS)];
        uintptr_t owner = __atomic_load_n(&entry->address, __ATOMIC_RELAXED);
        if (!owner && __atomic_compare_exchange_n(&entry->address, &owner, address, false,
                                                  __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
            entry->rule = rk_frame_rule_find(address + 1);
            __atomic_store_n(&entry->is_ready, true, __ATOMIC_RELEASE);
            return entry->rule;
        }
        if (owner == address && __atomic_load_n(&entry->is_ready, __ATOMIC_ACQUIRE)) {
            return entry->rule;
        }
    }
    return rk_frame_rule_find(address + 1);
}

// A coroutine's stack has unknown bounds, so the kernel reads that. Returns 0 if it cannot.
static uintptr_t read_word(uintptr_t address)
{
    uintptr_t word = 0;
    if (rk_thread_stack_holds(address) && rk_thread_stack_holds(address + sizeof word - 1)) {
        return *(const uintptr_t *)address;
    }
    syscall(SYS_process_vm_readv, getpid(), &(struct iovec){&word, sizeof word}, 1L,
            &(struct iovec){(void *)address, sizeof word}, 1L, 0L);
    return word;
}

void rk_call_path_read(RkCallPath *path, const ucontext_t *context)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    uintptr_t pc = registers[REG_RIP], sp = registers[REG_RSP], fp = registers[REG_RBP];
    path->n_native = path->n_python = 0;
    while (pc != UINTPTR_MAX && path->n_native < RK_PATH_NATIVE_FRAMES) {
        path->native[path->n_native++] = pc;
        RkFrameRule rule = find_rule(pc);
        uintptr_t end = (rule.base == RK_BASE_FP ? fp : sp) + rule.size;
        if (rule.base == RK_BASE_UNKNOWN || end <= sp) {
            break;
        }
        pc = read_word(end + rule.return_at) - 1;
        fp = rule.fp_at ? read_word(end + rule.fp_at) : fp;
        sp = end;
    }
    RkPythonCursor frame = has_python ? rk_python_frames_start() : (RkPythonCursor){0};
    while (path->n_python < RK_PATH_PYTHON_FRAMES && rk_python_frames_step(&frame)) {
        path->python[path->n_python++] = frame;
    }
}

uint64_t rk_call_path_hash(const RkCallPath *path, size_t depth, uint64_t seed)
{
    uint64_t hash = mix(0, seed);
    for (size_t i = 0; i < path->n_native && i < depth; i++) {
        hash = mix(hash, path->native[i]);
    }
    for (size_t i = 0; i < path->n_python && i < depth; i++) {
        const RkPythonCursor *frame = &path->python[i];
        hash = mix(mix(hash, frame->code), (uint64_t)frame->check << 32 | frame->offset);
    }
    return hash ? hash : 1;
}

#include "common/base/coroutine.h"

#include "common/base/shortage.h"

#include <glib.h>
#include <stdint.h>
#include <sys/mman.h>
#include <ucontext.h>

#ifdef __SANITIZE_ADDRESS__
#define HAS_ASAN 1
#elif defined __has_feature
#define HAS_ASAN __has_feature(address_sanitizer)
#endif

#if HAS_ASAN
#include <sanitizer/asan_interface.h>
#else
#define __sanitizer_start_switch_fiber(saved, bottom, size) ((void)(saved))
#define __sanitizer_finish_switch_fiber(saved, bottom, size) ((void)(saved))
#define ASAN_UNPOISON_MEMORY_REGION(start, size)
#endif

enum {
    // As much as a main thread has, since the demangler and libdw recurse. Only the pages that are
    // touched take memory.
    STACK_BYTES = 8 << 20,
    GUARD_BYTES = 1 << 16,
};

typedef struct {
    ucontext_t registers;
    const void *stack; // Its lowest address. AddressSanitizer has to be told of each switch.
    size_t stack_bytes;
} Context;

struct RkCoroutine {
    Context own, resumer;
    void *mapping;
    void (*run)(void *data);
    void *data;
    bool has_returned;
};

// Not swapcontext(), which gives each context a signal mask of its own, where the process must have
// one; and about which AddressSanitizer prints a warning.
static void switch_context(Context *from, Context *to, bool is_final)
{
    volatile bool is_back = false;
    void *sanitizer_state = NULL;
    getcontext(&from->registers);
    if (!is_back) {
        is_back = true;
        to->registers.uc_sigmask = from->registers.uc_sigmask;
        __sanitizer_start_switch_fiber(is_final ? NULL : &sanitizer_state, to->stack,
                                       to->stack_bytes);
        setcontext(&to->registers);
    }
    __sanitizer_finish_switch_fiber(sanitizer_state, &to->stack, &to->stack_bytes);
}

// makecontext() passes only ints, so the pointer comes in two halves.
static void enter(unsigned high, unsigned low)
{
    RkCoroutine *coroutine = (RkCoroutine *)(uintptr_t)((uint64_t)high << 32 | low);
    __sanitizer_finish_switch_fiber(NULL, &coroutine->resumer.stack,
                                    &coroutine->resumer.stack_bytes);
    coroutine->run(coroutine->data);
    coroutine->has_returned = true;
    switch_context(&coroutine->own, &coroutine->resumer, true);
}

static void prepare_entry(RkCoroutine *coroutine)
{
    ucontext_t *registers = &coroutine->own.registers;
    registers->uc_stack = (stack_t){.ss_sp = (void *)coroutine->own.stack, .ss_size = STACK_BYTES};
    uint64_t address = (uintptr_t)coroutine;
    makecontext(registers, (void (*)(void))enter, 2, (unsigned)(address >> 32), (unsigned)address);
}

RkCoroutine *rk_coroutine_new(void (*run)(void *data), void *data)
{
    char *mapping = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED) {
        rk_shortage_end(RK_SHORTAGE_MEMORY);
    }
    mprotect(mapping, GUARD_BYTES, PROT_NONE);
    madvise(mapping, GUARD_BYTES + STACK_BYTES, MADV_NOHUGEPAGE);
    RkCoroutine *coroutine = g_new(RkCoroutine, 1);
    *coroutine = (RkCoroutine){.own = {.stack = mapping + GUARD_BYTES, .stack_bytes = STACK_BYTES},
                               .mapping = mapping,
                               .run = run,
                               .data = data};
    getcontext(&coroutine->own.registers);
    prepare_entry(coroutine);
    return coroutine;
}

void rk_coroutine_free(RkCoroutine *coroutine)
{
    // The outermost frames never return, so their red zones would stay for the next mapping here.
    ASAN_UNPOISON_MEMORY_REGION((char *)coroutine->mapping + STACK_BYTES, GUARD_BYTES);
    munmap(coroutine->mapping, GUARD_BYTES + STACK_BYTES);
    g_free(coroutine);
}

bool rk_coroutine_resume(RkCoroutine *coroutine)
{
    switch_context(&coroutine->resumer, &coroutine->own, false);
    return coroutine->has_returned;
}

void rk_coroutine_suspend(RkCoroutine *coroutine)
{
    switch_context(&coroutine->own, &coroutine->resumer, false);
}

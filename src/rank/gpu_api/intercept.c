#include "rank/gpu_api/intercept.h"

#include "rank/buffers/readable_word.h"
#include "rank/gpu_api/journal.h"
#include "rank/gpu_api/lock.h"
#include "rank/gpu_api/rules.h"
#include "rank/gpu_api/statuses.h"
#include "rank/gpu_api/unseen_frees.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum {
    N_WRAPPERS = 512,
    SMALLEST_PAGE_BYTES = 4096,
    FIRST_CUDA_WITH_V2 = 3020, // Before this version, the driver's pointers had 32 bits.
};

#define WORDS(T) T a, T b, T c, T d, T e, T f, T g, T h, T i, T j, T k, T l, T m, T n
typedef int Function(WORDS(uintptr_t));

static _Thread_local bool is_inside;

bool rk_intercept_is_internal(const void *caller)
{
    return is_inside || rk_modules_is_vendors(caller);
}

// The program asks for "cuMemAlloc", and gets what the driver exports as cuMemAlloc_v2.
static void wrap_result(const RkGpuCall *call)
{
    const char *name = (const char *)rk_gpu_call_argument(call, 's', 0);
    void **result = (void **)rk_gpu_call_argument(call, 'o', 0);
    if (!name || !result || !*result) {
        return;
    }
    char second[64];
    snprintf(second, sizeof second, "%s_v2", name);
    const RkGpuFunction *function = rk_gpu_function_find(name);
    if (!function && (int)rk_gpu_call_argument(call, 'v', INT32_MAX) >= FIRST_CUDA_WITH_V2) {
        function = rk_gpu_function_find(second);
    }
    *result = function ? rk_intercept_wrap(function, *result) : *result;
}

// Without a target in the caller's scope, it has made a tail call or used another's pointer.
static void *find_target(const RkGpuFunction *function, const void *caller)
{
    void *target = rk_modules_find_target(function, caller);
    return target ? target : rk_modules_find_export(function->name, NULL);
}

// A signal's handler may exit in the middle of a call, which holds the runtime's locks.
static void ask_at_exit(int status, void *unused)
{
    (void)status, (void)unused;
    if (!is_inside) {
        rk_unseen_frees_collect();
    }
}

// Leaks are logged last of all, when the runtime has shut down. It has registered its own handler
// by its first allocation, so this one runs before that.
static void prepare_for_exit(void)
{
    static atomic_flag is_registered = ATOMIC_FLAG_INIT;
    if (on_exit && !atomic_flag_test_and_set(&is_registered)) {
        on_exit(ask_at_exit, NULL);
    }
}

static int make_call(const RkHook *hook, const uintptr_t *words, const void *caller)
{
    int saved_errno = errno;
    Function *target = hook->target ? hook->target : find_target(hook->function, caller);
    RkJudgedCall judged = {{hook->function, target, words, caller}};
    bool was_inside = is_inside, is_judged = target && !rk_intercept_is_internal(caller);
    is_inside = true;
    if (is_judged) {
        rk_journal_begin();
        rk_rules_enter(&judged);
    }
    errno = saved_errno;
    const uintptr_t *w = words;
    int status = target ? target(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10],
                                 w[11], w[12], w[13])
                        : RK_STATUS_NOT_FOUND;
    saved_errno = errno;
    if (is_judged && rk_rules_leave(&judged, status)) {
        prepare_for_exit();
    }
    if (is_judged && !status && hook->function->rule == RK_GPU_LOOK_UP) {
        wrap_result(&judged.call);
    }
    is_inside = was_inside;
    errno = saved_errno;
    return status;
}

// Most calls have fewer arguments than are read here, and a coroutine's stack may end before that.
__attribute__((used)) int rk_intercept_enter(const RkHook *hook, const uintptr_t *registers,
                                             void *const *stack)
{
    uintptr_t words[RK_GPU_MAX_WORDS] = {0};
    memcpy(words, registers, RK_GPU_REGISTER_WORDS * sizeof *words);
    void *const *argument = stack + 1;
    for (size_t i = RK_GPU_REGISTER_WORDS; i < RK_GPU_MAX_WORDS; i++, argument++) {
        if ((uintptr_t)argument % SMALLEST_PAGE_BYTES == 0 && !rk_word_is_readable(argument)) {
            break;
        }
        words[i] = (uintptr_t)*argument;
    }
    return make_call(hook, words, stack[0]);
}

// There are a thousand entries, so each only says which it is, and its call of enter() compiles to
// a jump. That leaves the arguments and the return address where they are.
static _Thread_local const RkHook *entering;

__attribute__((noinline, used)) static int enter(WORDS(uintptr_t))
{
#ifdef __x86_64__
    (void)g, (void)h, (void)i, (void)j, (void)k, (void)l, (void)m, (void)n;
    return rk_intercept_enter(entering, (const uintptr_t[]){a, b, c, d, e, f},
                              (void *const *)__builtin_frame_address(0) + 1);
#else
    return make_call(entering, (const uintptr_t[RK_GPU_MAX_WORDS]){WORDS()},
                     __builtin_return_address(0));
#endif
}

// NOLINTBEGIN(bugprone-macro-parentheses): names cannot be parenthesised.
#define DEFINE_ENTRY(name, hook)                                                                   \
    int name(WORDS(uintptr_t))                                                                     \
    {                                                                                              \
        entering = hook;                                                                           \
        return enter(WORDS());                                                                     \
    }

// The entries that take the place of a shared runtime's functions.
#define ONE(symbol, ...)                                                                           \
    static const RkHook hook_of_##symbol = {&rk_gpu_functions[RK_GPU_INDEX_OF_##symbol]};          \
    __attribute__((visibility("default"))) Function symbol;                                        \
    DEFINE_ENTRY(symbol, &hook_of_##symbol)
RK_GPU_CALLS
#undef ONE

// The entries that are handed out in place of an address. Their numbers are octal.
static RkHook wrapped[N_WRAPPERS];

#define TIMES_8(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define TIMES_64(X, n)                                                                             \
    TIMES_8(X, n##0)                                                                               \
    TIMES_8(X, n##1)                                                                               \
    TIMES_8(X, n##2)                                                                               \
    TIMES_8(X, n##3) TIMES_8(X, n##4) TIMES_8(X, n##5) TIMES_8(X, n##6) TIMES_8(X, n##7)
#define TIMES_512(X)                                                                               \
    TIMES_64(X, 00)                                                                                \
    TIMES_64(X, 01)                                                                                \
    TIMES_64(X, 02) TIMES_64(X, 03) TIMES_64(X, 04) TIMES_64(X, 05) TIMES_64(X, 06) TIMES_64(X, 07)
#define DEFINE_WRAPPER(number) static DEFINE_ENTRY(wrapper_##number, &wrapped[number])
#define NAME_WRAPPER(number) wrapper_##number,
// NOLINTEND(bugprone-macro-parentheses)

TIMES_512(DEFINE_WRAPPER)
static Function *const wrappers[N_WRAPPERS] = {TIMES_512(NAME_WRAPPER)};

void *rk_intercept_wrap(const RkGpuFunction *function, void *target)
{
    if (rk_modules_is_ours(target)) {
        return target;
    }
    size_t i = 0;
    rk_gpu_lock();
    while (i < N_WRAPPERS && wrapped[i].target &&
           (wrapped[i].target != target || wrapped[i].function != function)) {
        i++;
    }
    if (i < N_WRAPPERS && !wrapped[i].target) {
        wrapped[i] = (RkHook){function, target};
    }
    rk_gpu_unlock();
    return i < N_WRAPPERS ? (void *)wrappers[i] : target;
}

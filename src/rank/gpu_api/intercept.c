/* intercept.c: librankle-gpu-api.so, which wraps the HIP or CUDA runtime. It is built without
 * their headers, and passes each call's arguments on as plain words. */
#include "rank/gpu_api/calls.h"
#include "rank/gpu_api/rules.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Both vendors use these numbers.
enum {
    UNLOADING = 4,   // A static object's destructor has outlived the runtime.
    NOT_FOUND = 500, // Our own answer to a call that no runtime has.
    NOT_READY = 600, // An answer to a query.
};

#define WORDS(T) T a, T b, T c, T d, T e, T f, T g, T h, T i, T j, T k, T l
typedef int Function(WORDS(uintptr_t));

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool is_inside;
static pid_t first_caller;

// Under Python the runtime is loaded for one extension alone, where RTLD_NEXT does not look.
static void *find_next(const char *name, const void *caller)
{
    void *next = dlsym(RTLD_NEXT, name);
    Dl_info module;
    void *handle =
        !next && dladdr(caller, &module) ? dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    next = handle ? dlsym(handle, name) : next;
    Dl_info ours, found;
    return next && dladdr(&lock, &ours) && dladdr(next, &found) && found.dli_fbase != ours.dli_fbase
               ? next
               : NULL;
}

static void finish(int status, void *unused)
{
    (void)status, (void)unused;
    // A forked child has its parent's records, and none of its memory on the device.
    if (first_caller == getpid()) {
        pthread_mutex_lock(&lock);
        rk_blocks_log_leaks();
        rk_journal_end();
        pthread_mutex_unlock(&lock);
    }
}

// Registered this early, it runs after the destructors of the program and of all its libraries.
__attribute__((constructor)) static void start(void)
{
    if (rk_libc_is_glibc()) {
        on_exit(finish, NULL);
    }
}

static void enter(RkGpuCall *call)
{
    int saved_errno = errno;
    pthread_mutex_lock(&lock);
    if (!first_caller) {
        first_caller = getpid();
        rk_journal_begin();
    }
    rk_rules_enter(call);
    pthread_mutex_unlock(&lock);
    errno = saved_errno;
}

static void leave(RkGpuCall *call, int status)
{
    int saved_errno = errno;
    bool has_failed = status && status != NOT_READY && status != UNLOADING;
    const char *namer =
        call->name[strspn(call->name, "_")] == 'h' ? "hipGetErrorName" : "cudaGetErrorName";
    const char *(*name_status)(int) = has_failed ? find_next(namer, call->caller) : NULL;
    const char *name = name_status ? name_status(status) : NULL;
    pthread_mutex_lock(&lock);
    if (has_failed) {
        rk_rules_fail(call, status, name ? name : "an error");
    } else if (!status) {
        rk_rules_succeed(call);
    }
    pthread_mutex_unlock(&lock);
    errno = saved_errno;
}

static int pass_on(RkGpuCall *call, Function **cache)
{
    Function *next = __atomic_load_n(cache, __ATOMIC_RELAXED);
    if (!next) {
        next = find_next(call->name, call->caller);
        __atomic_store_n(cache, next, __ATOMIC_RELAXED);
    }
    // Calls that the runtime makes to its own functions are not checked.
    bool is_outermost = !is_inside;
    is_inside = true;
    if (is_outermost) {
        enter(call);
    }
    const uintptr_t *w = call->words;
    int status =
        next ? next(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11])
             : NOT_FOUND;
    if (is_outermost) {
        leave(call, status);
        is_inside = false;
    }
    return status;
}

// NOLINTBEGIN(bugprone-macro-parentheses): names cannot be parenthesised.
#define ONE(symbol, rule, roles)                                                                   \
    __attribute__((visibility("default"))) Function symbol;                                        \
    int symbol(WORDS(uintptr_t))                                                                   \
    {                                                                                              \
        static Function *next;                                                                     \
        const uintptr_t words[RK_GPU_MAX_WORDS] = {WORDS()};                                       \
        return pass_on(                                                                            \
            &(RkGpuCall){#symbol, roles, RK_GPU_##rule, words, __builtin_return_address(0)},       \
            &next);                                                                                \
    }
#define BOTH(stem, ...) ONE(hip##stem, __VA_ARGS__) ONE(cuda##stem, __VA_ARGS__)
#define STREAMED(stem, ...)                                                                        \
    BOTH(stem, __VA_ARGS__)                                                                        \
    ONE(hip##stem##_spt, __VA_ARGS__)                                                              \
    ONE(cuda##stem##_ptds, __VA_ARGS__) ONE(cuda##stem##_ptsz, __VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)

RK_GPU_CALLS(BOTH, STREAMED, ONE)

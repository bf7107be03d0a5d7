/* lifetime.c: starts and ends the check in the process, its threads and its forked children. */
#include "common/rank_interface/check_link.h"
#include "rank/nan/budget.h"
#include "rank/nan/journal.h"
#include "rank/nan/masks.h"
#include "rank/nan/originals.h"
#include "rank/nan/raw_signal_calls.h"
#include "rank/nan/signal_mask.h"
#include "rank/nan/sites.h"
#include "rank/nan/traps.h"
#include "rank/nan/x87_flags.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
    SMALL_STACK_BYTES = 256 << 10,
    HANDLER_STACK_BYTES =
        64 << 10, // For our handlers, the kernel's frame and our thread's variables.
};

static pthread_key_t thread_end;

static long read_number(const char *variable)
{
    long number = 0;
    for (const char *digit = getenv(variable); digit && *digit; digit++) {
        number = 10 * number + *digit - '0';
    }
    return number;
}

// Other programs that the rank starts, such as a compiler, are not the user's.
static bool runs_program_of_rank(void)
{
    long rank_pid = read_number(RK_CHECK_TAKEN_VARIABLE);
    if (rank_pid == getpid()) {
        return true;
    }
    char path[32];
    snprintf(path, sizeof path, "/proc/%ld/exe", rank_pid);
    struct stat own, ranks;
    return syscall(SYS_stat, "/proc/self/exe", &own) == 0 && syscall(SYS_stat, path, &ranks) == 0 &&
           own.st_dev == ranks.st_dev && own.st_ino == ranks.st_ino;
}

static void end_thread(void *unused)
{
    (void)unused;
    if (rk_x87_flags_show_fault()) {
        rk_nan_journal_add_gap(RK_NAN_GAP_X87);
    }
    if (!rk_thread_is_armed() && !rk_has_given_up && !rk_budget_has_rested() &&
        !rk_traps_is_in_handler()) {
        rk_nan_journal_add_gap(RK_NAN_GAP_MASKED);
    }
    rk_budget_close();
}

static void start_child(void)
{
    rk_checked_pid = getpid();
    if (rk_budget_has_rested()) {
        rk_thread_arm_if_safe();
    }
    rk_budget_reset();
}

// Searches the object that holds @address, or all if that is NULL. Returns whether the check ends.
static bool give_up_at_raw_calls(const void *address)
{
    if (rk_has_raw_signal_calls(address)) {
        rk_has_given_up = true;
        rk_thread_disarm();
        rk_nan_journal_add_gap(RK_NAN_GAP_RAW_SIGNAL_CALLS);
    }
    return rk_has_given_up;
}

// glibc's start files make each library call this before its own constructors.
EXPORTED void __gmon_start__(void);

void __gmon_start__(void)
{
    int saved_errno = errno;
    if (rk_checked_pid && !rk_has_given_up) {
        give_up_at_raw_calls(__builtin_return_address(0));
    }
    errno = saved_errno;
}

static void start_once(void)
{
    int saved_errno = errno;
    const char *stem = getenv(RK_CHECK_LOG_VARIABLE);
    rk_originals_prepare();
    if (stem && runs_program_of_rank() && rk_nan_sites_open() &&
        pthread_key_create(&thread_end, end_thread) == 0 && rk_nan_journal_open(stem) &&
        !give_up_at_raw_calls(NULL)) {
        rk_originals_redirect_glibc();
        rk_budget_set(read_number(RK_NAN_TRAPS_VARIABLE));
        rk_call_path_prepare();
        rk_traps_install();
        (void)pthread_atfork(NULL, NULL, start_child);
        rk_checked_pid = getpid();
        rk_signal_mask_adopt(0);
        rk_thread_arm();
    }
    errno = saved_errno;
}

// The constructors of other libraries run first, and may start threads.
__attribute__((constructor)) static void start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_once);
}

__attribute__((destructor)) static void end(void)
{
    if (rk_checked_pid) {
        end_thread(NULL);
        rk_nan_sites_flush();
    }
}

typedef struct {
    void *(*function)(void *);
    void *argument;
    uint64_t hidden_signals;
} Thread;

static void *run_thread(void *data)
{
    Thread thread = *(Thread *)data;
    free(data);
    rk_thread_disarm();
    rk_signal_mask_adopt(thread.hidden_signals);
    pthread_setspecific(thread_end, &thread_end);
    rk_thread_arm_if_safe();
    return thread.function(thread.argument);
}

// Returns NULL if the thread is to start as it is.
static Thread *describe_thread(void *(*function)(void *), void *argument)
{
    start();
    Thread *thread = rk_checked_pid ? malloc(sizeof *thread) : NULL;
    if (thread) {
        *thread = (Thread){function, argument, rk_signal_mask_hidden()};
    }
    return thread;
}

// Returns @attributes, or a shallow @copy of them that has room for a trap.
static const pthread_attr_t *widen_stack(const pthread_attr_t *attributes, pthread_attr_t *copy)
{
    void *low = NULL;
    size_t size = 0;
    // Where the program gives no stack of its own, musl fails and glibc has it end at address 0.
    if (!attributes ||
        (pthread_attr_getstack(attributes, &low, &size) == 0 && low &&
         (uintptr_t)low + size != 0) ||
        pthread_attr_getstacksize(attributes, &size) != 0 || size >= SMALL_STACK_BYTES) {
        return attributes;
    }
    *copy = *attributes;
    return pthread_attr_setstacksize(copy, size + HANDLER_STACK_BYTES) == 0 ? copy : attributes;
}

EXPORTED int pthread_create(pthread_t *newthread, const pthread_attr_t *attr,
                            void *(*start_routine)(void *), void *arg)
{
    Thread *thread = describe_thread(start_routine, arg);
    if (!thread) {
        return RK_ORIGINAL(pthread_create)(newthread, attr, start_routine, arg);
    }
    pthread_attr_t copy;
    int failure =
        RK_ORIGINAL(pthread_create)(newthread, widen_stack(attr, &copy), run_thread, thread);
    free(failure ? thread : NULL);
    return failure;
}

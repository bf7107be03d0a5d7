#include "node/runtimes/live_handlers.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/rank_interface/signal_set.h"
#include "node/runtimes/frame_roles.h"
#include "node/target/fallback_link.h"
#include "node/target/maps.h"
#include "node/target/memory.h"
#include "node/target/plain_function.h"
#include "node/target/proc.h"
#include "node/target/proc_syscall.h"

#include <linux/futex.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

// Signals that programs use as messages, as they do the real-time signals. They may come at any
// time.
#define MESSAGE_SIGNALS                                                                            \
    (RK_SIGNAL_BIT(SIGUSR1) | RK_SIGNAL_BIT(SIGUSR2) | RK_SIGNAL_BIT(SIGALRM) |                    \
     RK_SIGNAL_BIT(SIGVTALRM) | RK_SIGNAL_BIT(SIGPROF) | RK_SIGNAL_BIT(SIGIO) |                    \
     ~(RK_SIGNAL_BIT(RK_TIMER_SIGNAL) - 1))

// Only the program's own instructions raise these, and the C library keeps two for itself.
#define NEVER_SENT                                                                                 \
    (RK_SIGNAL_BIT(SIGSEGV) | RK_SIGNAL_BIT(SIGBUS) | RK_SIGNAL_BIT(SIGFPE) |                      \
     RK_SIGNAL_BIT(SIGILL) | RK_SIGNAL_BIT(SIGTRAP) | RK_SIGNAL_BIT(SIGSYS) |                      \
     RK_SIGNAL_BIT(SIGABRT) | RK_SIGNAL_BIT(RK_TIMER_SIGNAL) | RK_SIGNAL_BIT(RK_TIMER_SIGNAL + 1))

// The kernel lists POSIX timers without saying whether they are set, so all are taken to be.
static uint64_t read_timer_signals(pid_t pid)
{
    static const char key[] = "\nsignal: ";
    uint64_t signals = 0;
    g_autofree char *text = rk_proc_read(pid, "timers", NULL);
    for (char *at = text; at && (at = strstr(at, key));) {
        long number = strtol(at + strlen(key), &at, 10);
        signals |= number >= 1 && number <= RK_LEDGER_SIGNALS ? RK_SIGNAL_BIT(number) : 0;
    }
    return signals;
}

static bool is_harmless(const RkMaps *maps, int number, uint64_t handler, bool is_main_in_mpi)
{
    const RkMapping *mapping = rk_maps_find(maps, handler);
    const char *module = mapping && mapping->path ? rk_text_basename(mapping->path) : NULL;
    if (rk_module_is_python(module)) {
        return is_main_in_mpi; // It only sets a flag for the main thread.
    }
    // Neither of these can call MPI: the C library's handler counts samples for gprof, and UCX and
    // Fortran's runtime print a backtrace on SIGHUP or SIGQUIT. They install their handlers before
    // MPI_Init.
    return RK_SIGNAL_BIT(number) & MESSAGE_SIGNALS ? rk_module_is_libc(module)
                                                   : rk_module_is_runtime(module);
}

static bool read_code(uint64_t address, void *buffer, size_t size, void *pid)
{
    return rk_memory_read_once(*(const pid_t *)pid, address, buffer, size);
}

// A signal ends sem_wait(), flock() and their like even if its handler does nothing, which is how
// programs give those a timeout. A wait for a mutex or a thread goes on.
static bool may_be_interrupted(pid_t pid)
{
    RkSleepingThread thread;
    return !rk_sleeping_thread_read(pid, &thread) || thread.call.number != SYS_futex ||
           (thread.call.arguments[1] & FUTEX_PRIVATE_FLAG &&
            (thread.call.arguments[1] & FUTEX_CMD_MASK) != FUTEX_WAIT);
}

void rk_find_live_handlers(pid_t pid, const RkLedgerPage *page, RkRankLedger *ledger)
{
    uint64_t timed = read_timer_signals(pid);
    uint64_t caught = rk_proc_status_mask(pid, "SigCgt") & ~NEVER_SENT;
    RkFallbackHeader fallback;
    rk_fallback_read(pid, page->fallback, &fallback, sizeof fallback);
    caught &= ~fallback.default_signals;
    g_autoptr(GArray) children = rk_proc_list_children(pid);
    // The others, such as SIGTERM, come from outside to end a job. But a child may send any.
    uint64_t expected = children->len > 0 ? UINT64_MAX : MESSAGE_SIGNALS | timed;
    bool is_main_in_mpi =
        ledger->phase == RK_PHASE_FINALIZING || rk_rank_ledger_call(ledger, rk_proc_inner_id(pid));
    bool may_interrupt = !is_main_in_mpi && may_be_interrupted(pid);
    g_autoptr(RkMaps) maps = rk_maps_read(pid);
    ledger->live_signal = timed & RK_SIGNAL_BIT(RK_TIMER_SIGNAL) ? RK_TIMER_SIGNAL : 0;
    for (int number = RK_LEDGER_SIGNALS; number >= 1; number--) {
        uint64_t handler = page->signal_handlers[number - 1];
        if (!(caught & RK_SIGNAL_BIT(number)) || handler == RK_HANDLER_OF_MPI ||
            is_harmless(maps, number, handler, is_main_in_mpi) ||
            (!may_interrupt && rk_function_is_plain(handler, read_code, &pid))) {
            continue;
        }
        if (expected & RK_SIGNAL_BIT(number)) {
            ledger->live_signal = number;
        } else if (number != SIGINT) { // Every Python program catches Ctrl-C.
            ledger->outside_signal = number;
        }
    }
}

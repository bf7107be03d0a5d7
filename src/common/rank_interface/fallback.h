/* fallback.h: how the preload library reports the failure of a thread that the agent does not
 * trace. Plain C, since the library includes it. Only x86-64 has it.
 *
 * Each signal and each new thread of a traced process costs a stop. Where those come too often,
 * the agent stops tracing some threads. It first has the library install its fallback handlers,
 * which call the agent back when the process is about to end. */
#pragma once

#include <signal.h>
#include <stdint.h>
#include <ucontext.h>

#define RK_FALLBACK_MAGIC UINT64_C(0x316b63616266726b)
#define RK_FALLBACK_FAULTS 8

/** A fault, or a SIGTERM, that was passed to the program's own handler. */
typedef struct {
    int32_t tid; /* In the process's own PID namespace. 0 in an unused entry. */
    uint64_t thread_pointer;
    siginfo_t signal;
    mcontext_t context;
} RkFallbackFault;

typedef struct {
    uint64_t magic;

    /* Code to which the agent may send a stopped thread. Both finish without the agent's help. */
    uint64_t install_stub; /* Installs the handlers, and changes no register. See RkInstallFrame. */
    uint64_t detour_code;  /* See detour.h. This copy has unwind information. */

    /* The signals that the kernel shows as caught, though the program has left them their default
     * action. Signal N is bit N - 1, as in /proc/PID/status. */
    uint64_t default_signals;
    int32_t installed_in; /* The id of the process once the handlers are installed; else 0. */
    uint32_t n_faults;    /* All so far, also those that the ring has lost. */
} RkFallbackHeader;

typedef struct {
    RkFallbackHeader header;
    RkFallbackFault faults[RK_FALLBACK_FAULTS]; /* A ring. */
} RkFallback;

/** The stack pointer points to this, right below the red zone, when the install stub starts. */
typedef struct {
    uint64_t context; /* The ucontext_t of the signal handler that is about to start, or 0. */
    uint64_t pc;
} RkInstallFrame;

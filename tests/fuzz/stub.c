/* stub.c: gdb's packets to the stub of a replay. The replay is made up, since a real one would run
 * whatever an input had written into it. */
#include "fuzz.h"

#include "common/base/scoped.h"
#include "node/reverse/backwards.h"
#include "node/reverse/clocks.h"
#include "node/reverse/forwards.h"
#include "node/reverse/stub_state.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters): a stand-in does nothing.
FUZZ_STAND_IN(ptrace);
long stand_in_ptrace(enum __ptrace_request request, ...)
{
    return -1;
}

// A step tells of a new thread, so that the stub's ways with threads are reached too.
FUZZ_STAND_IN(rk_run_forwards);
RkHalt stand_in_rk_run_forwards(RkHistory *history, const RkTraps *traps, bool is_step)
{
    return (RkHalt){is_step ? RK_HALT_THREAD : RK_HALT_WATCH, traps->watches[0]};
}

FUZZ_STAND_IN(rk_run_backwards);
RkHalt stand_in_rk_run_backwards(RkHistory *history, const RkTraps *traps, bool is_step)
{
    return (RkHalt){is_step ? RK_HALT_LIMIT : RK_HALT_BREAKPOINT};
}

FUZZ_STAND_IN(rk_threads_run);
RkHalt stand_in_rk_threads_run(RkHistory *history, GArray *threads, const RkTraps *traps,
                               pid_t *tid)
{
    return (RkHalt){RK_HALT_SIGNAL, .signal = g_array_index(threads, RkStubThread, 0).signal};
}

FUZZ_STAND_IN(rk_threads_detach);
void stand_in_rk_threads_detach(const GArray *threads)
{
}

FUZZ_STAND_IN(rk_history_restart);
void stand_in_rk_history_restart(RkHistory *history, RkHistoryLimit limit)
{
}

FUZZ_STAND_IN(rk_clocks_hand_back);
void stand_in_rk_clocks_hand_back(RkCopy *rank)
{
}
// NOLINTEND(misc-unused-parameters)

void fuzz_packets(const char *bytes, size_t size)
{
    const pid_t pid = INT32_MAX; // No process has that id.
    rk_autofd int memory = memfd_create("memory", MFD_ALLOW_SEALING);
    g_assert_no_errno(ftruncate(memory, 1 << 16));
    g_assert_no_errno(fcntl(memory, F_ADD_SEALS, F_SEAL_GROW));
    RkCopy rank = {pid, memory, &rank};
    g_autoptr(GPtrArray) checkpoints = g_ptr_array_new();
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(RkLeg));
    RkHistory history = {.rank = &rank, .present = &rank, .checkpoints = checkpoints, .path = path};
    RkStub stub = rk_stub_begin(&history);
    g_string_append_len(stub.packets.input, bytes, (gssize)size);
    while (!stub.is_over && rk_stub_answer_next(&stub)) {
    }
    rk_stub_clear(&stub);
}

/* lifetime.c: where the program's own code begins and ends. */
#include "rank/preload/loaded_objects.h"
#include "rank/replay/divergence.h"
#include "rank/replay/log_writer.h"
#include "rank/replay/system/call.h"
#include "rank/replay/system/mappings.h"
#include "rank/replay/system/streams.h"

RK_EXPORTED int __libc_start_main(void *main, int argc, char **argv, void *init, void *fini,
                                  void *loader_fini, void *stack_end);

// No wrapper sees what these do. FFTW reads the cycle counter only for some plans, so it is named
// only once a replay has diverged.
static bool name_library(const RkObject *object, void *unused)
{
    (void)unused;
    const char *path = object->info->dlpi_name ? object->info->dlpi_name : "";
    if (strstr(path, "/libcudart.") || strstr(path, "/libamdhip64.")) {
        rk_log_name_limit(RK_LIMIT_GPU, strrchr(path, '/') + 1);
    } else if (strstr(path, "/libgromacs")) {
        rk_log_name_limit(RK_LIMIT_CYCLES, "libgromacs");
    } else if (strstr(path, "/libfftw3")) {
        rk_divergence_note_limit(RK_LIMIT_CYCLES);
    }
    return false;
}

__attribute__((noinline)) static void prepare(void)
{
    rk_call_note_main();
    if (rk_replay.mode != RK_REPLAY_OFF) {
        rk_streams_prepare();
        rk_objects_visit(name_library, NULL);
    }
}

// The last call compiles to a jump, and leaves no frame in the user's stacks.
int __libc_start_main(void *main, int argc, char **argv, void *init, void *fini, void *loader_fini,
                      void *stack_end)
{
    prepare();
    return RK_REAL(__libc_start_main)(main, argc, argv, init, fini, loader_fini, stack_end);
}

// This runs after the program's own handlers and destructors, and before other libraries'.
__attribute__((destructor(101))) static void finish(void)
{
    rk_mappings_write_back();
    rk_replay_finish();
}

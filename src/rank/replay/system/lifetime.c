/* lifetime.c: where the program's own code begins and ends. */
#include "rank/replay/system/call.h"
#include "rank/replay/system/mappings.h"
#include "rank/replay/system/streams.h"

RK_EXPORTED int __libc_start_main(void *main, int argc, char **argv, void *init, void *fini,
                                  void *loader_fini, void *stack_end);

__attribute__((noinline)) static void prepare(void)
{
    rk_call_note_main();
    if (rk_replay.mode != RK_REPLAY_OFF) {
        rk_streams_prepare();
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

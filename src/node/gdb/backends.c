#include "node/gdb/backends.h"

#include "node/gdb/vendor.h"

#include "common/base/text.h"

enum {
    // Fewer gdbs take less memory, but each one works for all its inferiors at every stop.
    RANKS_PER_GDB = 16,
};

static const char *const plain_settings[] = {
    "set auto-solib-add off",
    // At each dlopen gdb reads all libraries' names again, by default four bytes to a system call.
    // It empties this cache at every event and command.
    "mem 0 0 cache",
    "set mem inaccessible-by-default off",
    "set dcache line-size 4096",
    NULL,
};

static const char *const vendor_settings[] = {"handle " RK_INTERRUPTION_NAME " stop nopass", NULL};

#define GDB_OPS                                                                                    \
    .run = &rk_gdb_run_ops, .breakpoint = &rk_gdb_breakpoint_ops, .inspect = &rk_gdb_inspect_ops,  \
    .value = &rk_gdb_value_ops, .command = &rk_gdb_command_ops

// A vendor's gdb gets no recovery library, since it shares the rank with the GPU's driver, whose
// use of signals we do not know.
#define VENDOR_TRAITS                                                                              \
    .settings = vendor_settings, .max_inferiors = 1, .is_all_stop = true,                          \
    .interrupt_signal = RK_INTERRUPTION, .tests_conditions = true, .reads_symbols_eagerly = true,  \
    .calls_functions = true

const RkBackend rk_backend_gdb = {
    {"gdb", plain_settings, RANKS_PER_GDB, .preloads_recovery = true, .follows_workers = true},
    GDB_OPS,
};

const RkBackend rk_backend_cuda = {
    {"cuda-gdb", VENDOR_TRAITS},
    GDB_OPS,
    .gpu = &rk_vendor_cuda.ops,
};

const RkBackend rk_backend_rocm = {
    {"rocgdb", VENDOR_TRAITS, .locks_scheduler = true},
    GDB_OPS,
    .gpu = &rk_vendor_rocm.ops,
};

static const RkBackend *const vendors[] = {&rk_backend_cuda, &rk_backend_rocm};

const RkBackend *rk_backend_of_debugger(const char *debugger)
{
    for (size_t i = 0; i < G_N_ELEMENTS(vendors); i++) {
        if (g_str_has_prefix(rk_text_basename(debugger), vendors[i]->traits.program)) {
            return vendors[i];
        }
    }
    return &rk_backend_gdb;
}

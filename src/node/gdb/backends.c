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

const RkBackend rk_backend_gdb = {
    {"gdb", plain_settings, RANKS_PER_GDB, .preloads_recovery = true, .follows_workers = true},
    GDB_OPS,
};

// A stub that is busy for long is not broken, and its files are ours.
static const char *const replay_settings[] = {"set auto-solib-add off", "set remotetimeout 600",
                                              "set sysroot /", NULL};

// gdb tests the conditions, so that a false one does not break a step back off.
const RkBackend rk_backend_replay = {
    {"gdb", replay_settings, 1, .is_all_stop = true, .tests_conditions = true, .has_stub = true},
    GDB_OPS,
};

// A vendor's gdb gets no recovery library, since it shares the rank with the GPU's driver, whose
// use of signals we do not know.
static RkBackend make_vendor_backend(const RkVendor *vendor)
{
    RkBackendTraits traits = {
        .program = vendor->program,
        .settings = vendor_settings,
        .max_inferiors = 1,
        .is_all_stop = true,
        .interrupt_signal = RK_INTERRUPTION,
        .locks_scheduler = vendor->locks_scheduler,
        .tests_conditions = true,
        .reads_symbols_eagerly = true,
        .calls_functions = true,
    };
    return (RkBackend){traits, GDB_OPS, .gpu = &vendor->ops};
}

const RkBackend *rk_backend_of_debugger(const char *debugger)
{
    static RkBackend backends[RK_N_VENDORS];
    for (size_t i = 0; i < RK_N_VENDORS; i++) {
        if (g_str_has_prefix(rk_text_basename(debugger), rk_vendors[i]->program)) {
            backends[i] = make_vendor_backend(rk_vendors[i]);
            return &backends[i];
        }
    }
    return &rk_backend_gdb;
}

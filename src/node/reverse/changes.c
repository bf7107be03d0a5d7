#include "node/reverse/changes.h"

#include "common/base/scoped.h"

#include <string.h>

enum {
    MAX_CALL_FRAME_BYTES = 1 << 20,
};

typedef struct {
    uint64_t address;
    GBytes *former;
} Write;

struct RkChanges {
    RkHistory *history;
    GArray *writes; // To the present, oldest first.
    // The present's own, if gdb has set any register; else the vectors are NULL.
    RkUserRegisters registers;
    GByteArray *vectors;

    RkCopy *fork;
    // What the last call has returned. gdb has malloc called for an argument that is a string.
    uint64_t returned;
};

static void write_clear(gpointer write)
{
    g_bytes_unref(((Write *)write)->former);
}

RkChanges *rk_changes_new(RkHistory *history)
{
    RkChanges changes = {history, g_array_new(false, false, sizeof(Write))};
    g_array_set_clear_func(changes.writes, write_clear);
    return g_memdup2(&changes, sizeof changes);
}

void rk_changes_free(RkChanges *changes)
{
    rk_changes_end(changes, true);
    g_array_unref(changes->writes);
    g_free(changes);
}

RkCopy *rk_changes_shown(const RkChanges *changes)
{
    return changes->fork ? changes->fork : changes->history->present;
}

bool rk_changes_has_call(const RkChanges *changes)
{
    return changes->vectors && rk_changes_shown(changes)->registers.rsp < changes->registers.rsp;
}

static bool is_in_call_frame(const RkChanges *changes, uint64_t address)
{
    const RkUserRegisters *own =
        changes->vectors ? &changes->registers : &changes->history->present->registers;
    return own->rsp - RK_RED_ZONE_BYTES - 1 - address < MAX_CALL_FRAME_BYTES;
}

bool rk_changes_write(RkChanges *changes, uint64_t address, const void *bytes, size_t size)
{
    if (changes->fork) {
        bool ok = rk_copy_write(changes->fork, address, bytes, size);
        if (!ok || rk_changes_has_call(changes) || is_in_call_frame(changes, address) ||
            address == changes->returned) {
            changes->returned += address == changes->returned ? size : 0;
            return ok;
        }
    }
    const RkCopy *present = changes->history->present;
    g_autofree uint8_t *former = g_malloc(size);
    if (!rk_copy_read(present, address, former, size)) {
        return changes->fork || size == 0;
    }
    if (memcmp(former, bytes, size) != 0) {
        Write write = {address, g_bytes_new(former, size)};
        g_array_append_val(changes->writes, write);
    }
    return rk_copy_write(present, address, bytes, size);
}

void rk_changes_save_registers(RkChanges *changes)
{
    if (!changes->vectors) {
        changes->registers = changes->history->present->registers;
        changes->vectors = rk_read_vectors(changes->history->present->pid);
    }
}

static void set_registers(RkCopy *copy, const RkUserRegisters *registers, const GByteArray *vectors)
{
    copy->registers = *registers;
    rk_copy_store_registers(copy);
    rk_write_vectors(copy->pid, vectors);
}

static void undo_writes(RkChanges *changes, bool only_call_frames)
{
    for (size_t i = changes->writes->len; i-- > 0;) {
        const Write *write = &g_array_index(changes->writes, Write, i);
        if (!only_call_frames || is_in_call_frame(changes, write->address)) {
            rk_copy_write(changes->history->present, write->address,
                          g_bytes_get_data(write->former, NULL), g_bytes_get_size(write->former));
            g_array_remove_index(changes->writes, i);
        }
    }
}

RkHalt rk_changes_run_call(RkChanges *changes, const RkTraps *traps, bool is_step, int signal)
{
    RkHistory *history = changes->history;
    if (!changes->fork) {
        if (!(changes->fork = rk_copy_fork(history->present))) {
            return (RkHalt){RK_HALT_LIMIT, .limit = RK_HISTORY_NO_FORK};
        }
        set_registers(history->present, &changes->registers, changes->vectors);
        undo_writes(changes, true);
    }
    RkCopy *fork = changes->fork;
    fork->signal.si_signo = signal;
    for (;;) {
        RkRunOrder order = {traps, NULL, UINT64_MAX, .is_step = is_step, .is_unlogged = true};
        RkRunResult result = rk_runner_run(&history->runner, fork, &order);
        // The call returns to a breakpoint on the stack, which cannot be executed.
        if (rk_traps_has_breakpoint(traps, fork->registers.rip) &&
            (result.has_moved || fork->signal.si_signo == SIGSEGV)) {
            changes->returned = fork->registers.rax;
            return (RkHalt){RK_HALT_BREAKPOINT};
        }
        if (result.end != RK_RAN_ON && result.end != RK_RAN_TO_CALL) {
            // A function may not end the rank or start threads.
            int pending = fork->signal.si_signo;
            return (RkHalt){RK_HALT_SIGNAL, .signal = pending ? pending : SIGTRAP};
        }
        if (result.hits) {
            return (RkHalt){RK_HALT_WATCH, traps->watches[__builtin_ctz(result.hits)]};
        }
        if (is_step || history->runner.was_interrupted) {
            return (RkHalt){is_step ? RK_HALT_STEP : RK_HALT_INTERRUPTED};
        }
    }
}

static bool has_other_registers(const RkChanges *changes, const RkCopy *copy)
{
    RkUserRegisters now = copy->registers;
    now.orig_rax = changes->registers.orig_rax;
    g_autoptr(GByteArray) vectors = rk_read_vectors(copy->pid);
    return memcmp(&now, &changes->registers, sizeof now) != 0 ||
           !rk_vectors_are_equal(vectors, changes->vectors);
}

bool rk_changes_end(RkChanges *changes, bool keeps)
{
    RkCopy *present = changes->history->present, *shown = rk_changes_shown(changes);
    bool has_registers =
        changes->vectors && !rk_changes_has_call(changes) && has_other_registers(changes, shown);
    if (has_registers && keeps) {
        g_autoptr(GByteArray) vectors = rk_read_vectors(shown->pid);
        set_registers(present, &shown->registers, vectors);
    } else if (changes->vectors) {
        undo_writes(changes, true);
        set_registers(present, &changes->registers, changes->vectors);
    }
    bool has_any = has_registers || changes->writes->len > 0;
    if (!keeps) {
        undo_writes(changes, false);
    }
    g_array_set_size(changes->writes, 0);
    g_clear_pointer(&changes->vectors, g_byte_array_unref);
    g_clear_pointer(&changes->fork, rk_copy_free);
    changes->returned = 0;
    return has_any;
}

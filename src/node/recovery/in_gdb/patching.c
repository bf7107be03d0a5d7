#include "node/recovery/in_gdb/patching.h"

#include "common/base/scoped.h"
#include "node/recovery/in_gdb/checkpoint.h"
#include "node/recovery/in_gdb/saved_code.h"
#include "node/recovery/patches.h"

#include <string.h>

// Returns the threads of @process, or NULL if one of them runs.
static GPtrArray *list_stopped_threads(const RkTracees *tracees, const RkTracedProcess *process)
{
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    RK_FOREACH (RkGdbTracee, tracee, tracees->threads) {
        if (tracee->process != process) {
            continue;
        }
        if (tracee->stop.code) {
            g_ptr_array_add(threads, tracee);
        } else if (!rk_tracee_has_ended(tracee)) {
            return NULL;
        }
    }
    return g_steal_pointer(&threads);
}

typedef uint64_t (*Move)(const RkPatch *patch, uint64_t pc);

static uint64_t move_out(const RkPatch *patch, uint64_t pc)
{
    uint64_t shown = rk_patch_show(patch, pc);
    return shown ? shown : pc;
}

static void move_threads(const GPtrArray *threads, const RkPatch *patch, Move move)
{
    RK_FOREACH (RkGdbTracee, tracee, threads) {
        struct user_regs_struct registers;
        if (rk_ptrace(PTRACE_GETREGS, tracee->tid, 0, &registers) &&
            move(patch, registers.rip) != registers.rip) {
            registers.rip = move(patch, registers.rip);
            rk_ptrace(PTRACE_SETREGS, tracee->tid, 0, &registers);
        }
        uint64_t pc = tracee->stop.checkpoint.registers.rip;
        if (move(patch, pc) != pc) {
            rk_checkpoint_move(tracee, move(patch, pc));
        }
    }
}

// A thread goes on from one of these checkpoints if gdb dies while it calls a function.
static void move_callers(const RkTracedProcess *process, const RkPatch *patch, Move move)
{
    const RkArea *area = &process->area;
    for (size_t i = 0; i < RK_MAX_CALLS; i++) {
        uint64_t at =
            RK_AREA_ELEMENT(area, calls, i) + offsetof(RkCallRecord, checkpoint.registers.rip);
        if (process->calls[i].tid) {
            rk_area_write(area, at, &(uint64_t){move(patch, rk_area_read_word(area, at))},
                          sizeof at);
        }
    }
}

static bool has_original_code(const RkTracedProcess *process, const RkPatch *patch,
                              const RkPatchSpan *span)
{
    uint8_t bytes[RK_MAX_SPAN_BYTES];
    bool is_original = span->size <= sizeof bytes &&
                       rk_area_read(&process->area, span->address, bytes, span->size);
    for (size_t i = 0; is_original && i < span->size; i++) {
        uint64_t address = span->address + i;
        is_original = !rk_patches_find_overwriting(process->patches, address) &&
                      (bytes[i] == span->original[i] ||
                       (bytes[i] == RK_INT3 && rk_patch_locate(patch, address) != address &&
                        rk_saved_code_contains(process, address)));
    }
    return is_original;
}

static bool is_in_arena(const RkTracedProcess *process, const RkPatch *patch)
{
    RK_FOREACH_VALUE (const uint64_t, arena, process->arenas) {
        if (patch->start >= *arena && patch->end <= *arena + RK_ARENA_BYTES) {
            return true;
        }
    }
    return false;
}

// Tests whether the handler of a signal may yet return into the middle of one of the jumps.
static bool has_interrupted_thread(const GPtrArray *threads, const RkPatch *patch)
{
    RK_FOREACH (const RkGdbTracee, tracee, threads) {
        struct user_regs_struct registers = {0};
        rk_ptrace(PTRACE_GETREGS, tracee->tid, 0, &registers);
        g_autoptr(GArray) words = rk_stack_read_top(&tracee->process->area, registers.rsp);
        RK_FOREACH_VALUE (const uint64_t, word, words) {
            if (*word != patch->at_site.address && *word != patch->at_relay.address &&
                rk_patch_locate(patch, *word) != *word) {
                return true;
            }
        }
    }
    return false;
}

// Copies gdb's breakpoints from the code into the trampoline, or with @is_back the other way.
static void copy_breakpoints(RkTracedProcess *process, const RkPatch *patch, bool is_back)
{
    for (size_t i = 0; i < patch->n_moved; i++) {
        uint64_t original = patch->moved[i].original, real = rk_patch_locate(patch, original);
        uint64_t from = is_back ? real : original, to = is_back ? original : real;
        uint8_t byte;
        if (real != original && rk_area_read(&process->area, from, &byte, 1) && byte == RK_INT3) {
            rk_saved_code_add(process, to);
            rk_area_write(&process->area, to, &byte, 1);
            if (is_back) {
                rk_saved_code_restore(process, from);
            }
        }
    }
}

static void store_count(const RkTracedProcess *process)
{
    const RkArea *area = &process->area;
    rk_area_write(area, RK_AREA_AT(area, n_patches), &(uint64_t){process->patches->len},
                  sizeof(uint64_t));
}

// gdb may be killed between any two steps of this, so each leaves a process that runs correctly.
RkPatchStatus rk_patching_add(const RkTracees *tracees, RkTracedProcess *process,
                              const RkPatch *patch, const uint8_t *code)
{
    const RkArea *area = &process->area;
    const RkPatchSpan *site = &patch->at_site, *relay = &patch->at_relay;
    g_autoptr(GPtrArray) threads = list_stopped_threads(tracees, process);
    if (!threads || has_interrupted_thread(threads, patch)) {
        return RK_PATCH_NOT_NOW;
    }
    if (process->patches->len == RK_MAX_PATCHES || !is_in_arena(process, patch) ||
        !has_original_code(process, patch, site) || !has_original_code(process, patch, relay) ||
        !rk_area_write(area, patch->start, code, patch->end - patch->start) ||
        !rk_area_write(area, RK_AREA_ELEMENT(area, patches, process->patches->len), patch,
                       sizeof *patch)) {
        return RK_PATCH_REFUSED;
    }
    g_array_append_vals(process->patches, patch, 1);
    rk_traced_process_measure_patches(process);
    store_count(process);
    copy_breakpoints(process, patch, false);
    move_threads(threads, patch, rk_patch_locate);
    move_callers(process, patch, rk_patch_locate);
    rk_saved_code_overwrite(process, relay->address, relay->patched, relay->size);
    rk_saved_code_overwrite(process, site->address, site->patched, site->size);
    return RK_PATCH_DONE;
}

static void remove_patch(RkTracedProcess *process, const GPtrArray *threads, const RkPatch *patch)
{
    const RkPatchSpan *site = &patch->at_site, *relay = &patch->at_relay;
    if (rk_patch_is_present(&process->area, patch)) {
        rk_saved_code_overwrite(process, site->address, site->original, site->size);
        rk_saved_code_overwrite(process, relay->address, relay->original, relay->size);
        copy_breakpoints(process, patch, true);
    }
    move_threads(threads, patch, move_out);
    move_callers(process, patch, move_out);
}

RkPatchStatus rk_patching_remove_all(const RkTracees *tracees, RkTracedProcess *process)
{
    if (process->patches->len == 0) {
        return RK_PATCH_DONE;
    }
    g_autoptr(GPtrArray) threads = list_stopped_threads(tracees, process);
    if (!threads) {
        return RK_PATCH_NOT_NOW;
    }
    RK_FOREACH_VALUE (const RkPatch, patch, process->patches) {
        remove_patch(process, threads, patch);
    }
    RK_FOREACH (const RkGdbTracee, tracee, threads) {
        struct user_regs_struct registers = {0};
        rk_ptrace(PTRACE_GETREGS, tracee->tid, 0, &registers);
        rk_patches_pin_if_needed(&process->area, process->patches, registers.rip, registers.rsp);
    }
    g_array_set_size(process->patches, 0);
    rk_traced_process_measure_patches(process);
    store_count(process);
    return RK_PATCH_DONE;
}

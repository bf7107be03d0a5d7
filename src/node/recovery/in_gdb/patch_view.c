#include "node/recovery/in_gdb/patch_view.h"

#include "common/base/scoped.h"
#include "node/recovery/in_gdb/saved_code.h"
#include "node/recovery/patches.h"

static bool overlaps(const RkPatchSpan *span, uint64_t address, size_t size)
{
    return span->address < address + size && address < span->address + span->size;
}

static bool touches(const RkPatch *patch, uint64_t address, size_t size)
{
    return overlaps(&patch->at_site, address, size) || overlaps(&patch->at_relay, address, size);
}

bool rk_patch_view_may_differ(const RkTracees *tracees, uint64_t address, size_t size)
{
    RK_FOREACH (const RkGdbTracee, tracee, tracees->threads) {
        const RkTracedProcess *process = tracee->process;
        if (process->patched_start < address + size && address < process->patched_end) {
            return true;
        }
    }
    return false;
}

bool rk_patch_view_differs(const RkTracedProcess *process, uint64_t address, size_t size)
{
    RK_FOREACH_VALUE (const RkPatch, patch, process->patches) {
        if (touches(patch, address, size)) {
            return true;
        }
    }
    return false;
}

static uint8_t find_original_byte(const RkPatch *patch, uint64_t address)
{
    const RkPatchSpan *span =
        rk_span_has(&patch->at_site, address) ? &patch->at_site : &patch->at_relay;
    return span->original[address - span->address];
}

static uint8_t show_byte(const RkArea *area, const RkPatch *patch, uint64_t address)
{
    uint64_t real = rk_patch_locate(patch, address);
    uint8_t byte;
    return real != address && rk_area_read(area, real, &byte, 1) && byte == RK_INT3
               ? byte
               : find_original_byte(patch, address);
}

void rk_patch_view_show_code(const RkTracedProcess *process, uint64_t address, uint8_t *bytes,
                             size_t size)
{
    RK_FOREACH_VALUE (const RkPatch, patch, process->patches) {
        if (!touches(patch, address, size) || !rk_patch_is_present(&process->area, patch)) {
            continue;
        }
        for (size_t i = 0; i < size; i++) {
            if (rk_patch_overwrites(patch, address + i)) {
                bytes[i] = show_byte(&process->area, patch, address + i);
            }
        }
    }
}

static bool write_byte(RkTracedProcess *process, uint64_t address, uint8_t byte)
{
    const RkPatch *patch = rk_patches_find_overwriting(process->patches, address);
    if (patch && rk_patch_is_present(&process->area, patch)) {
        uint64_t real = rk_patch_locate(patch, address);
        bool is_original = byte == find_original_byte(patch, address);
        // Padding has no copy, and never runs.
        if (real == address || (!is_original && byte != RK_INT3)) {
            return is_original || byte == RK_INT3;
        }
        if (is_original) {
            return rk_saved_code_restore(process, real);
        }
        address = real;
    }
    if (byte == RK_INT3) {
        rk_saved_code_add(process, address);
    }
    return rk_area_write(&process->area, address, &byte, 1);
}

bool rk_patch_view_write_code(RkTracedProcess *process, uint64_t address, const uint8_t *bytes,
                              size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (!write_byte(process, address + i, bytes[i])) {
            return false;
        }
    }
    return true;
}

static uint64_t show_address(const RkTracedProcess *process, uint64_t pc)
{
    const RkPatch *patch = rk_patches_find_running(process->patches, pc);
    uint64_t shown = patch ? rk_patch_show(patch, pc) : 0;
    return shown ? shown : pc;
}

uint64_t rk_patch_view_show_pc(const RkGdbTracee *tracee, uint64_t pc)
{
    // The pc is past an int3 until gdb moves it back.
    const RkTraceeStop *stop = &tracee->stop;
    bool is_past = stop->code == SIGTRAP && stop->info.si_code == SI_KERNEL &&
                   pc == stop->checkpoint.registers.rip + 1;
    return show_address(tracee->process, pc - is_past) + is_past;
}

uint64_t rk_patch_view_take_pc(const RkGdbTracee *tracee, uint64_t shown)
{
    const RkTracedProcess *process = tracee->process;
    const RkPatch *patch = rk_patches_find_overwriting(process->patches, shown);
    struct user_regs_struct now;
    if (process->patches->len > 0 && rk_ptrace(PTRACE_GETREGS, tracee->tid, 0, &now) &&
        rk_patch_view_show_pc(tracee, now.rip) == shown) {
        return now.rip;
    }
    return patch && rk_patch_is_present(&process->area, patch) ? rk_patch_locate(patch, shown)
                                                               : shown;
}

#include "node/symbols/frame_pointer.h"

#include "node/symbols/callee.h"

enum {
    MAX_RULE_RANGES = 256,   // Between a function's prologue and one of its calls.
    MAX_PROLOGUE_BYTES = 64, // From a function's start to where it sets the frame pointer.
    MAX_FRAME_BYTES = 16 * 1024 * 1024, // Beyond the fixed part, as with a variable-length array.
    MAX_ARGUMENT_BYTES = 32,            // Pushed for the call that is in progress.
    MAX_CHECKED_FRAMES = 64,
};

typedef struct {
    uint64_t pc; // Of the instruction after the one that sets the frame pointer, in memory.
    uint64_t frame_bytes;
} Prologue;

// The unwind rules change where the frame pointer is set, which saves decoding the whole function.
static bool find_prologue(const RkMachineFrame *frame, Prologue *prologue)
{
    uint64_t address = frame->address;
    for (size_t i = 0; i < MAX_RULE_RANGES; i++) {
        Dwarf_Frame *rules = rk_module_unwind_rules(frame->module, address);
        Dwarf_Addr start;
        if (!rules || dwarf_frame_info(rules, &start, NULL, NULL) < 0) {
            return false;
        }
        if (rk_arch_read_frame_size(start, rk_read_module_code, frame->module,
                                    &prologue->frame_bytes)) {
            prologue->pc = frame->registers.pc - !frame->exact - (frame->address - start);
            return true;
        }
        address = MIN(start, address) - 1;
    }
    return false;
}

// Tests whether the stack can be unwound from @caller outwards. Stale frames from an earlier call
// made by the function with @prologue pass that test too. They lead through the same function
// again, so *@recurs is set if any frame is that function's.
static bool check_callers(RkUnwinder caller, bool (*step)(RkUnwinder *), const Prologue *prologue,
                          bool *recurs)
{
    size_t depth = 0;
    do {
        Prologue other;
        *recurs |= caller.rules && find_prologue(&caller.frame, &other) && other.pc == prologue->pc;
    } while (++depth < MAX_CHECKED_FRAMES && caller.rules && step(&caller));
    return !caller.problem;
}

// Returns the function that @caller has called, or 0 if that was through a pointer.
static uint64_t find_target(const RkUnwinder *caller)
{
    const RkMachineFrame *frame = &caller->frame;
    uint64_t imported = rk_find_imported_callee(caller->snapshot, frame), pc = frame->address + 1;
    uint64_t direct =
        imported ? 0 : rk_arch_find_direct_callee(pc, rk_read_module_code, frame->module);
    return direct ? direct + frame->registers.pc - pc : imported;
}

// Searches the stack for the pair that a frame pointer points to: the caller's frame pointer, and
// then the return address. Most frames have the size that the prologue gives them. A larger one may
// also hold stale pairs from earlier calls.
bool rk_unwinder_find_frame_pointer(RkUnwinder *unwinder, bool (*step)(RkUnwinder *))
{
    RkMachineFrame *frame = &unwinder->frame;
    const RkSnapshot *snapshot = unwinder->snapshot;
    const RkMapping *stack = rk_maps_find(snapshot->maps, rk_registers_sp(&frame->registers));
    Prologue prologue;
    if (!stack || !find_prologue(frame, &prologue)) {
        return false;
    }
    uint64_t least = rk_registers_sp(&frame->registers) + prologue.frame_bytes, pair[2];
    for (uint64_t at = least; at < MIN(stack->end, least + MAX_FRAME_BYTES) &&
                              rk_memory_read(snapshot->memory, at, pair, sizeof pair);
         at += sizeof at) {
        RkUnwinder caller = *unwinder;
        rk_registers_set(&caller.frame.registers, rk_arch.frame_pointer, at);
        bool recurs = false;
        if (!rk_maps_has_code(snapshot->maps, pair[1]) || !step(&caller) || !caller.rules ||
            rk_arch_follows_system_call(caller.frame.address + 1, rk_read_module_code,
                                        caller.frame.module) ||
            !check_callers(caller, step, &prologue, &recurs)) {
            continue;
        }
        uint64_t target = find_target(&caller);
        bool is_confirmed = prologue.pc - target < MAX_PROLOGUE_BYTES ||
                            (at <= least + MAX_ARGUMENT_BYTES && !recurs);
        if (is_confirmed || (!target && !recurs)) {
            frame->guessed |= !is_confirmed;
            rk_registers_set(&frame->registers, rk_arch.frame_pointer, at);
            return true;
        }
    }
    return false;
}

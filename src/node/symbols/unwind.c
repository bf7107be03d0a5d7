#include "node/symbols/unwind.h"

#include "common/base/text.h"
#include "node/symbols/expression.h"
#include "node/symbols/frame_pointer.h"

enum {
    MAX_DEPTH = 1 << 20,
    MAX_SIGNAL_FRAMES = 256,
};

typedef enum {
    RULE_UNDEFINED,
    RULE_SAME,
    RULE_RESTORED,
    RULE_UNREADABLE,
} RuleResult;

static void enter_frame(RkUnwinder *unwinder, const RkRegisters *registers, bool exact)
{
    RkMachineFrame *frame = &unwinder->frame;
    frame->registers = *registers;
    frame->exact = exact;
    frame->signal = false;
    // A return address may already lie in the next line, or the next function.
    frame->address = registers->pc - !exact;
    frame->module = rk_module_cache_locate(unwinder->modules, unwinder->snapshot, frame->address,
                                           &frame->address);
    unwinder->rules = frame->module ? rk_module_unwind_rules(frame->module, frame->address) : NULL;
    if (unwinder->rules) {
        dwarf_frame_info(unwinder->rules, NULL, NULL, &frame->signal);
    }
}

RkUnwinder rk_unwinder_start(RkModuleCache *modules, const RkSnapshot *snapshot,
                             const RkRegisters *registers)
{
    RkUnwinder unwinder = {.modules = modules, .snapshot = snapshot};
    enter_frame(&unwinder, registers, true);
    return unwinder;
}

static bool give_up(RkUnwinder *unwinder, const char *problem)
{
    unwinder->problem = rk_text_intern(problem);
    return false;
}

static bool give_up_unreadable(RkUnwinder *unwinder)
{
    if (!rk_registers_has(&unwinder->frame.registers, rk_arch.frame_pointer)) {
        return give_up(unwinder, "its callers are unknown: finding them takes stopping the thread");
    }
    return give_up(unwinder,
                   unwinder->snapshot->core_path
                       ? "its callers are unknown: the stack is corrupt or not in the core"
                       : "its callers are unknown: the stack is corrupt");
}

static bool is_code(const RkUnwinder *unwinder, uint64_t address)
{
    return rk_maps_has_code(unwinder->snapshot->maps, address);
}

static RuleResult apply_rule(Dwarf_Frame *rules, const RkExpressionContext *context, int number,
                             uint64_t *value)
{
    Dwarf_Op room[3], *ops;
    size_t n_ops;
    if (dwarf_frame_register(rules, number, room, &ops, &n_ops) != 0) {
        return RULE_UNREADABLE;
    }
    if (n_ops == 0) {
        return ops ? RULE_UNDEFINED : RULE_SAME;
    }
    return rk_expression_fetch(context, ops, n_ops, value) ? RULE_RESTORED : RULE_UNREADABLE;
}

static bool compute_cfa(Dwarf_Frame *rules, RkExpressionContext *context)
{
    Dwarf_Op *ops;
    size_t n_ops;
    return dwarf_frame_cfa(rules, &ops, &n_ops) == 0 &&
           rk_expression_compute(context, ops, n_ops, &context->cfa);
}

static bool step_by_rules(RkUnwinder *unwinder, RkRegisters *caller)
{
    const RkRegisters *callee = &unwinder->frame.registers;
    RkExpressionContext context = {callee, unwinder->snapshot->memory, 0};
    int return_register = dwarf_frame_info(unwinder->rules, NULL, NULL, NULL);
    bool has_cfa = compute_cfa(unwinder->rules, &context);
    if (!has_cfa && !rk_registers_has(callee, rk_arch.frame_pointer) &&
        rk_unwinder_find_frame_pointer(unwinder, rk_unwinder_step)) {
        has_cfa = compute_cfa(unwinder->rules, &context);
    }

    RuleResult result = apply_rule(unwinder->rules, &context, return_register, &caller->pc);
    if (result == RULE_UNDEFINED) {
        return false; // How _start and clone mark the outermost frame.
    }
    if (result == RULE_SAME && rk_registers_has(callee, return_register)) {
        caller->pc = callee->value[return_register];
    } else if (result != RULE_RESTORED) {
        return give_up_unreadable(unwinder);
    }
    if (!has_cfa) {
        return give_up_unreadable(unwinder);
    }
    rk_registers_set(caller, rk_arch.stack_pointer, context.cfa);
    for (unsigned i = 0; i < rk_arch.n_registers; i++) {
        bool is_saved = rk_arch.callee_saved >> i & 1;
        if (!is_saved && !unwinder->frame.signal && i != rk_arch.stack_pointer) {
            continue;
        }
        uint64_t value;
        result = apply_rule(unwinder->rules, &context, (int)i, &value);
        if (result == RULE_RESTORED) {
            rk_registers_set(caller, i, value);
        } else if (result != RULE_UNREADABLE && is_saved && rk_registers_has(callee, i)) {
            // Also when "undefined": elfutils 0.188 does not know that x86-64 preserves rbx.
            rk_registers_set(caller, i, callee->value[i]);
        }
    }
    return true;
}

// For a function that has made no frame yet, as after a call through a bad pointer.
static bool step_from_entry(const RkUnwinder *unwinder, RkRegisters *caller)
{
    *caller = unwinder->frame.registers;
    if (rk_arch.link_register >= 0) {
        caller->pc = caller->value[rk_arch.link_register];
    } else if (rk_memory_read(unwinder->snapshot->memory, rk_registers_sp(caller), &caller->pc,
                              sizeof caller->pc)) {
        caller->value[rk_arch.stack_pointer] += sizeof caller->pc;
    } else {
        return false;
    }
    return is_code(unwinder, caller->pc & rk_arch.code_mask);
}

static bool step_by_frame_pointer(const RkUnwinder *unwinder, RkRegisters *caller)
{
    const RkRegisters *callee = &unwinder->frame.registers;
    uint64_t fp = callee->value[rk_arch.frame_pointer], record[2];
    if (!rk_registers_has(callee, rk_arch.frame_pointer) || fp < rk_registers_sp(callee) ||
        !rk_memory_read(unwinder->snapshot->memory, fp, record, sizeof record)) {
        return false;
    }
    *caller = (RkRegisters){.pc = record[1]};
    rk_registers_set(caller, rk_arch.frame_pointer, record[0]);
    rk_registers_set(caller, rk_arch.stack_pointer, fp + sizeof record);
    return is_code(unwinder, caller->pc & rk_arch.code_mask);
}

static bool step_by_guess(RkUnwinder *unwinder, RkRegisters *caller)
{
    RkMachineFrame *frame = &unwinder->frame;
    if ((frame->exact && step_from_entry(unwinder, caller)) ||
        step_by_frame_pointer(unwinder, caller)) {
        frame->guessed |= is_code(unwinder, frame->registers.pc);
        return true;
    }
    return give_up(unwinder, "its callers are unknown: the code has no unwind tables");
}

// makecontext() has a coroutine "return" to the first instruction of a function that nothing has
// called. The frame pointer there is left over from whoever made the context.
static bool is_planted_return(const RkUnwinder *unwinder)
{
    const RkMachineFrame *frame = &unwinder->frame;
    return !unwinder->rules && !frame->exact && frame->module &&
           rk_module_unwind_rules(frame->module, frame->address + 1);
}

bool rk_unwinder_step(RkUnwinder *unwinder)
{
    const RkMachineFrame *frame = &unwinder->frame;
    RkRegisters caller = {0};
    if (is_planted_return(unwinder) ||
        !(unwinder->rules ? step_by_rules : step_by_guess)(unwinder, &caller)) {
        return false;
    }
    caller.pc &= rk_arch.code_mask;
    if (++unwinder->depth >= MAX_DEPTH ||
        (unwinder->n_signals += frame->signal) > MAX_SIGNAL_FRAMES) {
        return give_up(unwinder, "the stack is too deep to follow to its end");
    }
    // A signal may have interrupted another stack, and a jump to any address.
    if (!frame->signal) {
        if (caller.pc == 0) {
            return false; // How coroutines and some runtimes mark the outermost frame.
        }
        if (!is_code(unwinder, caller.pc - 1) ||
            rk_registers_sp(&caller) + frame->exact <= rk_registers_sp(&frame->registers)) {
            return give_up_unreadable(unwinder);
        }
    }
    enter_frame(unwinder, &caller, frame->signal);
    return true;
}

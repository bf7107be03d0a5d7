#include "node/recovery/in_gdb/displaced_step.h"

#include "node/recovery/handler.h"
#include "node/recovery/patches.h"
#include "node/target/proc.h"

#include <string.h>

// The instruction itself raises these. The kernel would reset their actions if they were blocked.
#define FAULTS                                                                                     \
    (RK_SIGNAL_BIT(SIGTRAP) | RK_SIGNAL_BIT(SIGSEGV) | RK_SIGNAL_BIT(SIGBUS) |                     \
     RK_SIGNAL_BIT(SIGILL) | RK_SIGNAL_BIT(SIGFPE) | RK_SIGNAL_BIT(SIGSYS))

static const uint8_t *skip_prefixes(const uint8_t *code)
{
    static const uint8_t legacy[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
                                     0x66, 0x67, 0xf0, 0xf2, 0xf3};
    while ((*code & 0xf0) == 0x40 || memchr(legacy, *code, sizeof legacy)) {
        code++;
    }
    return code;
}

// The conditional jumps, loop, jrcxz, call and jmp.
static bool is_relative_branch(const uint8_t *opcode)
{
    return (opcode[0] & 0xf0) == 0x70 || (opcode[0] == 0x0f && (opcode[1] & 0xf0) == 0x80) ||
           (opcode[0] & 0xfc) == 0xe0 || opcode[0] == 0xe8 || opcode[0] == 0xe9 ||
           opcode[0] == 0xeb;
}

// In place of an operand that counts from rip, gdb uses a register that points past the original.
static void find_scratch_register(RkDisplacedStep *step, const struct user_regs_struct *before,
                                  const struct user_regs_struct *now)
{
    uint64_t old[offsetof(struct user_regs_struct, orig_rax) / sizeof(uint64_t)];
    uint64_t new[G_N_ELEMENTS(old)];
    memcpy(old, before, sizeof old);
    memcpy(new, now, sizeof new);
    for (size_t i = 0; i < G_N_ELEMENTS(old); i++) {
        if (new[i] != old[i] && new[i] - step->original < RK_MAX_INSTRUCTION_BYTES) {
            step->scratch_register = (int32_t)i;
            step->scratch_value = old[i];
        }
    }
}

// gdb steps a copy of the original instruction, but the thread belongs in a patch's copy.
static void note_moved_instructions(RkDisplacedStep *step, const GArray *patches)
{
    uint64_t real = step->original;
    const RkPatch *patch = rk_patches_find_running(patches, real);
    uint64_t shown = patch ? rk_patch_show(patch, real) : real;
    patch = patch ? patch : rk_patches_find_overwriting(patches, real);
    for (size_t i = 0; patch && i + 1 < patch->n_moved; i++) {
        if (patch->moved[i].original == shown) {
            uint64_t next = patch->moved[i + 1].original;
            step->original = shown;
            step->moved[0] = (RkMovedInstruction){shown, real};
            step->moved[1] = (RkMovedInstruction){next, rk_patch_locate(patch, next)};
        }
    }
}

uint64_t rk_displaced_step_begin(RkGdbTracee *tracee, const struct user_regs_struct *registers)
{
    RkTracedProcess *process = tracee->process;
    const RkArea *area = &process->area;
    const RkCheckpoint *checkpoint = &tracee->stop.checkpoint;
    uint8_t code[RK_MAX_INSTRUCTION_BYTES + 2] = {0};
    if (!area->address || registers->rip == checkpoint->registers.rip ||
        registers->rip - rk_area_read_word(area, RK_AREA_AT(area, entry)) >= RK_ENTRY_CODE_BYTES ||
        !rk_area_read(area, registers->rip, code, RK_MAX_INSTRUCTION_BYTES)) {
        return 0;
    }
    tracee->step_index = rk_claim_slot(process->step_users, RK_MAX_DISPLACED_STEPS, tracee->tid);
    if (tracee->step_index == RK_NONE) {
        return 0;
    }
    if (!tracee->step.tid) {
        tracee->step.tid = rk_proc_inner_id(tracee->tid);
    }
    const uint8_t *opcode = skip_prefixes(code);
    bool is_system_call = opcode[0] == 0x0f && opcode[1] == 0x05; // It may depend on the mask.
    tracee->step = (RkDisplacedStep){checkpoint->registers.rip,
                                     registers->rip,
                                     .blocked_signals = checkpoint->blocked_signals,
                                     .scratch_register = RK_NONE,
                                     .blocks_signals = !is_system_call,
                                     .is_relative_branch = is_relative_branch(opcode),
                                     .tid = tracee->step.tid};
    note_moved_instructions(&tracee->step, process->patches);
    find_scratch_register(&tracee->step, &checkpoint->registers, registers);
    rk_area_write(area, RK_AREA_ELEMENT(area, steps, tracee->step_index), &tracee->step,
                  sizeof tracee->step);
    return is_system_call ? 0 : ~FAULTS;
}

bool rk_displaced_step_undo(RkGdbTracee *tracee)
{
    RkCheckpoint *checkpoint = &tracee->stop.checkpoint;
    if (tracee->step_index == RK_NONE) {
        return false;
    }
    rk_handler_end_step(&tracee->step,
                        rk_area_read_word(&tracee->process->area, checkpoint->registers.rsp),
                        checkpoint);
    return true;
}

void rk_displaced_step_forget(RkGdbTracee *tracee)
{
    const RkArea *area = &tracee->process->area;
    if (tracee->step_index != RK_NONE) {
        rk_area_write(
            area, RK_AREA_ELEMENT(area, steps, tracee->step_index) + offsetof(RkDisplacedStep, tid),
            &(pid_t){0}, sizeof(pid_t));
        tracee->process->step_users[tracee->step_index] = 0;
        tracee->step_index = RK_NONE;
    }
}

/* trampoline.c: assembles a planned patch: its filter, its copies of instructions and its jumps. */
#include "node/patcher/filter_code.h"
#include "node/patcher/plan.h"

#include <string.h>

enum {
    OPCODE_CALL = 0xe8,
    OPCODE_JUMP = 0xe9,
    OPCODE_SHORT_JUMP = 0xeb,
    MODRM_OPERATION = 0x38, // Under the opcode ff, these bits choose between call and jmp.
    MODRM_JUMP = 0x20,
};

// The callee must see the original's return address, for exceptions and for stacks. The processor
// predicts returns by the calls that it has seen, so unless the patch @was_called, a call is made
// up. Then only this return is mispredicted, and not the outer ones too.
static void push_return_address(RkAssembler *assembler, uint64_t address, bool was_called)
{
    const uint8_t past_address[] = {was_called ? OPCODE_SHORT_JUMP : OPCODE_CALL, sizeof address, 0,
                                    0, 0};
    rk_assembler_add_bytes(assembler, past_address,
                           was_called ? RK_SHORT_JUMP_BYTES : RK_JUMP_BYTES);
    uint64_t stored_at = rk_assembler_here(assembler);
    rk_assembler_add_bytes(assembler, &address, sizeof address);
    if (!was_called) {
        RK_EMIT(assembler, LEA, rk_register(ZYDIS_REGISTER_RSP),
                rk_memory(ZYDIS_REGISTER_RSP, sizeof address, 8));
    }
    RK_EMIT(assembler, PUSH, rk_memory(ZYDIS_REGISTER_RIP, 0, 8));
    rk_assembler_relocate(assembler, assembler->code->len - sizeof(int32_t), stored_at);
}

static void copy_instruction(RkAssembler *assembler, const RkInstruction *instruction,
                             uint64_t bias, bool was_called)
{
    if (instruction->is_call) {
        push_return_address(assembler, instruction->address + instruction->size + bias, was_called);
    }
    if (instruction->move == RK_MOVE_JUMP || instruction->move == RK_MOVE_CALL) {
        rk_assembler_jump_to(assembler, instruction->is_call ? RK_ALWAYS : instruction->condition,
                             instruction->target + bias);
        return;
    }
    size_t start = assembler->code->len;
    rk_assembler_add_bytes(assembler, instruction->bytes, instruction->size);
    if (instruction->is_call) {
        uint8_t *modrm = &assembler->code->data[start + instruction->modrm_offset];
        *modrm = (*modrm & ~MODRM_OPERATION) | MODRM_JUMP;
    }
    if (instruction->distance_offset) {
        rk_assembler_relocate(assembler, start + instruction->distance_offset,
                              instruction->target + bias);
    }
}

// Such a run is overwritten with a call in place of a jump, so that its return is predicted.
static bool is_one_call(const RkRun *run)
{
    return run->first->is_call && run->first->size == RK_JUMP_BYTES &&
           run->n_overwritten == RK_JUMP_BYTES;
}

static void copy_run(RkAssembler *assembler, const RkRun *run, uint64_t bias, bool was_called,
                     RkPatch *patch)
{
    uint64_t address = run->first->address + bias;
    // Only padding comes after an instruction that ends the flow.
    for (size_t i = 0; i < run->count && (i == 0 || !run->first[i - 1].ends_flow); i++) {
        patch->moved[patch->n_moved++] =
            (RkMovedInstruction){address, rk_assembler_here(assembler)};
        copy_instruction(assembler, &run->first[i], bias, was_called);
        address += run->first[i].size;
    }
    patch->moved[patch->n_moved++] = (RkMovedInstruction){address, rk_assembler_here(assembler)};
    rk_assembler_jump_to(assembler, RK_ALWAYS, address);
}

static RkPatchSpan begin_span(const RkRun *run, uint64_t bias)
{
    RkPatchSpan span = {run->first->address + bias, run->n_overwritten};
    for (size_t i = 0, at = 0; at < span.size; at += run->first[i++].size) {
        memcpy(span.original + at, run->first[i].bytes, MIN(run->first[i].size, span.size - at));
    }
    return span;
}

static bool write_jump(RkPatchSpan *span, size_t offset, uint64_t target)
{
    int64_t distance = (int64_t)(target - span->address - offset - RK_JUMP_BYTES);
    span->patched[offset] = OPCODE_JUMP;
    memcpy(span->patched + offset + 1, &(int32_t){(int32_t)distance}, sizeof(int32_t));
    return distance == (int32_t)distance;
}

// Adds the copies to a trampoline that has its entry, and makes the jumps.
static GBytes *finish(RkAssembler *assembler, const RkPatchPlan *plan, uint64_t bias,
                      bool is_called, RkPatch *patch)
{
    copy_run(assembler, &plan->at_site, bias, is_called, patch);
    bool is_in_reach;
    if (plan->at_relay.count == 0) {
        is_in_reach =
            write_jump(&patch->at_site, 0, patch->entry - (is_called ? RK_CALLED_ENTRY_BYTES : 0));
        patch->at_site.patched[0] = is_called ? OPCODE_CALL : OPCODE_JUMP;
    } else {
        patch->at_relay = begin_span(&plan->at_relay, bias);
        patch->relay = patch->at_relay.address + RK_JUMP_BYTES;
        is_in_reach = write_jump(&patch->at_relay, 0, rk_assembler_here(assembler)) &&
                      write_jump(&patch->at_relay, RK_JUMP_BYTES, patch->entry);
        copy_run(assembler, &plan->at_relay, bias, false, patch);
        patch->at_site.patched[0] = OPCODE_SHORT_JUMP;
        patch->at_site.patched[1] = patch->relay - patch->at_site.address - RK_SHORT_JUMP_BYTES;
    }
    patch->end = rk_assembler_here(assembler);
    return is_in_reach && patch->end - patch->start <= RK_MAX_TRAMPOLINE_BYTES
               ? rk_assembler_finish(assembler)
               : NULL;
}

GBytes *rk_patch_plan_assemble(const RkPatchPlan *plan, const RkFilter *filter, uint64_t bias,
                               uint64_t start, RkPatch *patch)
{
    g_auto(RkAssembler) assembler = rk_assembler_new(start);
    *patch = (RkPatch){begin_span(&plan->at_site, bias), .start = start};
    bool is_called = is_one_call(&plan->at_site);
    rk_filter_code_emit(&assembler, filter, is_called, patch);
    return finish(&assembler, plan, bias, is_called, patch);
}

GBytes *rk_patch_plan_divert(const RkPatchPlan *plan, RkDiversion diversion, uint64_t bias,
                             uint64_t start, RkPatch *patch)
{
    g_auto(RkAssembler) assembler = rk_assembler_new(start);
    *patch = (RkPatch){begin_span(&plan->at_site, bias), .start = start, .entry = start};
    RK_EMIT(&assembler, MOV, rk_register(ZYDIS_REGISTER_RAX), rk_immediate(diversion.argument));
    RK_EMIT(&assembler, JMP, rk_memory(ZYDIS_REGISTER_RIP, 0, 8));
    rk_assembler_add_bytes(&assembler, &diversion.handler, sizeof diversion.handler);
    return finish(&assembler, plan, bias, false, patch);
}

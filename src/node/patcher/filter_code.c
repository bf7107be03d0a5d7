#include "node/patcher/filter_code.h"

#include "common/base/scoped.h"
#include "node/patcher/formula_code.h"
#include "node/patcher/fpu_code.h"

#include <linux/futex.h>

#define RSP rk_register(ZYDIS_REGISTER_RSP)
#define AL rk_register(ZYDIS_REGISTER_AL)
#define ECX rk_register(ZYDIS_REGISTER_ECX)

// An operand for @member of the block, whose address is in rax.
#define IN_BLOCK(member) rk_memory(ZYDIS_REGISTER_RAX, offsetof(RkFilterBlock, member), 8)

enum {
    STRIPE_BYTES = sizeof((RkFilterBlock *)NULL)->passes[0],
    STACK_BYTES_PER_STRIPE = 2 << 20,
    CACHE_LINE_BYTES = 64,
};

static RkArgument at_index(RkArgument array, size_t index)
{
    array.mem.displacement += (int64_t)(index * sizeof(uint64_t));
    return array;
}

static void load_block(RkAssembler *assembler, const RkFilter *filter)
{
    RK_EMIT(assembler, MOV, RK_RAX, rk_immediate((int64_t)filter->block));
}

// lahf and seto take a tenth of the time of pushf.
static void save_state(const RkFormulaCoder *coder)
{
    RkAssembler *assembler = coder->assembler;
    RK_EMIT(assembler, LEA, RSP, rk_memory(ZYDIS_REGISTER_RSP, -RK_FILTER_FRAME_BYTES, 8));
    RK_EMIT(assembler, MOV, RK_IN_FRAME(rax), RK_RAX);
    RK_EMIT(assembler, MOV, RK_IN_FRAME(rcx), RK_RCX);
    RK_EMIT(assembler, LAHF, {0});
    RK_EMIT(assembler, SETO, AL);
    RK_EMIT(assembler, MOV, RK_IN_FRAME(flags), RK_RAX);
    if (coder->uses_fpu) {
        rk_fpu_code_begin(assembler);
    }
}

static void restore_state(const RkFormulaCoder *coder)
{
    RkAssembler *assembler = coder->assembler;
    if (coder->uses_fpu) {
        rk_fpu_code_end(assembler);
    }
    RK_EMIT(assembler, MOV, RK_RAX, RK_IN_FRAME(flags));
    RK_EMIT(assembler, ADD, AL, rk_immediate(INT8_MAX)); // Overflows if seto gave 1.
    RK_EMIT(assembler, SAHF, {0});
    RK_EMIT(assembler, MOV, RK_RAX, RK_IN_FRAME(rax));
    RK_EMIT(assembler, MOV, RK_RCX, RK_IN_FRAME(rcx));
    RK_EMIT(assembler, LEA, RSP, rk_memory(ZYDIS_REGISTER_RSP, RK_FILTER_FRAME_BYTES, 8));
}

static void test_guard(RkFormulaCoder *coder, const RkFilter *filter)
{
    RkAssembler *assembler = coder->assembler;
    rk_formula_code_compute(coder, filter->cfa);
    RK_EMIT(assembler, MOV, RK_RCX, RK_RAX);
    load_block(assembler, filter);
    RK_EMIT(assembler, SUB, RK_RCX, IN_BLOCK(guard_start));
    RK_EMIT(assembler, CMP, RK_RCX, IN_BLOCK(guard_bytes));
    rk_assembler_jump(assembler, RK_IF_BELOW, coder->undecided);
}

// The spare half of the ring is for the threads that have made this test and not yet their record.
static void test_room_in_ring(const RkFormulaCoder *coder, const RkFilter *filter)
{
    RkAssembler *assembler = coder->assembler;
    load_block(assembler, filter);
    RK_EMIT(assembler, MOV, RK_RCX, IN_BLOCK(ring_head));
    RK_EMIT(assembler, SUB, RK_RCX, IN_BLOCK(ring_tail));
    RK_EMIT(assembler, CMP, RK_RCX, rk_immediate(RK_TRACE_RING_WORDS / 2));
    rk_assembler_jump(assembler, RK_IF_GREATER, coder->undecided);
}

// Keeps in the frame whether the tracepoint with this @index logs, and its values from @first on.
static void evaluate_trace(RkFormulaCoder *coder, const RkFilter *filter, size_t index,
                           size_t first)
{
    RkAssembler *assembler = coder->assembler;
    const RkFilterAction *action = &g_array_index(filter->actions, RkFilterAction, index);
    RkLabel end = rk_assembler_new_label(assembler);
    RK_EMIT(assembler, MOV, at_index(RK_IN_FRAME(holds[0]), index), rk_immediate(false));
    rk_formula_code_branch(coder, action->condition, false, end);
    RK_EMIT(assembler, MOV, at_index(RK_IN_FRAME(holds[0]), index), rk_immediate(true));
    test_room_in_ring(coder, filter);
    for (size_t i = 0; i < action->n_values; i++) {
        rk_formula_code_compute(coder, action->values[i]);
        RK_EMIT(assembler, MOV, at_index(RK_IN_FRAME(traced[0]), first + i), RK_RAX);
    }
    rk_assembler_place(assembler, end);
}

static void emit_locked(RkAssembler *assembler, ZydisMnemonic mnemonic, RkArgument a, RkArgument b)
{
    rk_assembler_encode(assembler, (ZydisEncoderRequest){.mnemonic = mnemonic,
                                                         .prefixes = ZYDIS_ATTRIB_HAS_LOCK,
                                                         .operands = {a, b}});
}

// The tag is written last, and tells the reader that the record is whole.
static void write_record(RkAssembler *assembler, const RkFilter *filter, size_t index, size_t first)
{
    const RkFilterAction *action = &g_array_index(filter->actions, RkFilterAction, index);
    RkLabel end = rk_assembler_new_label(assembler);
    RK_EMIT(assembler, CMP, at_index(RK_IN_FRAME(holds[0]), index), rk_immediate(false));
    rk_assembler_jump(assembler, RK_IF_EQUAL, end);
    load_block(assembler, filter);
    RK_EMIT(assembler, MOV, ECX, rk_immediate((int64_t)action->n_values + 1));
    emit_locked(assembler, ZYDIS_MNEMONIC_XADD, IN_BLOCK(ring_head), RK_RCX);
    RK_EMIT(assembler, AND, ECX, rk_immediate(RK_TRACE_RING_WORDS - 1));
    RK_EMIT(assembler, SHL, ECX, rk_immediate(3));
    RK_EMIT(assembler, ADD, RK_RAX, RK_RCX);
    for (size_t i = 0; i < action->n_values; i++) {
        RK_EMIT(assembler, MOV, RK_RCX, at_index(RK_IN_FRAME(traced[0]), first + i));
        RK_EMIT(assembler, MOV, at_index(IN_BLOCK(ring), 1 + i), RK_RCX);
    }
    RK_EMIT(assembler, MOV, IN_BLOCK(ring), rk_immediate((int64_t)action->tag));
    rk_assembler_place(assembler, end);
}

static void count_ignored_hit(RkFormulaCoder *coder, const RkFilter *filter,
                              const RkFilterAction *action)
{
    RkAssembler *assembler = coder->assembler;
    RkLabel end = rk_assembler_new_label(assembler);
    rk_formula_code_branch(coder, action->condition, false, end);
    load_block(assembler, filter);
    emit_locked(assembler, ZYDIS_MNEMONIC_SUB, at_index(IN_BLOCK(to_ignore), action->ignore_index),
                rk_immediate(1));
    rk_assembler_jump(assembler, RK_IF_LESS, coder->undecided);
    rk_assembler_place(assembler, end);
}

static void count_pass(RkAssembler *assembler, const RkFilter *filter)
{
    RkArgument count = at_index(IN_BLOCK(passes), filter->index);
    count.mem.index = ZYDIS_REGISTER_RCX;
    count.mem.scale = 1;
    load_block(assembler, filter);
    RK_EMIT(assembler, MOV, ECX, rk_register(ZYDIS_REGISTER_ESP));
    RK_EMIT(assembler, SHR, ECX,
            rk_immediate(__builtin_ctz(STACK_BYTES_PER_STRIPE / STRIPE_BYTES)));
    RK_EMIT(assembler, AND, ECX, rk_immediate((int64_t)(RK_PASS_STRIPES - 1) * STRIPE_BYTES));
    RK_EMIT(assembler, INC, count);
}

// gdb counts and traces a hit that goes to the slot. So all that can send it there comes before
// anything is counted or traced here.
static void emit_actions(RkFormulaCoder *coder, const RkFilter *filter)
{
    const RkFilterAction *actions = (RkFilterAction *)filter->actions->data;
    size_t count = filter->actions->len;
    for (size_t i = 0, first = 0; i < count; first += actions[i++].n_values) {
        coder->assembler->has_failed |=
            i >= RK_MAX_TRACED_VALUES || first + actions[i].n_values > RK_MAX_TRACED_VALUES;
        if (actions[i].tag) {
            evaluate_trace(coder, filter, i, first);
        } else if (!actions[i].ignores) {
            rk_formula_code_branch(coder, actions[i].condition, true, coder->undecided);
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (actions[i].ignores) {
            count_ignored_hit(coder, filter, &actions[i]);
        }
    }
    for (size_t i = 0, first = 0; i < count; first += actions[i++].n_values) {
        if (actions[i].tag) {
            write_record(coder->assembler, filter, i, first);
        }
    }
    count_pass(coder->assembler, filter);
}

static bool uses_fpu(const RkFilter *filter)
{
    bool uses = false;
    RK_FOREACH_VALUE (const RkFilterAction, action, filter->actions) {
        uses |= action->condition->uses_fpu;
        for (size_t i = 0; i < action->n_values; i++) {
            uses |= action->values[i]->uses_fpu;
        }
    }
    return uses;
}

// What seldom runs comes first, so that a pass runs straight on into the copies.
void rk_filter_code_emit(RkAssembler *assembler, const RkFilter *filter, bool is_called,
                         RkPatch *patch)
{
    RkFormulaCoder coder = {assembler, rk_assembler_new_label(assembler), uses_fpu(filter)};
    RkLabel guarded = rk_assembler_new_label(assembler),
            actions = rk_assembler_new_label(assembler), passes = rk_assembler_new_label(assembler),
            end = rk_assembler_new_label(assembler);

    patch->undecided = rk_assembler_here(assembler);
    rk_assembler_place(assembler, coder.undecided);
    restore_state(&coder);
    patch->slot = rk_assembler_here(assembler);
    RK_EMIT(assembler, NOP, {0});
    rk_assembler_jump(assembler, RK_ALWAYS, end);

    rk_assembler_place(assembler, guarded);
    test_guard(&coder, filter);
    rk_assembler_jump(assembler, RK_ALWAYS, actions);

    while (rk_assembler_here(assembler) % CACHE_LINE_BYTES) {
        RK_EMIT(assembler, NOP, {0});
    }
    if (is_called) {
        RK_EMIT(assembler, LEA, RSP, rk_memory(ZYDIS_REGISTER_RSP, sizeof(uint64_t), 8));
    }
    patch->entry = rk_assembler_here(assembler);
    save_state(&coder);
    patch->body = rk_assembler_here(assembler);
    load_block(assembler, filter);
    RK_EMIT(assembler, TEST, rk_memory(ZYDIS_REGISTER_RAX, offsetof(RkFilterBlock, gdb_lives), 4),
            rk_immediate(FUTEX_OWNER_DIED));
    rk_assembler_jump(assembler, RK_IF_NOT_EQUAL, passes);
    RK_EMIT(assembler, CMP, IN_BLOCK(guard_bytes), rk_immediate(0));
    rk_assembler_jump(assembler, RK_IF_NOT_EQUAL, guarded);
    rk_assembler_place(assembler, actions);
    emit_actions(&coder, filter);
    rk_assembler_place(assembler, passes);
    restore_state(&coder);
    rk_assembler_place(assembler, end);
}

#include "node/symbols/expression.h"

#include <dwarf.h>

typedef struct {
    uint64_t items[32];
    size_t depth;
    bool failed;
} Machine;

static void push(Machine *machine, uint64_t value)
{
    machine->failed |= machine->depth == G_N_ELEMENTS(machine->items);
    if (!machine->failed) {
        machine->items[machine->depth++] = value;
    }
}

static uint64_t pop(Machine *machine)
{
    machine->failed |= machine->depth == 0;
    return machine->failed ? 0 : machine->items[--machine->depth];
}

static void push_register(Machine *machine, const RkRegisters *registers, uint64_t number,
                          uint64_t offset)
{
    // The rule for a PLT entry reads the program counter, which on x86-64 follows the others.
    bool is_pc = number == rk_arch.n_registers;
    machine->failed |= !is_pc && !rk_registers_has(registers, number);
    if (!machine->failed) {
        push(machine, (is_pc ? registers->pc : registers->value[number]) + offset);
    }
}

static uint64_t apply_binary(Machine *machine, uint8_t atom, uint64_t a, uint64_t b)
{
    switch (atom) {
    case DW_OP_plus:
        return a + b;
    case DW_OP_minus:
        return a - b;
    case DW_OP_mul:
        return a * b;
    case DW_OP_and:
        return a & b;
    case DW_OP_or:
        return a | b;
    case DW_OP_xor:
        return a ^ b;
    case DW_OP_shl:
        return b < 64 ? a << b : 0;
    case DW_OP_shr:
        return b < 64 ? a >> b : 0;
    case DW_OP_ge:
        return (int64_t)a >= (int64_t)b;
    default:
        machine->failed = true;
        return 0;
    }
}

static void execute(Machine *machine, const RkExpressionContext *context, const Dwarf_Op *op)
{
    uint64_t top = 0;
    switch (op->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        push(machine, op->atom - DW_OP_lit0);
        break;
    case DW_OP_const1u ... DW_OP_consts:
        push(machine, op->number);
        break;
    case DW_OP_reg0 ... DW_OP_reg31:
        push_register(machine, context->registers, op->atom - DW_OP_reg0, 0);
        break;
    case DW_OP_breg0 ... DW_OP_breg31:
        push_register(machine, context->registers, op->atom - DW_OP_breg0, op->number);
        break;
    case DW_OP_regx:
    case DW_OP_bregx:
        push_register(machine, context->registers, op->number,
                      op->atom == DW_OP_bregx ? op->number2 : 0);
        break;
    case DW_OP_call_frame_cfa:
        push(machine, context->cfa);
        break;
    case DW_OP_plus_uconst:
        push(machine, pop(machine) + op->number);
        break;
    case DW_OP_deref:
    case DW_OP_deref_size: {
        size_t size = op->atom == DW_OP_deref ? sizeof top : MIN(op->number, sizeof top);
        machine->failed |= !rk_memory_read(context->memory, pop(machine), &top, size);
        push(machine, top);
        break;
    }
    case DW_OP_dup:
        top = pop(machine);
        push(machine, top);
        push(machine, top);
        break;
    case DW_OP_drop:
        pop(machine);
        break;
    case DW_OP_nop:
    case DW_OP_stack_value:
        break;
    default:
        top = pop(machine);
        push(machine, apply_binary(machine, op->atom, pop(machine), top));
    }
}

bool rk_expression_compute(const RkExpressionContext *context, const Dwarf_Op *ops, size_t n_ops,
                           uint64_t *result)
{
    Machine machine = {.depth = 0};
    for (size_t i = 0; i < n_ops && !machine.failed; i++) {
        execute(&machine, context, &ops[i]);
    }
    *result = pop(&machine);
    return !machine.failed;
}

bool rk_expression_fetch(const RkExpressionContext *context, const Dwarf_Op *ops, size_t n_ops,
                         uint64_t *value)
{
    if (!rk_expression_compute(context, ops, n_ops, value)) {
        return false;
    }
    uint8_t last = ops[n_ops - 1].atom;
    bool is_value = last == DW_OP_stack_value || last == DW_OP_regx ||
                    (last >= DW_OP_reg0 && last <= DW_OP_reg31);
    return is_value || rk_memory_read(context->memory, *value, value, sizeof *value);
}

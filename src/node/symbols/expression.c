#include "node/symbols/expression.h"

#include <dwarf.h>
#include <string.h>

enum {
    MAX_DEPTH = 32,
    MAX_STEPS = 4096, // A branch may go backwards.
    BRANCH_BYTES = 3,
};

typedef struct {
    const RkExpressionContext *context;
    RkOperand items[MAX_DEPTH];
    size_t depth;
    bool failed;
} Machine;

static void push_operand(Machine *machine, RkOperand operand)
{
    machine->failed |= machine->depth == MAX_DEPTH;
    if (!machine->failed) {
        machine->items[machine->depth++] = operand;
    }
}

static void push(Machine *machine, uint64_t value)
{
    push_operand(machine, (RkOperand){value});
}

static RkOperand pop(Machine *machine)
{
    machine->failed |= machine->depth == 0;
    return machine->failed ? (RkOperand){0} : machine->items[--machine->depth];
}

static void push_register(Machine *machine, uint64_t number, uint64_t offset)
{
    const RkExpressionContext *context = machine->context;
    uint64_t value = 0;
    if (rk_registers_has(context->registers, number)) {
        value = context->registers->value[number];
    } else if (number == rk_arch.n_registers) {
        // The rule for a PLT entry reads the program counter, which on x86-64 follows the others.
        value = context->registers->pc;
    } else {
        machine->failed |= !context->frame_ops || !context->frame_ops->read_register(
                                                      context->frame, number, &value, sizeof value);
    }
    push(machine, value + offset);
}

static uint64_t load(Machine *machine, uint64_t size)
{
    const RkExpressionContext *context = machine->context;
    uint64_t address = pop(machine).bits, value = 0;
    machine->failed =
        machine->failed || size > sizeof value ||
        !(context->frame_ops ? context->frame_ops->read(context->frame, address, &value, size)
                             : rk_memory_read(context->memory, address, &value, size));
    return value;
}

// Copies the item that lies @index below the top.
static void pick(Machine *machine, uint64_t index)
{
    machine->failed |= index >= machine->depth;
    if (!machine->failed) {
        push_operand(machine, machine->items[machine->depth - 1 - index]);
    }
}

// Moves the top item below the next @count.
static void sink(Machine *machine, size_t count)
{
    machine->failed |= count >= machine->depth;
    if (!machine->failed) {
        RkOperand *lowest = &machine->items[machine->depth - 1 - count], top = lowest[count];
        memmove(lowest + 1, lowest, count * sizeof top);
        *lowest = top;
    }
}

// Returns a zero of the base type that @op names.
static RkOperand find_type(Machine *machine, const Dwarf_Op *op)
{
    Dwarf_Attribute *attribute = machine->context->attribute;
    RkOperand type = {0};
    Dwarf_Die die;
    machine->failed |= !attribute || dwarf_getlocation_die(attribute, op, &die) != 0 ||
                       !rk_operand_init(&type, &die);
    return type;
}

static void push_typed_constant(Machine *machine, const Dwarf_Op *op)
{
    RkOperand type = find_type(machine, op);
    Dwarf_Attribute value;
    Dwarf_Block block;
    machine->failed = machine->failed ||
                      dwarf_getlocation_attr(machine->context->attribute, op, &value) != 0 ||
                      dwarf_formblock(&value, &block) != 0 || block.length != type.size;
    if (!machine->failed) {
        memcpy(&type.bits, block.data, block.length);
        push_operand(machine, rk_operand_from_bits(type, type.bits));
    }
}

// Each operation of DWARF 5 comes with the GNU extension that it replaced.
static bool execute_typed(Machine *machine, const Dwarf_Op *op)
{
    RkOperand top, type;
    switch (op->atom) {
    case DW_OP_const_type:
    case DW_OP_GNU_const_type:
        push_typed_constant(machine, op);
        return true;
    case DW_OP_regval_type:
    case DW_OP_GNU_regval_type:
        push_register(machine, op->number, 0);
        top = rk_operand_from_bits(find_type(machine, op), pop(machine).bits);
        break;
    case DW_OP_deref_type:
    case DW_OP_GNU_deref_type:
        top = rk_operand_from_bits(find_type(machine, op), load(machine, op->number));
        break;
    case DW_OP_convert:
    case DW_OP_GNU_convert:
        top = pop(machine);
        type = op->number ? find_type(machine, op) : (RkOperand){0};
        machine->failed = machine->failed || !rk_operand_convert(&top, type);
        break;
    case DW_OP_reinterpret:
    case DW_OP_GNU_reinterpret:
        type = op->number ? find_type(machine, op) : (RkOperand){0};
        top = rk_operand_from_bits(type, pop(machine).bits);
        break;
    default:
        return false;
    }
    push_operand(machine, top);
    return true;
}

static bool execute_arithmetic(Machine *machine, const Dwarf_Op *op)
{
    RkOperand a, b;
    switch (op->atom) {
    case DW_OP_abs:
    case DW_OP_neg:
    case DW_OP_not:
        a = pop(machine);
        machine->failed |= !rk_operand_apply_unary(op->atom, &a);
        break;
    case DW_OP_plus_uconst:
        a = pop(machine);
        machine->failed |= !rk_operand_apply_binary(DW_OP_plus, &a, (RkOperand){op->number});
        break;
    case DW_OP_and ... DW_OP_mul:
    case DW_OP_or:
    case DW_OP_plus:
    case DW_OP_shl ... DW_OP_xor:
    case DW_OP_eq ... DW_OP_ne:
        b = pop(machine);
        a = pop(machine);
        machine->failed |= !rk_operand_apply_binary(op->atom, &a, b);
        break;
    default:
        return false;
    }
    push_operand(machine, a);
    return true;
}

static void ask_frame(Machine *machine, const Dwarf_Op *op)
{
    const RkExpressionContext *context = machine->context;
    uint64_t value = 0;
    machine->failed |= !context->frame_ops || !context->frame_ops->resolve(context, op, &value);
    push(machine, value);
}

static void execute(Machine *machine, const Dwarf_Op *op)
{
    switch (op->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        push(machine, op->atom - DW_OP_lit0);
        break;
    case DW_OP_const1u ... DW_OP_consts:
        push(machine, op->number);
        break;
    case DW_OP_reg0 ... DW_OP_reg31:
        push_register(machine, op->atom - DW_OP_reg0, 0);
        break;
    case DW_OP_breg0 ... DW_OP_breg31:
        push_register(machine, op->atom - DW_OP_breg0, op->number);
        break;
    case DW_OP_regx:
    case DW_OP_bregx:
        push_register(machine, op->number, op->atom == DW_OP_bregx ? op->number2 : 0);
        break;
    case DW_OP_call_frame_cfa:
        machine->failed |= !machine->context->cfa;
        push(machine, machine->context->cfa);
        break;
    case DW_OP_push_object_address:
        machine->failed |= !machine->context->object;
        push(machine, machine->context->object);
        break;
    case DW_OP_deref:
    case DW_OP_deref_size:
        push(machine, load(machine, op->atom == DW_OP_deref ? sizeof(uint64_t) : op->number));
        break;
    case DW_OP_dup:
    case DW_OP_over:
    case DW_OP_pick:
        pick(machine, op->atom == DW_OP_pick ? op->number : op->atom == DW_OP_over);
        break;
    case DW_OP_swap:
    case DW_OP_rot:
        sink(machine, op->atom == DW_OP_swap ? 1 : 2);
        break;
    case DW_OP_drop:
        pop(machine);
        break;
    case DW_OP_nop:
    case DW_OP_stack_value:
        break;
    default:
        if (!execute_arithmetic(machine, op) && !execute_typed(machine, op)) {
            ask_frame(machine, op);
        }
    }
}

// Returns the index of the operation that the branch @op goes to.
static size_t find_target(Machine *machine, const Dwarf_Op *ops, size_t n_ops, const Dwarf_Op *op)
{
    uint64_t target = op->offset + BRANCH_BYTES + (int16_t)op->number;
    size_t index = 0;
    while (index < n_ops && ops[index].offset < target) {
        index++;
    }
    machine->failed |= index < n_ops && ops[index].offset != target;
    return index;
}

bool rk_expression_evaluate(const RkExpressionContext *context, const Dwarf_Op *ops, size_t n_ops,
                            RkOperand *result)
{
    Machine machine; // Unwinding runs this for every frame, so the items are not cleared.
    machine.context = context;
    machine.depth = 0;
    machine.failed = false;
    for (size_t next = 0, steps = 0; next < n_ops && !machine.failed;) {
        const Dwarf_Op *op = &ops[next++];
        if (op->atom != DW_OP_skip && op->atom != DW_OP_bra) {
            execute(&machine, op);
        } else if (op->atom == DW_OP_skip || pop(&machine).bits) {
            next = find_target(&machine, ops, n_ops, op);
        }
        machine.failed |= ++steps > MAX_STEPS;
    }
    *result = pop(&machine);
    return !machine.failed;
}

bool rk_expression_compute(const RkExpressionContext *context, const Dwarf_Op *ops, size_t n_ops,
                           uint64_t *result)
{
    RkOperand top;
    bool ok = rk_expression_evaluate(context, ops, n_ops, &top);
    *result = top.bits;
    return ok;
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

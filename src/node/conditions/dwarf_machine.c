#include "node/conditions/dwarf_machine.h"

#include "node/conditions/real_tests.h"
#include "node/symbols/scope.h"

#include <dwarf.h>
#include <gelf.h>
#include <string.h>

enum {
    MAX_DEPTH = 32,
    MAX_BRANCHES = 6,
    BRANCH_BYTES = 3,
};

// An entry of the stack. One without a type is taken as a signed word.
typedef struct {
    const RkFormula *value;
    uint8_t size;
    bool is_real, is_unsigned;
} Entry;

typedef struct {
    const RkDwarfMachine *machine;
    RkFormulas *all;
    Entry stack[MAX_DEPTH];
    size_t depth;
    unsigned n_branches;
} Run;

const RkFormula *rk_dwarf_register(RkFormulas *all, uint64_t number)
{
    return number < RK_DWARF_N_GENERAL || number - RK_DWARF_XMM0 < RK_DWARF_N_XMM
               ? rk_formula(all, (RkFormula){RK_OP_REGISTER, .number = number})
               : NULL;
}

// Gives @value the type of @like.
static bool push_as(Run *run, Entry like, const RkFormula *value)
{
    if (!value || run->depth == MAX_DEPTH) {
        return false;
    }
    like.value = like.size ? rk_formula_extend(run->all, value, like.size,
                                               !like.is_real && !like.is_unsigned)
                           : value;
    run->stack[run->depth++] = like;
    return true;
}

static bool push(Run *run, const RkFormula *value)
{
    return push_as(run, (Entry){0}, value);
}

static bool push_number(Run *run, uint64_t number)
{
    return push(run, rk_formula_constant(run->all, number));
}

static bool pick(Run *run, size_t index)
{
    return index < run->depth && push_as(run, run->stack[run->depth - 1 - index],
                                         run->stack[run->depth - 1 - index].value);
}

// Moves the top entry below the next @count.
static bool sink(Run *run, size_t count)
{
    if (count >= run->depth) {
        return false;
    }
    Entry *first = &run->stack[run->depth - 1 - count], top = first[count];
    memmove(first + 1, first, count * sizeof *first);
    *first = top;
    return true;
}

static bool read_type(const Run *run, const Dwarf_Op *op, Entry *type)
{
    Dwarf_Die die;
    uint64_t encoding = 0, size = 0;
    if (!run->machine->attribute || dwarf_getlocation_die(run->machine->attribute, op, &die) != 0) {
        return false;
    }
    rk_scope_read_constant(&die, DW_AT_encoding, &encoding);
    rk_scope_read_constant(&die, DW_AT_byte_size, &size);
    *type = (Entry){NULL, size, encoding == DW_ATE_float,
                    encoding != DW_ATE_signed && encoding != DW_ATE_signed_char};
    return encoding != DW_ATE_complex_float &&
           (size == 4 || size == 8 || (!type->is_real && (size == 1 || size == 2)));
}

static const RkFormula *read_typed_constant(const Run *run, const Dwarf_Op *op)
{
    Dwarf_Attribute attribute;
    Dwarf_Block block;
    uint64_t bits = 0;
    if (dwarf_getlocation_attr(run->machine->attribute, op, &attribute) != 0 ||
        dwarf_formblock(&attribute, &block) != 0 || block.length > sizeof bits) {
        return NULL;
    }
    memcpy(&bits, block.data, block.length);
    return rk_formula_constant(run->all, bits);
}

static bool push_indexed(Run *run, const Dwarf_Op *op, uint64_t bias)
{
    Dwarf_Attribute attribute;
    Dwarf_Addr value;
    return run->machine->attribute &&
           dwarf_getlocation_attr(run->machine->attribute, op, &attribute) == 0 &&
           (dwarf_formaddr(&attribute, &value) == 0 || dwarf_formudata(&attribute, &value) == 0) &&
           push_number(run, value + bias);
}

static bool push_register(Run *run, uint64_t number, int64_t offset)
{
    const RkFormula *value = rk_dwarf_register(run->all, number);
    return value && push(run, rk_formula_offset(run->all, value, offset));
}

// Only the program's own thread-local variables have a fixed place: they end at the thread pointer.
static const RkFormula *locate_thread_local(const Run *run, const RkFormula *offset)
{
    const RkBinary *binary = run->machine->owner->binary;
    Dwarf_Addr bias;
    Elf *elf = dwfl_module_getelf(binary->module, &bias);
    GElf_Phdr header;
    for (int i = 0; binary == run->machine->site->program.binary && gelf_getphdr(elf, i, &header);
         i++) {
        if (header.p_type == PT_TLS) {
            uint64_t padding = -(header.p_vaddr + header.p_memsz) & (MAX(header.p_align, 1) - 1);
            return rk_formula_binary(
                run->all, RK_OP_ADD, rk_formula(run->all, (RkFormula){RK_OP_THREAD_POINTER}),
                rk_formula_offset(run->all, offset, (int64_t) - (header.p_memsz + padding)));
        }
    }
    return NULL;
}

static bool load(Run *run, Entry type, const Entry *address, uint64_t size)
{
    return (size == 1 || size == 2 || size == 4 || size == 8) &&
           push_as(run, type,
                   rk_formula(run->all, (RkFormula){RK_OP_LOAD, size, .a = address->value}));
}

static bool convert(Run *run, const Dwarf_Op *op, const Entry *from)
{
    Entry to = {0};
    if (op->number && !read_type(run, op, &to)) {
        return false;
    }
    if (op->atom == DW_OP_reinterpret || op->atom == DW_OP_GNU_reinterpret ||
        (from->is_real == to.is_real && (!to.is_real || from->size == to.size))) {
        return push_as(run, to, from->value);
    }
    RkFormula converted = {!from->is_real ? RK_OP_REAL_FROM_INTEGER
                           : to.is_real   ? RK_OP_REAL_RESIZE
                                          : RK_OP_REAL_TO_INTEGER,
                           to.is_real ? to.size : from->size, .a = from->value};
    return (from->is_real || !from->is_unsigned || from->size < sizeof(uint64_t)) &&
           push_as(run, to, rk_formula(run->all, converted));
}

static const RkFormula *negate(const Run *run, const Entry *a)
{
    return a->is_real ? rk_real_negate(run->all, a->value, a->size)
                      : rk_formula_binary(run->all, RK_OP_SUBTRACT,
                                          rk_formula_constant(run->all, 0), a->value);
}

static bool apply_unary(Run *run, const Dwarf_Op *op, const Entry *a)
{
    RkFormulas *all = run->all;
    Entry type;
    switch (op->atom) {
    case DW_OP_drop:
        return true;
    case DW_OP_deref:
        return load(run, (Entry){0}, a, sizeof(uint64_t));
    case DW_OP_deref_size:
        return load(run, (Entry){0}, a, op->number);
    case DW_OP_deref_type:
    case DW_OP_GNU_deref_type:
        return read_type(run, op, &type) && load(run, type, a, type.size);
    case DW_OP_convert:
    case DW_OP_GNU_convert:
    case DW_OP_reinterpret:
    case DW_OP_GNU_reinterpret:
        return convert(run, op, a);
    case DW_OP_form_tls_address:
    case DW_OP_GNU_push_tls_address:
        return push(run, locate_thread_local(run, a->value));
    case DW_OP_plus_uconst:
        return !a->is_real &&
               push_as(run, *a, rk_formula_offset(all, a->value, (int64_t)op->number));
    case DW_OP_neg:
        return push_as(run, *a, negate(run, a));
    case DW_OP_not:
        return push_as(run, *a,
                       rk_formula_binary(all, RK_OP_XOR, a->value, rk_formula_constant(all, -1)));
    case DW_OP_abs:
        return push_as(run, *a,
                       a->is_real
                           ? rk_real_absolute(all, a->value, a->size)
                           : rk_formula_select(all,
                                               rk_formula_binary(all, RK_OP_LESS, a->value,
                                                                 rk_formula_constant(all, 0)),
                                               negate(run, a), a->value));
    default:
        return false;
    }
}

typedef struct {
    uint8_t atom;
    RkOp op, real_op;
    enum {
        BY_TYPE,
        SIGNED,
        UNSIGNED
    } sign;
    bool swaps, negates;
} Binary;

static const Binary *find_binary(uint8_t atom)
{
    static const Binary table[] = {
        {DW_OP_plus, RK_OP_ADD, RK_OP_REAL_ADD},
        {DW_OP_minus, RK_OP_SUBTRACT, RK_OP_REAL_SUBTRACT},
        {DW_OP_mul, RK_OP_MULTIPLY, RK_OP_REAL_MULTIPLY},
        {DW_OP_div, RK_OP_DIVIDE, RK_OP_REAL_DIVIDE},
        {DW_OP_mod, RK_OP_REMAINDER},
        {DW_OP_and, RK_OP_AND},
        {DW_OP_or, RK_OP_OR},
        {DW_OP_xor, RK_OP_XOR},
        {DW_OP_shl, RK_OP_SHIFT_LEFT},
        {DW_OP_shr, RK_OP_SHIFT_RIGHT, .sign = UNSIGNED},
        {DW_OP_shra, RK_OP_SHIFT_RIGHT, .sign = SIGNED},
        {DW_OP_eq, RK_OP_EQUAL},
        {DW_OP_ne, RK_OP_EQUAL, .negates = true},
        {DW_OP_lt, RK_OP_LESS},
        {DW_OP_gt, RK_OP_LESS, .swaps = true},
        {DW_OP_ge, RK_OP_LESS, .negates = true},
        {DW_OP_le, RK_OP_LESS, .swaps = true, .negates = true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        if (table[i].atom == atom) {
            return &table[i];
        }
    }
    return NULL;
}

static bool apply_binary(Run *run, const Binary *binary, Entry a, Entry b)
{
    RkFormula formula = {a.is_real ? binary->real_op : binary->op, a.size,
                         .a = binary->swaps ? b.value : a.value,
                         .b = binary->swaps ? a.value : b.value};
    // The remainder of values without a type has no sign.
    formula.is_signed = binary->sign == BY_TYPE
                            ? !a.is_unsigned && (a.size || binary->op != RK_OP_REMAINDER)
                            : binary->sign == SIGNED;
    if (binary->sign != BY_TYPE && a.size) {
        formula.a = rk_formula_extend(run->all, a.value, a.size, formula.is_signed);
    }
    const RkFormula *value = rk_formula(run->all, formula);
    bool is_test = binary->op == RK_OP_EQUAL || binary->op == RK_OP_LESS;
    return formula.op != RK_OP_UNDECIDED &&
           push_as(run, is_test ? (Entry){0} : a,
                   binary->negates ? rk_formula_not(run->all, value) : value);
}

static bool apply_to_stack(Run *run, const Dwarf_Op *op)
{
    const Binary *binary = find_binary(op->atom);
    size_t count = binary ? 2 : 1;
    if (run->depth < count) {
        return false;
    }
    run->depth -= count;
    Entry a = run->stack[run->depth];
    return binary ? apply_binary(run, binary, a, run->stack[run->depth + 1])
                  : apply_unary(run, op, &a);
}

static bool apply(Run *run, const Dwarf_Op *op)
{
    const RkDwarfMachine *machine = run->machine;
    Entry type;
    switch (op->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return push_number(run, op->atom - DW_OP_lit0);
    case DW_OP_const1u ... DW_OP_consts:
        return push_number(run, op->number);
    case DW_OP_addr:
        return push_number(run, op->number + machine->owner->bias);
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
        return push_indexed(run, op, machine->owner->bias);
    case DW_OP_constx:
    case DW_OP_GNU_const_index:
        return push_indexed(run, op, 0);
    case DW_OP_breg0 ... DW_OP_breg31:
        return push_register(run, op->atom - DW_OP_breg0, (int64_t)op->number);
    case DW_OP_bregx:
        return push_register(run, op->number, (int64_t)op->number2);
    case DW_OP_regval_type:
    case DW_OP_GNU_regval_type:
        return read_type(run, op, &type) &&
               push_as(run, type, rk_dwarf_register(run->all, op->number));
    case DW_OP_const_type:
    case DW_OP_GNU_const_type:
        return read_type(run, op, &type) && push_as(run, type, read_typed_constant(run, op));
    case DW_OP_fbreg:
    case DW_OP_GNU_variable_value:
        return push(run, machine->resolve(machine, op));
    case DW_OP_call_frame_cfa:
        return push(run, machine->site->cfa);
    case DW_OP_push_object_address:
        return push(run, machine->object);
    case DW_OP_nop:
    case DW_OP_stack_value:
        return true;
    case DW_OP_dup:
        return pick(run, 0);
    case DW_OP_over:
        return pick(run, 1);
    case DW_OP_pick:
        return pick(run, op->number);
    case DW_OP_swap:
        return sink(run, 1);
    case DW_OP_rot:
        return sink(run, 2);
    default:
        return apply_to_stack(run, op);
    }
}

// @run is a copy, since both ways of a branch are followed. Only forward branches are.
static const RkFormula *finish(Run run, const Dwarf_Op *op, const Dwarf_Op *end)
{
    for (; op < end && op->atom != DW_OP_bra && op->atom != DW_OP_skip; op++) {
        if (!apply(&run, op)) {
            return NULL;
        }
    }
    if (op == end) {
        return run.depth > 0 ? run.stack[run.depth - 1].value : NULL;
    }
    if ((int16_t)op->number < 0 || run.n_branches++ == MAX_BRANCHES ||
        (op->atom == DW_OP_bra && run.depth == 0)) {
        return NULL;
    }
    const Dwarf_Op *target = op;
    while (target < end && target->offset < op->offset + BRANCH_BYTES + (uint16_t)op->number) {
        target++;
    }
    if (op->atom == DW_OP_skip) {
        return finish(run, target, end);
    }
    const RkFormula *test = run.stack[--run.depth].value, *taken = finish(run, target, end),
                    *not_taken = finish(run, op + 1, end);
    return taken && not_taken ? rk_formula_select(run.all, test, taken, not_taken) : NULL;
}

const RkFormula *rk_dwarf_machine_run(const RkDwarfMachine *machine, const Dwarf_Op *ops,
                                      size_t n_ops)
{
    return finish((Run){machine, machine->site->formulas}, ops, ops + n_ops);
}

#include "node/patcher/formula_code.h"

#include "node/patcher/fpu_code.h"
#include "node/target/memory.h"

#define RDX rk_register(ZYDIS_REGISTER_RDX)

enum {
    DWARF_RAX = 0,
    DWARF_RCX = 2,
};

static const ZydisRegister general_registers[RK_DWARF_N_GENERAL] = {
    ZYDIS_REGISTER_RAX, ZYDIS_REGISTER_RDX, ZYDIS_REGISTER_RCX, ZYDIS_REGISTER_RBX,
    ZYDIS_REGISTER_RSI, ZYDIS_REGISTER_RDI, ZYDIS_REGISTER_RBP, ZYDIS_REGISTER_RSP,
    ZYDIS_REGISTER_R8,  ZYDIS_REGISTER_R9,  ZYDIS_REGISTER_R10, ZYDIS_REGISTER_R11,
    ZYDIS_REGISTER_R12, ZYDIS_REGISTER_R13, ZYDIS_REGISTER_R14, ZYDIS_REGISTER_R15,
};

// Returns the low @size bytes of rax or rcx.
static RkArgument narrow(ZydisRegister whole, uint8_t size)
{
    ZydisRegisterClass class = size == 1   ? ZYDIS_REGCLASS_GPR8
                               : size == 2 ? ZYDIS_REGCLASS_GPR16
                               : size == 4 ? ZYDIS_REGCLASS_GPR32
                                           : ZYDIS_REGCLASS_GPR64;
    return rk_register(ZydisRegisterEncode(class, ZydisRegisterGetId(whole)));
}

static void extend(RkAssembler *assembler, ZydisRegister to, RkArgument from, const RkFormula *how)
{
    if (how->size == 8 || (how->size == 4 && !how->is_signed)) {
        RK_EMIT(assembler, MOV, narrow(to, how->size), from);
    } else if (how->size == 4) {
        RK_EMIT(assembler, MOVSXD, rk_register(to), from);
    } else if (how->is_signed) {
        RK_EMIT(assembler, MOVSX, rk_register(to), from);
    } else {
        RK_EMIT(assembler, MOVZX, rk_register(to), from);
    }
}

static bool is_small(const RkFormula *formula)
{
    // An offset from the stack pointer must have room for the filter's frame.
    return formula->op == RK_OP_CONSTANT &&
           formula->number + INT32_MAX < UINT32_MAX - RK_FILTER_FRAME_BYTES;
}

// Tests whether @formula needs no register but the one for its result.
static bool is_simple(const RkFormula *formula)
{
    return formula->op == RK_OP_CONSTANT || formula->op == RK_OP_REGISTER ||
           formula->op == RK_OP_THREAD_POINTER ||
           ((formula->op == RK_OP_LOAD || formula->op == RK_OP_EXTEND ||
             formula->op == RK_OP_NOT_NULL || (formula->op == RK_OP_ADD && is_small(formula->b))) &&
            is_simple(formula->a));
}

static void compute_in(RkFormulaCoder *coder, const RkFormula *formula, ZydisRegister to);

// Returns an operand for the memory at @address, for which it may use the register @spare.
static RkArgument locate(RkFormulaCoder *coder, const RkFormula *address, ZydisRegister spare,
                         uint8_t size)
{
    bool has_offset = address->op == RK_OP_ADD && is_small(address->b);
    const RkFormula *base = has_offset ? address->a : address;
    int64_t offset = has_offset ? (int64_t)address->b->number : 0;
    if (base->op == RK_OP_REGISTER && base->number < RK_DWARF_N_GENERAL &&
        base->number != DWARF_RAX && base->number != DWARF_RCX) {
        return rk_memory(general_registers[base->number],
                         offset + (base->number == RK_DWARF_RSP ? RK_FILTER_FRAME_BYTES : 0), size);
    }
    compute_in(coder, base, spare);
    return rk_memory(spare, offset, size);
}

static void read_register(RkFormulaCoder *coder, const RkFormula *formula, ZydisRegister to)
{
    RkAssembler *assembler = coder->assembler;
    uint64_t number = formula->number, xmm = number - RK_DWARF_XMM0;
    if (number == DWARF_RAX || number == DWARF_RCX) {
        RK_EMIT(assembler, MOV, rk_register(to),
                number == DWARF_RAX ? RK_IN_FRAME(rax) : RK_IN_FRAME(rcx));
    } else if (number == RK_DWARF_RSP) {
        RK_EMIT(assembler, LEA, rk_register(to), locate(coder, formula, to, sizeof(uint64_t)));
    } else if (number < RK_DWARF_N_GENERAL) {
        RK_EMIT(assembler, MOV, rk_register(to), rk_register(general_registers[number]));
    } else if (coder->uses_fpu && xmm < 2) {
        RK_EMIT(assembler, MOV, rk_register(to),
                xmm ? RK_IN_FRAME(xmm[1][0]) : RK_IN_FRAME(xmm[0][0]));
    } else {
        RK_EMIT(assembler, MOVQ, rk_register(to),
                rk_register(ZydisRegisterEncode(ZYDIS_REGCLASS_XMM, xmm)));
    }
}

// Leaves a in rax, and returns the operand for b: rcx, or if @may_be_constant perhaps a number.
static RkArgument compute_operands(RkFormulaCoder *coder, const RkFormula *a, const RkFormula *b,
                                   bool may_be_constant)
{
    RkAssembler *assembler = coder->assembler;
    if (is_simple(b)) {
        compute_in(coder, a, ZYDIS_REGISTER_RAX);
        if (may_be_constant && is_small(b)) {
            return rk_immediate((int64_t)b->number);
        }
        compute_in(coder, b, ZYDIS_REGISTER_RCX);
        return RK_RCX;
    }
    compute_in(coder, b, ZYDIS_REGISTER_RAX);
    if (is_simple(a)) {
        RK_EMIT(assembler, MOV, RK_RCX, RK_RAX);
        compute_in(coder, a, ZYDIS_REGISTER_RAX);
        return RK_RCX;
    }
    assembler->has_failed |= coder->n_spills == RK_MAX_SPILLS;
    RkArgument spill = RK_IN_FRAME(spills[0]);
    spill.mem.displacement += (int64_t)(sizeof(uint64_t) * coder->n_spills++);
    RK_EMIT(assembler, MOV, spill, RK_RAX);
    compute_in(coder, a, ZYDIS_REGISTER_RAX);
    RK_EMIT(assembler, MOV, RK_RCX, spill);
    coder->n_spills--;
    return RK_RCX;
}

static void divide(RkFormulaCoder *coder, const RkFormula *formula)
{
    RkAssembler *assembler = coder->assembler;
    compute_operands(coder, formula->a, formula->b, false);
    for (int64_t refused = 0; refused >= -formula->is_signed; refused--) {
        RK_EMIT(assembler, CMP, RK_RCX, rk_immediate(refused));
        rk_assembler_jump(assembler, RK_IF_EQUAL, coder->undecided);
    }
    RK_EMIT(assembler, MOV, RK_IN_FRAME(rdx), RDX);
    if (formula->is_signed) {
        RK_EMIT(assembler, CQO, {0});
        RK_EMIT(assembler, IDIV, RK_RCX);
    } else {
        RK_EMIT(assembler, XOR, RDX, RDX);
        RK_EMIT(assembler, DIV, RK_RCX);
    }
    if (formula->op == RK_OP_REMAINDER) {
        RK_EMIT(assembler, MOV, RK_RAX, RDX);
    }
    RK_EMIT(assembler, MOV, RDX, RK_IN_FRAME(rdx));
}

static void compute_arithmetic(RkFormulaCoder *coder, const RkFormula *formula)
{
    static const ZydisMnemonic mnemonics[] = {
        [RK_OP_ADD] = ZYDIS_MNEMONIC_ADD,        [RK_OP_SUBTRACT] = ZYDIS_MNEMONIC_SUB,
        [RK_OP_MULTIPLY] = ZYDIS_MNEMONIC_IMUL,  [RK_OP_AND] = ZYDIS_MNEMONIC_AND,
        [RK_OP_OR] = ZYDIS_MNEMONIC_OR,          [RK_OP_XOR] = ZYDIS_MNEMONIC_XOR,
        [RK_OP_SHIFT_LEFT] = ZYDIS_MNEMONIC_SHL, [RK_OP_SHIFT_RIGHT] = ZYDIS_MNEMONIC_SHR,
    };
    ZydisEncoderRequest request = {
        .mnemonic = mnemonics[formula->op],
        .operands = {RK_RAX, compute_operands(coder, formula->a, formula->b, true)}};
    RkArgument *b = &request.operands[1];
    bool is_constant = b->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    if (formula->op == RK_OP_MULTIPLY && is_constant) {
        request.operands[2] = *b;
        *b = RK_RAX;
    } else if (formula->op >= RK_OP_SHIFT_LEFT) {
        *b = is_constant ? rk_immediate(b->imm.s & 63) : rk_register(ZYDIS_REGISTER_CL);
    }
    if (formula->op == RK_OP_SHIFT_RIGHT && formula->is_signed) {
        request.mnemonic = ZYDIS_MNEMONIC_SAR;
    }
    rk_assembler_encode(coder->assembler, request);
}

static void compute_order(RkFormulaCoder *coder, const RkFormula *formula)
{
    RkAssembler *assembler = coder->assembler;
    compute_in(coder, formula->a, ZYDIS_REGISTER_RAX);
    if (formula->size == sizeof(float)) {
        RK_EMIT(assembler, SHL, RK_RAX, rk_immediate(32));
    }
    // The bits of a negative real, taken from those of -0, give the negative of its magnitude.
    RK_EMIT(assembler, MOV, RK_RCX, rk_immediate(INT64_MIN));
    RK_EMIT(assembler, SUB, RK_RCX, RK_RAX);
    RK_EMIT(assembler, TEST, RK_RAX, RK_RAX);
    RK_EMIT(assembler, CMOVS, RK_RAX, RK_RCX);
}

// Computes @a if @test holds, and else @b. NULL stands for 1 in @a, and for 0 in @b.
static void choose(RkFormulaCoder *coder, const RkFormula *test, const RkFormula *a,
                   const RkFormula *b)
{
    RkAssembler *assembler = coder->assembler;
    if (b && b->op == RK_OP_UNDECIDED) {
        rk_formula_code_branch(coder, test, false, coder->undecided);
        compute_in(coder, a, ZYDIS_REGISTER_RAX);
        return;
    }
    RkLabel otherwise = rk_assembler_new_label(assembler), end = rk_assembler_new_label(assembler);
    rk_formula_code_branch(coder, test, false, otherwise);
    compute_in(coder, a ? a : &(RkFormula){RK_OP_CONSTANT, .number = 1}, ZYDIS_REGISTER_RAX);
    rk_assembler_jump(assembler, RK_ALWAYS, end);
    rk_assembler_place(assembler, otherwise);
    compute_in(coder, b ? b : &(RkFormula){RK_OP_CONSTANT}, ZYDIS_REGISTER_RAX);
    rk_assembler_place(assembler, end);
}

// Leaves the result in rax, and changes rcx.
static void compute_compound(RkFormulaCoder *coder, const RkFormula *formula)
{
    switch (formula->op) {
    case RK_OP_UNDECIDED:
        rk_assembler_jump(coder->assembler, RK_ALWAYS, coder->undecided);
        break;
    case RK_OP_ORDER:
        compute_order(coder, formula);
        break;
    case RK_OP_DIVIDE:
    case RK_OP_REMAINDER:
        divide(coder, formula);
        break;
    case RK_OP_EQUAL:
    case RK_OP_LESS:
        choose(coder, formula, NULL, NULL);
        break;
    case RK_OP_SELECT:
        choose(coder, formula->a, formula->b, formula->c);
        break;
    case RK_OP_REAL_ADD ... RK_OP_REAL_TO_INTEGER:
        if (formula->b) {
            compute_operands(coder, formula->a, formula->b, false);
        } else {
            compute_in(coder, formula->a, ZYDIS_REGISTER_RAX);
        }
        rk_fpu_code_apply(coder->assembler, formula, coder->undecided);
        break;
    default:
        compute_arithmetic(coder, formula);
    }
}

// @to is rax unless @formula is simple.
static void compute_in(RkFormulaCoder *coder, const RkFormula *formula, ZydisRegister to)
{
    RkAssembler *assembler = coder->assembler;
    // The parts of a formula may be shared, so its code can be far longer than its text.
    if (assembler->code->len > RK_MAX_TRAMPOLINE_BYTES) {
        assembler->has_failed = true;
    } else if (formula->op == RK_OP_CONSTANT) {
        RK_EMIT(assembler, MOV, rk_register(to), rk_immediate((int64_t)formula->number));
    } else if (formula->op == RK_OP_REGISTER) {
        read_register(coder, formula, to);
    } else if (formula->op == RK_OP_THREAD_POINTER) {
        rk_assembler_encode(
            assembler, (ZydisEncoderRequest){
                           .mnemonic = ZYDIS_MNEMONIC_MOV,
                           .prefixes = ZYDIS_ATTRIB_HAS_SEGMENT_FS,
                           .operands = {rk_register(to), rk_memory(ZYDIS_REGISTER_NONE, 0, 8)}});
    } else if (formula->op == RK_OP_LOAD) {
        extend(assembler, to, locate(coder, formula->a, to, formula->size), formula);
    } else if (formula->op == RK_OP_EXTEND) {
        compute_in(coder, formula->a, to);
        extend(assembler, to, narrow(to, formula->size), formula);
    } else if (formula->op == RK_OP_NOT_NULL) {
        compute_in(coder, formula->a, to);
        RK_EMIT(assembler, CMP, rk_register(to), rk_immediate(RK_PAGE_BYTES));
        rk_assembler_jump(assembler, RK_IF_BELOW, coder->undecided);
    } else if (formula->op == RK_OP_ADD && is_small(formula->b)) {
        RK_EMIT(assembler, LEA, rk_register(to), locate(coder, formula, to, sizeof(uint64_t)));
    } else {
        compute_compound(coder, formula);
    }
}

void rk_formula_code_compute(RkFormulaCoder *coder, const RkFormula *formula)
{
    compute_in(coder, formula, ZYDIS_REGISTER_RAX);
}

static void branch_on_choice(RkFormulaCoder *coder, const RkFormula *formula, bool wanted,
                             RkLabel label)
{
    RkAssembler *assembler = coder->assembler;
    RkLabel otherwise = rk_assembler_new_label(assembler), end = rk_assembler_new_label(assembler);
    // "And" and "or" have a constant on one side, which the first test alone can lead to.
    bool is_b_fixed = formula->b->op == RK_OP_CONSTANT;
    const RkFormula *fixed = is_b_fixed ? formula->b : formula->c;
    if (fixed->op == RK_OP_CONSTANT) {
        rk_formula_code_branch(coder, formula->a, is_b_fixed,
                               (fixed->number != 0) == wanted ? label : end);
        rk_formula_code_branch(coder, is_b_fixed ? formula->c : formula->b, wanted, label);
    } else {
        rk_formula_code_branch(coder, formula->a, false, otherwise);
        rk_formula_code_branch(coder, formula->b, wanted, label);
        rk_assembler_jump(assembler, RK_ALWAYS, end);
        rk_assembler_place(assembler, otherwise);
        rk_formula_code_branch(coder, formula->c, wanted, label);
    }
    rk_assembler_place(assembler, end);
}

void rk_formula_code_branch(RkFormulaCoder *coder, const RkFormula *formula, bool wanted,
                            RkLabel label)
{
    RkAssembler *assembler = coder->assembler;
    RkJumpCondition holds = RK_IF_NOT_EQUAL;
    if (formula->op == RK_OP_CONSTANT || assembler->has_failed) {
        if ((formula->number != 0) == wanted) {
            rk_assembler_jump(assembler, RK_ALWAYS, label);
        }
        return;
    }
    if (formula->op == RK_OP_SELECT) {
        branch_on_choice(coder, formula, wanted, label);
        return;
    }
    if (formula->op == RK_OP_EQUAL && formula->b->op == RK_OP_CONSTANT && !formula->b->number) {
        rk_formula_code_branch(coder, formula->a, !wanted, label);
        return;
    }
    if (formula->op == RK_OP_EQUAL || formula->op == RK_OP_LESS) {
        RK_EMIT(assembler, CMP, RK_RAX, compute_operands(coder, formula->a, formula->b, true));
        holds = formula->op == RK_OP_EQUAL ? RK_IF_EQUAL
                : formula->is_signed       ? RK_IF_LESS
                                           : RK_IF_BELOW;
    } else {
        rk_formula_code_compute(coder, formula);
        RK_EMIT(assembler, TEST, RK_RAX, RK_RAX);
    }
    rk_assembler_jump(assembler, holds ^ !wanted, label);
}

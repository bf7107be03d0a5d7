#include "node/patcher/fpu_code.h"

#include "node/patcher/filter_frame.h"

#define XMM0 rk_register(ZYDIS_REGISTER_XMM0)
#define XMM1 rk_register(ZYDIS_REGISTER_XMM1)
#define EAX rk_register(ZYDIS_REGISTER_EAX)

enum {
    DEFAULT_MXCSR = 0x1f80,
    MXCSR_FLAGS = 0x3f, // Which exceptions have happened.
};

void rk_fpu_code_begin(RkAssembler *assembler)
{
    RK_EMIT(assembler, MOV, RK_IN_FRAME(has_used_fpu), rk_immediate(false));
    RK_EMIT(assembler, MOVUPS, RK_IN_FRAME(xmm[0]), XMM0);
    RK_EMIT(assembler, MOVUPS, RK_IN_FRAME(xmm[1]), XMM1);
}

// Loading MXCSR is slow, so here and at the end it is done only if it would change anything.
static void take_fpu(RkAssembler *assembler)
{
    RkLabel done = rk_assembler_new_label(assembler);
    RK_EMIT(assembler, CMP, RK_IN_FRAME(has_used_fpu), rk_immediate(false));
    rk_assembler_jump(assembler, RK_IF_NOT_EQUAL, done);
    RK_EMIT(assembler, MOV, RK_IN_FRAME(has_used_fpu), rk_immediate(true));
    RK_EMIT(assembler, STMXCSR, RK_IN_FRAME(mxcsr));
    RK_EMIT(assembler, MOV, RK_IN_FRAME(rdx), RK_RAX);
    RK_EMIT(assembler, MOV, EAX, RK_IN_FRAME(mxcsr));
    RK_EMIT(assembler, AND, EAX, rk_immediate(~MXCSR_FLAGS));
    RK_EMIT(assembler, CMP, EAX, rk_immediate(DEFAULT_MXCSR));
    RK_EMIT(assembler, MOV, RK_RAX, RK_IN_FRAME(rdx));
    rk_assembler_jump(assembler, RK_IF_EQUAL, done);
    RK_EMIT(assembler, MOV, RK_IN_FRAME(other_mxcsr), rk_immediate(DEFAULT_MXCSR));
    RK_EMIT(assembler, LDMXCSR, RK_IN_FRAME(other_mxcsr));
    rk_assembler_place(assembler, done);
}

void rk_fpu_code_end(RkAssembler *assembler)
{
    RkLabel done = rk_assembler_new_label(assembler);
    RK_EMIT(assembler, CMP, RK_IN_FRAME(has_used_fpu), rk_immediate(false));
    rk_assembler_jump(assembler, RK_IF_EQUAL, done);
    RK_EMIT(assembler, MOVUPS, XMM0, RK_IN_FRAME(xmm[0]));
    RK_EMIT(assembler, MOVUPS, XMM1, RK_IN_FRAME(xmm[1]));
    RK_EMIT(assembler, STMXCSR, RK_IN_FRAME(other_mxcsr));
    RK_EMIT(assembler, MOV, EAX, RK_IN_FRAME(other_mxcsr));
    RK_EMIT(assembler, CMP, EAX, RK_IN_FRAME(mxcsr));
    rk_assembler_jump(assembler, RK_IF_EQUAL, done);
    RK_EMIT(assembler, LDMXCSR, RK_IN_FRAME(mxcsr));
    rk_assembler_place(assembler, done);
}

void rk_fpu_code_apply(RkAssembler *assembler, const RkFormula *formula, RkLabel undecided)
{
    // For floats, and for doubles.
    static const ZydisMnemonic mnemonics[][2] = {
        [RK_OP_REAL_ADD] = {ZYDIS_MNEMONIC_ADDSS, ZYDIS_MNEMONIC_ADDSD},
        [RK_OP_REAL_SUBTRACT] = {ZYDIS_MNEMONIC_SUBSS, ZYDIS_MNEMONIC_SUBSD},
        [RK_OP_REAL_MULTIPLY] = {ZYDIS_MNEMONIC_MULSS, ZYDIS_MNEMONIC_MULSD},
        [RK_OP_REAL_DIVIDE] = {ZYDIS_MNEMONIC_DIVSS, ZYDIS_MNEMONIC_DIVSD},
        [RK_OP_REAL_RESIZE] = {ZYDIS_MNEMONIC_CVTSD2SS, ZYDIS_MNEMONIC_CVTSS2SD},
        [RK_OP_REAL_FROM_INTEGER] = {ZYDIS_MNEMONIC_CVTSI2SS, ZYDIS_MNEMONIC_CVTSI2SD},
        [RK_OP_REAL_TO_INTEGER] = {ZYDIS_MNEMONIC_CVTTSS2SI, ZYDIS_MNEMONIC_CVTTSD2SI},
    };
    bool is_double = formula->size == sizeof(double),
         gives_integer = formula->op == RK_OP_REAL_TO_INTEGER;
    take_fpu(assembler);
    RK_EMIT(assembler, MOVQ, XMM0, RK_RAX);
    if (formula->b) {
        RK_EMIT(assembler, MOVQ, XMM1, RK_RCX);
    }
    rk_assembler_encode(assembler, (ZydisEncoderRequest){
                                       .mnemonic = mnemonics[formula->op][is_double],
                                       .operands = {gives_integer ? RK_RAX : XMM0,
                                                    formula->op == RK_OP_REAL_FROM_INTEGER ? RK_RAX
                                                    : formula->b                           ? XMM1
                                                                 : XMM0}});
    if (gives_integer) {
        // A real that is out of range gives the lowest integer, the only one that overflows here.
        RK_EMIT(assembler, CMP, RK_RAX, rk_immediate(1));
        rk_assembler_jump(assembler, RK_IF_OVERFLOW, undecided);
    } else if (is_double) {
        RK_EMIT(assembler, MOVQ, RK_RAX, XMM0);
    } else {
        RK_EMIT(assembler, MOVD, EAX, XMM0);
    }
}

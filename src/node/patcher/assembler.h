/* assembler.h: writes x86-64 instructions for a given address, with labels. */
#pragma once

#include <Zydis/Zydis.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef ZydisEncoderOperand RkArgument;

typedef struct {
    GByteArray *code;
    uint64_t origin;
    GArray *labels, *references;
    bool has_failed; /* An instruction does not exist, or its target is out of reach. */
} RkAssembler;

typedef uint32_t RkLabel;

/** The processor's numbers for the conditions of jumps. Flipping the lowest bit negates one. */
typedef enum {
    RK_IF_OVERFLOW = 0,
    RK_IF_BELOW = 2,
    RK_IF_NOT_BELOW = 3,
    RK_IF_EQUAL = 4,
    RK_IF_NOT_EQUAL = 5,
    RK_IF_ABOVE = 7,
    RK_IF_LESS = 12,
    RK_IF_NOT_LESS = 13,
    RK_IF_NOT_GREATER = 14,
    RK_IF_GREATER = 15,
    RK_ALWAYS,
} RkJumpCondition;

RkAssembler rk_assembler_new(uint64_t origin);
void rk_assembler_clear(RkAssembler *assembler);

static inline uint64_t rk_assembler_here(const RkAssembler *assembler)
{
    return assembler->origin + assembler->code->len;
}

static inline RkArgument rk_register(ZydisRegister name)
{
    return (RkArgument){ZYDIS_OPERAND_TYPE_REGISTER, .reg = {name}};
}

static inline RkArgument rk_immediate(int64_t value)
{
    return (RkArgument){ZYDIS_OPERAND_TYPE_IMMEDIATE, .imm = {.s = value}};
}

static inline RkArgument rk_memory(ZydisRegister base, int64_t offset, uint16_t size)
{
    return (RkArgument){ZYDIS_OPERAND_TYPE_MEMORY,
                        .mem = {.base = base, .displacement = offset, .size = size}};
}

void rk_assembler_encode(RkAssembler *assembler, ZydisEncoderRequest request);
void rk_assembler_add_bytes(RkAssembler *assembler, const void *bytes, size_t size);

/** Writes an instruction with its RkArguments in Intel's order: the destination comes first. */
#define RK_EMIT(assembler, MNEMONIC, ...)                                                          \
    rk_assembler_encode(assembler, (ZydisEncoderRequest){.mnemonic = ZYDIS_MNEMONIC_##MNEMONIC,    \
                                                         .operands = {__VA_ARGS__}})

RkLabel rk_assembler_new_label(RkAssembler *assembler);
void rk_assembler_place(RkAssembler *assembler, RkLabel label);
void rk_assembler_jump(RkAssembler *assembler, RkJumpCondition condition, RkLabel label);
void rk_assembler_jump_to(RkAssembler *assembler, RkJumpCondition condition, uint64_t address);

/** Stores at @offset of the code the 32-bit distance from the present address to @target. */
void rk_assembler_relocate(RkAssembler *assembler, size_t offset, uint64_t target);

/** Returns the code, or NULL if anything has failed. All labels that are used must be placed. */
GBytes *rk_assembler_finish(RkAssembler *assembler);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkAssembler, rk_assembler_clear)

#include "node/patcher/returns.h"

#include "node/target/memory.h"

#include <Zydis/Zydis.h>

enum {
    MAX_INSTRUCTIONS = 512,
};

static bool decode(pid_t pid, uint64_t pc, ZydisDecodedInstruction *instruction)
{
    ZydisDecoder decoder;
    uint8_t code[ZYDIS_MAX_INSTRUCTION_LENGTH];
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    // What follows a breakpoint is the rest of an unknown instruction.
    return rk_memory_read_once(pid, pc, code, sizeof code) &&
           ZYAN_SUCCESS(
               ZydisDecoderDecodeInstruction(&decoder, NULL, code, sizeof code, instruction)) &&
           instruction->mnemonic != ZYDIS_MNEMONIC_INT3;
}

void rk_function_list_returns(pid_t pid, uint64_t entry, GArray *returns)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) reached = g_array_append_val(g_array_new(false, false, sizeof entry), entry);
    for (size_t i = 0; i < MIN(reached->len, MAX_INSTRUCTIONS); i++) {
        uint64_t pc = g_array_index(reached, uint64_t, i);
        ZydisDecodedInstruction instruction;
        if (!g_hash_table_add(seen, GSIZE_TO_POINTER(pc)) || !decode(pid, pc, &instruction)) {
            continue;
        }
        ZydisInstructionCategory category = instruction.meta.category;
        uint64_t next = pc + instruction.length, target = next + instruction.raw.imm[0].value.s;
        bool is_jump = category == ZYDIS_CATEGORY_UNCOND_BR,
             is_return = category == ZYDIS_CATEGORY_RET;
        g_array_append_vals(returns, &pc, is_return && instruction.length == 1);
        g_array_append_vals(reached, &next, !is_jump && !is_return);
        g_array_append_vals(reached, &target,
                            (is_jump || category == ZYDIS_CATEGORY_COND_BR) &&
                                instruction.raw.imm[0].is_relative);
    }
}

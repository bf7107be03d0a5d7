#include "node/target/endless_loop.h"

#include <elf.h>

enum {
    NOP = 0x90,
    SHORT_JUMP = 0xeb,
    CALL = 0xe8,
    MOVE_TO_EAX = 0xb8,
    MOVE_TO_EDI = 0xbf,
    JUMP_BYTES = 2,
    LONG_BYTES = 5, // Of such a call or move.
    MAX_INSTRUCTIONS = 8,
};

bool rk_is_in_endless_loop(uint64_t pc, RkCodeReader read, void *data)
{
    uint64_t at = pc;
    unsigned n_calls = 0;
    for (int i = 0; rk_arch.elf_machine == EM_X86_64 && i < MAX_INSTRUCTIONS; i++) {
        uint8_t code[JUMP_BYTES];
        if (!read(at, code, sizeof code, data)) {
            return false;
        }
        n_calls += code[0] == CALL;
        if (code[0] == SHORT_JUMP) {
            at += JUMP_BYTES + (int8_t)code[1];
        } else if (code[0] == CALL || code[0] == MOVE_TO_EAX || code[0] == MOVE_TO_EDI) {
            at += LONG_BYTES;
        } else if (code[0] == NOP) {
            at++;
        } else {
            return false;
        }
        if (at == pc) {
            return n_calls <= 1;
        }
    }
    return false;
}

// The opcodes are those of Intel's Software Developer's Manual, volume 2, appendix A.
#include "node/checkers/vector_call.h"

#include "common/rank_interface/float_instruction.h"

#include <glib.h>

enum {
    MAX_INSTRUCTIONS = 100,
    CALL_OPCODE = 0xe8,
    CALL_BYTES = 5,
};

// What a vectorised loop consists of. All have a ModRM byte, and the first row that fits decides.
static const struct {
    uint8_t map, first, last, immediate_bytes;
} opcodes[] = {
    {0, 0x01, 0x03, 0}, {0, 0x29, 0x2b, 0}, {0, 0x31, 0x33, 0}, {0, 0x39, 0x3b, 0},
    {0, 0x63, 0x63, 0}, {0, 0x81, 0x81, 4}, {0, 0x83, 0x83, 1}, {0, 0x84, 0x8d, 0},
    {0, 0xc1, 0xc1, 1}, {1, 0x70, 0x73, 1}, {1, 0xc2, 0xc6, 1}, {1, 0x10, 0x76, 0},
    {1, 0x78, 0x7f, 0}, {1, 0x90, 0x9f, 0}, {1, 0xd0, 0xfe, 0}, {2, 0x00, 0xff, 0},
    {3, 0x00, 0xff, 1},
};

// Returns 0 for any other instruction, such as a jump.
static size_t measure(const uint8_t *code, const RkInstructionFields *fields)
{
    if (*code == CALL_OPCODE) {
        return CALL_BYTES;
    }
    if (fields->map == 0 && fields->opcode == 0xff && fields->reg % 8 <= 2) {
        return fields->n_bytes; // inc, dec and call
    }
    for (size_t i = 0; i < G_N_ELEMENTS(opcodes); i++) {
        if (fields->map == opcodes[i].map && fields->opcode >= opcodes[i].first &&
            fields->opcode <= opcodes[i].last) {
            return fields->n_bytes + opcodes[i].immediate_bytes;
        }
    }
    return 0;
}

static bool selects(const RkInstructionFields *fields)
{
    uint8_t opcode = fields->opcode;
    bool compares = fields->map == 1 && opcode == 0xc2,
         tests_mask = (fields->map == 2 && opcode == 0x17) ||
                      (fields->map == 1 && !fields->is_legacy && opcode == 0x98),
         stores_masked = fields->map == 2 && (opcode == 0x2e || opcode == 0x2f),
         blends = fields->map == 2 ? fields->is_legacy && (opcode == 0x14 || opcode == 0x15)
                                   : fields->map == 3 && (opcode == 0x4a || opcode == 0x4b);
    return fields->mask || compares || tests_mask || stores_masked || blends;
}

bool rk_vector_call_is_guarded(uint64_t return_address,
                               bool (*read)(uint64_t address, void *bytes, size_t size, void *data),
                               void *data)
{
    uint8_t code[RK_FLOAT_CODE_BYTES];
    uint64_t address = return_address;
    for (int i = 0; i < MAX_INSTRUCTIONS && read(address, code, sizeof code, data); i++) {
        RkInstructionFields fields = rk_instruction_read_fields(code);
        size_t length = measure(code, &fields);
        if (length == 0 || selects(&fields)) {
            return length > 0;
        }
        address += length;
    }
    return false;
}

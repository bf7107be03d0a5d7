// The opcodes are those of Intel's Software Developer's Manual, volume 2, appendix A.
#include "rank/nan/data_flow.h"

#include <string.h>

typedef enum {
    UNKNOWN,
    INTEGER, // It neither jumps nor touches a vector register.
    VECTOR,
    MOVE,         // From rm to reg.
    STORE,        // From reg to rm.
    HALF_STORE,   // The same, of the lowest eight bytes.
    MASKED_STORE, // The same, of the lanes that are negative in the second register.
    SELECT,       // By blending, or by logic on the bits.
} Kind;

// The first row that fits decides.
static const struct {
    uint8_t map, first, last, kind;
} opcodes[] = {
    {0, 0x00, 0x3d, INTEGER},      {0, 0x63, 0x63, INTEGER},    {0, 0x69, 0x6b, INTEGER},
    {0, 0x80, 0x8d, INTEGER},      {0, 0x90, 0x99, INTEGER},    {0, 0xb0, 0xc1, INTEGER},
    {0, 0xd0, 0xd3, INTEGER},      {1, 0x18, 0x1f, INTEGER},    {1, 0x40, 0x4f, INTEGER},
    {1, 0x90, 0x9f, INTEGER},      {1, 0xaf, 0xaf, INTEGER},    {1, 0xb6, 0xbf, INTEGER},
    {1, 0x10, 0x10, MOVE},         {1, 0x28, 0x28, MOVE},       {1, 0x6f, 0x6f, MOVE},
    {1, 0x11, 0x11, STORE},        {1, 0x29, 0x29, STORE},      {1, 0x2b, 0x2b, STORE},
    {1, 0x7f, 0x7f, STORE},        {1, 0x17, 0x17, STORE},      {1, 0xe7, 0xe7, STORE},
    {1, 0x13, 0x13, HALF_STORE},   {1, 0xd6, 0xd6, HALF_STORE}, {2, 0x2e, 0x2f, MASKED_STORE},
    {2, 0x8e, 0x8e, MASKED_STORE}, {1, 0x54, 0x57, SELECT},     {1, 0xef, 0xef, SELECT},
    {1, 0xdb, 0xdb, SELECT},       {1, 0xdf, 0xdf, SELECT},     {2, 0x10, 0x10, SELECT},
    {2, 0x14, 0x15, SELECT},       {2, 0x64, 0x65, SELECT},     {3, 0x4a, 0x4c, SELECT},
    {1, 0x12, 0x16, VECTOR},       {1, 0x2a, 0x2f, VECTOR},     {1, 0x50, 0x7e, VECTOR},
    {1, 0xc2, 0xc6, VECTOR},       {1, 0xd0, 0xfe, VECTOR},     {2, 0x00, 0xff, VECTOR},
    {3, 0x00, 0xff, VECTOR},
};

static Kind classify(const RkInstructionFields *fields)
{
    if (fields->map == 1 && fields->opcode == 0x11 && fields->prefix == 0xf2) {
        return HALF_STORE; // movsd
    }
    if (fields->map == 0 && fields->opcode == 0xff) {
        return fields->reg % 8 < 2 ? INTEGER : UNKNOWN; // Only inc and dec.
    }
    for (size_t i = 0; i < sizeof opcodes / sizeof *opcodes; i++) {
        if (fields->map == opcodes[i].map && fields->opcode >= opcodes[i].first &&
            fields->opcode <= opcodes[i].last) {
            return opcodes[i].kind;
        }
    }
    return UNKNOWN;
}

static uint32_t bit_of(int vector)
{
    return vector == RK_IN_MEMORY ? 0 : 1U << vector;
}

// Returns the lanes of @vector that have all of @bits, which are given for a float and a double.
static uint32_t find_lanes(const uint8_t *vector, unsigned element_bytes, uint32_t single_bits,
                           uint64_t double_bits)
{
    uint64_t bits = element_bytes == sizeof(float) ? single_bits : double_bits;
    uint32_t lanes = 0;
    for (size_t i = 0; i < RK_MAX_FLOAT_LANES * sizeof(float) / element_bytes; i++) {
        uint64_t element = 0;
        memcpy(&element, vector + i * element_bytes, element_bytes);
        lanes |= (uint32_t)((element & bits) == bits) << i;
    }
    return lanes;
}

static void keep_lanes(RkDataFlow *flow, uint32_t lanes)
{
    flow->lanes &= lanes;
    flow->may_drop = true;
}

static void store(RkDataFlow *flow, Kind kind, const RkInstructionFields *fields,
                  const RkFloatState *state)
{
    if (fields->mask) {
        keep_lanes(flow, state->masks[fields->mask]);
    } else if (kind == MASKED_STORE) {
        keep_lanes(flow, find_lanes(state->vectors[fields->second], flow->element_bytes, 1U << 31,
                                    UINT64_C(1) << 63));
    } else if (kind == HALF_STORE && flow->element_bytes == sizeof(float)) {
        keep_lanes(flow, 3);
    }
}

static bool keeps_lanes_in_place(const uint8_t *code, unsigned element_bytes)
{
    RkFloatInstruction instruction;
    return rk_float_instruction_decode(code, &instruction) && !instruction.is_horizontal &&
           instruction.element_bytes == element_bytes &&
           instruction.operations[0] != RK_FLOAT_NARROW;
}

static uint32_t list_sources(Kind kind, const RkInstructionFields *fields, bool is_arithmetic)
{
    bool is_xor = fields->map == 1 && (fields->opcode == 0x57 || fields->opcode == 0xef);
    if (is_xor && fields->rm == (fields->is_legacy ? fields->reg : fields->second)) {
        return 0; // It clears a register.
    }
    bool is_binary = kind != MOVE, is_fused = is_arithmetic && fields->map == 2;
    bool reads_target = (is_binary && fields->is_legacy) || is_fused || fields->mask;
    // An instruction that has no second register names register 0 in its place.
    bool has_second =
        !fields->is_legacy && is_binary && (kind == SELECT || is_arithmetic || fields->second);
    return bit_of(fields->rm) | (reads_target ? bit_of(fields->reg) : 0) |
           (has_second ? bit_of(fields->second) : 0);
}

// Sees what the last instruction has left. NaNs and infinities have all bits of the exponent.
static void review_registers(RkDataFlow *flow, const RkFloatState *state)
{
    for (uint32_t left = flow->registers; left; left &= left - 1) {
        int vector = __builtin_ctz(left);
        uint32_t lanes = find_lanes(state->vectors[vector], flow->element_bytes, 0xffU << 23,
                                    UINT64_C(0x7ff) << 52);
        if (vector == flow->selected) {
            keep_lanes(flow, lanes);
        } else if (!(lanes & flow->lanes)) {
            flow->registers &= ~bit_of(vector);
        }
    }
    flow->selected = RK_NO_REGISTER;
}

RkDataFlow rk_data_flow_start(const RkFloatFault *fault, const uint8_t code[RK_FLOAT_CODE_BYTES])
{
    bool is_narrowed = fault->faulty[0].operation == RK_FLOAT_NARROW;
    RkDataFlow flow = {bit_of(rk_instruction_read_fields(code).reg), 0,
                       is_narrowed ? sizeof(float) : fault->element_bytes, RK_NO_REGISTER};
    for (size_t i = 0; i < fault->n_faulty; i++) {
        flow.lanes |= 1U << fault->faulty[i].index;
    }
    return flow;
}

bool rk_data_flow_advance(RkDataFlow *flow, const uint8_t code[RK_FLOAT_CODE_BYTES],
                          const RkFloatState *state)
{
    review_registers(flow, state);
    RkInstructionFields fields = rk_instruction_read_fields(code);
    Kind kind = classify(&fields);
    if (!flow->lanes || !flow->registers || kind == UNKNOWN) {
        return false;
    }
    if (kind == INTEGER) {
        return true;
    }
    if (kind == STORE || kind == HALF_STORE || kind == MASKED_STORE) {
        if (!(flow->registers & bit_of(fields.reg))) {
            return true;
        }
        if (fields.rm == RK_IN_MEMORY) {
            store(flow, kind, &fields, state);
            return false;
        }
        kind = MOVE; // The other encoding of a move between registers.
        fields = (RkInstructionFields){.reg = fields.rm, .rm = fields.reg, .mask = fields.mask};
    }
    bool is_arithmetic = keeps_lanes_in_place(code, flow->element_bytes);
    if (!(flow->registers & list_sources(kind, &fields, is_arithmetic))) {
        // Of other instructions, the target may be a mask or a general register.
        flow->registers &= kind != VECTOR || is_arithmetic ? ~bit_of(fields.reg) : UINT32_MAX;
        return flow->registers != 0;
    }
    flow->registers |= bit_of(fields.reg);
    flow->selected = kind == SELECT || fields.mask ? fields.reg : RK_NO_REGISTER;
    return kind == SELECT || kind == MOVE || is_arithmetic;
}

// The encodings are those of Intel's Software Developer's Manual, volume 2, chapter 2.
#include "common/rank_interface/float_instruction.h"

enum {
    MAX_PREFIXES = 12,
    MAP_0F = 1,
    MAP_0F38 = 2,
    MAP_0F3A = 3,
};

// The prefix that chooses among an opcode's forms, as VEX and EVEX number it.
typedef enum {
    NO_PREFIX,
    PREFIX_66,
    PREFIX_F3,
    PREFIX_F2,
} Prefix;

// What all three encodings say before the opcode.
typedef struct {
    const uint8_t *opcode;
    unsigned map, vector_bytes;
    Prefix prefix;
    bool is_wide, is_legacy, is_evex, is_zeroing;
    int second;                          // The register of VEX.vvvv.
    int reg_high, index_high, base_high; // To add to the fields of ModRM and SIB.
} Encoding;

static const uint8_t *read_prefixes(const uint8_t *code, Encoding *encoding,
                                    RkFloatAddress *address)
{
    for (const uint8_t *end = code + MAX_PREFIXES; code < end; code++) {
        switch (*code) {
        case 0x66:
            encoding->prefix = encoding->prefix ? encoding->prefix : PREFIX_66;
            break;
        case 0xf2:
        case 0xf3:
            encoding->prefix = *code == 0xf2 ? PREFIX_F2 : PREFIX_F3;
            break;
        case 0x64:
        case 0x65:
            address->is_in_fs = *code == 0x64;
            address->is_in_gs = *code == 0x65;
            break;
        case 0x67:
            address->has_32_bits = true;
            break;
        case 0x26:
        case 0x2e:
        case 0x36:
        case 0x3e:
            break;
        default:
            return code;
        }
    }
    return code;
}

// @bits has R, X and B as REX has them.
static void set_extensions(Encoding *encoding, unsigned bits)
{
    encoding->reg_high = bits & 4 ? 8 : 0;
    encoding->index_high = bits & 2 ? 8 : 0;
    encoding->base_high = bits & 1 ? 8 : 0;
}

static void read_legacy(const uint8_t *code, Encoding *encoding)
{
    if ((*code & 0xf0) == 0x40) {
        set_extensions(encoding, *code++);
    }
    encoding->is_legacy = true;
    encoding->map = *code != 0x0f     ? 0
                    : code[1] == 0x38 ? MAP_0F38
                    : code[1] == 0x3a ? MAP_0F3A
                                      : MAP_0F;
    encoding->vector_bytes = 16;
    encoding->opcode = code + (encoding->map == MAP_0F3A ? 2 : encoding->map);
}

static void read_vex(const uint8_t *code, Encoding *encoding)
{
    bool is_short = *code == 0xc5;
    uint8_t last = code[is_short ? 1 : 2];
    set_extensions(encoding, (code[1] ^ 0xffU) >> 5 & (is_short ? 4 : 7));
    encoding->map = is_short ? MAP_0F : code[1] & 0x1f;
    encoding->is_wide = !is_short && last & 0x80;
    encoding->second = (last ^ 0xff) >> 3 & 15;
    encoding->vector_bytes = last & 4 ? 32 : 16;
    encoding->prefix = last & 3;
    encoding->opcode = code + (is_short ? 2 : 3);
}

static void read_evex(const uint8_t *code, Encoding *encoding, RkFloatInstruction *instruction)
{
    read_vex(code, encoding);
    unsigned length = code[3] >> 5 & 3;
    encoding->is_evex = true;
    encoding->is_zeroing = code[3] & 0x80;
    encoding->map = code[1] & 7;
    encoding->reg_high += code[1] & 0x10 ? 0 : 16;
    encoding->second += code[3] & 8 ? 0 : 16;
    encoding->vector_bytes = 16U << (length < 2 ? length : 2);
    encoding->opcode = code + 4;
    instruction->is_broadcast = code[3] & 0x10;
    instruction->mask = code[3] & 7;
}

static void set_lanes(RkFloatInstruction *instruction, const Encoding *encoding, bool is_double,
                      bool is_scalar)
{
    instruction->element_bytes = is_double ? 8 : 4;
    instruction->n_lanes = is_scalar ? 1 : encoding->vector_bytes / instruction->element_bytes;
}

static void set_operations(RkFloatInstruction *instruction, RkFloatOperation even,
                           RkFloatOperation odd)
{
    instruction->operations[0] = even;
    instruction->operations[1] = odd;
}

// @reg and @rm are the operands that ModRM names.
static bool decode_plain(const Encoding *encoding, int reg, int rm, RkFloatInstruction *instruction)
{
    uint8_t opcode = *encoding->opcode;
    Prefix prefix = encoding->prefix;
    bool mixes_lanes = opcode == 0x7c || opcode == 0x7d || opcode == 0xd0,
         is_unary = opcode == 0x51 || opcode == 0x5a;
    set_lanes(instruction, encoding, prefix == PREFIX_66 || (prefix == PREFIX_F2 && !mixes_lanes),
              prefix >= PREFIX_F3 && !mixes_lanes);
    instruction->is_horizontal = mixes_lanes && opcode != 0xd0;
    instruction->n_operands = is_unary ? 1 : 2;
    instruction->operands[0] = is_unary ? rm : encoding->is_legacy ? reg : encoding->second;
    instruction->operands[1] = rm;
    RkFloatOperation operation;
    switch (opcode) {
    case 0x51:
        operation = RK_FLOAT_SQUARE_ROOT;
        break;
    case 0x58:
    case 0x7c:
        operation = RK_FLOAT_ADD;
        break;
    case 0x59:
        operation = RK_FLOAT_MULTIPLY;
        break;
    case 0x5a:
        operation = RK_FLOAT_NARROW;
        break;
    case 0x5c:
    case 0x7d:
    case 0xd0:
        operation = RK_FLOAT_SUBTRACT;
        break;
    case 0x5e:
        operation = RK_FLOAT_DIVIDE;
        break;
    default:
        return false;
    }
    set_operations(instruction, operation, opcode == 0xd0 ? RK_FLOAT_ADD : operation);
    return operation != RK_FLOAT_NARROW || instruction->element_bytes == 8;
}

// The opcode's first digit gives the order of the operands, and its second one the signs.
static bool decode_fused(const Encoding *encoding, int reg, int rm, RkFloatInstruction *instruction)
{
    unsigned order = *encoding->opcode >> 4, form = *encoding->opcode & 15;
    if (encoding->is_legacy || encoding->prefix != PREFIX_66 || order < 9 || order > 11 ||
        form < 6) {
        return false;
    }
    set_lanes(instruction, encoding, encoding->is_wide, form >= 8 && form % 2);
    instruction->n_operands = 3;
    instruction->operands[0] = order == 9 ? reg : encoding->second;
    instruction->operands[1] = order == 10 ? reg : rm;
    instruction->operands[2] = order == 9 ? encoding->second : order == 10 ? rm : reg;
    if (form == 6) {
        set_operations(instruction, RK_FLOAT_MULTIPLY_SUBTRACT, RK_FLOAT_MULTIPLY_ADD);
    } else if (form == 7) {
        set_operations(instruction, RK_FLOAT_MULTIPLY_ADD, RK_FLOAT_MULTIPLY_SUBTRACT);
    } else {
        RkFloatOperation operation = RK_FLOAT_MULTIPLY_ADD + (form - 8) / 2;
        set_operations(instruction, operation, operation);
    }
    return true;
}

static int32_t read_int32(const uint8_t *bytes)
{
    return (int32_t)(bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32_t)bytes[3] << 24);
}

static void decode_address(const uint8_t *start, const Encoding *encoding,
                           RkFloatInstruction *instruction)
{
    RkFloatAddress *address = &instruction->address;
    const uint8_t *next = encoding->opcode + 2;
    int mode = encoding->opcode[1] >> 6, base = encoding->opcode[1] & 7;
    address->is_relative = mode == 0 && base == 5;
    address->index = RK_NO_REGISTER;
    if (base == 4) {
        int index = (*next >> 3 & 7) + encoding->index_high;
        address->index = index == 4 ? RK_NO_REGISTER : index;
        address->scale = 1U << (*next >> 6);
        base = *next++ & 7;
    }
    bool has_base = mode != 0 || base != 5;
    address->base = has_base ? base + encoding->base_high : RK_NO_REGISTER;
    if (mode == 1) {
        // EVEX counts a short offset in units of the operand's size.
        int64_t n_elements = instruction->is_broadcast ? 1 : instruction->n_lanes;
        address->offset =
            (int8_t)*next * (encoding->is_evex ? n_elements * instruction->element_bytes : 1);
    } else if (mode == 2 || !has_base) {
        address->offset = read_int32(next) + (address->is_relative ? next + 4 - start : 0);
    }
}

static Encoding read_encoding(const uint8_t *code, RkFloatInstruction *instruction)
{
    Encoding encoding = {0};
    const uint8_t *lead = read_prefixes(code, &encoding, &instruction->address);
    if (*lead == 0x62) {
        read_evex(lead, &encoding, instruction);
    } else if (*lead == 0xc4 || *lead == 0xc5) {
        read_vex(lead, &encoding);
    } else {
        read_legacy(lead, &encoding);
    }
    return encoding;
}

static int read_reg(const Encoding *encoding)
{
    return (encoding->opcode[1] >> 3 & 7) + encoding->reg_high;
}

static int read_rm(const Encoding *encoding)
{
    uint8_t modrm = encoding->opcode[1];
    return modrm >> 6 != 3 ? RK_IN_MEMORY
                           : (modrm & 7) + encoding->base_high +
                                 (encoding->is_evex ? 2 * encoding->index_high : 0);
}

static const uint8_t *skip_operands(const Encoding *encoding)
{
    const uint8_t *modrm = encoding->opcode + 1;
    unsigned mode = *modrm >> 6;
    bool has_sib = mode != 3 && (*modrm & 7) == 4,
         lacks_base = mode == 0 && (modrm[has_sib] & 7) == 5;
    return modrm + 1 + has_sib + (mode == 1 ? 1 : mode == 2 || lacks_base ? 4 : 0);
}

RkInstructionFields rk_instruction_read_fields(const uint8_t code[RK_FLOAT_CODE_BYTES])
{
    static const uint8_t prefixes[] = {[PREFIX_66] = 0x66, [PREFIX_F3] = 0xf3, [PREFIX_F2] = 0xf2};
    RkFloatInstruction instruction = {0};
    Encoding encoding = read_encoding(code, &instruction);
    return (RkInstructionFields){encoding.map,
                                 *encoding.opcode,
                                 prefixes[encoding.prefix],
                                 encoding.is_legacy,
                                 read_reg(&encoding),
                                 encoding.second,
                                 read_rm(&encoding),
                                 instruction.mask,
                                 encoding.vector_bytes,
                                 encoding.is_evex,
                                 encoding.is_zeroing,
                                 *skip_operands(&encoding),
                                 skip_operands(&encoding) - code};
}

bool rk_float_instruction_decode(const uint8_t code[RK_FLOAT_CODE_BYTES],
                                 RkFloatInstruction *instruction)
{
    *instruction = (RkFloatInstruction){0};
    Encoding encoding = read_encoding(code, instruction);
    int reg = read_reg(&encoding), rm = read_rm(&encoding);
    bool is_known = encoding.map == MAP_0F
                        ? decode_plain(&encoding, reg, rm, instruction)
                        : encoding.map == MAP_0F38 && decode_fused(&encoding, reg, rm, instruction);
    if (is_known && rm == RK_IN_MEMORY) {
        decode_address(code, &encoding, instruction);
    }
    return is_known;
}

// The opcodes are those of Intel's Software Developer's Manual, volume 2, appendix A.
#include "rank/nan/instruction_kind.h"

#include <stddef.h>

// The first row that fits decides. A long unconditional jump may be a tail call, and is unknown.
static const struct {
    uint8_t map, first, last, kind;
} opcodes[] = {
    {0, 0x00, 0x3d, RK_KIND_INTEGER},      {0, 0x50, 0x5f, RK_KIND_INTEGER},
    {0, 0x63, 0x63, RK_KIND_INTEGER},      {0, 0x69, 0x6b, RK_KIND_INTEGER},
    {0, 0x80, 0x8d, RK_KIND_INTEGER},      {0, 0x90, 0x99, RK_KIND_INTEGER},
    {0, 0xa8, 0xa9, RK_KIND_INTEGER},      {0, 0xb0, 0xc1, RK_KIND_INTEGER},
    {0, 0xd0, 0xd3, RK_KIND_INTEGER},      {0, 0xf6, 0xf7, RK_KIND_INTEGER},
    {1, 0x18, 0x1f, RK_KIND_INTEGER},      {1, 0x40, 0x4f, RK_KIND_INTEGER},
    {1, 0x90, 0x9f, RK_KIND_INTEGER},      {1, 0xaf, 0xaf, RK_KIND_INTEGER},
    {1, 0xb6, 0xbf, RK_KIND_INTEGER},      {2, 0xf0, 0xf7, RK_KIND_INTEGER},
    {3, 0xf0, 0xf0, RK_KIND_INTEGER},      {3, 0x30, 0x33, RK_KIND_INTEGER},
    {0, 0x70, 0x7f, RK_KIND_JUMP},         {0, 0xeb, 0xeb, RK_KIND_JUMP},
    {1, 0x80, 0x8f, RK_KIND_JUMP},         {1, 0x2e, 0x2f, RK_KIND_TEST},
    {1, 0x7e, 0x7e, RK_KIND_TEST},         {2, 0x0e, 0x0f, RK_KIND_TEST},
    {2, 0x17, 0x17, RK_KIND_TEST},         {3, 0x14, 0x17, RK_KIND_TEST},
    {1, 0x2c, 0x2d, RK_KIND_TO_GENERAL},   {1, 0x50, 0x50, RK_KIND_TO_GENERAL},
    {1, 0xc5, 0xc5, RK_KIND_TO_GENERAL},   {1, 0xd7, 0xd7, RK_KIND_TO_GENERAL},
    {1, 0x10, 0x10, RK_KIND_MOVE},         {1, 0x28, 0x28, RK_KIND_MOVE},
    {1, 0x6f, 0x6f, RK_KIND_MOVE},         {1, 0x11, 0x11, RK_KIND_STORE},
    {1, 0x29, 0x29, RK_KIND_STORE},        {1, 0x2b, 0x2b, RK_KIND_STORE},
    {1, 0x7f, 0x7f, RK_KIND_STORE},        {1, 0x17, 0x17, RK_KIND_STORE},
    {1, 0xe7, 0xe7, RK_KIND_STORE},        {2, 0xa0, 0xa3, RK_KIND_STORE},
    {1, 0x13, 0x13, RK_KIND_HALF_STORE},   {1, 0xd6, 0xd6, RK_KIND_HALF_STORE},
    {2, 0x2e, 0x2f, RK_KIND_MASKED_STORE}, {2, 0x8e, 0x8e, RK_KIND_MASKED_STORE},
    {3, 0x19, 0x19, RK_KIND_EXTRACT},      {3, 0x1b, 0x1b, RK_KIND_EXTRACT},
    {3, 0x39, 0x39, RK_KIND_EXTRACT},      {3, 0x3b, 0x3b, RK_KIND_EXTRACT},
    {1, 0x70, 0x70, RK_KIND_PERMUTE},      {2, 0x18, 0x19, RK_KIND_PERMUTE},
    {2, 0x58, 0x59, RK_KIND_PERMUTE},      {3, 0x00, 0x01, RK_KIND_PERMUTE},
    {3, 0x04, 0x05, RK_KIND_PERMUTE},      {1, 0x12, 0x12, RK_KIND_SHUFFLE},
    {1, 0x14, 0x16, RK_KIND_SHUFFLE},      {1, 0x62, 0x62, RK_KIND_SHUFFLE},
    {1, 0x6a, 0x6d, RK_KIND_SHUFFLE},      {1, 0xc6, 0xc6, RK_KIND_SHUFFLE},
    {2, 0x0c, 0x0d, RK_KIND_SHUFFLE},      {2, 0x16, 0x16, RK_KIND_SHUFFLE},
    {2, 0x36, 0x36, RK_KIND_SHUFFLE},      {2, 0x76, 0x77, RK_KIND_SHUFFLE},
    {2, 0x7e, 0x7f, RK_KIND_SHUFFLE},      {3, 0x02, 0x03, RK_KIND_SHUFFLE},
    {3, 0x06, 0x06, RK_KIND_SHUFFLE},      {3, 0x0c, 0x0d, RK_KIND_SHUFFLE},
    {3, 0x0f, 0x0f, RK_KIND_SHUFFLE},      {3, 0x18, 0x18, RK_KIND_SHUFFLE},
    {3, 0x1a, 0x1a, RK_KIND_SHUFFLE},      {3, 0x21, 0x21, RK_KIND_SHUFFLE},
    {3, 0x23, 0x23, RK_KIND_SHUFFLE},      {3, 0x38, 0x38, RK_KIND_SHUFFLE},
    {3, 0x3a, 0x3a, RK_KIND_SHUFFLE},      {3, 0x43, 0x43, RK_KIND_SHUFFLE},
    {3, 0x46, 0x46, RK_KIND_SHUFFLE},      {3, 0x08, 0x0b, RK_KIND_ARITHMETIC},
    {1, 0x5a, 0x5a, RK_KIND_CONVERT},      {1, 0x5b, 0x5b, RK_KIND_TO_INTEGER},
    {1, 0xe6, 0xe6, RK_KIND_TO_INTEGER},   {1, 0xc2, 0xc2, RK_KIND_COMPARE},
    {1, 0x5d, 0x5d, RK_KIND_MIN_MAX},      {1, 0x5f, 0x5f, RK_KIND_MIN_MAX},
    {1, 0x54, 0x54, RK_KIND_AND},          {1, 0xdb, 0xdb, RK_KIND_AND},
    {1, 0x55, 0x55, RK_KIND_AND_NOT},      {1, 0xdf, 0xdf, RK_KIND_AND_NOT},
    {1, 0x56, 0x57, RK_KIND_OR},           {1, 0xeb, 0xeb, RK_KIND_OR},
    {1, 0xef, 0xef, RK_KIND_OR},           {3, 0x25, 0x25, RK_KIND_OR},
    {2, 0x10, 0x10, RK_KIND_BLEND},        {2, 0x14, 0x15, RK_KIND_BLEND},
    {2, 0x64, 0x65, RK_KIND_BLEND},        {3, 0x4a, 0x4c, RK_KIND_BLEND},
    {1, 0x2a, 0x2a, RK_KIND_VECTOR},       {1, 0x51, 0x76, RK_KIND_VECTOR},
    {1, 0x7c, 0x7d, RK_KIND_VECTOR},       {1, 0xc4, 0xc4, RK_KIND_VECTOR},
    {1, 0xd0, 0xfe, RK_KIND_VECTOR},       {2, 0x00, 0xff, RK_KIND_VECTOR},
    {3, 0x00, 0xff, RK_KIND_VECTOR},
};

static RkInstructionKind look_up(const RkInstructionFields *fields)
{
    if (fields->map == 1 && fields->opcode == 0x11 && fields->prefix >= 0xf2) {
        return RK_KIND_HALF_STORE; // movsd and movss
    }
    if (fields->map == 1 && fields->opcode == 0x7e && fields->prefix == 0xf3) {
        return RK_KIND_MOVE; // movq
    }
    if (fields->map == 1 && (fields->opcode == 0x12 || fields->opcode == 0x16) &&
        fields->prefix >= 0xf2) {
        return RK_KIND_PERMUTE; // movddup, movsldup and movshdup
    }
    if (fields->map == 0 && fields->opcode == 0xff) {
        return fields->reg % 8 < 2 ? RK_KIND_INTEGER : RK_KIND_UNKNOWN; // Only inc and dec.
    }
    for (size_t i = 0; i < sizeof opcodes / sizeof *opcodes; i++) {
        if (fields->map == opcodes[i].map && fields->opcode >= opcodes[i].first &&
            fields->opcode <= opcodes[i].last) {
            return opcodes[i].kind;
        }
    }
    return RK_KIND_UNKNOWN;
}

RkInstructionKind rk_instruction_classify(const uint8_t code[RK_FLOAT_CODE_BYTES],
                                          RkInstructionFields *fields)
{
    *fields = rk_instruction_read_fields(code);
    if (!fields->is_legacy && fields->map == 1 && fields->opcode >= 0x41 &&
        fields->opcode <= 0x47) {
        fields->reg = RK_FIRST_MASK_REGISTER + fields->reg % 8;
        fields->second = RK_FIRST_MASK_REGISTER + fields->second % 8;
        fields->rm = RK_FIRST_MASK_REGISTER + (fields->rm & 7);
        return fields->opcode == 0x41   ? RK_KIND_AND
               : fields->opcode == 0x42 ? RK_KIND_AND_NOT
                                        : RK_KIND_OR;
    }
    if (fields->map == 2 && fields->opcode >= 0x7a && fields->opcode <= 0x7c) {
        fields->rm = RK_NO_REGISTER; // It broadcasts a general register.
        return RK_KIND_MOVE;
    }
    RkInstructionKind kind = look_up(fields);
    if (kind == RK_KIND_COMPARE && fields->is_evex) {
        fields->reg = RK_FIRST_MASK_REGISTER + fields->reg % 8;
    }
    RkFloatInstruction arithmetic;
    if (kind == RK_KIND_VECTOR && rk_float_instruction_decode(code, &arithmetic)) {
        return arithmetic.is_horizontal ? RK_KIND_SHUFFLE : RK_KIND_ARITHMETIC;
    }
    return kind;
}

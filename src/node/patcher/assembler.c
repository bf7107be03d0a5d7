#include "node/patcher/assembler.h"

#include "common/base/scoped.h"

#include <string.h>

// A jump to a label.
typedef struct {
    RkLabel label;
    uint32_t end; // Its offset in the code.
} Reference;

RkAssembler rk_assembler_new(uint64_t origin)
{
    return (RkAssembler){g_byte_array_new(), origin, g_array_new(false, true, sizeof(uint32_t)),
                         g_array_new(false, false, sizeof(Reference))};
}

void rk_assembler_clear(RkAssembler *assembler)
{
    g_byte_array_unref(assembler->code);
    g_array_unref(assembler->labels);
    g_array_unref(assembler->references);
}

void rk_assembler_add_bytes(RkAssembler *assembler, const void *bytes, size_t size)
{
    g_byte_array_append(assembler->code, bytes, size);
}

void rk_assembler_encode(RkAssembler *assembler, ZydisEncoderRequest request)
{
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    ZyanUSize size = sizeof bytes;
    request.machine_mode = ZYDIS_MACHINE_MODE_LONG_64;
    while (request.operands[request.operand_count].type != ZYDIS_OPERAND_TYPE_UNUSED) {
        request.operand_count++;
    }
    if (ZYAN_SUCCESS(ZydisEncoderEncodeInstruction(&request, bytes, &size))) {
        rk_assembler_add_bytes(assembler, bytes, size);
    } else {
        assembler->has_failed = true;
    }
}

RkLabel rk_assembler_new_label(RkAssembler *assembler)
{
    return g_array_set_size(assembler->labels, assembler->labels->len + 1)->len - 1;
}

void rk_assembler_place(RkAssembler *assembler, RkLabel label)
{
    g_array_index(assembler->labels, uint32_t, label) = assembler->code->len;
}

void rk_assembler_relocate(RkAssembler *assembler, size_t offset, uint64_t target)
{
    int64_t distance = (int64_t)(target - rk_assembler_here(assembler));
    assembler->has_failed |= distance != (int32_t)distance;
    memcpy(assembler->code->data + offset, &(int32_t){(int32_t)distance}, sizeof(int32_t));
}

void rk_assembler_jump_to(RkAssembler *assembler, RkJumpCondition condition, uint64_t address)
{
    const uint8_t always[] = {0xe9, 0, 0, 0, 0}, sometimes[] = {0x0f, 0x80 | condition, 0, 0, 0, 0};
    if (condition == RK_ALWAYS) {
        rk_assembler_add_bytes(assembler, always, sizeof always);
    } else {
        rk_assembler_add_bytes(assembler, sometimes, sizeof sometimes);
    }
    rk_assembler_relocate(assembler, assembler->code->len - sizeof(int32_t), address);
}

void rk_assembler_jump(RkAssembler *assembler, RkJumpCondition condition, RkLabel label)
{
    rk_assembler_jump_to(assembler, condition, assembler->origin);
    Reference reference = {label, assembler->code->len};
    g_array_append_val(assembler->references, reference);
}

GBytes *rk_assembler_finish(RkAssembler *assembler)
{
    RK_FOREACH_VALUE (const Reference, reference, assembler->references) {
        uint32_t distance =
            g_array_index(assembler->labels, uint32_t, reference->label) - reference->end;
        memcpy(assembler->code->data + reference->end - sizeof distance, &distance,
               sizeof distance);
    }
    return assembler->has_failed ? NULL : g_bytes_new(assembler->code->data, assembler->code->len);
}

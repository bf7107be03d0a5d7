/* instructions.c: the decoders of x86-64's vector instructions. */
#include "fuzz.h"

#include "common/rank_interface/float_fault.h"
#include "node/checkers/vector_call.h"
#include "rank/nan/data_flow.h"

#include <math.h>
#include <string.h>

static bool read_operand(uint64_t address, void *bytes, size_t size, void *data G_GNUC_UNUSED)
{
    return fuzz_read_memory(address, bytes, size);
}

static bool read_code(uint64_t address, void *bytes, size_t size, void *code)
{
    const GString *input = code;
    memset(bytes, 0, size);
    if (address < input->len) {
        memcpy(bytes, input->str + address, MIN(size, input->len - address));
    }
    return address < input->len;
}

// An instruction begins every 16 bytes. The first raises an exception, and the others follow it.
void fuzz_instructions(const char *bytes, size_t size)
{
    GString input = {(char *)bytes, size};
    RkFloatState state = {.general = {1 << 12, 8, 1 << 13}, .pc = 1 << 16, .read = read_operand};
    // Every second register has zeros, and the others have infinities.
    for (size_t i = 1; i < G_N_ELEMENTS(state.vectors); i += 2) {
        for (size_t at = 0; at < sizeof state.vectors[i]; at += sizeof(double)) {
            memcpy(state.vectors[i] + at,
                   size % 2 ? (void *)&(double){INFINITY} : (float[]){INFINITY, -INFINITY},
                   sizeof(double));
        }
    }
    memset(state.masks, 0x5f, sizeof state.masks);
    uint8_t code[RK_FLOAT_CODE_BYTES];
    read_code(0, code, sizeof code, &input);
    rk_float_code_is_arithmetic(code);
    RkFloatFault fault = rk_float_fault_find(code, &state, RK_FLOAT_CATCHABLE);
    if (fault.n_faulty > 0) {
        RkDataFlow flow = rk_data_flow_start(&fault, code);
        for (size_t at = 16;
             read_code(at, code, sizeof code, &input) && rk_data_flow_advance(&flow, code, &state);
             at += 16) {
        }
    }
    rk_vector_call_is_guarded(0, read_code, &input);
}

#include "common/rank_interface/float_fault.h"

#include <math.h>
#include <string.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

enum {
    DENORMALS_ARE_ZERO = 1 << 6, // In MXCSR.
    XMM_BYTES = 16,

    // Offsets in what XSAVE stores.
    SAVED_MXCSR = 24,
    SAVED_XMM = 160,
    SAVED_COMPONENTS = 512,

    // Its components.
    COMPONENT_YMM = 2,
    COMPONENT_MASKS = 5,
    COMPONENT_ZMM = 6,
    COMPONENT_HIGH_ZMM = 7,
};

// Returns NULL if the component is all zeros. Its offset differs between Intel's and AMD's.
static const uint8_t *find_component(const uint8_t *saved, size_t size, unsigned number)
{
    unsigned offset = 0, length = 0;
#ifdef __x86_64__
    if (size > SAVED_COMPONENTS && saved[SAVED_COMPONENTS] >> number & 1) {
        // The answer is kept, since CPUID takes many microseconds in a virtual machine.
        static _Atomic uint64_t answers[COMPONENT_HIGH_ZMM + 1];
        if (!answers[number]) {
            unsigned unused[2];
            __cpuid_count(0xd, number, length, offset, unused[0], unused[1]);
            answers[number] = (uint64_t)length << 32 | offset;
        }
        offset = (uint32_t)answers[number];
        length = answers[number] >> 32;
    }
#else
    (void)number;
#endif
    return offset && offset + length <= size ? saved + offset : NULL;
}

// Copies @size bytes for each of 16 registers, from @first on, to @offset in them.
static void load_vectors(RkFloatState *state, const uint8_t *from, size_t first, size_t offset,
                         size_t size)
{
    for (size_t i = 0; from && i < 16; i++) {
        memcpy(state->vectors[first + i] + offset, from + i * size, size);
    }
}

void rk_float_state_load(RkFloatState *state, const uint8_t *saved, size_t size)
{
    memset(state->vectors, 0, sizeof state->vectors);
    memset(state->masks, 0, sizeof state->masks);
    memcpy(&state->mxcsr, saved + SAVED_MXCSR, sizeof state->mxcsr);
    load_vectors(state, saved + SAVED_XMM, 0, 0, XMM_BYTES);
    load_vectors(state, find_component(saved, size, COMPONENT_YMM), 0, 16, 16);
    load_vectors(state, find_component(saved, size, COMPONENT_ZMM), 0, 32, 32);
    load_vectors(state, find_component(saved, size, COMPONENT_HIGH_ZMM), 16, 0, 64);
    const uint8_t *masks = find_component(saved, size, COMPONENT_MASKS);
    if (masks) {
        memcpy(state->masks, masks, sizeof state->masks);
    }
}

bool rk_float_code_is_arithmetic(const uint8_t code[RK_FLOAT_CODE_BYTES])
{
    RkFloatInstruction instruction;
    return rk_float_instruction_decode(code, &instruction);
}

static uint64_t locate(const RkFloatAddress *address, const RkFloatState *state)
{
    uint64_t at = address->offset + (address->is_relative ? state->pc : 0);
    at += address->base == RK_NO_REGISTER ? 0 : state->general[address->base];
    at += address->index == RK_NO_REGISTER ? 0 : state->general[address->index] * address->scale;
    return (address->has_32_bits ? (uint32_t)at : at) + (address->is_in_fs ? state->fs_base : 0) +
           (address->is_in_gs ? state->gs_base : 0);
}

static bool read_element(const RkFloatInstruction *instruction, const RkFloatState *state,
                         int operand, size_t index, double *value)
{
    union {
        float as_float;
        double as_double;
    } element = {0};
    size_t size = instruction->element_bytes;
    if (operand != RK_IN_MEMORY) {
        memcpy(&element, state->vectors[operand] + index * size, size);
    } else if (!state->read(locate(&instruction->address, state) +
                                (instruction->is_broadcast ? 0 : index * size),
                            &element, size, state->data)) {
        return false;
    }
    bool is_single = size == sizeof(float);
    int kind = is_single ? fpclassify(element.as_float) : fpclassify(element.as_double);
    *value = is_single ? element.as_float : element.as_double;
    *value = kind == FP_SUBNORMAL && state->mxcsr & DENORMALS_ARE_ZERO ? 0 : *value;
    return kind != FP_NAN;
}

// Returns false if one is a NaN already.
static bool read_operands(const RkFloatInstruction *instruction, const RkFloatState *state,
                          RkFaultyLane *lane)
{
    // In each 128 bits, a horizontal one pairs the elements of one operand, and then the other's.
    size_t per_part = XMM_BYTES / instruction->element_bytes, pair = 2 * (lane->index % per_part),
           part_start = lane->index - lane->index % per_part;
    for (size_t i = 0; i < instruction->n_operands; i++) {
        bool is_horizontal = instruction->is_horizontal;
        if (!read_element(instruction, state,
                          instruction->operands[is_horizontal ? pair / per_part : i],
                          is_horizontal ? part_start + pair % per_part + i : lane->index,
                          &lane->operands[i])) {
            return false;
        }
    }
    return true;
}

// A long double has the range for the product inside a fused operation.
static long double compute(const RkFaultyLane *lane)
{
    long double a = lane->operands[0], b = lane->operands[1], c = lane->operands[2];
    switch (lane->operation) {
    case RK_FLOAT_ADD:
        return a + b;
    case RK_FLOAT_SUBTRACT:
        return a - b;
    case RK_FLOAT_MULTIPLY:
        return a * b;
    case RK_FLOAT_DIVIDE:
        return a / b;
    case RK_FLOAT_SQUARE_ROOT:
        return a < 0 ? NAN : 0; // No root overflows.
    case RK_FLOAT_NARROW:
        break;
    case RK_FLOAT_MULTIPLY_ADD:
    case RK_FLOAT_SUBTRACT_NEGATED: // The sign of the result does not matter.
        return a * b + c;
    case RK_FLOAT_MULTIPLY_SUBTRACT:
    case RK_FLOAT_ADD_NEGATED:
        return a * b - c;
    }
    return a;
}

static RkFloatException find_exception(const RkFaultyLane *lane, size_t element_bytes)
{
    const double *operands = lane->operands;
    long double exact = compute(lane);
    bool is_single = element_bytes == sizeof(float) || lane->operation == RK_FLOAT_NARROW;
    double result = is_single ? (float)exact : (double)exact;
    if (isnan(result)) {
        return RK_FLOAT_INVALID;
    }
    if (!isinf(result) || isinf(operands[0]) || isinf(operands[1]) || isinf(operands[2])) {
        return 0;
    }
    return lane->operation == RK_FLOAT_DIVIDE && operands[1] == 0 ? RK_FLOAT_DIVISION_BY_ZERO
                                                                  : RK_FLOAT_OVERFLOW;
}

RkFloatFault rk_float_fault_find(const uint8_t code[RK_FLOAT_CODE_BYTES], const RkFloatState *state,
                                 unsigned exceptions)
{
    RkFloatInstruction instruction;
    if (!rk_float_instruction_decode(code, &instruction)) {
        return (RkFloatFault){0};
    }
    RkFloatFault fault = {instruction.n_lanes, instruction.element_bytes};
    for (uint32_t i = 0; i < instruction.n_lanes; i++) {
        RkFaultyLane lane = {i, .operation = instruction.operations[i % 2]};
        bool is_chosen = !instruction.mask || state->masks[instruction.mask] >> i & 1;
        if (is_chosen && read_operands(&instruction, state, &lane)) {
            lane.exception = find_exception(&lane, instruction.element_bytes);
        }
        if (lane.exception & exceptions) {
            fault.faulty[fault.n_faulty++] = lane;
        }
    }
    return fault;
}

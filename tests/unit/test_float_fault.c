/* Which lanes of an instruction make a NaN. The processor need not have the instruction. */
#include "common/rank_interface/float_fault.h"

#include <glib.h>
#include <math.h>
#include <string.h>

enum {
    RCX = 1,
    R9 = 9,
    DENORMALS_ARE_ZERO = 1 << 6,
};

static bool read_own(uint64_t address, void *bytes, size_t size, G_GNUC_UNUSED void *data)
{
    memcpy(bytes, GSIZE_TO_POINTER(address), size);
    return true;
}

// Returns the faulty lanes, as "INDEX:A,B,C" with spaces between.
static const char *find(const char *bytes, size_t size, RkFloatState *state, unsigned exceptions)
{
    uint8_t code[RK_FLOAT_CODE_BYTES] = {0};
    memcpy(code, bytes, size);
    state->read = read_own;
    RkFloatFault fault = rk_float_fault_find(code, state, exceptions);
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < fault.n_faulty; i++) {
        const double *operands = fault.faulty[i].operands;
        g_string_append_printf(text, "%s%u:%g,%g,%g", i ? " " : "", fault.faulty[i].index,
                               operands[0], operands[1], operands[2]);
    }
    return g_intern_string(text->str);
}

#define assert_lanes(code, state, exceptions, expected)                                            \
    g_assert_cmpstr(find(code, sizeof(code) - 1, state, exceptions), ==, expected)
#define SET(state, number, type, ...)                                                              \
    memcpy((state).vectors[number], (type[]){__VA_ARGS__}, sizeof(type[]){__VA_ARGS__})

static void test_masked_lanes(void)
{
    static const char code[] = "\x62\x91\xf5\x42\x5e\xce"; // vdivpd zmm1{k2}, zmm17, zmm30
    RkFloatState state = {.masks[2] = 0xbf};
    SET(state, 17, double, 1, NAN, 1e300, INFINITY, 1e-320, 4, 0, 0);
    SET(state, 30, double, 1, 0, 1e-300, 0, 1e-320, 0, 0, 0);
    assert_lanes(code, &state, RK_FLOAT_INVALID, "7:0,0,0");
    assert_lanes(code, &state, RK_FLOAT_DIVISION_BY_ZERO, "5:4,0,0");
    assert_lanes(code, &state, RK_FLOAT_OVERFLOW, "2:1e+300,1e-300,0");
    state.mxcsr = DENORMALS_ARE_ZERO;
    assert_lanes(code, &state, RK_FLOAT_INVALID, "4:0,0,0 7:0,0,0");
}

static void test_memory_operands(void)
{
    static const float floats[] = {1, 1, 0, 1};
    static const double doubles[] = {-2, 0, 0, 0, 0, 0, 0, 0, 0, INFINITY};
    RkFloatState state = {.general[R9] = (uintptr_t)floats};
    SET(state, 17, float, [15] = INFINITY);
    // vmulps zmm0, zmm17, [r9 + 8]{1to16}
    assert_lanes("\x62\xd1\x74\x50\x59\x41\x02", &state, RK_FLOAT_INVALID, "15:inf,0,0");

    state = (RkFloatState){.general = {[RCX] = 10, [R9] = (uintptr_t)doubles},
                           .pc = (uintptr_t)doubles - 0x108};
    SET(state, 17, double, [7] = INFINITY);
    // vsubpd zmm0, zmm17, [r9 + rcx * 8 - 64]
    assert_lanes("\x62\xd1\xf5\x40\x5c\x44\xc9\xff", &state, RK_FLOAT_INVALID, "7:inf,inf,0");
    // vsqrtsd xmm0, xmm1, [rip + 0x100]
    assert_lanes("\xc5\xf3\x51\x05\x00\x01\x00\x00", &state, RK_FLOAT_INVALID, "0:-2,0,0");
}

static void test_lanes_that_differ(void)
{
    RkFloatState state = {0};
    SET(state, 17, double, 2, 2, 2, 2);
    SET(state, 30, double, INFINITY, INFINITY, 1e308, 1e308);
    SET(state, 3, double, INFINITY, INFINITY, -1e308, -1e308);
    SET(state, 12, double, 1, 2, INFINITY, INFINITY);
    // vfmsubadd213pd ymm17, ymm30, ymm3
    assert_lanes("\x62\xe2\x8d\x20\xa7\xcb", &state, RK_FLOAT_CATCHABLE,
                 "1:inf,2,inf 3:1e+308,2,-1e+308");
    // vhsubpd ymm0, ymm3, ymm12
    assert_lanes("\xc4\xc1\x65\x7d\xc4", &state, RK_FLOAT_INVALID, "0:inf,inf,0 3:inf,inf,0");
    SET(state, 3, float, INFINITY, INFINITY, -INFINITY, -INFINITY);
    SET(state, 12, float, INFINITY, INFINITY, INFINITY, INFINITY);
    // addsubps xmm12, xmm3
    assert_lanes("\xf2\x44\x0f\xd0\xe3", &state, RK_FLOAT_INVALID, "0:inf,inf,0 3:inf,-inf,0");
}

static void test_other_instructions(void)
{
    static const uint8_t codes[][RK_FLOAT_CODE_BYTES] = {
        {0x62, 0xb1, 0xe5, 0x48, 0xc2, 0xc9, 0x01}, // vcmpltpd k1, zmm3, zmm17
        {0xf2, 0x0f, 0x2c, 0xc3},                   // cvttsd2si eax, xmm3
        {0xf3, 0x0f, 0x5a, 0xc3},                   // cvtss2sd xmm0, xmm3
    };
    for (size_t i = 0; i < G_N_ELEMENTS(codes); i++) {
        g_assert_false(rk_float_code_is_arithmetic(codes[i]));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/float-fault/masked-lanes", test_masked_lanes);
    g_test_add_func("/float-fault/memory-operands", test_memory_operands);
    g_test_add_func("/float-fault/lanes-that-differ", test_lanes_that_differ);
    g_test_add_func("/float-fault/other-instructions", test_other_instructions);
    return g_test_run();
}

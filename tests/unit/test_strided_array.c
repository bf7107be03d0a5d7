/* Summaries and digests of arrays, read from this process's own memory. */
#include "common/base/text.h"
#include "common/model/leaf_numbers.h"
#include "front_end/render/content_text.h"
#include "node/runtimes/strided_array.h"

#include <math.h>
#include <string.h>

static bool read_own(void *unused G_GNUC_UNUSED, uint64_t address, void *bytes, size_t size)
{
    return address && memcpy(bytes, GSIZE_TO_POINTER(address), size);
}

// Returns the digest. @strides count elements.
static uint64_t check(const char *expected, const char *type, const void *first,
                      const int64_t counts[2], const int64_t strides[2])
{
    uint32_t bytes = rk_element_type_bytes(type);
    RkStridedArray array = {(uintptr_t)first,
                            rk_text_intern(type),
                            rk_text_intern("cpu"),
                            bytes,
                            2,
                            {counts[0], counts[1]},
                            {strides[0] * bytes, strides[1] * bytes}};
    g_autoptr(RkArraySummary) summary =
        rk_strided_array_summarise(&array, (RkByteSource){read_own});
    g_autoptr(GString) text = g_string_new(NULL);
    rk_array_summary_describe(summary, text);
    g_assert_cmpstr(text->str, ==, expected);
    return summary->digest;
}

#define PAIR(a, b) ((const int64_t[]){(a), (b)})

static void test_strides(void)
{
    const char *words = "float32[2][3] on cpu, min -2, max 5.5, 1 NaN";
    const float rows[] = {1, -2, NAN, 3, 4, 5.5F}, columns[] = {1, 3, -2, 4, NAN, 5.5F},
                backwards[] = {5.5F, 4, 3, NAN, -2, 1};
    uint64_t digest = check(words, "float32", rows, PAIR(2, 3), PAIR(3, 1));
    g_assert_true(check(words, "float32", columns, PAIR(2, 3), PAIR(1, 2)) == digest);
    g_assert_true(check(words, "float32", &backwards[5], PAIR(2, 3), PAIR(-3, -1)) == digest);
    g_assert_true(check(words, "float32", backwards, PAIR(2, 3), PAIR(3, 1)) != digest);
    check("float32[4][2] on cpu, min 1, max 3, 0 NaN", "float32", rows, PAIR(4, 2), PAIR(0, 3));
    check("float32[0][3] on cpu, empty", "float32", NULL, PAIR(0, 3), PAIR(3, 1));
    check("float32[1][3] on cpu, its elements could not be read", "float32", NULL, PAIR(1, 3),
          PAIR(3, 1));
}

static void test_far_apart(void)
{
    g_autofree int32_t *numbers = g_new0(int32_t, 1000000);
    numbers[999999] = 7;
    numbers[500001] = -1;
    check("int32[1000][1000] on cpu, min -1, max 7", "int32", numbers, PAIR(1000, 1000),
          PAIR(1, 1000));
    check("int32[10][2] on cpu, min -1, max 0", "int32", numbers, PAIR(10, 2), PAIR(100000, 1));
}

static void test_types(void)
{
    const uint16_t bits[] = {0xc000, 0x0001, 0x7bff, 0x7fc0};
    check("float16[1][4] on cpu, min -2, max 65504, 1 NaN", "float16", bits, PAIR(1, 4),
          PAIR(4, 1));
    check("bfloat16[1][4] on cpu, min -2, max 2.64807e+36, 1 NaN", "bfloat16", bits, PAIR(1, 4),
          PAIR(4, 1));
    check("complex32[1][2] on cpu, 1 NaN", "complex32", bits, PAIR(1, 2), PAIR(2, 1));
    const uint64_t large[] = {UINT64_MAX, UINT64_MAX - 1};
    check("uint64[2][1] on cpu, min 18446744073709551614, max 18446744073709551615", "uint64",
          large, PAIR(2, 1), PAIR(1, 1));
}

static void test_pending_signs(void)
{
    const float stored[] = {1, 2, 3, -4}, meant[] = {-1, 2, -3, -4};
    RkByteSource memory = {read_own};
    RkStridedArray lazy = {(uintptr_t)stored,  "complex64",          "cpu", 8, 2, {3, 2}, {0, 8},
                           .is_negated = true, .is_conjugated = true};
    RkStridedArray plain = {(uintptr_t)meant, "complex64", "cpu", 8, 2, {3, 2}, {0, 8}};
    g_autoptr(RkArraySummary) of_lazy = rk_strided_array_summarise(&lazy, memory),
                              of_plain = rk_strided_array_summarise(&plain, memory);
    g_assert_true(of_lazy->digest == of_plain->digest);
    g_autofree char *last = rk_strided_array_format(&lazy, memory, 5);
    g_assert_cmpstr(last, ==, "(-3, -4)");

    const int16_t whole[] = {300};
    g_autoptr(RkShape) shape = rk_shape_new();
    rk_strided_array_to_shape(
        &(RkStridedArray){(uintptr_t)whole, "int16", "cpu", 2, .is_negated = true}, shape);
    g_assert_cmpint(rk_leaf_load(shape->leaves->pdata[0], (const char *)whole), ==, -300);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/strides", test_strides);
    g_test_add_func("/pending-signs", test_pending_signs);
    g_test_add_func("/far-apart", test_far_apart);
    g_test_add_func("/types", test_types);
    return g_test_run();
}

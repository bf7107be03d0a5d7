#include "common/base/decimal.h"

#include <math.h>

static void assert_as_printf(double value)
{
    for (int n_digits = 9; n_digits <= 17; n_digits += 8) {
        g_autoptr(GString) text = g_string_new(NULL);
        g_autofree char *expected = g_strdup_printf("%.*g", n_digits, value);
        rk_decimal_append_real(text, value, n_digits);
        g_assert_cmpstr(text->str, ==, expected);
    }
}

static void test_reals(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int power = -8; power < 20; power++) {
        double round = pow(10, power);
        for (const double *value = (const double[]){round, nextafter(round, 0), round * 1.5,
                                                    nextafter(round, INFINITY), 0};
             *value != 0; value++) {
            assert_as_printf(*value);
        }
        for (int i = 0; i < 1000; i++) {
            double value = g_rand_double_range(random, -round, round);
            assert_as_printf(value);
            assert_as_printf((float)value);
            assert_as_printf(ldexp(trunc(ldexp(value, 12)), -12)); // Often halfway between two.
        }
    }
    assert_as_printf(-0.0);
    assert_as_printf(INFINITY);
}

static void test_integers(void)
{
    g_autoptr(GString) text = g_string_new(NULL);
    rk_decimal_append_unsigned(text, 0);
    rk_decimal_append_unsigned(text, UINT64_MAX);
    g_assert_cmpstr(text->str, ==, "018446744073709551615");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/reals", test_reals);
    g_test_add_func("/integers", test_integers);
    return g_test_run();
}

#include "common/base/decimal.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

enum {
    MAX_DIGITS = 20,
    LOWEST_PLAIN_EXPONENT = -4, // Below this, %g writes an exponent.
};

// Writes @value so that it ends at @end, and returns its start.
static char *write_backwards(char *end, uint64_t value)
{
    do {
        *--end = (char)('0' + value % 10);
        value /= 10;
    } while (value > 0);
    return end;
}

void rk_decimal_append_unsigned(GString *text, uint64_t value)
{
    char digits[MAX_DIGITS], *start = write_backwards(digits + MAX_DIGITS, value);
    g_string_append_len(text, start, digits + MAX_DIGITS - start);
}

// Returns @magnitude times 10 to the @power, rounded to even. 128 bits hold the product exactly.
static uint64_t scale(double magnitude, int power)
{
    int exponent;
    __uint128_t product = (uint64_t)ldexp(frexp(magnitude, &exponent), DBL_MANT_DIG);
    while (power-- > 0) {
        product *= 10;
    }
    int shift = DBL_MANT_DIG - exponent;
    if (shift <= 0) {
        return product << -shift;
    }
    __uint128_t half = (__uint128_t)1 << (shift - 1);
    return (product + half - 1 + (product >> shift & 1)) >> shift;
}

// Fails for a number that needs an exponent, or whose logarithm is too near a whole number.
static bool append_plain(GString *text, double value, int n_digits)
{
    double exponent = floor(log10(fabs(value)));
    if (!(exponent >= LOWEST_PLAIN_EXPONENT && exponent < n_digits)) {
        return false;
    }
    int n_whole = (int)exponent + 1;
    char digits[MAX_DIGITS + 1] = "", *end = digits + MAX_DIGITS,
                             *start = write_backwards(end, scale(fabs(value), n_digits - n_whole));
    // Rounding may also have carried a number that is just below a power of ten up to that.
    if (end - start != n_digits ||
        (*start == '1' && strspn(start + 1, "0") >= (size_t)n_digits - 1)) {
        return false;
    }
    while (end > start + MAX(n_whole, 0) && end[-1] == '0') {
        end--;
    }
    g_string_append_len(text, "-", value < 0);
    if (n_whole <= 0) {
        g_string_append_len(text, "0.000", 2 - n_whole);
    } else {
        g_string_append_len(text, start, n_whole);
        start += n_whole;
        g_string_append_len(text, ".", start < end);
    }
    g_string_append_len(text, start, end - start);
    return true;
}

void rk_decimal_append_real(GString *text, double value, int n_digits)
{
    if (!append_plain(text, value, n_digits)) {
        char format[sizeof "%.17g"], digits[G_ASCII_DTOSTR_BUF_SIZE];
        g_snprintf(format, sizeof format, "%%.%dg", n_digits);
        g_string_append(text, g_ascii_formatd(digits, sizeof digits, format, value));
    }
}

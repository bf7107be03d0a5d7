#include "common/model/leaf_numbers.h"

#include <math.h>
#include <string.h>

// IEEE 754's binary16 has a sign, 5 bits of exponent and 10 of fraction.
static float widen_half(uint16_t bits)
{
    unsigned exponent = bits >> 10 & 31, fraction = bits & 1023;
    float size = exponent == 31  ? (fraction ? NAN : INFINITY)
                 : exponent == 0 ? (float)fraction * 0x1p-24F
                                 : (float)(1024 + fraction) * (float)(1U << exponent) * 0x1p-25F;
    return bits >> 15 ? -size : size;
}

// Both processors are little-endian.
void rk_leaf_negate(const RkLeaf *leaf, char *at)
{
    uint64_t bits = 0;
    size_t size = CLAMP(leaf->bytes, 1, sizeof bits);
    memcpy(&bits, at, size);
    bits = leaf->kind == RK_LEAF_REAL ? bits ^ UINT64_C(1) << (8 * size - 1) : -bits;
    memcpy(at, &bits, size);
}

long double rk_leaf_load(const RkLeaf *leaf, const char *at)
{
    union {
        uint16_t half;
        float narrow;
        double wide;
        long double widest;
        unsigned __int128 bits; // A bit field of 64 bits may lie in 9 bytes.
    } value = {.bits = 0};
    if (leaf->bytes == sizeof value.wide) {
        memcpy(&value, at, sizeof value.wide);
    } else if (leaf->bytes == sizeof value.narrow) {
        memcpy(&value, at, sizeof value.narrow);
    } else {
        memcpy(&value, at, MIN(leaf->bytes, sizeof value));
    }
    if (leaf->is_negated) {
        rk_leaf_negate(leaf, (char *)&value);
    }
    if (leaf->is_bfloat) {
        value.bits <<= 16;
        return value.narrow;
    }
    if (leaf->kind == RK_LEAF_REAL) {
        return leaf->bytes == sizeof value.narrow ? value.narrow
               : leaf->bytes == sizeof value.wide ? value.wide
               : leaf->bytes == sizeof value.half ? widen_half(value.half)
                                                  : value.widest;
    }
    unsigned unused = 64 - CLAMP(leaf->n_bits ? leaf->n_bits : 8 * leaf->bytes, 1, 64);
    uint64_t highest = (uint64_t)(value.bits >> leaf->first_bit % 8) << unused;
    return leaf->kind == RK_LEAF_UNSIGNED ? (long double)(highest >> unused)
                                          : (long double)((int64_t)highest >> unused);
}

char *rk_leaf_format(const RkLeaf *leaf, long double value)
{
    if (leaf->kind == RK_LEAF_REAL && leaf->bytes > sizeof(double)) {
        return g_strdup_printf("%.*Lg", LDBL_DECIMAL_DIG, value);
    }
    char text[G_ASCII_DTOSTR_BUF_SIZE], format[8];
    for (int digits = 6; leaf->kind == RK_LEAF_REAL && digits <= DBL_DECIMAL_DIG; digits++) {
        g_snprintf(format, sizeof format, "%%.%dg", digits);
        double back =
            g_ascii_strtod(g_ascii_formatd(text, sizeof text, format, (double)value), NULL);
        if (digits == DBL_DECIMAL_DIG || leaf->bytes < sizeof(float) ||
            (leaf->bytes == sizeof(float) ? (float)back : back) == value) {
            return g_strdup(text);
        }
    }
    return g_strdup_printf("%.0Lf", value);
}

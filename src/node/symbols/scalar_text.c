#include "node/symbols/scalar_text.h"

#include "node/symbols/operand.h"
#include "node/symbols/scope.h"

#include <dwarf.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

unsigned rk_scalar_encoding(Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    Dwarf_Word encoding;
    return dwarf_formudata(dwarf_attr(type, DW_AT_encoding, &attribute), &encoding) == 0 ? encoding
                                                                                         : 0;
}

static bool is_real_size(int size)
{
    return size == sizeof(float) || size == sizeof(double) || size == sizeof(long double);
}

size_t rk_scalar_size(Dwarf_Die *type)
{
    int size = MAX(dwarf_bytesize(type), 0);
    if (dwarf_tag(type) == DW_TAG_enumeration_type) {
        return size <= (int)sizeof(uint64_t) ? size : 0;
    }
    switch (dwarf_tag(type) == DW_TAG_base_type ? rk_scalar_encoding(type) : 0) {
    case DW_ATE_float:
        return is_real_size(size) ? size : 0;
    case DW_ATE_complex_float:
        return is_real_size(size / 2) ? size : 0;
    case DW_ATE_boolean:
    case DW_ATE_signed ... DW_ATE_unsigned_char:
    case DW_ATE_UTF:
        return size <= (int)sizeof(uint64_t) ? size : 0;
    default:
        return 0;
    }
}

void rk_scalar_append_real(GString *text, double value, bool is_single)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    for (int count = is_single ? FLT_DIG : DBL_DIG; count <= DBL_DECIMAL_DIG; count++) {
        g_autofree char *format = g_strdup_printf("%%.%dg", count);
        double back = g_ascii_strtod(g_ascii_formatd(digits, sizeof digits, format, value), NULL);
        if (is_single ? (float)back == (float)value : back == value) {
            break;
        }
    }
    g_string_append_printf(text, "%s%s", isnan(value) ? "nan" : digits,
                           strpbrk(digits, ".en") ? "" : ".0");
}

// IEEE 754's binary128, rounded to a long double: a sign, 15 bits of exponent, 112 of fraction.
static long double decode_quadruple(const uint8_t *bytes)
{
    uint64_t words[2];
    memcpy(words, bytes, sizeof words);
    int exponent = (int)(words[1] >> 48 & 0x7fff);
    long double fraction = (long double)(words[1] << 16 >> 16) * 0x1p-48L + words[0] * 0x1p-112L;
    long double size = exponent == 0x7fff
                           ? (fraction > 0 ? NAN : INFINITY)
                           : ldexpl(fraction + (exponent > 0), MAX(exponent, 1) - 16383);
    return words[1] >> 63 ? -size : size;
}

static void append_real(GString *text, Dwarf_Die *type, const uint8_t *bytes, size_t size)
{
    union {
        float single;
        double real;
        long double extended;
    } value = {0};
    memcpy(&value, bytes, size);
    if (size <= sizeof(double)) {
        bool is_single = size == sizeof(float);
        rk_scalar_append_real(text, is_single ? value.single : value.real, is_single);
        return;
    }
    // Only the name tells the two formats of 16 bytes apart.
    const char *name = dwarf_diename(type);
    bool is_quadruple = name && (strstr(name, "128") || strstr(name, "16"));
    g_string_append_printf(text, "%.18Lg", is_quadruple ? decode_quadruple(bytes) : value.extended);
}

static void append_integer(GString *text, uint64_t bits, size_t size, bool is_signed)
{
    RkOperand type = {.kind = is_signed ? RK_OPERAND_SIGNED : RK_OPERAND_UNSIGNED, .size = size};
    g_string_append_printf(text, is_signed ? "%" PRId64 : "%" PRIu64,
                           rk_operand_from_bits(type, bits).bits);
}

static void append_enum(GString *text, Dwarf_Die *type, uint64_t bits, size_t size)
{
    RkOperand width = {.kind = RK_OPERAND_UNSIGNED, .size = size};
    Dwarf_Die die;
    for (int more = dwarf_child(type, &die); more == 0; more = dwarf_siblingof(&die, &die)) {
        uint64_t value;
        if (rk_scope_read_constant(&die, DW_AT_const_value, &value) && dwarf_diename(&die) &&
            rk_operand_from_bits(width, value).bits == bits) {
            g_string_append(text, dwarf_diename(&die));
            return;
        }
    }
    append_integer(text, bits, size,
                   !rk_scope_find_type(type, &die) || rk_scalar_encoding(&die) == DW_ATE_signed ||
                       rk_scalar_encoding(&die) == DW_ATE_signed_char);
}

void rk_scalar_append(GString *text, Dwarf_Die *type, const uint8_t *bytes, bool is_fortran)
{
    size_t size = rk_scalar_size(type);
    unsigned encoding = rk_scalar_encoding(type);
    uint64_t bits = 0;
    memcpy(&bits, bytes, MIN(size, sizeof bits));
    if (dwarf_tag(type) == DW_TAG_enumeration_type) {
        append_enum(text, type, bits, size);
    } else if (encoding == DW_ATE_float) {
        append_real(text, type, bytes, size);
    } else if (encoding == DW_ATE_complex_float) {
        append_real(g_string_append_c(text, '('), type, bytes, size / 2);
        append_real(g_string_append_c(text, ','), type, bytes + size / 2, size / 2);
        g_string_append_c(text, ')');
    } else if (encoding == DW_ATE_boolean && bits <= 1) {
        g_string_append_printf(text, is_fortran ? ".%s." : "%s", bits ? "true" : "false");
    } else if (g_strcmp0(dwarf_diename(type), "char") == 0 && g_ascii_isprint(bits)) {
        g_string_append_printf(text, "'%c'", (char)bits);
    } else {
        append_integer(text, bits, size,
                       encoding == DW_ATE_signed || encoding == DW_ATE_signed_char);
    }
}

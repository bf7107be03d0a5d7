#include "node/python_memory/scalar_repr.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    DIGIT_BITS = 30,
    MAX_DIGITS = 400,
    BILLION = 1000000000,

    // Between these powers of ten, a float is shown without an exponent.
    LEAST_PLAIN_POWER = -4,
    GREATEST_PLAIN_POWER = 15,
};

static void format_real(char digits[G_ASCII_DTOSTR_BUF_SIZE], double value, int precision,
                        char form)
{
    g_autofree char *format = g_strdup_printf("%%.%d%c", precision, form);
    g_ascii_formatd(digits, G_ASCII_DTOSTR_BUF_SIZE, format, value);
}

void rk_repr_append_float(GString *text, double value)
{
    if (!isfinite(value)) {
        g_string_append(text, isnan(value) ? "nan" : value < 0 ? "-inf" : "inf");
        return;
    }
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    int precision = -1;
    do {
        format_real(digits, value, ++precision, 'e');
    } while (precision < DBL_DECIMAL_DIG && g_ascii_strtod(digits, NULL) != value);
    int power = (int)strtol(strchr(digits, 'e') + 1, NULL, 10);
    if (power >= LEAST_PLAIN_POWER && power <= GREATEST_PLAIN_POWER) {
        format_real(digits, value, MAX(precision - power, 1), 'f');
    }
    g_string_append(text, digits);
}

bool rk_repr_append_long(GString *text, RkHeap *heap, uint64_t object)
{
    uint64_t head = rk_heap_member(heap, object, 0);
    bool is_negative = heap->layout.minor >= 12 ? (head & 3) == 2 : (int64_t)head < 0;
    uint64_t count = heap->layout.minor >= 12 ? head >> 3 : is_negative ? -head : head;
    uint32_t digits[MAX_DIGITS];
    if (count > MAX_DIGITS || !rk_heap_read(heap, object + heap->layout.header + sizeof head,
                                            digits, count * sizeof *digits)) {
        return false;
    }
    g_string_append(text, is_negative ? "-" : "");
    // Each division gives nine decimal digits, the last ones first.
    gssize start = (gssize)text->len;
    do {
        uint64_t rest = 0;
        for (size_t i = count; i-- > 0;) {
            rest = rest << DIGIT_BITS | digits[i];
            digits[i] = rest / BILLION;
            rest %= BILLION;
        }
        while (count > 0 && digits[count - 1] == 0) {
            count--;
        }
        g_autofree char *group = g_strdup_printf("%0*u", count > 0 ? 9 : 1, (unsigned)rest);
        g_string_insert(text, start, group);
    } while (count > 0);
    return true;
}

static bool is_printable(gunichar character, bool is_byte)
{
    return character < 0x80
               ? g_ascii_isprint(character)
               : !is_byte && g_unichar_isprint(character) && !g_unichar_isspace(character) &&
                     g_unichar_type(character) != G_UNICODE_PRIVATE_USE;
}

static void append_quoted(GString *text, const gunichar *characters, size_t count, bool are_bytes)
{
    bool has_single = false, has_double = false;
    for (size_t i = 0; i < count; i++) {
        has_single |= characters[i] == '\'';
        has_double |= characters[i] == '"';
    }
    gunichar quote = has_single && !has_double ? '"' : '\'';
    g_string_append_unichar(text, quote);
    for (size_t i = 0; i < count; i++) {
        gunichar character = characters[i];
        if (character == quote || character == '\\') {
            g_string_append_printf(text, "\\%c", (char)character);
        } else if (is_printable(character, are_bytes)) {
            g_string_append_unichar(text, character);
        } else if (character == '\n' || character == '\r' || character == '\t') {
            g_string_append(text, character == '\n' ? "\\n" : character == '\r' ? "\\r" : "\\t");
        } else {
            g_string_append_printf(text,
                                   character <= 0xff     ? "\\x%02x"
                                   : character <= 0xffff ? "\\u%04x"
                                                         : "\\U%08x",
                                   character);
        }
    }
    g_string_append_unichar(text, quote);
}

void rk_repr_append_string(GString *text, const gunichar *characters, size_t count)
{
    append_quoted(text, characters, count, false);
}

void rk_repr_append_bytes(GString *text, GBytes *bytes)
{
    size_t size;
    const uint8_t *data = g_bytes_get_data(bytes, &size);
    g_autofree gunichar *characters = g_new(gunichar, size);
    for (size_t i = 0; i < size; i++) {
        characters[i] = data[i];
    }
    append_quoted(g_string_append_c(text, 'b'), characters, size, true);
}

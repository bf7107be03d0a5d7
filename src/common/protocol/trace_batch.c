#include "common/protocol/trace_batch.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

const RkSchema rk_trace_batch_schema =
    RK_SCHEMA(TraceBatch, RK_FIELD(RkTraceBatch, number, U32, .required = true),
              RK_FIELD(RkTraceBatch, first_hit, U32, .required = true),
              RK_FIELD(RkTraceBatch, n_hits, U32, .required = true),
              RK_FIELD(RkTraceBatch, expressions, STRINGS), RK_FIELD(RkTraceBatch, kinds, BYTES),
              RK_FIELD(RkTraceBatch, values, BYTES));

const RkSchema rk_traces_taken_schema = {"TracesTaken", 1, (const RkField[]){{NULL}}};

static void format_real(uint64_t bits, bool is_float, GString *text)
{
    union {
        uint64_t bits;
        float narrow;
        double wide;
    } real = {bits};
    double value = is_float ? real.narrow : real.wide;
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    if (isnan(value)) {
        g_string_append_printf(text, "%snan(0x%" PRIx64 ")", signbit(value) ? "-" : "",
                               bits & ((UINT64_C(1) << (is_float ? 23 : 52)) - 1));
    } else {
        g_string_append(text,
                        g_ascii_formatd(digits, sizeof digits, is_float ? "%.9g" : "%.17g", value));
    }
}

void rk_traced_value_format(RkTracedKind kind, uint64_t bits, GString *text)
{
    char digits[sizeof "-18446744073709551615"];
    if (kind == RK_TRACED_FLOAT || kind == RK_TRACED_DOUBLE) {
        format_real(bits, kind == RK_TRACED_FLOAT, text);
    } else if (kind == RK_TRACED_LOGICAL) {
        g_string_append(text, bits ? ".TRUE." : ".FALSE.");
    } else if (kind == RK_TRACED_BOOL && bits <= 1) {
        g_string_append(text, bits ? "true" : "false");
    } else {
        (void)snprintf(digits, sizeof digits, kind == RK_TRACED_SIGNED ? "%" PRId64 : "%" PRIu64,
                       bits);
        g_string_append(text, digits);
    }
}

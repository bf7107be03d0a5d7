#include "common/protocol/trace_batch.h"

#include "common/base/decimal.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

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
    if (isnan(value)) {
        g_string_append_printf(text, "%snan(0x%" PRIx64 ")", signbit(value) ? "-" : "",
                               bits & ((UINT64_C(1) << (is_float ? 23 : 52)) - 1));
    } else {
        rk_decimal_append_real(text, value, is_float ? FLT_DECIMAL_DIG : DBL_DECIMAL_DIG);
    }
}

void rk_traced_value_format(RkTracedKind kind, uint64_t bits, GString *text)
{
    if (kind == RK_TRACED_FLOAT || kind == RK_TRACED_DOUBLE) {
        format_real(bits, kind == RK_TRACED_FLOAT, text);
    } else if (kind == RK_TRACED_LOGICAL) {
        g_string_append(text, bits ? ".TRUE." : ".FALSE.");
    } else if (kind == RK_TRACED_BOOL && bits <= 1) {
        g_string_append(text, bits ? "true" : "false");
    } else {
        bool is_negative = kind == RK_TRACED_SIGNED && (int64_t)bits < 0;
        rk_decimal_append_unsigned(is_negative ? g_string_append_c(text, '-') : text,
                                   is_negative ? -bits : bits);
    }
}

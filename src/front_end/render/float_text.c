#include "front_end/render/float_text.h"

#include "common/base/text.h"

#include <float.h>

// Appends the fewest digits that still name @value.
static void append_number(GString *text, double value, bool is_single)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    for (int precision = FLT_DIG; precision <= DBL_DECIMAL_DIG; precision++) {
        g_autofree char *format = g_strdup_printf("%%.%dg", precision);
        double read = g_ascii_strtod(g_ascii_formatd(digits, sizeof digits, format, value), NULL);
        if ((is_single ? (float)read : read) == value) {
            break;
        }
    }
    g_string_append(text, digits);
}

static void append_operation(GString *text, const RkFloatLane *lane, bool is_single)
{
    // The capitals stand for the operands.
    static const char *const formulas[] = {
        [RK_FLOAT_ADD] = "A + B",
        [RK_FLOAT_SUBTRACT] = "A - B",
        [RK_FLOAT_MULTIPLY] = "A * B",
        [RK_FLOAT_DIVIDE] = "A / B",
        [RK_FLOAT_SQUARE_ROOT] = "sqrt(A)",
        [RK_FLOAT_NARROW] = "converting A to single precision",
        [RK_FLOAT_MULTIPLY_ADD] = "A * B + C",
        [RK_FLOAT_MULTIPLY_SUBTRACT] = "A * B - C",
        [RK_FLOAT_ADD_NEGATED] = "C - A * B",
        [RK_FLOAT_SUBTRACT_NEGATED] = "-(A * B) - C",
    };
    for (const char *at = formulas[lane->operation]; *at; at++) {
        if (g_ascii_isupper(*at)) {
            append_number(text, (double[]){lane->a, lane->b, lane->c}[*at - 'A'], is_single);
        } else {
            g_string_append_c(text, *at);
        }
    }
}

static void append_function(GString *text, const char *function)
{
    // The compiler calls these in place of an operator.
    static const struct {
        const char *functions, *operation;
    } helpers[] = {
        {"__addtf3", "an addition in quadruple precision"},
        {"__subtf3", "a subtraction in quadruple precision"},
        {"__multf3", "a multiplication in quadruple precision"},
        {"__divtf3", "a division in quadruple precision"},
        {"__trunctf*", "a conversion from quadruple precision"},
        {"__mul*", "a complex multiplication"},
        {"__div*", "a complex division"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(helpers); i++) {
        if (rk_text_matches(function, helpers[i].functions)) {
            g_string_append(text, helpers[i].operation);
            return;
        }
    }
    g_string_append_printf(text, "%s%s", function ? function : "the math library",
                           function ? "()" : "");
}

// C has these turn some NaNs back into numbers, as in cpow(0, 2) and 1 / (inf + inf i).
static bool may_recover(const char *function)
{
    return rk_text_matches(function, "cpow* __mulsc3 __muldc3 __mulxc3 __multc3 __divsc3 __divdc3 "
                                     "__divxc3 __divtc3");
}

void rk_float_hit_append(GString *text, const RkFloatHit *hit)
{
    static const char *const outcomes[] = {[RK_FLOAT_MAKES_NAN] = "NaN from ",
                                           [RK_FLOAT_DIVIDES_BY_ZERO] = "Division by zero in ",
                                           [RK_FLOAT_OVERFLOWS] = "Overflow in "};
    for (size_t i = 0; hit && i < rk_list_length(hit->lanes); i++) {
        const RkFloatLane *lane = hit->lanes->pdata[i];
        g_string_append_printf(text, "\n%s", outcomes[lane->outcome]);
        if (hit->is_in_math_library) {
            append_function(text, hit->function);
            if (lane->outcome == RK_FLOAT_MAKES_NAN && may_recover(hit->function)) {
                g_string_append(text, ", which may yet give a number");
            }
            return;
        }
        append_operation(text, lane, hit->is_single);
        if (hit->n_lanes > 1) {
            g_string_append_printf(text, ", in lane %u of %u", lane->index, hit->n_lanes);
        }
    }
}

static void word_findings(GArray *findings)
{
    RK_FOREACH_VALUE (RkFinding, finding, findings) {
        g_autoptr(GString) text = g_string_new(NULL);
        rk_float_hit_append(text, finding->arithmetic);
        finding->message = text->len ? rk_text_intern(text->str + 1) : finding->message;
    }
}

void rk_float_findings_word(RkReport *report)
{
    word_findings(report->findings);
    word_findings(report->noise);
}

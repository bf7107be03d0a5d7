#include "node/python_memory/operators.h"

#include "common/base/text.h"
#include "node/python_memory/containers.h"
#include "node/python_memory/types.h"

#include <math.h>
#include <string.h>

enum {
    MAX_DEPTH = 32,
    MAX_COMPARED_ITEMS = 1 << 16,
    EXACT_BITS = 53, // Of an integer that a double holds.
};

// More than the rounding of any narrow float, of which bfloat16 has the coarsest.
#define NARROW_ROUNDING 0.01

static RkOperand refuse(RkHeapReading *reading, const char *symbol, RkOperand left, RkOperand right)
{
    g_autofree char *subject = g_strjoin(" ", rk_operand_type_name(reading, left), symbol,
                                         rk_operand_type_name(reading, right), NULL);
    return rk_reading_need(reading, RK_PYTHON_NEED_CODE, subject);
}

static long double real_of(RkOperand number)
{
    return number.kind == RK_OPERAND_FLOAT ? (long double)number.real : number.integer;
}

static bool raise_integer(int64_t base, int64_t exponent, int64_t *result)
{
    for (*result = 1; exponent > 0; exponent /= 2) {
        if ((exponent % 2 && __builtin_mul_overflow(*result, base, result)) ||
            (exponent > 1 && __builtin_mul_overflow(base, base, &base))) {
            return false;
        }
    }
    return true;
}

// Returns false if the result is no integer of 64 bits. No divisor is 0.
static bool compute_integer(const char *symbol, int64_t a, int64_t b, int64_t *result)
{
    if (g_str_equal(symbol, "**")) {
        return raise_integer(a, b, result);
    }
    switch (*symbol) {
    case '+':
        return !__builtin_add_overflow(a, b, result);
    case '-':
        return !__builtin_sub_overflow(a, b, result);
    case '*':
        return !__builtin_mul_overflow(a, b, result);
    case '<':
        return b >= 0 && b < 63 && !__builtin_mul_overflow(a, INT64_C(1) << b, result);
    case '>':
        *result = a >> CLAMP(b, 0, 63);
        return b >= 0;
    case '/':
    case '%': {
        if (a == INT64_MIN) {
            return false;
        }
        // Python rounds a quotient down, where C rounds it towards zero.
        bool is_rounded_up = a % b != 0 && (a < 0) != (b < 0);
        *result = *symbol == '/' ? a / b - is_rounded_up : a % b + is_rounded_up * b;
        return true;
    }
    default:
        *result = *symbol == '&' ? a & b : *symbol == '|' ? a | b : a ^ b;
        return true;
    }
}

// Returns false if Python would raise an exception, or the result is complex.
static bool compute_real(const char *symbol, double a, double b, double *result)
{
    if (g_str_equal(symbol, "**")) {
        *result = pow(a, b);
        return isfinite(*result);
    }
    if (rk_text_matches(symbol, "// %")) {
        double rest = fmod(a, b);
        bool is_rounded_up = rest != 0 && (rest < 0) != (b < 0);
        double quotient = round((a - rest) / b) - is_rounded_up;
        *result = *symbol == '/'  ? (quotient != 0 ? quotient : copysign(0, a / b))
                  : is_rounded_up ? rest + b
                                  : copysign(rest, b);
        return isfinite(a) && isfinite(b);
    }
    *result = *symbol == '+' ? a + b : *symbol == '-' ? a - b : *symbol == '*' ? a * b : a / b;
    return strchr("+-*/", *symbol) != NULL;
}

static RkOperand join_strings(RkHeapReading *reading, RkOperand left, RkOperand right)
{
    gunichar *joined = rk_reading_keep(reading, g_new(gunichar, left.count + right.count + 1));
    memcpy(joined, left.characters, left.count * sizeof *joined);
    memcpy(joined + left.count, right.characters, right.count * sizeof *joined);
    return (RkOperand){RK_OPERAND_STRING, .count = left.count + right.count, .characters = joined};
}

static bool is_exact_as_double(RkOperand number)
{
    return fabsl(real_of(number)) <= ldexp(1, EXACT_BITS);
}

RkOperand rk_operand_compute(RkHeapReading *reading, const char *symbol, RkOperand left,
                             RkOperand right)
{
    if (left.kind == RK_OPERAND_STRING && right.kind == RK_OPERAND_STRING && *symbol == '+') {
        return join_strings(reading, left, right);
    }
    if (!rk_operand_is_number(left) || !rk_operand_is_number(right) || left.is_narrow ||
        right.is_narrow) {
        return refuse(reading, symbol, left, right);
    }
    RkOperand result = {RK_OPERAND_FLOAT, .is_element = left.is_element || right.is_element};
    if (rk_text_matches(symbol, "/ // %") && real_of(right) == 0) {
        return result.is_element ? refuse(reading, symbol, left, right)
                                 : rk_reading_raise(reading, "ZeroDivisionError: division by zero");
    }
    bool are_integers = rk_operand_is_integer(left) && rk_operand_is_integer(right);
    bool is_known;
    if (are_integers && !g_str_equal(symbol, "/") &&
        !(g_str_equal(symbol, "**") && right.integer < 0)) {
        bool stays_bool =
            left.kind == RK_OPERAND_BOOL && right.kind == RK_OPERAND_BOOL && strchr("&|^", *symbol);
        result.kind = stays_bool ? RK_OPERAND_BOOL : RK_OPERAND_INT;
        is_known = compute_integer(symbol, left.integer, right.integer, &result.integer);
    } else {
        is_known =
            (!are_integers || (is_exact_as_double(left) && is_exact_as_double(right))) &&
            compute_real(symbol, (double)real_of(left), (double)real_of(right), &result.real);
    }
    return is_known ? result : rk_reading_need(reading, RK_PYTHON_NEED_ARITHMETIC, symbol);
}

RkOperand rk_operand_compute_unary(RkHeapReading *reading, char symbol, RkOperand operand)
{
    if (operand.kind == RK_OPERAND_FLOAT && symbol != '~') {
        operand = (RkOperand){RK_OPERAND_FLOAT, .real = operand.real,
                              .is_element = operand.is_element, .is_narrow = operand.is_narrow};
        operand.real = symbol == '-'   ? -operand.real
                       : symbol == 'a' ? fabs(operand.real)
                                       : operand.real;
        return operand;
    }
    if (!rk_operand_is_integer(operand) || operand.is_narrow) {
        return rk_reading_need_code(reading, operand,
                                    symbol == '-'   ? "__neg__"
                                    : symbol == '+' ? "__pos__"
                                    : symbol == '~' ? "__invert__"
                                                    : "__abs__");
    }
    bool keeps_sign = symbol == '+' || (symbol == 'a' && operand.integer >= 0);
    return rk_operand_compute(reading, keeps_sign ? "+" : "-",
                              rk_operand_from_int(symbol == '~' ? -1 : 0), operand);
}

// The order of two values. A NaN, or a value of another type, is unordered.
typedef enum {
    LESS,
    EQUAL,
    GREATER,
    UNORDERED,
    UNKNOWN,
} Order;

static Order order_numbers(RkOperand left, RkOperand right)
{
    long double a = real_of(left), b = real_of(right);
    // A library may first round one number to the type of the other, and so find them equal.
    bool may_be_rounded = (left.is_narrow || right.is_narrow) &&
                          (left.kind == RK_OPERAND_FLOAT || right.kind == RK_OPERAND_FLOAT);
    if (may_be_rounded && a != b && isfinite(a - b) && fabsl(a - b) < NARROW_ROUNDING * fabsl(a)) {
        return UNKNOWN;
    }
    return a < b ? LESS : a > b ? GREATER : a == b ? EQUAL : UNORDERED;
}

static Order order_strings(RkOperand left, RkOperand right)
{
    for (size_t i = 0; i < MIN(left.count, right.count); i++) {
        if (left.characters[i] != right.characters[i]) {
            return left.characters[i] < right.characters[i] ? LESS : GREATER;
        }
    }
    return left.count < right.count ? LESS : left.count > right.count ? GREATER : EQUAL;
}

// Tests whether the rules by which @operand compares are those that this file knows.
static bool compares_plainly(RkHeap *heap, RkOperand operand)
{
    if (operand.kind != RK_OPERAND_OBJECT) {
        return operand.kind != RK_OPERAND_FAILED && operand.kind <= RK_OPERAND_LIST;
    }
    return rk_object_inherits(heap, operand.object, "__eq__", "list tuple") ||
           (rk_type_is_fully_known(heap, rk_heap_type(heap, operand.object)) &&
            rk_object_inherits(heap, operand.object, "__eq__", "object"));
}

// Orders numbers and strings. Of other values it only tells whether they are equal.
static Order find_order(RkHeapReading *reading, RkOperand left, RkOperand right, size_t depth)
{
    RkHeap *heap = reading->heap;
    if (rk_operand_is_number(left) && rk_operand_is_number(right)) {
        return order_numbers(left, right);
    }
    if (left.kind == RK_OPERAND_STRING && right.kind == RK_OPERAND_STRING) {
        return order_strings(left, right);
    }
    if (!compares_plainly(heap, left) || !compares_plainly(heap, right) || depth > MAX_DEPTH) {
        return UNKNOWN;
    }
    RkContainerKind kind = rk_container_kind(heap, left);
    if (!kind || kind != rk_container_kind(heap, right)) {
        bool are_none = left.kind == RK_OPERAND_NONE && right.kind == RK_OPERAND_NONE;
        return are_none || (left.object && left.object == right.object) ? EQUAL : UNORDERED;
    }
    size_t size = rk_container_size(heap, left);
    Order order = size != rk_container_size(heap, right) ? UNORDERED
                  : size > MAX_COMPARED_ITEMS            ? UNKNOWN
                                                         : EQUAL;
    for (size_t i = 0; order == EQUAL && i < size; i++) {
        RkOperand a = rk_sequence_item(reading, left, kind, i),
                  b = rk_sequence_item(reading, right, kind, i);
        order = a.object && a.object == b.object ? EQUAL : find_order(reading, a, b, depth + 1);
    }
    return order;
}

static RkOperand test_identity(RkHeapReading *reading, RkOperand left, RkOperand right)
{
    if (left.object && right.object) {
        return rk_operand_from_bool(left.object == right.object);
    }
    RkOperand written = left.object ? right : left, other = left.object ? left : right;
    if ((written.kind != RK_OPERAND_NONE && written.kind != RK_OPERAND_BOOL) ||
        written.is_element) {
        written = right;
        other = left;
    }
    // None, True and False exist once. Whether two other values are one object is up to Python.
    if ((written.kind != RK_OPERAND_NONE && written.kind != RK_OPERAND_BOOL) ||
        written.is_element) {
        return refuse(reading, "is", left, right);
    }
    return rk_operand_from_bool(other.kind == written.kind && other.integer == written.integer &&
                                !other.is_element);
}

RkOperand rk_operand_compare(RkHeapReading *reading, const char *symbol, RkOperand left,
                             RkOperand right)
{
    if (g_str_equal(symbol, "is")) {
        return test_identity(reading, left, right);
    }
    bool is_ordered = (rk_operand_is_number(left) && rk_operand_is_number(right)) ||
                      (left.kind == RK_OPERAND_STRING && right.kind == RK_OPERAND_STRING);
    Order order = is_ordered || rk_text_matches(symbol, "== !=")
                      ? find_order(reading, left, right, 0)
                      : UNKNOWN;
    if (order == UNKNOWN) {
        return refuse(reading, symbol, left, right);
    }
    bool holds = *symbol == '!'   ? order != EQUAL
                 : order == EQUAL ? strchr(symbol, '=') != NULL
                                  : order != UNORDERED && *symbol == (order == LESS ? '<' : '>');
    RkOperand result = rk_operand_from_bool(holds);
    result.is_element = result.is_narrow = left.is_element || right.is_element;
    return result;
}

bool rk_operand_is_same_item(RkHeapReading *reading, RkOperand left, RkOperand right)
{
    return (left.object && left.object == right.object) ||
           rk_operand_compare(reading, "==", left, right).integer;
}

#include "node/arrays/tiles.h"

#include "common/base/error.h"

#include <math.h>
#include <string.h>

bool rk_tiles_check_extents(const RkElementwise *a, const RkElementwise *b, GError **error)
{
    bool are_equal = a->value.n_axes == b->value.n_axes;
    for (size_t i = 0; are_equal && i < a->value.n_axes; i++) {
        are_equal = a->value.axes[i].count == b->value.axes[i].count;
    }
    if (are_equal || a->value.n_axes == 0 || b->value.n_axes == 0) {
        return true;
    }
    g_autofree char *first = rk_span_quote(a->span), *second = rk_span_quote(b->span);
    return rk_fail(error, RK_ERROR_USAGE, "%s and %s differ in shape", first, second);
}

static RkNumberType find_type(const RkElementwise *node)
{
    RkNumberType a = node->a->value.type, b = node->b ? node->b->value.type : a;
    uint32_t a_bytes = rk_number_type_is_real(a) ? a.bytes : 0,
             b_bytes = rk_number_type_is_real(b) ? b.bytes : 0;
    if (!rk_elementwise_is_test(node) && (a_bytes || b_bytes)) {
        return (RkNumberType){RK_NUMBER_REAL, MAX(a_bytes, b_bytes)};
    }
    return (RkNumberType){node->op == RK_ELEMENTWISE_SQRT ? RK_NUMBER_REAL : RK_NUMBER_SIGNED,
                          sizeof(int64_t)};
}

static bool takes_complex(RkElementwiseOp op)
{
    return op == RK_ELEMENTWISE_ABS ||
           (op >= RK_ELEMENTWISE_IS_NAN && op <= RK_ELEMENTWISE_IS_FINITE);
}

static void begin_operand(RkElementwise *node, RkArrayMemory memory)
{
    if (node->value.n_axes > 0 && rk_array_count(&node->value) > 0) {
        node->reader = rk_array_reader_new(&node->value, memory);
        return;
    }
    for (size_t i = 0; i < RK_TILE_LENGTH; i++) {
        node->tile->real[i] = node->value.real;
        node->tile->imaginary[i] = node->value.imaginary;
    }
}

bool rk_tiles_begin(RkElementwise *expression, RkArrayMemory memory, GError **error)
{
    expression->tile = g_new0(RkTile, 1);
    RkElementwise *a = expression->a, *b = expression->b ? expression->b : a;
    if (!a) {
        begin_operand(expression, memory);
        return true;
    }
    if (!rk_tiles_begin(a, memory, error) || (b != a && !rk_tiles_begin(b, memory, error)) ||
        !rk_tiles_check_extents(a, b, error)) {
        return false;
    }
    expression->value = a->value.n_axes > 0 ? a->value : b->value;
    expression->value.type = find_type(expression);
    return !(a->value.type.is_complex || b->value.type.is_complex) ||
           takes_complex(expression->op) ||
           rk_fail(error, RK_ERROR_USAGE,
                   "of complex numbers, only sum, abs, isnan, isinf and isfinite can be taken");
}

// Each operation has a loop of its own, so that the choice is made once for a tile.
#define FOR_EACH(value)                                                                            \
    for (size_t i = 0; i < count; i++) {                                                           \
        out[i] = (value);                                                                          \
    }                                                                                              \
    return

static void compute_unary(const RkElementwise *node, size_t count, RkNumber *out)
{
    const RkNumber *a = node->a->tile->real, *imaginary = node->a->tile->imaginary;
    bool is_complex = node->a->value.type.is_complex;
    switch (node->op) {
    case RK_ELEMENTWISE_NEGATE:
        FOR_EACH(-a[i]);
    case RK_ELEMENTWISE_ABS:
        FOR_EACH(is_complex ? hypotl(a[i], imaginary[i]) : fabsl(a[i]));
    case RK_ELEMENTWISE_SQRT:
        FOR_EACH(sqrtl(a[i]));
    case RK_ELEMENTWISE_IS_NAN:
        FOR_EACH(isunordered(a[i], imaginary[i]));
    case RK_ELEMENTWISE_IS_INFINITE:
        FOR_EACH(isinf(a[i]) || isinf(imaginary[i]));
    case RK_ELEMENTWISE_IS_FINITE:
        FOR_EACH(isfinite(a[i]) && isfinite(imaginary[i]));
    default:
        FOR_EACH(a[i] == 0);
    }
}

static void compute_arithmetic(const RkElementwise *node, size_t count, RkNumber *out)
{
    const RkNumber *a = node->a->tile->real, *b = node->b->tile->real;
    switch (node->op) {
    case RK_ELEMENTWISE_ADD:
        FOR_EACH(a[i] + b[i]);
    case RK_ELEMENTWISE_SUBTRACT:
        FOR_EACH(a[i] - b[i]);
    case RK_ELEMENTWISE_MULTIPLY:
        FOR_EACH(a[i] * b[i]);
    case RK_ELEMENTWISE_MIN:
        FOR_EACH(fminl(a[i], b[i]));
    case RK_ELEMENTWISE_MAX:
        FOR_EACH(fmaxl(a[i], b[i]));
    case RK_ELEMENTWISE_DIVIDE:
        FOR_EACH(a[i] / b[i]);
    case RK_ELEMENTWISE_REMAINDER:
        FOR_EACH(fmodl(a[i], b[i]));
    default:
        FOR_EACH(b[i] == 2 ? a[i] * a[i] : powl(a[i], b[i]));
    }
}

static void compute_comparison(const RkElementwise *node, size_t count, RkNumber *out)
{
    const RkNumber *a = node->a->tile->real, *b = node->b->tile->real;
    switch (node->op) {
    case RK_ELEMENTWISE_AND:
        FOR_EACH(a[i] != 0 && b[i] != 0);
    case RK_ELEMENTWISE_OR:
        FOR_EACH(a[i] != 0 || b[i] != 0);
    case RK_ELEMENTWISE_EQUAL:
        FOR_EACH(a[i] == b[i]);
    case RK_ELEMENTWISE_UNEQUAL:
        FOR_EACH(a[i] != b[i]);
    case RK_ELEMENTWISE_LESS:
        FOR_EACH(a[i] < b[i]);
    case RK_ELEMENTWISE_AT_MOST:
        FOR_EACH(a[i] <= b[i]);
    case RK_ELEMENTWISE_GREATER:
        FOR_EACH(a[i] > b[i]);
    default:
        FOR_EACH(a[i] >= b[i]);
    }
}

// Gives a result the precision that it would have in the program.
static void round_reals(uint32_t bytes, size_t count, RkNumber *out)
{
    if (bytes == sizeof(float)) {
        FOR_EACH((float)out[i]);
    }
    if (bytes == sizeof(double)) {
        FOR_EACH((double)out[i]);
    }
}

static bool round_quotients(size_t count, RkNumber *out, GError **error)
{
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(out[i])) {
            return rk_fail(error, RK_ERROR_USAGE, "an integer is divided by zero, or is too large");
        }
        out[i] = truncl(out[i]);
    }
    return true;
}

bool rk_tiles_compute(RkElementwise *expression, size_t count, GError **error)
{
    if (!expression->a) {
        return !expression->reader ||
               rk_array_reader_fill(expression->reader, expression->tile, count, error);
    }
    if (!rk_tiles_compute(expression->a, count, error) ||
        (expression->b && !rk_tiles_compute(expression->b, count, error))) {
        return false;
    }
    RkNumber *out = expression->tile->real;
    bool is_test = rk_elementwise_is_test(expression);
    (!expression->b ? compute_unary
     : is_test      ? compute_comparison
                    : compute_arithmetic)(expression, count, out);
    if (rk_number_type_is_real(expression->value.type)) {
        round_reals(expression->value.type.bytes, count, out);
        return true;
    }
    return is_test || expression->op < RK_ELEMENTWISE_DIVIDE || round_quotients(count, out, error);
}

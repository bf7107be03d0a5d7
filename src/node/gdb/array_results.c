#include "node/gdb/array_results.h"

#include "common/base/error.h"
#include "node/gdb/bytes.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>

#define YIELD_US (20 * G_TIME_SPAN_MILLISECOND)

typedef struct {
    RkInferior *inferior;
    int64_t yield_at_us;
} Reading;

static bool read_memory(void *data, const char *space, uint64_t address, void *bytes, size_t size,
                        GError **error)
{
    Reading *reading = data;
    if (g_get_monotonic_time() > reading->yield_at_us) {
        rk_task_yield();
        reading->yield_at_us = g_get_monotonic_time() + YIELD_US;
    }
    if (rk_task_is_cancelled()) {
        return rk_fail(error, RK_ERROR_TIMEOUT, "%s", g_strerror(ECANCELED));
    }
    return rk_inferior_read(reading->inferior, space, address, bytes, size) ||
           rk_fail(error, RK_ERROR_TARGET, "cannot read %zu bytes of the array at %#" PRIx64, size,
                   address);
}

// In hexadecimal, since the user may have changed the input radix.
static const char *format_integer(const RkValueQuery *query, RkNumber value)
{
    return value > INT64_MAX ? rk_query_printf(query, "(unsigned long)%#" PRIx64, (uint64_t)value)
                             : rk_query_printf(query, "(long)%#" PRIx64, (uint64_t)(int64_t)value);
}

static const char *format_number(const RkValueQuery *query, RkNumber value, RkNumberType type)
{
    bool is_real = rk_number_type_is_real(type);
    if (!is_real && value >= INT64_MIN && value <= UINT64_MAX) {
        return format_integer(query, value);
    }
    const char *name = is_real && type.bytes == sizeof(float)    ? "float"
                       : is_real && type.bytes == sizeof(double) ? "double"
                                                                 : "long double";
    return isfinite(value) ? rk_query_printf(query, "(%s)%.20Lel", name, value)
                           : rk_query_printf(query, "(%s)(%d.0/0.0)", name,
                                             isnan(value) ? 0
                                             : value > 0  ? 1
                                                          : -1);
}

// Fortran counts from 1, and names the fastest axis first. C does neither.
static const char *format_position(const RkExpressionSite *site, const RkReduced *result)
{
    const RkValueQuery *query = &site->query;
    const char *list = "";
    for (size_t i = 0; i < result->n_axes; i++) {
        int64_t position =
            site->is_fortran ? result->position[i] + 1 : result->position[result->n_axes - 1 - i];
        list =
            rk_query_printf(query, "%s%s%s", list, i ? "," : "", format_integer(query, position));
    }
    return result->n_axes > 1 ? rk_query_printf(query, "{%s}", list) : list;
}

// The @value is in C, whatever the program's language is.
static const char *store(RkExpressionSite *site, const char *value)
{
    const char *variable = rk_site_new_variable(site);
    rk_query_ask(&site->query, "with language c -- set var",
                 rk_query_printf(&site->query, "%s = %s", variable, value));
    return variable;
}

const char *rk_array_result_compute(RkExpressionSite *site, RkReduction reduction,
                                    RkElementwise *values, RkElementwise *mask)
{
    RkValueQuery *query = &site->query;
    if (query->failure) {
        return NULL;
    }
    site->is_fleeting = true;
    g_autoptr(GError) error = NULL;
    Reading reading = {query->inferior, g_get_monotonic_time() + YIELD_US};
    RkReduced result;
    if (!rk_reduce(reduction, values, mask, (RkArrayMemory){read_memory, &reading}, &result,
                   &error)) {
        rk_site_fail(site, "%s", error->message);
        return NULL;
    }
    if (result.n_axes == 0 && values->op != RK_ELEMENTWISE_MIN &&
        values->op != RK_ELEMENTWISE_MAX) {
        rk_site_fail(site, "%s is no array", rk_site_quote(site, values->span));
        return NULL;
    }
    if (reduction < RK_REDUCE_COUNT) {
        return result.real != 0 ? "(0==0)" : "(0==1)"; // That has the language's type for truth.
    }
    if (reduction >= RK_REDUCE_MINLOC) {
        return store(site, format_position(site, &result));
    }
    const char *real = format_number(query, result.real, result.type);
    return store(site, result.type.is_complex
                           ? rk_query_printf(query, "%s + %s * 1.0fi", real,
                                             format_number(query, result.imaginary, result.type))
                           : real);
}

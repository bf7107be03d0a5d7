#include "common/base/duration.h"

#include "common/base/error.h"

#include <string.h>

#define MAX_DURATION_US (366 * G_TIME_SPAN_DAY)

bool rk_duration_parse(const char *text, int64_t *duration_us, GError **error)
{
    static const struct {
        const char *suffix;
        int64_t us;
    } units[] = {
        {"ms", G_TIME_SPAN_MILLISECOND}, {"s", G_TIME_SPAN_SECOND}, {"", G_TIME_SPAN_SECOND},
        {"m", G_TIME_SPAN_MINUTE},       {"h", G_TIME_SPAN_HOUR},
    };
    char *end;
    double number = g_ascii_strtod(text, &end);
    bool is_decimal = end > text && end == text + strspn(text, "0123456789.");
    for (size_t i = 0; is_decimal && i < G_N_ELEMENTS(units); i++) {
        if (g_str_equal(end, units[i].suffix)) {
            double us = number * (double)units[i].us;
            if (us > (double)MAX_DURATION_US) {
                return rk_fail(error, RK_ERROR_USAGE, "'%s' is over a year; give a shorter time",
                               text);
            }
            *duration_us =
                (int64_t)(us + 0.5); // NOLINT(bugprone-incorrect-roundings): not negative
            return true;
        }
    }
    return rk_fail(error, RK_ERROR_USAGE, "'%s' is not a time; write it like 500ms, 2s, 5m or 1h",
                   text);
}

char *rk_duration_format(int64_t duration_us)
{
    double seconds = (double)duration_us / G_TIME_SPAN_SECOND;
    if (seconds < 0.9995) {
        return g_strdup_printf("%.0f ms", seconds * 1000);
    }
    if (seconds < 120) {
        return g_strdup_printf(seconds < 10 ? "%.2g s" : "%.0f s", seconds);
    }
    return seconds < 7200 ? g_strdup_printf("%.0f min", seconds / 60)
                          : g_strdup_printf("%.1f h", seconds / 3600);
}

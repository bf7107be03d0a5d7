#include "node/runtimes/last_prints.h"

#include "common/rank_interface/print_log.h"

#include <inttypes.h>

enum {
    // C++ prints a number from a buffer on the stack, which the next number overwrites.
    MAX_NUMBER_BYTES = 22,
};

static void append_string(GString *text, const RkProcessView *view, uint64_t address, size_t limit)
{
    g_autofree char *string = rk_process_view_string(view, address);
    if (string) {
        g_string_append_len(text, string, (gssize)strnlen(string, limit));
    }
}

static void append_argument(GString *text, const RkProcessView *view, RkConversion conversion,
                            uint64_t value)
{
    bool is_long = conversion.size && conversion.size != 'h';
    if (conversion.letter == 's') {
        append_string(text, view, value, SIZE_MAX);
    } else if (strchr("di", conversion.letter)) {
        g_string_append_printf(text, "%" PRId64, is_long ? (int64_t)value : (int32_t)value);
    } else if (conversion.letter == 'u') {
        g_string_append_printf(text, "%" PRIu64, is_long ? value : (uint32_t)value);
    } else {
        g_string_append_c(text, '?');
    }
}

static void append_format(GString *text, const RkProcessView *view, const RkPrint *print)
{
    g_autofree char *format = rk_process_view_string(view, print->text);
    const char *rest = format ? format : "";
    size_t n_used = 0;
    for (RkConversion found; (found = rk_conversion_find(rest)).letter; rest = found.end) {
        g_string_append_len(text, rest, found.start - rest);
        if (found.letter != '%' && n_used < MIN(print->count, RK_PRINT_ARGUMENTS_KEPT)) {
            append_argument(text, view, found, print->arguments[n_used++]);
        } else {
            g_string_append_c(text, found.letter == '%' ? '%' : '?');
        }
    }
    g_string_append(text, rest);
}

static void append_print(GString *text, const RkProcessView *view, const RkPrint *print)
{
    const RkMapping *mapping = rk_maps_find(view->snapshot->maps, print->text);
    if (print->kind == RK_PRINT_FORMAT) {
        append_format(text, view, print);
    } else if (print->kind != RK_PRINT_BYTES) {
        append_string(text, view, print->text, SIZE_MAX);
        g_string_append(text, print->kind == RK_PRINT_LINE ? "\n" : "");
    } else if (print->count > MAX_NUMBER_BYTES ||
               (mapping && mapping->path && *mapping->path == '/')) {
        append_string(text, view, print->text, print->count);
    } else {
        g_string_append_c(text, '?');
    }
}

char *rk_last_prints_read(const RkProcessView *view, int64_t since_s)
{
    GString *text = g_string_new(NULL);
    uint64_t address =
        rk_process_view_find_symbol(view, "librankle-preload.*", RK_PRINT_LOG_SYMBOL);
    RkPrintLog log;
    if (address && rk_process_view_read(view, address, &log, sizeof log)) {
        for (size_t i = 0; i < RK_PRINTS_KEPT; i++) {
            const RkPrint *print = &log.ring[(log.count + i) % RK_PRINTS_KEPT];
            if (print->text && print->time_s >= since_s) {
                append_print(text, view, print);
            }
        }
    }
    return g_string_free(text, false);
}

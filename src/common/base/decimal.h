/* decimal.h: writes numbers exactly as printf does, but several times faster. A tracepoint's
 * million values a second would otherwise spend most of their time in printf. */
#pragma once

#include <glib.h>
#include <stdint.h>

void rk_decimal_append_unsigned(GString *text, uint64_t value);

/** As "%.*g" in the C locale, with at most 17 digits. */
void rk_decimal_append_real(GString *text, double value, int n_digits);

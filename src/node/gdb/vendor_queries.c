#include "node/gdb/vendor_queries.h"

#include "common/base/text.h"
#include "node/gdb/stack_listing.h"

#include <inttypes.h>

char *rk_vendor_ask_console(RkInferior *inferior, const char *command)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    g_autofree char *quoted = rk_mi_quote(command);
    const RkMiCall *call =
        rk_gdb_send(rk_gdb_of(inferior), batch, NULL, "-interpreter-exec console %s", quoted);
    rk_mi_batch_await(batch);
    return call->error ? NULL : g_strdup(call->console->str);
}

RkVendorSymbol rk_vendor_find_symbol(RkInferior *inferior, uint64_t address)
{
    g_autofree char *command = g_strdup_printf("info symbol 0x%" PRIx64, address),
                    *answer = rk_vendor_ask_console(inferior, command);
    // These are gdb's own words.
    g_auto(GStrv) parts = g_regex_split_simple("^(.+?)(?: \\+ \\d+)? in section \\S+(?: of |)(.*)",
                                               answer ? answer : "", G_REGEX_RAW, 0);
    return g_strv_length(parts) < 3 ? (RkVendorSymbol){0}
                                    : (RkVendorSymbol){rk_gdb_name_function(parts[1], NULL),
                                                       *parts[2] ? rk_text_intern(parts[2]) : NULL};
}

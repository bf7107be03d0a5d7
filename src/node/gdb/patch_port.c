#include "node/gdb/patch_port.h"

#include "common/base/scoped.h"
#include "node/gdb/bytes.h"
#include "node/gdb/inferior_commands.h"

#include <inttypes.h>

RkPatchReply rk_gdb_order_patch(RkInferior *inferior, const RkPatchOrder *order, GBytes *code)
{
    g_autoptr(GString) arguments = g_string_new(NULL);
    g_string_printf(arguments, "%" PRIu64 " ", RK_PATCH_PORT);
    rk_gdb_append_digits(arguments, order, sizeof *order);
    if (code) {
        rk_gdb_append_digits(arguments, g_bytes_get_data(code, NULL), g_bytes_get_size(code));
    }
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    const RkMiCall *call =
        rk_inferior_send(inferior, batch, "-data-write-memory-bytes", arguments->str);
    RkPatchReply reply;
    bool has_reply = rk_inferior_read_through_gdb(inferior, RK_PATCH_PORT, &reply, sizeof reply);
    rk_mi_batch_await(batch);
    return has_reply && !call->error ? reply : (RkPatchReply){RK_PATCH_REFUSED};
}

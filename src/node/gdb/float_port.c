#include "node/gdb/float_port.h"

#include "node/gdb/bytes.h"
#include "node/gdb/inferior_commands.h"

#include <inttypes.h>

bool rk_gdb_order_floats(RkInferior *inferior, const RkFloatOrder *order)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    g_autoptr(GString) arguments = g_string_new(NULL);
    g_string_printf(arguments, "%" PRIu64 " ", RK_FLOAT_PORT);
    rk_gdb_append_digits(arguments, order, sizeof *order);
    const RkMiCall *call =
        rk_inferior_send(inferior, batch, "-data-write-memory-bytes", arguments->str);
    rk_mi_batch_await(batch);
    return call->result && !call->error;
}

bool rk_gdb_take_float_fault(RkInferior *inferior, int thread, RkFloatFault *fault)
{
    g_autoptr(json_t) result =
        rk_inferior_ask(inferior,
                        "-data-read-memory-bytes --thread %d --frame 0 --language c \"%" PRIu64
                        " + %dL * $_siginfo.si_errno\" %zu",
                        thread, RK_FLOAT_PORT, RK_FLOAT_PORT_STRIDE, sizeof *fault);
    if (!rk_gdb_parse_memory(result, fault, sizeof *fault)) {
        return false;
    }
    rk_gdb_send(rk_gdb_of(inferior), NULL, NULL,
                "-interpreter-exec --thread %d console \"queue-signal 0\"", thread);
    return true;
}

#include "node/gdb/trap_port.h"

#include "common/base/scoped.h"
#include "node/gdb/bytes.h"
#include "node/gdb/inferior_commands.h"
#include "node/recovery/trap_port.h"

#include <inttypes.h>
#include <sys/mman.h>

static const RkMiCall *send_order(RkInferior *inferior, RkMiBatch *batch, RkTrapOrder order)
{
    g_autoptr(GString) digits = g_string_new(NULL);
    rk_gdb_append_digits(digits, &order, sizeof order);
    return rk_gdb_send(rk_gdb_of(inferior), batch, NULL,
                       "-data-write-memory-bytes --thread %d --language c %" PRIu64 " %s",
                       rk_inferior_find_thread(inferior, inferior->thread)
                           ? inferior->thread
                           : g_array_index(inferior->threads, RkInferiorThread, 0).id,
                       RK_TRAP_PORT, digits->str);
}

static bool takes_orders(const RkInferior *inferior)
{
    return inferior->backend->traits.preloads_recovery && inferior->state < RK_ENDED &&
           inferior->threads->len > 0;
}

bool rk_gdb_set_traps(RkInferior *inferior, const uint64_t *addresses, size_t count)
{
    if (!takes_orders(inferior)) {
        return false;
    }
    if (count == 0) {
        send_order(inferior, NULL, (RkTrapOrder){0});
        return true;
    }
    int fd = memfd_create("rankle-traps", MFD_CLOEXEC);
    size_t size = count * sizeof *addresses;
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    const RkMiCall *call = fd >= 0 && write(fd, addresses, size) == (ssize_t)size
                               ? send_order(inferior, batch, (RkTrapOrder){count, getpid(), fd})
                               : NULL;
    rk_mi_batch_await(batch);
    rk_close(&fd);
    return call && call->result && !call->error;
}

void rk_gdb_remove_trap(RkInferior *inferior, uint64_t address)
{
    if (takes_orders(inferior)) {
        send_order(inferior, NULL, (RkTrapOrder){.removed = address});
    }
}

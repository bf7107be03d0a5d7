#include "node/control/pretests.h"

#include "common/base/scoped.h"
#include "node/backend/breakpoint_ops.h"
#include "node/backend/inferior.h"
#include "node/control/breakpoint_locations.h"

// An address that has been offered since the last end.
typedef struct {
    uint64_t address;
    uint32_t number;
    int backend_number; // 0 if the debugger has refused.
} Offer;

static void offers_clear(void *offers)
{
    g_clear_pointer((GArray **)offers, g_array_unref);
}

static GArray *offers_of(const RkInferior *inferior)
{
    static const RkInferiorPart part = {sizeof(GArray *), offers_clear};
    GArray **offers = rk_inferior_part(inferior, &part);
    *offers = *offers ? *offers : g_array_new(false, false, sizeof(Offer));
    return *offers;
}

void rk_pretests_offer(RkInferior *inferior, int thread, const RkStopEvent *event, uint32_t number)
{
    const RkBreakpointOps *ops = inferior->backend->breakpoint;
    const RkRankBreakpoint *breakpoint = rk_breakpoint_find(inferior, number);
    Offer offer = {event->frame.address, number};
    if (!breakpoint || !breakpoint->spec.condition || breakpoint->path.kind < RK_PATH_PARTLY ||
        ops->tests_condition(inferior, breakpoint->spec.kind)) {
        return;
    }
    RK_FOREACH_VALUE (const Offer, earlier, offers_of(inferior)) {
        if (earlier->address == offer.address) {
            return;
        }
    }
    const RkCorrectedLocation *correction =
        rk_corrected_location_find(inferior, number, offer.address);
    int backend_number = correction ? correction->backend_number : breakpoint->backend_number;
    if (ops->begin_pretest(inferior, thread, backend_number, breakpoint->spec.condition)) {
        offer.backend_number = backend_number;
    }
    g_array_append_val(offers_of(inferior), offer);
}

static RkRankBreakpoint *find_breakpoint(const RkInferior *inferior, int backend_number)
{
    RK_FOREACH_VALUE (const Offer, offer, offers_of(inferior)) {
        if (offer->backend_number == backend_number) {
            return rk_breakpoint_find(inferior, offer->number);
        }
    }
    return NULL;
}

void rk_pretests_end(RkInferior *inferior)
{
    bool has_begun = false;
    RK_FOREACH_VALUE (const Offer, offer, offers_of(inferior)) {
        has_begun |= offer->backend_number != 0;
    }
    if (has_begun) {
        g_autoptr(GArray) counts = inferior->backend->breakpoint->end_pretests(inferior);
        RK_FOREACH_VALUE (const RkPassCount, count, counts) {
            RkRankBreakpoint *breakpoint = find_breakpoint(inferior, count->number);
            if (breakpoint) {
                breakpoint->n_reached += count->n_passes;
                breakpoint->n_trapped += count->n_passes;
            }
        }
    }
    g_array_set_size(offers_of(inferior), 0);
}

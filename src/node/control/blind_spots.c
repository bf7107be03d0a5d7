#include "node/control/blind_spots.h"

#include "node/backend/pool.h"

void rk_blind_spot_report(const RkInferior *inferior, RkBlindSpotKind kind, const char *detail)
{
    static const RkInferiorPart logged_kinds = {sizeof(uint32_t)};
    uint32_t *logged = rk_inferior_part(inferior->rank_process, &logged_kinds);
    if (!(*logged & 1U << kind)) {
        *logged |= 1U << kind;
        rk_inferior_reply(inferior, inferior->pool->log, &rk_blind_spot_schema,
                          &(RkBlindSpot){kind, (char *)detail});
    }
}

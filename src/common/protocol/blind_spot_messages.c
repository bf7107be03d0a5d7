#include "common/protocol/blind_spot_messages.h"

static const RkEnum kinds = RK_ENUM(BlindSpotKind, "raw_thread", "subinterpreter", "surplus_worker",
                                    "gpu_worker", "untraced_worker");

const RkSchema rk_blind_spot_schema =
    RK_SCHEMA(BlindSpot, RK_FIELD(RkBlindSpot, kind, ENUM, .enumeration = &kinds),
              RK_FIELD(RkBlindSpot, detail, STRING));

#include "common/model/replay_stop.h"

static const RkEnum kinds = RK_ENUM(DivergenceKind, "none", "end_of_log", "damage", "call",
                                    "number", "text", "data", "uncovered");

const RkSchema rk_replay_stop_schema =
    RK_SCHEMA(ReplayStop, RK_FIELD(RkReplayStop, kind, ENUM, .enumeration = &kinds),
              RK_FIELD(RkReplayStop, limits, U32), RK_FIELD(RkReplayStop, call, TEXT),
              RK_FIELD(RkReplayStop, argument, TEXT), RK_FIELD(RkReplayStop, actual, I64),
              RK_FIELD(RkReplayStop, recorded, I64), RK_FIELD(RkReplayStop, actual_text, STRING),
              RK_FIELD(RkReplayStop, recorded_text, STRING));

/* replay_stop.h: why a replay cannot go on. */
#pragma once

#include "common/model/schema.h"
#include "common/rank_interface/replay_log.h"

/** An RkDivergence, as it travels. */
typedef struct {
    RkDivergenceKind kind;
    uint32_t limits;
    const char *call, *argument;
    int64_t actual, recorded;
    char *actual_text, *recorded_text;
} RkReplayStop;

extern const RkSchema rk_replay_stop_schema;

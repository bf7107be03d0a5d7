/* memory_history.h: how much memory a rank has had over time. */
#pragma once

#include "common/model/json_fields.h"

/** Each sample is the most that the rank had in one interval. The first begins at its start. */
typedef struct {
    uint32_t rank;
    int64_t interval_us;
    GArray *heap_bytes;     /* int64_t: the sum of its blocks' sizes. */
    GArray *resident_bytes; /* int64_t, equally many. */
} RkMemoryHistory;

/** Returns an empty array of RkMemoryHistory, which frees what they own. */
GArray *rk_memory_histories_new(void);

json_t *rk_memory_histories_to_json(const GArray *histories);

/** An RkJsonReader that appends to such an array. */
bool rk_memory_history_read(const json_t *json, void *histories, GError **error);

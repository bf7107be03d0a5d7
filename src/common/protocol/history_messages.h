/* history_messages.h: takes the ranks' value histories from one run of a job to the next. */
#pragma once

#include "common/base/rank_set.h"
#include "common/model/schema.h"

/** Asks for an RkKeptHistory. A rank whose history is empty does not answer. */
typedef struct {
    uint32_t max_values;
} RkExportHistory;

typedef struct {
    uint32_t length;
    /* The last values, as constants in C; "" for one that is no number or string. */
    char **constants;
    RkRankSet *ranks; /* Only in an RkImportHistory. */
} RkKeptHistory;

/** For ranks that have just started. There is no answer. */
typedef struct {
    GPtrArray *histories; /* RkKeptHistory */
} RkImportHistory;

extern const RkSchema rk_export_history_schema, rk_kept_history_schema, rk_import_history_schema;

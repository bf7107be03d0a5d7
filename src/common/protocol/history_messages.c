#include "common/protocol/history_messages.h"

const RkSchema rk_export_history_schema =
    RK_SCHEMA(ExportHistory, RK_FIELD(RkExportHistory, max_values, U32));

const RkSchema rk_kept_history_schema =
    RK_SCHEMA(KeptHistory, RK_FIELD(RkKeptHistory, length, U32),
              RK_FIELD(RkKeptHistory, constants, STRINGS), RK_FIELD(RkKeptHistory, ranks, RANKS));

const RkSchema rk_import_history_schema = RK_SCHEMA(
    ImportHistory, RK_FIELD(RkImportHistory, histories, LIST, .schema = &rk_kept_history_schema));

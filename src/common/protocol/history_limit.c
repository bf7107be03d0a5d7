#include "common/protocol/history_limit.h"

const RkEnum rk_history_limit_enum = RK_ENUM(HistoryLimit, "start", "change", "signal",
                                             "system_call", "no_fork", "threads", "astray");

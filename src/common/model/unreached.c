#include "common/model/unreached.h"

const RkEnum rk_unreached_cause_enum = RK_OPEN_ENUM(
    UnreachedCause, [RK_UNREACHED_NONE] = "", [RK_UNREACHED_ABSENT] = "absent",
    [RK_UNREACHED_EXITED] = "exited", [RK_UNREACHED_STOPPED] = "stopped",
    [RK_UNREACHED_TRACED] = "traced", [RK_UNREACHED_DENIED] = "denied",
    [RK_UNREACHED_UNINTERRUPTIBLE] = "uninterruptible", [RK_UNREACHED_TIMEOUT] = "timeout",
    [RK_UNREACHED_LOST_NODE] = "lost-node", [RK_UNREACHED_LOST_AGENT] = "lost-agent",
    [RK_UNREACHED_NO_AGENT] = "no-agent", [RK_UNREACHED_REFUSED] = "refused",
    [RK_UNREACHED_NO_LOG] = "no-log", [RK_UNREACHED_CUT_SHORT] = "cut-short",
    [RK_UNREACHED_UNREADABLE_LOG] = "unreadable-log", [RK_UNREACHED_EXTRA_RANKS] = "extra-ranks",
    [RK_UNREACHED_NO_PLACE] = "no-place", [RK_UNREACHED_LATER_RUNS] = "later-runs",
    [RK_UNREACHED_UNKNOWN_END] = "unknown-end", [RK_UNREACHED_NOT_COMPARED] = "not-compared");

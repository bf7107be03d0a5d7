#include "common/protocol/hit_path.h"

static const RkEnum kinds = RK_ENUM(PathKind, "plain", "in-rank", "partly", "by-trap");

static const RkEnum reasons =
    RK_ENUM(TrapReason, "none", "syntax", "call", "name", "optimised-out", "type", "too-long",
            "no-debug-info", "no-room", "refused", "platform", "no-decoder", "shared", "dprintf",
            "radix", "watchpoint", "thread-name", "thread-id");

const RkSchema rk_hit_path_schema =
    RK_SCHEMA(HitPath, RK_FIELD(RkHitPath, kind, ENUM, .enumeration = &kinds),
              RK_FIELD(RkHitPath, reason, ENUM, .enumeration = &reasons),
              RK_FIELD(RkHitPath, detail, STRING));

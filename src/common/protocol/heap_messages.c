#include "common/protocol/heap_messages.h"

static const RkEnum kind_enum =
    RK_ENUM(PointerTargetKind, "block", "null", "stack", "file", "unmapped", "elsewhere",
            "no-address", "unrecorded", "unreadable-record");

// clang-format off
const RkSchema rk_pointer_request_schema = RK_SCHEMA(PointerRequest,
    RK_FIELD(RkPointerRequest, expression, STRING, true));

const RkSchema rk_pointer_target_schema = RK_SCHEMA(PointerTarget,
    RK_FIELD(RkPointerTarget, kind, ENUM, .enumeration = &kind_enum),
    RK_FIELD(RkPointerTarget, file, TEXT),
    RK_FIELD(RkPointerTarget, size, I64),
    RK_FIELD(RkPointerTarget, offset, I64),
    RK_FIELD(RkPointerTarget, family, ENUM, .enumeration = &rk_heap_family_enum),
    RK_FIELD(RkPointerTarget, is_freed, BOOL),
    RK_FIELD(RkPointerTarget, allocated, LIST, .schema = &rk_place_schema),
    RK_FIELD(RkPointerTarget, freed, LIST, .schema = &rk_place_schema));
// clang-format on

const RkSchema *const rk_heap_answers[] = {&rk_pointer_target_schema, NULL};

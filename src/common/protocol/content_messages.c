#include "common/protocol/content_messages.h"

// clang-format off
static const RkSchema difference_schema = RK_SCHEMA(ContentDifference,
    RK_FIELD(RkContentDifference, other_rank, U32, true),
    RK_FIELD(RkContentDifference, other_app, TEXT),
    RK_FIELD(RkContentDifference, name, STRING),
    RK_FIELD(RkContentDifference, text, STRING),
    RK_FIELD(RkContentDifference, other_name, STRING),
    RK_FIELD(RkContentDifference, other_text, STRING),
    RK_FIELD(RkContentDifference, other_thread, U32));

const RkSchema rk_content_schema = RK_SCHEMA(Content,
    RK_FIELD(RkContent, digest, ADDRESS),
    RK_FIELD(RkContent, n_positions, I64),
    RK_FIELD(RkContent, is_partial, BOOL),
    RK_FIELD(RkContent, array, POINTER, .schema = &rk_array_summary_schema),
    RK_FIELD(RkContent, is_cut, BOOL),
    RK_FIELD(RkContent, n_elements, I64),
    RK_FIELD(RkContent, n_characters, I64),
    RK_FIELD(RkContent, is_told_apart, BOOL),
    RK_FIELD(RkContent, difference, POINTER, .schema = &difference_schema));

const RkSchema rk_content_request_schema = RK_SCHEMA(ContentRequest,
    RK_FIELD(RkContentRequest, digest, ADDRESS),
    RK_FIELD(RkContentRequest, first, I64),
    RK_FIELD(RkContentRequest, step, I64));

const RkSchema rk_content_part_schema = RK_SCHEMA(ContentPart,
    RK_FIELD(RkContentPart, sums, BYTES),
    RK_FIELD(RkContentPart, name, STRING),
    RK_FIELD(RkContentPart, text, STRING));
// clang-format on

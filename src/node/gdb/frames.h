/* frames.h: old forms of control/frame_selection.h. */
#pragma once

#include "front_end/render/inspect_text.h"
#include "node/control/frame_selection.h"
#include "node/gdb/stack_listing.h"

static inline RkFrame rk_frame_from_gdb(const RkInferior *inferior, const json_t *frame)
{
    return rk_frame_from_native(inferior, (RkNativeFrame[]){rk_native_frame_from_mi(frame)});
}

#define RK_OLD_FRAME(frame) ((RkNativeFrame[]){rk_native_frame_from_mi(frame)})
#define rk_frame_of_gdb_is_users(inferior, frame)                                                  \
    rk_native_frame_is_users(inferior, RK_OLD_FRAME(frame))
#define rk_place_select(pool, inferior, frame)                                                     \
    ((void)(pool), rk_frame_select(inferior, RK_OLD_FRAME(frame)))
#define rk_place_select_python rk_frame_select_python
#define rk_place_is_at(inferior, frame) rk_frame_is_on_selected_line(inferior, RK_OLD_FRAME(frame))
#define rk_place_is_in(inferior, frame)                                                            \
    rk_frame_is_in_selected_function(inferior, RK_OLD_FRAME(frame))
#define rk_place_tell rk_frame_reply

static inline char *rk_place_describe(const RkInferior *inferior)
{
    GString *text = g_string_new(NULL);
    rk_place_append(text, (RkPlace[]){rk_place_from_frame(&inferior->place)});
    return g_string_free(text, false);
}

static inline GPtrArray *rk_places_choose(RkGdbPool *pool G_GNUC_UNUSED, const GPtrArray *inferiors)
{
    GPtrArray *callees = g_ptr_array_new();
    rk_frames_select_users(inferiors, callees);
    return callees;
}

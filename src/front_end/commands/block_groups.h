/* block_groups.h: where each rank is in a running block; see block_run.h. */
#pragma once

#include "front_end/commands/block_lines.h"

/** One call of a defined command or a file, or the outermost block. It counts its references. */
typedef struct RkBlockFrame {
    struct RkBlockFrame *caller; /* Or NULL. */
    size_t called_at;            /* The caller's line. */
    unsigned depth;
    GArray *lines;        /* RkBlockLine */
    char **arguments;     /* NULL unless it is a defined command's. */
    RkSelection *callers; /* As in RkUserCall. */
} RkBlockFrame;

/** Ranks that are at the same line. */
typedef struct {
    RkBlockFrame *frame;
    size_t at;
    RkSelection *ranks; /* NULL for all that the outermost block is for. */
} RkBlockGroup;

/** Returns the frame of @call, which the current line of @caller makes, unless that is NULL. */
RkBlockFrame *rk_block_frame_new(const RkBlockGroup *caller, const RkUserCall *call,
                                 GError **error);
void rk_block_frame_unref(RkBlockFrame *frame);

void rk_block_group_free(RkBlockGroup *group);

/** Returns the line that @group runs next, or NULL at the end of its frame. */
const RkBlockLine *rk_block_group_line(const RkBlockGroup *group);

/** Returns an empty list of RkBlockGroup, which is kept in the order of their lines. */
GPtrArray *rk_block_groups_new(void);

/** Puts @ranks, unless they are none, into the group at line @at of @frame. */
void rk_block_groups_add(GPtrArray *groups, RkBlockFrame *frame, size_t at,
                         const RkSelection *ranks);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkBlockFrame, rk_block_frame_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkBlockGroup, rk_block_group_free)

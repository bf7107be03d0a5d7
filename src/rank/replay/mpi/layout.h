/* layout.h: where a datatype has its bytes. A layout is a tree, made from the arguments of the
 * datatype's constructors, so it is right for this process's addresses and needs no MPI. */
#pragma once

#include "rank/replay/mpi/library.h"

#pragma GCC visibility push(hidden)

typedef struct RkLayout RkLayout;

/** @n_blocks blocks, @stride bytes apart, each of @length items of @member. */
typedef struct {
    int64_t offset, n_blocks, stride, length;
    RkLayout *member; /* Held. */
} RkLayoutPart;

struct RkLayout {
    size_t n_users;
    int64_t size;
    int64_t lb, extent;
    int64_t low, high;       /* The first byte of an item, and the end of its last. */
    bool is_dense;           /* Items follow each other, in order and without a gap. */
    bool has_padding;        /* It has long doubles, of which not all bytes count. */
    bool may_hold_addresses; /* It has only bytes, or integers of an address's size. */
    bool may_be_text;        /* It is MPI_CHAR. */
    bool has_own_addresses;  /* Its bounds may depend on where variables are. */
    size_t n_addresses;
    int64_t *addresses; /* As MPI_Type_get_contents gives them. */
    RkLayout *source;   /* Held: what it was made from, unless it is a struct. */
    size_t n_parts;     /* 0 for a basic datatype. */
    RkLayoutPart parts[];
};

/** Returns a layout with room for @n_parts, to be filled and then finished; or NULL. */
RkLayout *rk_layout_new(size_t n_parts);

/** Works out the rest from the parts. Releases @layout and returns NULL if a member is missing. */
RkLayout *rk_layout_finish(RkLayout *layout);

/** Returns a finished layout of one @part, whose member it takes over; or NULL. */
RkLayout *rk_layout_new_of(RkLayoutPart part);

/** These take NULL too. */
RkLayout *rk_layout_hold(RkLayout *layout);
void rk_layout_release(RkLayout *layout);

/** Returns the layout of the datatype @handle, or NULL. A predefined one's first use is logged. */
RkLayout *rk_layout_find(RkWord handle);

/** Logs the description of a basic datatype that MPI has made, and keeps its layout. */
RkLayout *rk_layout_add_basic(RkWord handle);

/** Takes over @layout, which may be NULL, for the datatype @handle. */
void rk_layout_set(RkWord handle, RkLayout *layout);

/** The state of a walk over the bytes of some items, in the order in which MPI sends them. */
typedef struct RkWalk {
    void (*visit)(struct RkWalk *walk, RkWord address, size_t size);
    int64_t n_left; /* The walk ends after this many bytes. */
    bool skips_padding;
} RkWalk;

void rk_layout_walk(const RkLayout *layout, RkWord address, int64_t count, RkWalk *walk);

/** Tests whether @count items could lie in one address space, so that no sum overflows. */
bool rk_layout_fits(const RkLayout *layout, int64_t count);

/** Returns the bytes from the first of @count items at offset 0 to the end of the last. */
void rk_layout_find_span(const RkLayout *layout, int64_t count, int64_t *low, int64_t *high);

#pragma GCC visibility pop

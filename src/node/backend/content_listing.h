/* content_listing.h: all that a value holds, as a list of texts and of arrays in memory.
 *
 * rank/preload/python_contents.py and gdb/contents.py write such a list. "\x1c" parts its items,
 * and "\x1d" their fields. An item begins with its kind and its name, such as "['bias']":
 *
 *   text, repr, int, real   a string; any other value in full; a number
 *   opaque                  the type of an object that shows nothing of itself
 *   array                   type, element's size, device, gap, address, counts, strides; and
 *                           perhaps "-" if it is yet to be negated, and "*" if conjugated
 *   tensor                  the address of a c10::TensorImpl
 *
 * These have no name, and are about the whole value:
 *
 *   summary   it is a tensor or NumPy's array. A sparse one's counts follow; its values come last
 *   keyed     it is a container or an object, whose items are told apart by their names
 *   partial   some of it is missing
 *   elements, characters   followed by how many it has
 *   preview   followed by the start of its text, which the debugger has refused to print
 *
 * In an array's name, "\x02AXIS,LOWER\x02" stands for a subscript. Without any they follow it. */
#pragma once

#include "node/backend/backend.h"
#include "node/runtimes/strided_array.h"

typedef enum {
    RK_ITEM_TEXT,
    RK_ITEM_REPR,
    RK_ITEM_INTEGER,
    RK_ITEM_REAL,
    RK_ITEM_OPAQUE,
    RK_ITEM_ARRAY,
} RkContentItemKind;

typedef struct {
    RkContentItemKind kind;
    char *name;
    char *text;            /* Of an array, its type with its counts. */
    RkStridedArray *array; /* Or NULL. */
} RkContentItem;

typedef struct {
    GArray *items; /* RkContentItem */
    bool has_summary, is_keyed, is_partial;
    bool is_cxx_tensor;  /* Its one item is a tensor, of which gdb prints only an address. */
    char *sparse_counts; /* Parted by spaces; or NULL. */
    int64_t n_elements, n_characters;
    char *preview; /* Or NULL. */
} RkContentListing;

/** Reads the stopped @inferior's memory, until the task is cancelled. */
RkByteSource rk_inferior_byte_source(RkInferior *inferior);

RkContentListing *rk_content_listing_parse(RkInferior *inferior, const char *text);
/** For the at::Tensor whose c10::TensorImpl is at @impl. */
RkContentListing *rk_content_listing_of_tensor(RkInferior *inferior, uint64_t impl);

void rk_content_listing_free(RkContentListing *listing);

/** Returns the name of the element at @position of the array @item; with -1, of all of them. */
char *rk_content_item_name(const RkContentItem *item, int64_t position);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkContentListing, rk_content_listing_free)

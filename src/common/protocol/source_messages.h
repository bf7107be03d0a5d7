/* source_messages.h: requests and answers for a source file that only some hosts have. */
#pragma once

#include "common/protocol/inspect_messages.h"

enum {
    RK_MAX_SOURCE_BYTES = 16 << 20,
    RK_LISTED_LINES = 10,
};

/** Is for running ranks too. Those that see the file answer with an RkSourceText. */
typedef struct {
    char *path;
    bool wants_bytes;
} RkReadSource;

typedef struct {
    GBytes *bytes; /* NULL if they are not wanted, or there are none. */
} RkSourceText;

extern const RkSchema rk_read_source_schema, rk_source_text_schema;

/** The schemas of the answers above, ending in NULL. */
extern const RkSchema *const rk_source_answers[];

/** Tests whether @path is a plain file of at most RK_MAX_SOURCE_BYTES that can be read. */
bool rk_source_is_readable(const char *path);

/** Returns the contents of such a file, or NULL. */
GBytes *rk_source_load(const char *path);

/** Gives @listing its lines of @source, from its first line on. Returns how many @source has. */
uint32_t rk_source_listing_fill(RkSourceListing *listing, GBytes *source);

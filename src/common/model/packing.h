/* packing.h: a compact binary form for what a node sends of each of its ranks, where JSON would
 * take the front end too long to read. Only agents of the same version exchange it. A packed field
 * is a text, an enum or an integer. */
#pragma once

#include "common/model/schema.h"

typedef struct {
    GByteArray *out;
    GHashTable *texts; /* From each interned text that it has written to 1 + its index. */
} RkPacker;

RkPacker rk_packer_new(void);

/** Returns what was written, and frees the rest of @packer. */
GBytes *rk_packer_finish(RkPacker *packer);

/** Small numbers of either sign take few bytes. */
void rk_pack_number(RkPacker *packer, uint64_t value);

/** Writes those of the @fields of @element that differ from @last's. There are 64 at most. */
void rk_pack_changes(RkPacker *packer, const RkField *fields, const void *element,
                     const void *last);

/** Writes the @count structs of @bytes each at @elements, each as its changes from the one before.
 */
void rk_pack_elements(RkPacker *packer, const RkField *fields, const char *elements, size_t count,
                      size_t bytes);

/** Once it has met damage, it returns only zeros and NULL. */
typedef struct {
    const guint8 *next, *end;
    bool is_damaged;
    GPtrArray *texts;
} RkUnpacker;

RkUnpacker rk_unpacker_new(GBytes *bytes);

/** Frees what @unpacker owns. Returns whether it has read all its bytes without damage. */
bool rk_unpacker_finish(RkUnpacker *unpacker);

uint64_t rk_unpack_number(RkUnpacker *unpacker);
uint64_t rk_unpack_at_most(RkUnpacker *unpacker, uint64_t limit);

/** Reads the number of some things that follow, each of which takes a byte at least. */
size_t rk_unpack_count(RkUnpacker *unpacker);

/** Makes the changes that rk_pack_changes() wrote to @element, which was equal to its @last. */
void rk_unpack_changes(RkUnpacker *unpacker, const RkField *fields, void *element);

/** Appends what rk_pack_elements() wrote to @array. */
void rk_unpack_elements(RkUnpacker *unpacker, const RkField *fields, GArray *array);

/** Packs the @fields of each struct in @array. */
GBytes *rk_array_pack(const RkField *fields, GArray *array);

/** Appends the structs in @bytes to @array. Returns false if they are damaged. */
bool rk_array_unpack(const RkField *fields, GBytes *bytes, GArray *array);

#include "node/control/heap_tables.h"

#include "common/base/text.h"
#include "node/backend/inspect_ops.h"
#include "node/backend/value_ops.h"

#include <limits.h>

enum {
    SLOTS_AT_ONCE = 32768,
};

#define MAX_SLOTS (UINT64_C(1) << 28)

static RkLibrary *find_library(const RkInferior *inferior)
{
    RK_FOREACH_VALUE (RkLibrary, library, inferior->libraries) {
        if (rk_text_matches(rk_text_basename(library->path), RK_HEAP_LIBRARY)) {
            return library;
        }
    }
    return NULL;
}

// Reads @count items of @bytes each, from the @index-th of the rank's @array on.
static bool read_items(RkInferior *inferior, const void *array, uint64_t index, void *items,
                       size_t bytes, size_t count)
{
    return inferior->backend->value->read_memory(inferior, NULL, (uintptr_t)array + index * bytes,
                                                 items, bytes * count);
}

RkHeapTablesState rk_heap_tables_read(RkInferior *inferior, RkHeapTables *tables)
{
    RkLibrary *library = find_library(inferior);
    if (!library) {
        return RK_HEAP_TABLES_ABSENT;
    }
    inferior->backend->inspect->read_symbols(inferior, library);
    uint64_t address = inferior->backend->inspect->find_address(inferior, RK_HEAP_SYMBOL);
    if (!address ||
        !read_items(inferior, (void *)(uintptr_t)address, 0, tables, sizeof *tables, 1) ||
        tables->version != RK_HEAP_LAYOUT_VERSION) {
        return RK_HEAP_TABLES_UNREADABLE;
    }
    return tables->sanitizers_free ? RK_HEAP_TABLES_ABSENT : RK_HEAP_TABLES_READ;
}

// Higher is better, and 0 is no fit. The memory of a returned block may be in another by now.
static int rate_fit(const RkHeapBlock *block, uint64_t address)
{
    uint64_t offset = address - block->address;
    if (!block->address || offset + RK_HEAP_ZONE_BYTES >= block->size + 2 * RK_HEAP_ZONE_BYTES) {
        return 0;
    }
    return (block->is_returned ? 1 : 3) + (offset <= block->size);
}

bool rk_heap_tables_find_block(RkInferior *inferior, const RkHeapTables *tables, uint64_t address,
                               RkHeapBlock *block)
{
    RkHeapShard shards[RK_HEAP_SHARDS];
    g_autofree RkHeapBlock *slots = g_new(RkHeapBlock, SLOTS_AT_ONCE);
    bool ok = read_items(inferior, tables->shards, 0, shards, sizeof *shards, RK_HEAP_SHARDS);
    *block = (RkHeapBlock){0};
    for (const RkHeapShard *shard = shards; ok && shard < shards + RK_HEAP_SHARDS; shard++) {
        ok = shard->n_slots <= MAX_SLOTS;
        for (uint64_t first = 0; ok && first < shard->n_slots; first += SLOTS_AT_ONCE) {
            size_t count = MIN(shard->n_slots - first, SLOTS_AT_ONCE);
            ok = read_items(inferior, shard->slots, first, slots, sizeof *slots, count);
            for (size_t i = 0; ok && i < count; i++) {
                *block =
                    rate_fit(&slots[i], address) > rate_fit(block, address) ? slots[i] : *block;
            }
        }
    }
    return ok && block->family <= RK_HEAP_NEW_ARRAY;
}

static char *read_text(RkInferior *inferior, const RkHeapTables *tables, uint32_t offset)
{
    char text[PATH_MAX];
    return read_items(inferior, tables->texts, offset, text, 1, sizeof text)
               ? g_strndup(text, sizeof text)
               : g_strdup("");
}

static void free_frame(gpointer frame)
{
    rk_schema_free(&rk_heap_frame_schema, frame);
}

GPtrArray *rk_heap_tables_read_site(RkInferior *inferior, const RkHeapTables *tables, uint32_t site)
{
    GPtrArray *frames = g_ptr_array_new_with_free_func(free_frame);
    RkHeapSite span;
    uint32_t numbers[RK_HEAP_MAX_FRAMES];
    bool ok =
        site && read_items(inferior, tables->sites, site, &span, sizeof span, 1) &&
        span.n_frames <= RK_HEAP_MAX_FRAMES &&
        read_items(inferior, tables->frames, span.first, numbers, sizeof *numbers, span.n_frames);
    RkHeapCode code;
    for (size_t i = 0; ok && i < span.n_frames &&
                       read_items(inferior, tables->codes, numbers[i], &code, sizeof code, 1);
         i++) {
        RkHeapFrame frame = {(int64_t)code.position, read_text(inferior, tables, code.file),
                             code.function ? read_text(inferior, tables, code.function) : NULL};
        g_ptr_array_add(frames, g_memdup2(&frame, sizeof frame));
    }
    return frames;
}

/* heap_tables.h: reads the blocks that librankle-heap.so has recorded in a stopped inferior. */
#pragma once

#include "node/backend/inferior.h"
#include "node/checkers/heap_records.h"

typedef enum {
    RK_HEAP_TABLES_ABSENT, /* The inferior lacks that library, or the library records nothing. */
    RK_HEAP_TABLES_UNREADABLE,
    RK_HEAP_TABLES_READ,
} RkHeapTablesState;

RkHeapTablesState rk_heap_tables_read(RkInferior *inferior, RkHeapTables *tables);

/**
 * Sets @block to the one that @address is in or just beside; its address is 0 if there is none.
 * Returns false if the tables cannot be read.
 */
bool rk_heap_tables_find_block(RkInferior *inferior, const RkHeapTables *tables, uint64_t address,
                               RkHeapBlock *block);

/** Returns the RkHeapFrames of @site, as far as they can be read. */
GPtrArray *rk_heap_tables_read_site(RkInferior *inferior, const RkHeapTables *tables,
                                    uint32_t site);

/* heap_tables.h: reads the blocks that librankle-heap.so has recorded in a stopped inferior. */
#pragma once

#include "node/backend/inferior.h"
#include "node/checkers/heap_records.h"

/** Tests whether @inferior has that library. */
bool rk_heap_tables_exist(const RkInferior *inferior);

bool rk_heap_tables_read(RkInferior *inferior, RkHeapTables *tables);

/**
 * Sets @block to the one that @address is in or just beside; its address is 0 if there is none.
 * Returns false if the tables cannot be read.
 */
bool rk_heap_tables_find_block(RkInferior *inferior, const RkHeapTables *tables, uint64_t address,
                               RkHeapBlock *block);

/** Returns the RkHeapFrames of @site, as far as they can be read. */
GPtrArray *rk_heap_tables_read_site(RkInferior *inferior, const RkHeapTables *tables,
                                    uint32_t site);

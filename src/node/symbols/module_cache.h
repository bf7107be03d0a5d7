/* module_cache.h: a node's modules, shared by all its processes. This is what makes ranks cheap. */
#pragma once

#include "node/symbols/module.h"

typedef struct RkModuleCache RkModuleCache;

/** @program, which may be NULL, is a file to try for a core's executable. */
RkModuleCache *rk_module_cache_new(const char *program);
void rk_module_cache_free(RkModuleCache *cache);

/** Has those modules opened anew whose file systems hang now, or did when they were opened. */
void rk_module_cache_review(RkModuleCache *cache);

/**
 * Returns the module that has code at @pc in @snapshot, and that code's address in it; or NULL if
 * no file is mapped there. The cache owns the module.
 */
RkModule *rk_module_cache_locate(RkModuleCache *cache, const RkSnapshot *snapshot, uint64_t pc,
                                 uint64_t *address);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkModuleCache, rk_module_cache_free)

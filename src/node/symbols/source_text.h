/* source_text.h: lines of the user's source files. */
#pragma once

#include "common/model/frame.h"

#include <sys/types.h>

/** Copying a built tree gives its files new times, in any order. */
#define RK_COPY_SLACK_US (2 * G_TIME_SPAN_SECOND)

typedef struct RkSourceCache RkSourceCache;

RkSourceCache *rk_source_cache_new(void);
void rk_source_cache_free(RkSourceCache *cache);

/** Returns the text of the interned @path, which @cache owns; or NULL. */
const char *rk_source_cache_read(RkSourceCache *cache, const char *path, pid_t tid);

/**
 * Returns a place to remember the true line of @frame, which a module owns; see call_line.h. It
 * holds -1 at first.
 */
int64_t *rk_source_cache_true_line(RkSourceCache *cache, const RkFrame *frame);

/**
 * Sets @frame's source from its file, as process @tid sees it if that is not 0.
 *
 * Returns: false if the file was written after @built_us. Its lines may have moved, so none is set.
 */
bool rk_source_cache_fill(RkSourceCache *cache, RkFrame *frame, pid_t tid, int64_t built_us);

/* transfers.h: reading, writing and seeking, for descriptors and for streams alike. */
#pragma once

#include "rank/replay/system/call.h"

#include <sys/uio.h>

#pragma GCC visibility push(hidden)

/** Stops a replay in which another thread than the first takes data from the stand-in @fd. */
void rk_read_refuse_in_thread(const RkCall *call, int fd);

/** Logs or replays a read from @fd that has given @result. Returns that. */
ssize_t rk_read_exchange(const RkCall *call, int fd, ssize_t result, const struct iovec *pieces,
                         int count);

/** The same for a seek. */
off_t rk_seek_exchange(const RkCall *call, int fd, off_t result);

/** Makes the real write. It gets the @data of rk_write(). */
typedef ssize_t (*RkRealWrite)(void *data);

/** Writes @size bytes to @fd. Only a write that fails is logged, so a rebuilt program may write
 * more. */
ssize_t rk_write(int fd, size_t size, RkRealWrite real, void *data);

#pragma GCC visibility pop

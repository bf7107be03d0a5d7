/* traceback.h: reads the exceptions that a Python rank sends with RK_LINK_RAISE.
 *
 * The results are lists of RkStack with no ranks, in the order of the records. They may be empty.
 */
#pragma once

#include "common/model/stack.h"

#include <sys/types.h>

/** Reads the file that has come with the message. */
GPtrArray *rk_tracebacks_read(int fd);

/** Reads all that the process @pid has sent, from the copy in its RkPythonHook at @hook. */
GPtrArray *rk_tracebacks_read_kept(pid_t pid, uint64_t hook);

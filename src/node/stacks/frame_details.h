/* frame_details.h: what is added to native frames, whether Rankle has unwound them or a debugger
 * has: Python's frames, the lines of source, and which frames are the user's. */
#pragma once

#include "node/symbols/source_text.h"

/** Tests whether all code in the library @path is glue: an extension of Python's standard library.
 */
bool rk_path_is_python_glue(const char *path);

/** Tests whether @frame has a line, and is neither glue nor in a runtime. */
bool rk_frame_is_users_line(const RkFrame *frame);

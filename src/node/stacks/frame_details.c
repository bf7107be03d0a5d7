#include "node/stacks/frame_details.h"

#include "node/runtimes/frame_roles.h"

#include <string.h>

bool rk_path_is_python_glue(const char *path)
{
    return path && strstr(path, "/lib-dynload/");
}

bool rk_frame_is_users_line(const RkFrame *frame)
{
    return frame->line && !rk_frame_is_runtime(frame);
}

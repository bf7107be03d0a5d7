#include "front_end/render/task_text.h"

#include "common/base/text.h"

const char *rk_task_describe_state(RkTaskState state, const char *awaited)
{
    return awaited                        ? rk_text_intern_printf("awaits %s", awaited)
           : state == RK_TASK_READY       ? rk_text_intern("ready to run")
           : state == RK_TASK_RUNNING     ? rk_text_intern("running")
           : state == RK_TASK_NOT_STARTED ? rk_text_intern("not started")
                                          : NULL;
}

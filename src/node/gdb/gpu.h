/* gpu.h: old forms of backend/gpu.h and control/gpu_threads.h. */
#pragma once

#include "common/base/text.h"
#include "front_end/render/inspect_text.h"
#include "node/backend/gpu.h"
#include "node/control/gpu_threads.h"

static inline const char *rk_gpu_describe_focus(const RkInferior *inferior)
{
    return inferior->gpu.block
               ? rk_text_intern_printf("block %s, thread %s", inferior->gpu.block,
                                       inferior->gpu.thread ? inferior->gpu.thread : "?")
               : NULL;
}

static inline const char *rk_gpu_explain_stop(RkInferior *inferior, const char *reason)
{
    g_autoptr(GString) text = g_string_new(NULL);
    rk_gpu_advice_append(
        text, rk_gpu_advise_on_stop(inferior, rk_text_matches(reason, "SIGSEGV* SIGBUS*")));
    return text->len ? rk_text_intern(text->str + 1) : NULL;
}

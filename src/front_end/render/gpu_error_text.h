/* gpu_error_text.h: words the causes that are errors of CUDA or HIP. */
#pragma once

#include "front_end/render/cause_text.h"

void rk_word_gpu_error(const RkCause *cause, RkCauseWords *words);

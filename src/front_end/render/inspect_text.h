/* inspect_text.h: the words for the answers of inspect_messages.h, and for their parts. */
#pragma once

#include "common/protocol/inspect_messages.h"

/** Appends "relax at heat.c:37", and on another line the source, if @place has that. */
void rk_place_append(GString *text, const RkPlace *place);

/** Appends "block 12, thread 22". @focus must be on a GPU. */
void rk_gpu_focus_append(GString *text, const RkGpuFocus *focus);

/** Appends a line break and where a warp has stopped after its fault, unless @place is NULL. */
void rk_warp_place_append(GString *text, const RkPlace *place);

/** Appends a line break and a sentence, or nothing for RK_GPU_ADVICE_NONE. */
void rk_gpu_advice_append(GString *text, RkGpuAdvice advice);

/** Returns the name of the frame at @index, such as "main" or "exchange, in MPI_Recv". */
char *rk_frame_list_label(const RkFrameList *list, size_t index);

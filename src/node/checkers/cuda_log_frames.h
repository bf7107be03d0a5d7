/* cuda_log_frames.h: the frames in a log of compute-sanitizer, whose form has changed often. */
#pragma once

#include "common/model/frame.h"

/** It keeps the frames that it has read, since a log has few different ones. */
typedef struct RkCudaFrameParser RkCudaFrameParser;

RkCudaFrameParser *rk_cuda_frame_parser_new(void);
void rk_cuda_frame_parser_free(RkCudaFrameParser *parser);

/**
 * Reads the @text after "at" or "Device Frame:". Whatever it lacks is NULL or 0 in the frame. A C++
 * function keeps its signature, and is spelled as GCC's demangler would.
 */
RkFrame rk_cuda_frame_parse_device(RkCudaFrameParser *parser, const char *text);

/**
 * Reads the @text after "Host Frame:". *@is_old starts as false for each stack, and is set once a
 * frame has the form of cuda-memcheck, in which a bare word is a module and no function.
 */
RkFrame rk_cuda_frame_parse_host(RkCudaFrameParser *parser, const char *text, bool *is_old);

/** Adds to a host's @frame the module or source line of a following line, "in @text". */
void rk_cuda_frame_continue(RkCudaFrameParser *parser, RkFrame *frame, const char *text);

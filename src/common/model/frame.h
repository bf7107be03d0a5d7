/* frame.h: one frame of a stack. Strings are interned (common/base/text.h), and NULL when unknown.
 */
#pragma once

#include "common/model/json_fields.h"

typedef struct {
    const char *function;
    const char *file;
    const char *module;   /* The executable's or library's name, without its folder. */
    const char *language; /* "c", "c++", "fortran", "python", "cuda" or "hip". */
    const char *source;   /* The text of the line, for the user's own code. */
    const char *locals;   /* A line "name=value" for each of its simple variables. */
    /* A line "name=checksum" for each of those that is cut short. The checksum ends in "?" if some
     * of the value was not read. */
    const char *checksums;
    uint64_t address; /* Only where the function or the line is lost. Within the module, if any. */
    uint32_t line;
    uint32_t repeats; /* If not 0, the @period frames from this one on repeat that many times. */
    uint32_t period;
    uint32_t omitted; /* If not 0, this is no frame but stands for that many. */
    bool inlined;     /* Inlined into the frame before it. */
    bool signal;      /* The kernel's call of a signal handler. */
    bool guessed;     /* Found without unwind tables, so it may be wrong. */
    bool unwinding;   /* A destructor that runs because a C++ exception was thrown. */
    bool glue;        /* It only carries a call from one language or layer to another. */
} RkFrame;

extern const RkField rk_frame_fields[];

/** Returns an empty array of RkFrame. Frames run outermost first. */
GArray *rk_frames_new(void);

static inline RkFrame *rk_frames_at(const GArray *frames, size_t index)
{
    return &g_array_index(frames, RkFrame, index);
}

/** Sets the locals and checksums of @frame from @lines, which may be NULL. Each is "name=value",
 * and for a value that is cut short a tab and its checksum follow. */
void rk_frame_set_locals(RkFrame *frame, const char *lines);

/** Appends such a tab and checksum to @value. */
void rk_frame_append_checksum(GString *value, GChecksum *checksum, bool is_partial);

/** Tests whether @frame has a line, or a file in which its line could not be found. */
bool rk_frame_is_in_source(const RkFrame *frame);

bool rk_frame_is_python(const RkFrame *frame);

/** Tests whether @frame is Python code of the standard library or an installed package. */
bool rk_frame_is_python_library(const RkFrame *frame);

/** Tests whether two frames are the same place in the code. */
bool rk_frame_same_place(const RkFrame *a, const RkFrame *b);
/** Hashes what rk_frame_same_place() compares. */
guint rk_frame_hash(const RkFrame *frame);

/** Tests whether two arrays hold the same places, equally often and with the same variables. */
bool rk_frames_equal(const GArray *a, const GArray *b);

/**
 * Replaces each run of a repeating group of frames by one group with a count, which has the
 * variables of the outermost. Groups that are folded already stay as they are.
 */
void rk_frames_fold_recursion(GArray *frames);

/**
 * Keeps a very deep stack to a size that merges and renders promptly: past 1,024 frames recursion
 * is folded, and if over 4,096 remain, one marker stands for the middle.
 */
void rk_frames_limit_depth(GArray *frames);

/** Returns "halo.c:31", or "solve.f90 (line unknown, 0x12bf)"; NULL if it has no file. */
char *rk_frame_format_line(const RkFrame *frame);

/* line_calls.h: the calls on the line where an inferior is stopped, read from its source. */
#pragma once

#include "node/control/native_frames.h"
#include "node/symbols/statement.h"

/** Reads the statement at @place, a frame of @inferior. */
RkStatement rk_calls_read(const RkInferior *inferior, const RkFrame *place);

/** Answers with the calls on the selected line. */
void rk_calls_list(RkInferior *inferior, RkAnswers *answers);

/**
 * Tests whether the next call instruction after @address, which is at @place, belongs to
 * @statement in the same file. A compiler puts instructions of other lines before it.
 */
bool rk_call_is_ahead(RkInferior *inferior, uint64_t address, const RkFrame *place,
                      const RkStatement *statement);

/**
 * Tests whether @place, the frame at @address, is in a function that a macro on its line defines,
 * as the wrapper by which a framework exports a function.
 */
bool rk_calls_is_in_macro_function(RkInferior *inferior, const RkFrame *place, uint64_t address);

/** The one call that `step NAME` is to enter. Texts are interned. */
typedef struct {
    const char *name;     /* NULL for any. */
    const char *pointee;  /* The function that a pointer of that name holds, or NULL. */
    bool is_written;      /* The statement has a call of that name. */
    bool is_object;       /* The name is that of a function object. */
    uint64_t address;     /* Of that object, or 0. */
    bool has_other_calls; /* In the same statement. */
    bool is_doubtful;     /* One of the other calls may have been mistaken for this one. */
} RkCallChoice;

/** Tests whether @statement has one call only, and that is of @name. */
bool rk_call_is_alone(const RkStatement *statement, const char *name);

/** Tests whether @name is written in the selected statement, or is a function at all. */
bool rk_call_may_be_meant(RkInferior *inferior, const char *name);

/** Finds out what @name stands for in @statement, the selected frame's. */
RkCallChoice rk_call_choose(RkInferior *inferior, const RkStatement *statement, const char *name);

/** Tests whether @frame is that of the chosen call. Sets whether @choice is doubtful. */
bool rk_call_choice_matches(RkCallChoice *choice, const RkNativeFrame *frame);

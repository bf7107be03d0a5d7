/* line_calls.h: the calls on the line where an inferior stands. */
#pragma once

#include "node/gdb/gdb_pool.h"
#include "node/symbols/statement.h"

/** Reads the statement at @place, a frame of @inferior. */
RkStatement rk_calls_read(const RkInferior *inferior, const RkFrame *place);

/** Answers with the calls on each of the stopped @inferiors' selected line. */
void rk_calls_list(const GPtrArray *inferiors, RkAnswers *answers);

/**
 * Tests whether the next call after @address is one of @statement, in @file. An optimiser puts
 * instructions of other lines before it.
 */
bool rk_call_is_ahead(RkInferior *inferior, uint64_t address, const char *file,
                      const RkStatement *statement);

/** The one call that `step NAME` is to enter. Texts are interned. */
typedef struct {
    const char *name;    /* NULL for any. */
    const char *pointee; /* The function that a pointer of that name holds, or NULL. */
    bool is_object;      /* The name is that of a function object. */
    uint64_t address;    /* Of that object, or 0. */
    bool has_rivals;     /* The statement has other calls. */
    bool is_doubtful;    /* One of those may have been taken for it. */
} RkCallChoice;

/** Tests whether @name is written in the selected statement, or is a function at all. */
bool rk_call_may_be_meant(RkInferior *inferior, const char *name);

/** Finds out what @name stands for in @statement, the selected frame's. */
RkCallChoice rk_call_choose(RkInferior *inferior, const RkStatement *statement, const char *name);

/** Tests whether @choice is the call of gdb's @frame, whose arguments may be missing. */
bool rk_call_is_chosen(RkCallChoice *choice, const json_t *frame);

/**
 * Says that the function at @level of gdb's @frames gives work to another thread, and offers a
 * breakpoint from what its callers up to @last_level have written. Interned.
 */
const char *rk_call_explain_handoff(RkInferior *inferior, const json_t *frames, size_t level,
                                    size_t last_level);

/* operand_text.h: shows an operand. A value of a built-in type looks as in Python. Of any other the
 * class and the stored attributes are shown, since its __repr__ cannot run. */
#pragma once

#include "node/python_memory/operand.h"

typedef struct {
    char *text;
    bool tells_all; /* Equal texts that have this show equal values. */
} RkOperandText;

/** A text of over @max_bytes is cut, and ends in "…". It does not make @reading fail. */
RkOperandText rk_operand_show(const RkHeapReading *reading, RkOperand operand, size_t max_bytes);

static inline void rk_operand_text_clear(RkOperandText *shown)
{
    g_free(shown->text);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkOperandText, rk_operand_text_clear)

/** With this for @max_bytes, arrays show all their elements too. */
#define RK_WHOLE_TEXT_BYTES (1 << 27)

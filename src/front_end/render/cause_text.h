/* cause_text.h: puts a cause's facts into words. */
#pragma once

#include "common/model/verdict.h"

/** What is said of a cause. */
typedef struct {
    GString *sentence;  /* For the summary. It begins in lower case, and has no last full stop. */
    const char *advice; /* Whole sentences, or NULL. Never freed. */
    RkVerdict *verdict; /* Only to add the lines that explain the cause to its details. */
} RkCauseWords;

/** How the causes whose facts have @schema are worded. */
typedef struct {
    const RkSchema *schema;
    void (*word)(const RkCause *cause, RkCauseWords *words);
} RkCauseWording;

/** Fills @words. A cause that has no wording of its own leaves them as they are. */
void rk_cause_word(const RkCause *cause, RkCauseWords *words);

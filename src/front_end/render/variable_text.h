/* variable_text.h: the values that one variable has in many ranks, on one line. */
#pragma once

#include "common/protocol/answers.h"

typedef struct {
    char *text;       /* "5", "[0-2] 5  [3] 7", or a summary of many numbers. */
    bool is_abridged; /* It leaves out some ranks' values, and is no such summary. */
} RkVariableText;

/** The caller frees the text. With @has_sparkline, a summary ends in one. */
RkVariableText rk_variable_text_new(const RkAnswers *values, bool has_sparkline);

/** Tests whether there are @values, and they all read the same. */
bool rk_values_are_uniform(const RkAnswers *values);

/** Names the ranks of @value, which is one of @values: "ranks 0-3", or "rank 2 of $a". */
char *rk_value_name_ranks(const RkAnswers *values, const RkAnswer *value);

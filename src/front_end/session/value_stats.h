/* value_stats.h: how a number differs from rank to rank. */
#pragma once

#include "common/protocol/answers.h"

/**
 * Returns minimum, maximum, NaNs, outliers and a sparkline if @values are many different numbers;
 * else NULL.
 */
char *rk_summarise_numbers(const RkAnswers *values, bool names_apps);

/** Of some neighbouring ranks. Both are NaN if one of them has no finite number. */
typedef struct {
    double low, high;
} RkColumn;

/** Returns the RkColumns of a sparkline; none unless @values are numbers. */
GArray *rk_value_stats_columns(const RkAnswers *values);

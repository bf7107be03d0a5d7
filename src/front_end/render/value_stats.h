/* value_stats.h: how a number differs from rank to rank.
 *
 * An answer counts as a number if it is an RkValue of that kind, or if gdb has printed only one. */
#pragma once

#include "common/protocol/answers.h"

/** Returns minimum, maximum, NaNs and outliers if @values are many different numbers; else NULL. */
char *rk_value_stats_describe(const RkAnswers *values, bool names_apps);

/** The same with a sparkline on a second line. */
char *rk_summarise_numbers(const RkAnswers *values, bool names_apps);

/** The range of some neighbouring ranks' numbers. Both are NaN if one of those is not finite. */
typedef struct {
    double low, high;
} RkColumn;

/** Returns the RkColumns of a sparkline; none unless @values are numbers. */
GArray *rk_value_stats_columns(const RkAnswers *values);

/* array_results.h: computes a function of an array, and hands its result to gdb. */
#pragma once

#include "node/arrays/reduction.h"
#include "node/gdb/expression_site.h"

/** As rk_reduce(). Returns an expression for the result, or NULL if the site's query has failed. */
const char *rk_array_result_compute(RkExpressionSite *site, RkReduction reduction,
                                    RkElementwise *values, RkElementwise *mask);

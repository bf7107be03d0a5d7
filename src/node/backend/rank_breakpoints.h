/* rank_breakpoints.h: an old form, for fields of RkInferior that are no longer used. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef char RkCorrectedLocation;
#define rk_rank_breakpoints_new() g_array_new(false, false, 1)

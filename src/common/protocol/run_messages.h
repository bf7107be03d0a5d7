/* run_messages.h: requests and answers about resuming, stopping and ending ranks. */
#pragma once

#include "common/model/schema.h"

/** The schemas of the answers above, ending in NULL. */
extern const RkSchema *const rk_run_answers[];

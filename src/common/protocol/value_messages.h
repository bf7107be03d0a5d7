/* value_messages.h: requests and answers about expressions, variables and memory. */
#pragma once

#include "common/model/schema.h"

/** The schemas of the answers above, ending in NULL. */
extern const RkSchema *const rk_value_answers[];

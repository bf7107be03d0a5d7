/* value_stats.h: has moved to render/. */
#pragma once

#include "front_end/render/value_stats.h"

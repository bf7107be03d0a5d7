/* compare_commands.h: has moved to commands/. */
#pragma once

#include "front_end/commands/compare_commands.h"

#include "front_end/commands/breakpoint_commands.h"

#include "front_end/commands/shell_commands.h"

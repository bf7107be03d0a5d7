#include "front_end/commands/gdb_commands.h"

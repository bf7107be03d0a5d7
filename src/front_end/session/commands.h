#include "front_end/commands/command_list.h"
#include "front_end/commands/completion.h"
#include "front_end/commands/interpreter.h"

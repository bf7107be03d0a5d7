#include "front_end/session/without_process.h"

#include "common/base/text.h"
#include "node/gdb/command_blocks.h"
#include "node/gdb/command_table.h"

#include <string.h>

// What is passed over: a format, a variable, a number, a word of a cast, a Fortran operator, and a
// star that multiplies.
#define HARMLESS                                                                                   \
    "(?:^/\\w+|(?:\\$[\\w$]*|\\d[\\w.]*|(?<=[\\w)])\\))\\s*\\*{0,2}|\\.[A-Za-z]+\\.|"              \
    "\\b(?:unsigned|signed|char|short|int|long|float|double|sizeof)\\b)(*SKIP)(*FAIL)|"

bool rk_expression_needs_no_process(const char *text)
{
    return !g_regex_match_simple(RK_SKIP_QUOTED HARMLESS "[A-Za-z_*[{@\\x80-\\xff]", text,
                                 G_REGEX_RAW, 0);
}

bool rk_command_needs_no_process(const char *line)
{
    RkGdbCommand command = rk_gdb_command_parse(line);
    for (const char *inner;
         command.kind == RK_GDB_WITH && (inner = strstr(command.arguments, " -- "));) {
        command = rk_gdb_command_parse(inner + strlen(" -- "));
    }
    return g_str_equal(command.name, "echo") || command.kind == RK_GDB_SHOW_CONVENIENCE ||
           command.kind == RK_GDB_SHOW_VALUES ||
           (rk_text_matches(command.name, "printf print output whatis init-if-undefined set*") &&
            command.kind <= RK_GDB_PRINT && rk_expression_needs_no_process(command.arguments));
}

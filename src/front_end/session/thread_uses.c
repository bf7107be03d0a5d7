#include "front_end/session/thread_uses.h"

#include "common/protocol/breakpoint_messages.h"
#include "common/protocol/command_messages.h"
#include "common/protocol/heap_messages.h"
#include "common/protocol/run_messages.h"
#include "common/protocol/value_messages.h"
#include "node/gdb/command_table.h"

static RkThreadUse find_use_of_line(const char *line)
{
    RkGdbCommand command = rk_gdb_command_parse(line);
    switch (command.kind) {
    case RK_GDB_SCRIPT:
    case RK_GDB_PLAIN:
    case RK_GDB_EXPRESSION:
    case RK_GDB_PRINT:
    case RK_GDB_FIND:
    case RK_GDB_EXAMINE:
    case RK_GDB_WITH:
    case RK_GDB_FRAME_APPLY:
        return RK_THREADS_EACH;
    case RK_GDB_LIST:
    case RK_GDB_SEARCH:
    case RK_GDB_INFO_LINE:
    case RK_GDB_INFO_SOURCE:
    case RK_GDB_WRITES_FILE:
    case RK_GDB_READS_FILE:
    case RK_GDB_RETURN:
    case RK_GDB_SELECTS:
        return RK_THREADS_SELECTED;
    default:
        return RK_THREADS_IGNORED;
    }
}

RkThreadUse rk_thread_use_of(const RkSchema *schema, const void *body)
{
    static const struct {
        const RkSchema *schema;
        RkThreadUse use;
    } uses[] = {
        {&rk_variable_request_schema, RK_THREADS_EACH},
        {&rk_frame_command_request_schema, RK_THREADS_EACH},
        {&rk_pointer_request_schema, RK_THREADS_EACH},
        {&rk_list_thread_frames_schema, RK_THREADS_EACH},
        {&rk_select_frame_schema, RK_THREADS_SELECTED},
        {&rk_list_source_schema, RK_THREADS_SELECTED},
        {&rk_values_request_schema, RK_THREADS_SELECTED},
        {&rk_shape_request_schema, RK_THREADS_SELECTED},
        // A global variable can be watched for a thread that has yet to begin.
        {&rk_add_watchpoint_schema, RK_THREADS_SELECTED_IF_ANY},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(uses); i++) {
        if (uses[i].schema == schema) {
            return uses[i].use;
        }
    }
    if (schema == &rk_pass_through_request_schema) {
        return find_use_of_line(((const RkPassThroughRequest *)body)->line);
    }
    if (schema == &rk_resume_schema && ((const RkResume *)body)->verb != RK_RESUME_CONTINUE) {
        return RK_THREADS_SELECTED;
    }
    if (schema == &rk_list_items_schema) {
        RkListTopic topic = ((const RkListItems *)body)->topic;
        return topic == RK_LIST_FRAMES || topic == RK_LIST_CALLS ? RK_THREADS_SELECTED
                                                                 : RK_THREADS_IGNORED;
    }
    return RK_THREADS_IGNORED;
}

#include "node/runtimes/mpich_message.h"

#include "common/base/text.h"
#include "node/runtimes/frame_roles.h"
#include "node/runtimes/mpi_constants.h"
#include "node/runtimes/printed_errors.h"

#include <stdlib.h>
#include <string.h>

enum {
    CLASS_MASK = 0x7f, // The bits of an error code that are its class.
};

// An error stack has a line "FUNCTION(LINE)...: TEXT" for each level, the innermost last.
const char *rk_mpi_message_shorten(const char *message)
{
    g_auto(GStrv) lines = g_strsplit(message, "\n", -1);
    for (size_t i = g_strv_length(lines); i-- > 0;) {
        char *heading_end = strstr(lines[i], ": ");
        char *text = g_strstrip(heading_end ? heading_end + strlen(": ") : lines[i]);
        if (*text && !g_str_has_suffix(text, ") failed")) {
            char *tail = strstr(text, ", error stack:");
            return rk_text_intern_printf("%.*s", (int)(tail ? (size_t)(tail - text) : strlen(text)),
                                         text);
        }
    }
    return NULL;
}

// Looks in @size bytes for "Abort(CODE) on node ...: Fatal error in ...".
static bool parse(const char *data, size_t size, RkFailureFacts *facts)
{
    static const char start[] = "Abort(", fatal[] = "Fatal error in ";
    const char *found = size ? memmem(data, size, start, strlen(start)) : NULL;
    g_autofree char *text = found ? g_strndup(found, size - (size_t)(found - data)) : NULL;
    const char *message = text ? strstr(text, fatal) : NULL;
    if (message) {
        long code = strtol(text + strlen(start), NULL, 10);
        facts->error_class = rk_mpi_name_error_class(RK_INTERFACE_MPICH, (int)code & CLASS_MASK);
        facts->message = rk_mpi_message_shorten(message);
    }
    return message != NULL;
}

// MPID_Abort() has the message in its frame. It prints that, and in MPICH 4.3 it then returns.
bool rk_mpich_message_read(const RkProcessView *view, const GArray *frames, RkFailureFacts *facts)
{
    bool has_aborted = false;
    for (size_t i = 0; i < frames->len; i++) {
        const RkMachineFrame *frame = &g_array_index(frames, RkMachineFrame, i);
        if (!frame->module || !rk_module_is_mpi_interface(rk_module_name(frame->module))) {
            continue;
        }
        has_aborted |= rk_text_matches(rk_machine_frame_function(frame), "MPIR_Err_return_*");
        uint64_t address;
        g_autoptr(GBytes) bytes = rk_process_view_read_frame(view, frames, i, &address);
        if (parse(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), facts)) {
            return true;
        }
    }
    g_autofree char *printed = has_aborted ? rk_printed_text_read(view) : NULL;
    return printed && parse(printed, strlen(printed), facts);
}

#include "node/stacks/traceback.h"

#include "common/base/text.h"
#include "node/runtimes/gpu_errors.h"
#include "node/symbols/secrets.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_BYTES = 1 << 24,
    MAX_MESSAGE_BYTES = 400,
    MAX_SEARCHED_BYTES = 16 * 1024,
};

static const char *take(const char **at, const char *end)
{
    const char *text = *at < end ? *at : NULL;
    *at += text ? strlen(text) + 1 : 0;
    return text;
}

// The job's output has the whole message. A GPU's error may be in a later line, as in NCCL's and a
// worker's, or in the messages of the exceptions that are this one's @causes.
static const char *summarise(const char *type, const char *message, const char *causes)
{
    size_t length = MIN(strcspn(message, "\n"), MAX_MESSAGE_BYTES);
    g_autofree char *head =
        g_strdup_printf("%.*s\n%.*s", MAX_SEARCHED_BYTES, message, MAX_SEARCHED_BYTES, causes);
    g_autofree char *error = rk_gpu_error_find_line(head, RK_SEARCH_EXCEPTION);
    bool adds_error = error && !g_str_has_prefix(message, error);
    return rk_text_intern_printf("%s%s%.*s%s%s%.*s", type, *message ? ": " : "", (int)length,
                                 message, message[length] || adds_error ? " …" : "",
                                 adds_error ? " " : "", adds_error ? MAX_MESSAGE_BYTES : 0,
                                 adds_error ? error : "");
}

RkStack *rk_traceback_read(int fd)
{
    off_t length = lseek(fd, 0, SEEK_END);
    size_t size = CLAMP(length, 0, MAX_BYTES);
    g_autofree char *bytes = g_malloc0(size + 1);
    ssize_t n_read = pread(fd, bytes, size, 0); // Not in MAX(), which would read twice.
    const char *at = bytes, *end = bytes + MAX(n_read, 0);
    const char *type = take(&at, end), *message = take(&at, end), *causes = take(&at, end);
    if (!causes || g_str_equal(type, "KeyboardInterrupt")) {
        return NULL;
    }
    RkStack *stack = rk_stack_new();
    stack->thread = rk_text_intern("main");
    stack->exception = summarise(type, message, causes);
    while (at < end) {
        const char *function = take(&at, end), *file = take(&at, end), *line = take(&at, end);
        const char *locals = take(&at, end);
        RkFrame frame = {rk_text_intern(function), rk_text_intern(file),
                         .locals = rk_locals_hide_secrets(locals),
                         .language = rk_text_intern("python"),
                         .line = line ? strtoul(line, NULL, 10) : 0};
        g_array_append_vals(stack->frames, &frame, line != NULL);
    }
    rk_frames_limit_depth(stack->frames);
    return stack;
}

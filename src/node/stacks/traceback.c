#include "node/stacks/traceback.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/rank_interface/python_hook.h"
#include "node/runtimes/gpu_errors.h"
#include "node/symbols/secrets.h"
#include "node/target/memory.h"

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

// @bytes has a zero byte after its @size.
static GPtrArray *parse(const char *bytes, size_t size)
{
    GPtrArray *stacks = g_ptr_array_new_with_free_func((GDestroyNotify)rk_stack_free);
    RkStack *stack = NULL;
    for (const char *at = bytes, *end = bytes + size; at < end;) {
        const char *kind = take(&at, end), *name = take(&at, end), *second = take(&at, end);
        const char *third = take(&at, end), *last = take(&at, end);
        if (last && !g_str_equal(kind, "frame")) {
            g_ptr_array_add(stacks, stack = rk_stack_new());
            stack->thread = rk_text_intern(!*name                      ? "main"
                                           : g_str_equal(name, "main") ? "thread"
                                                                       : name);
            stack->exception = summarise(second, third, last);
            stack->handled = g_str_equal(kind, "handled");
        } else if (third && stack) {
            RkFrame frame = {rk_text_intern(name), rk_text_intern(second),
                             .language = rk_text_intern("python"),
                             .line = strtoul(third, NULL, 10)};
            g_autofree char *locals = rk_locals_hide_secrets(last);
            rk_frame_set_locals(&frame, locals);
            g_array_append_val(stack->frames, frame);
        }
    }
    RK_FOREACH (RkStack, each, stacks) {
        rk_frames_limit_depth(each->frames);
    }
    return stacks;
}

GPtrArray *rk_tracebacks_read(int fd)
{
    off_t length = lseek(fd, 0, SEEK_END);
    size_t size = CLAMP(length, 0, MAX_BYTES);
    g_autofree char *bytes = g_malloc0(size + 1);
    ssize_t n_read = pread(fd, bytes, size, 0); // Not in MAX(), which would read twice.
    return parse(bytes, MAX(n_read, 0));
}

GPtrArray *rk_tracebacks_read_kept(pid_t pid, uint64_t hook)
{
    uint64_t place[2] = {0};
    bool has_hook = hook && rk_memory_read_once(pid, hook + offsetof(RkPythonHook, tracebacks),
                                                place, sizeof place);
    size_t size = has_hook ? MIN(place[1], MAX_BYTES) : 0;
    g_autofree char *bytes = g_malloc0(size + 1);
    return parse(bytes, size && rk_memory_read_once(pid, place[0], bytes, size) ? size : 0);
}

/* heap.c: puts Rankle's own checker of the heap, src/rank/heap, before a rank's allocator. */
#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/rank_interface/check_link.h"
#include "common/rank_interface/heap_layout.h"
#include "node/checkers/checker.h"
#include "node/checkers/heap_log.h"
#include "node/doctor/linkage.h"

#include <string.h>

// The position of an option in its row is its value in RK_HEAP_OPTIONS_VARIABLE.
static const char *const options[][4] = {
    {"guard=auto", "guard=all", "guard=none"},
    {"edge=end", "edge=exact", "edge=start"},
};

static bool parse_option(const char *word, char *digits)
{
    for (size_t row = 0; row < G_N_ELEMENTS(options); row++) {
        for (size_t i = 0; options[row][i]; i++) {
            if (g_str_equal(word, options[row][i])) {
                digits[row] = (char)('0' + i);
                return true;
            }
        }
    }
    return false;
}

static bool parse(char **tool_args, char *digits, GError **error)
{
    for (char **word = tool_args; *word; word++) {
        if (!parse_option(*word, digits)) {
            return rk_fail(
                error, RK_ERROR_USAGE,
                "--tool-args: heap has no option '%s'; it takes guard=auto, all or none, "
                "and edge=end, exact or start",
                *word);
        }
    }
    return true;
}

static bool accepts(char **tool_args, GError **error)
{
    return parse(tool_args, (char[]){"00"}, error);
}

static void prepare(const RkChecker *checker G_GNUC_UNUSED, RkCheckStart *start)
{
    char digits[] = "00";
    parse(start->tool_args, digits, NULL);
    rk_check_start_preload(start, RK_HEAP_LIBRARY);
    start->environment =
        g_environ_setenv(start->environment, RK_HEAP_OPTIONS_VARIABLE, digits, true);
}

static bool admits(const RkChecker *checker G_GNUC_UNUSED, const GPtrArray *files,
                   const char **caveat G_GNUC_UNUSED, GError **error)
{
    const char *program = files->pdata[0], *name = rk_text_basename(program);
    RK_FOREACH (const char, path, files) {
        if (rk_text_matches(rk_text_basename(path), "libasan.* libtsan.* liblsan.*") ||
            (path == program && rk_file_find_symbol(path, "__asan_init __tsan_init __msan_init"))) {
            return rk_fail(error, RK_ERROR_USAGE,
                           "%s is built with a sanitizer, which has its own allocator; check it "
                           "with that tool, or build it without -fsanitize",
                           name);
        }
    }
    g_autoptr(GArray) own = rk_file_list_exports(program, "malloc");
    return own->len == 0 ||
           rk_fail(error, RK_ERROR_USAGE,
                   "%s has a malloc() of its own, which heap cannot replace; link it without that "
                   "allocator, or with the allocator's shared library",
                   name);
}

const RkCheckerFamily rk_family_heap = {
    .prepare = prepare,
    .accepts = accepts,
    .admits = admits,
    .log = &rk_log_heap,
    .silence =
        "the checker's library did not start in it, or could not write to the folder of --dir"};

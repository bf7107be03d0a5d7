#include "node/doctor/causes.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

#include <string.h>

#define BUILD_WITH_LINES                                                                           \
    "with -g, and do not strip it. gcc, clang: -g. CMake: -DCMAKE_BUILD_TYPE=RelWithDebInfo. "     \
    "setuptools: CFLAGS=-g CXXFLAGS=-g pip install . nvcc: -g -G."

enum {
    MAX_NAMED_FILES = 5,
};

void rk_cause_add(GArray *findings, const char *kind, const RkBinary *binary, const char *remedy,
                  const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    RkFinding finding = {rk_text_intern("doctor"), rk_text_intern(kind), rk_text_intern(message),
                         rk_text_intern(remedy), binary ? rk_text_intern(binary->path) : NULL};
    RK_FOREACH_VALUE (const RkFinding, known, findings) {
        if (known->message == finding.message) {
            return;
        }
    }
    g_array_append_val(findings, finding);
}

static char *name_bare_files(const RkBinary *binary)
{
    GString *names = g_string_new(NULL);
    const GPtrArray *files = binary->bare_files;
    for (size_t i = 0; i < MIN(files->len, MAX_NAMED_FILES); i++) {
        g_string_append_printf(names, "%s%s", i ? ", " : "", (const char *)files->pdata[i]);
    }
    if (files->len > MAX_NAMED_FILES) {
        g_string_append_printf(names, " and %u more", files->len - MAX_NAMED_FILES);
    }
    return g_string_free(names, false);
}

const char *rk_remedy_for_no_lines(const RkBinary *binary)
{
    return rk_program_is_systems(binary->path)
               ? "Install the system's debug package for it (on Debian, PACKAGE-dbgsym), or build "
                 "your own copy with -g."
               : "Rebuild it " BUILD_WITH_LINES;
}

void rk_cause_no_lines(GArray *findings, const RkBinary *binary, const char *what)
{
    g_autofree char *files = name_bare_files(binary);
    if (binary->problem) {
        rk_cause_add(findings, "unreadable-debug-info", binary, NULL, "%s.", binary->problem);
    } else if (binary->units->len == 0) {
        rk_cause_add(findings, "no-line-tables", binary, rk_remedy_for_no_lines(binary),
                     "%s%s%s%s has no line tables.", what ? what : "", what ? " is in " : "",
                     binary->path, what ? ", which" : "");
    } else {
        rk_cause_add(findings, "partial-line-tables", binary, "Compile all of it " BUILD_WITH_LINES,
                     "%s has line tables for only some of its files, and not for %s.", binary->path,
                     what ? what : files);
    }
}

void rk_cause_stale(GArray *findings, const RkBinary *binary, const char *file, size_t n_more)
{
    g_autofree char *more = g_strdup_printf(" and %zu more source files are", n_more);
    rk_cause_add(findings, "stale-source", binary,
                 "Build it again, as with `make`, `cmake --build build` or `pip install .`",
                 "%s%s newer than %s, so its line numbers may be wrong.", file,
                 n_more ? more : " is", binary->path);
}

void rk_cause_no_device_lines(GArray *findings, const RkBinary *binary, const char *file)
{
    rk_cause_add(findings, "no-device-lines", binary,
                 "Rebuild with `nvcc -G` to stop in kernels, or `nvcc -lineinfo` for their lines "
                 "at full speed. CMake: -DCMAKE_CUDA_FLAGS=-G.",
                 "The CUDA code of %s was built with neither -G nor -lineinfo.",
                 file ? file : binary->path);
}

static bool are_same_build(const RkBinary *a, const RkBinary *b)
{
    const unsigned char *one, *other;
    int size = dwfl_module_build_id(a->module, &one, &(GElf_Addr){0});
    return a == b ||
           (size > 0 && size == dwfl_module_build_id(b->module, &other, &(GElf_Addr){0}) &&
            memcmp(one, other, size) == 0 && a->units->len == b->units->len);
}

bool rk_cause_other_copy(GArray *findings, const RkBinary *loaded, const GPtrArray *others)
{
    size_t stem = strcspn(loaded->name, ".") + 1;
    RK_FOREACH (const RkBinary, built, others) {
        if (strncmp(built->name, loaded->name, stem) != 0 || are_same_build(loaded, built) ||
            (built->modified_us < loaded->modified_us && built->units->len <= loaded->units->len)) {
            continue;
        }
        g_autofree char *folder = g_path_get_dirname(built->path), *quoted = g_shell_quote(folder);
        g_autofree char *remedy = g_strdup_printf(
            "Install it again, or have it found first: %s=%s",
            g_str_has_prefix(built->name, "lib") ? "LD_LIBRARY_PATH" : "PYTHONPATH", quoted);
        rk_cause_add(findings, "other-copy", loaded, remedy,
                     "The copy that is loaded is %s, not the one that was built as %s.",
                     loaded->path, built->path);
        return true;
    }
    return false;
}

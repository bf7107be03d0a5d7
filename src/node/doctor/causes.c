#include "node/doctor/causes.h"

#include "common/base/rooted_path.h"
#include "common/base/scoped.h"
#include "common/base/system_paths.h"
#include "common/base/text.h"

#include <string.h>

enum {
    MAX_NAMED_FILES = 5,
};

void rk_cause_add(GPtrArray *diagnostics, const RkBinary *binary, RkDiagnostic diagnostic)
{
    diagnostic.binary = rk_text_intern(rk_path_inside(binary->path));
    rk_diagnostics_add(diagnostics, &diagnostic);
}

void rk_cause_no_lines(GPtrArray *diagnostics, const RkBinary *binary, const char *subject)
{
    RkDiagnostic diagnostic = {RK_DIAGNOSTIC_PARTIAL_LINE_TABLES, .subject = (char *)subject};
    char *names[MAX_NAMED_FILES + 1] = {NULL};
    if (binary->problem) {
        diagnostic =
            (RkDiagnostic){RK_DIAGNOSTIC_UNREADABLE_DEBUG_INFO, .detail = (char *)binary->problem};
    } else if (binary->units->len == 0) {
        diagnostic.kind = RK_DIAGNOSTIC_NO_LINE_TABLES;
        diagnostic.is_system = rk_path_is_system_program(binary->path);
        diagnostic.is_installed = rk_binary_is_foreign(binary);
    } else if (!subject) {
        size_t count = MIN(binary->bare_files->len, MAX_NAMED_FILES);
        for (size_t i = 0; i < count; i++) {
            names[i] = binary->bare_files->pdata[i];
        }
        diagnostic.names = names;
        diagnostic.n_more = binary->bare_files->len - count;
    }
    rk_cause_add(diagnostics, binary, diagnostic);
}

static bool are_same_build(const RkBinary *a, const RkBinary *b)
{
    const unsigned char *one, *other;
    int size = dwfl_module_build_id(a->module, &one, &(GElf_Addr){0});
    return a == b ||
           (size > 0 && size == dwfl_module_build_id(b->module, &other, &(GElf_Addr){0}) &&
            memcmp(one, other, size) == 0 && a->units->len == b->units->len);
}

bool rk_cause_other_copy(GPtrArray *diagnostics, const RkBinary *loaded, const GPtrArray *others)
{
    size_t stem = strcspn(loaded->name, ".") + 1;
    RK_FOREACH (const RkBinary, built, others) {
        if (strncmp(built->name, loaded->name, stem) != 0 || are_same_build(loaded, built) ||
            (built->modified_us < loaded->modified_us && built->units->len <= loaded->units->len)) {
            continue;
        }
        rk_cause_add(
            diagnostics, loaded,
            (RkDiagnostic){RK_DIAGNOSTIC_OTHER_COPY, .other_binary = rk_text_intern(built->path)});
        return true;
    }
    return false;
}

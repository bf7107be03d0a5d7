#include "node/checkers/checker.h"

#include "common/base/error.h"

// --track-origins is needed, since only an unset value's origin tells the user's buffer from the
// padding in MPI's headers.
#define MEMCHECK "--leak-check=full --show-leak-kinds=definite --track-origins=yes"

// Open MPI unloads libraries that appear in its stacks, so their debug information is kept. DRD
// 3.19 fails an assertion with this option.
#define UNLOADED "--keep-debuginfo=yes"

// The driver's own log of errors repeats each failed call, and does not name it.
#define CUDA_MEMCHECK "--leak-check=full --report-api-errors=explicit"

static const RkChecker checkers[] = {
    {"memcheck", &rk_family_valgrind, "--tool=memcheck " MEMCHECK " " UNLOADED},
    {"helgrind", &rk_family_valgrind, "--tool=helgrind " UNLOADED},
    {"drd", &rk_family_valgrind, "--tool=drd"},
    {"asan", &rk_family_sanitizer, "", "address", "__asan_init"},
    {"lsan", &rk_family_sanitizer, "", "leak", "__lsan_do_leak_check __asan_init"},
    {"tsan", &rk_family_sanitizer, "", "thread", "__tsan_init"},
    {"ubsan", &rk_family_sanitizer, "", "undefined", "__ubsan_handle_*"},
    {"cuda-memcheck", &rk_family_compute_sanitizer, "--tool=memcheck " CUDA_MEMCHECK},
    {"racecheck", &rk_family_compute_sanitizer, "--tool=racecheck"},
    {"initcheck", &rk_family_compute_sanitizer, "--tool=initcheck"},
    {"synccheck", &rk_family_compute_sanitizer, "--tool=synccheck"},
    {"mpi", &rk_family_mpi},
    {"gpu-api", &rk_family_gpu_api},
    {"heap", &rk_family_heap},
    {"nan", &rk_family_nan},
};

const RkChecker *rk_checker_find(const char *name, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(checkers); i++) {
        if (g_strcmp0(name, checkers[i].name) == 0) {
            return &checkers[i];
        }
        g_string_append_printf(names, i ? ", %s" : "%s", checkers[i].name);
    }
    if (name) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE, "there is no tool '%s'; choose from %s", name,
                    names->str);
    } else {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE, "give --tool, with one of %s", names->str);
    }
    return NULL;
}

const RkLogFormat *rk_checker_recognise(const char *text, bool is_output)
{
    const RkLogFormat *tried = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(checkers); i++) {
        const RkLogFormat *format = checkers[i].family->log;
        if (format != tried && (format->is_in_output || !is_output) &&
            g_regex_match_simple(format->signature, text, G_REGEX_RAW | G_REGEX_MULTILINE, 0)) {
            return format;
        }
        tried = format;
    }
    return NULL;
}

bool rk_checker_is_installed(const RkChecker *checker, GError **error)
{
    const RkCheckerFamily *family = checker->family;
    g_autofree char *path = family->program ? g_find_program_in_path(family->program) : NULL;
    return !family->program || path ||
           rk_fail(error, RK_ERROR_USAGE, "%s needs %s, which is not in PATH; install %s",
                   checker->name, family->program, family->package);
}

/* sanitizer.c: sets up a rank that was built with one of GCC's or Clang's sanitizers. */
#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/rank_interface/check_link.h"
#include "node/checkers/checker.h"
#include "node/checkers/program_files.h"
#include "node/doctor/linkage.h"
#include "node/launchers/launcher.h"

#include <string.h>

// exitcode=0, since a failing status for a leak would make the launcher kill ranks that are still
// checking. The fast unwinder is off, since it stops inside MPI, and then a leak's owner is
// unknown.
#define COMMON "exitcode=0:abort_on_error=1:print_suppressions=0:fast_unwind_on_malloc=0"

// One build may have several sanitizers, and which variable wins varies. So all are set.
static const struct {
    const char *variable, *options;
} runtimes[] = {
    {"ASAN_OPTIONS", COMMON ":verify_asan_link_order=0:halt_on_error=0:print_legend=0"},
    {"LSAN_OPTIONS", COMMON},
    {"TSAN_OPTIONS", COMMON},
    {"UBSAN_OPTIONS", COMMON ":print_stacktrace=1:report_error_type=1:print_summary=1"},
};

static void prepare(const RkChecker *checker, RkCheckStart *start)
{
    g_autofree char *log = g_strconcat(start->stem, ".log", NULL);
    g_autofree char *tool_args = g_strjoinv(":", start->tool_args);
    char quote = strchr(log, '"') ? '\'' : '"';
    for (size_t i = 0; i < G_N_ELEMENTS(runtimes); i++) {
        const char *own = g_environ_getenv(start->environment, runtimes[i].variable);
        g_autofree char *value =
            g_strdup_printf("%s:%s:%s:log_path=%c%s%c:log_exe_name=0:color=never:"
                            "stack_trace_format='    #%%n %%p in %%f %%S (%%m+%%o)'",
                            runtimes[i].options, own ? own : "", tool_args, quote, log, quote);
        start->environment =
            g_environ_setenv(start->environment, runtimes[i].variable, value, true);
    }
    start->environment = g_environ_setenv(start->environment, RK_CHECK_LOG_VARIABLE, log, true);
    start->environment = g_environ_setenv(start->environment, "PYTHONMALLOC", "malloc", false);
    // UCX 1.13 patches the memory calls, on which GCC's TSan crashes.
    if (g_str_equal(checker->name, "tsan")) {
        start->environment = g_environ_setenv(start->environment, "UCX_MEM_EVENTS", "no", false);
        rk_check_start_preload(start, "librankle-openmp.so");
    }
}

static void exempt(RkCheckStart *start)
{
    start->environment =
        g_environ_setenv(start->environment, "LSAN_OPTIONS", "detect_leaks=0", true);
    start->environment =
        g_environ_setenv(start->environment, "TSAN_OPTIONS", "report_bugs=0", true);
}

static bool accepts(char **tool_args, GError **error)
{
    for (char **word = tool_args; *word; word++) {
        if (!g_regex_match_simple("^\\w+=", *word, G_REGEX_RAW, 0)) {
            return rk_fail(error, RK_ERROR_USAGE,
                           "--tool-args: '%s' is no sanitizer's option, such as detect_leaks=0",
                           *word);
        }
    }
    return rk_tool_args_avoid(tool_args, "log_path=*", error);
}

static bool admits(const RkChecker *checker, const GPtrArray *files,
                   const char **caveat G_GNUC_UNUSED, GError **error)
{
    RK_FOREACH (const char, file, files) {
        if (rk_file_find_symbol(file, checker->symbols) != RK_SYMBOL_ABSENT) {
            return true;
        }
    }
    const char *name = rk_text_basename(files->pdata[0]);
    if (rk_program_is_python(name)) {
        return rk_fail(error, RK_ERROR_USAGE,
                       "%s has no sanitizer; build your extensions with -g -fsanitize=%s, and add "
                       "$(gcc -print-file-name=lib%s.so) to LD_PRELOAD in a wrapper script",
                       name, checker->flag, checker->name);
    }
    return rk_fail(error, RK_ERROR_USAGE,
                   "%s was not built with %s; compile and link it with -g -fsanitize=%s", name,
                   checker->name, checker->flag);
}

const RkCheckerFamily rk_family_sanitizer = {
    .prepare = prepare,
    .exempt = exempt,
    .accepts = accepts,
    .admits = admits,
    .log = &rk_log_sanitizer,
};

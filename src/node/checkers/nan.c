/* nan.c: puts Rankle's own checker, src/rank/nan, into a rank. */
#include "common/base/error.h"
#include "common/rank_interface/nan_log.h"
#include "node/checkers/checker.h"

#include <string.h>

#define TRAPS_OPTION "traps="
#define DEFAULT_TRAPS "1000000"

static void prepare(const RkChecker *checker G_GNUC_UNUSED, RkCheckStart *start)
{
    const char *traps = DEFAULT_TRAPS;
    for (char **word = start->tool_args; *word; word++) {
        traps = *word + strlen(TRAPS_OPTION);
    }
    rk_check_start_preload(start, "librankle-nan.so");
    start->environment = g_environ_setenv(start->environment, RK_NAN_TRAPS_VARIABLE, traps, true);
}

static bool accepts(char **tool_args, GError **error)
{
    for (char **word = tool_args; *word; word++) {
        if (!g_regex_match_simple("^" TRAPS_OPTION "\\d{1,18}\\z", *word, G_REGEX_RAW, 0)) {
            return rk_fail(error, RK_ERROR_USAGE,
                           "--tool-args: '%s' is no option of nan; its only one is a whole number "
                           "of traps, as in " TRAPS_OPTION DEFAULT_TRAPS,
                           *word);
        }
    }
#ifdef __x86_64__
    return true;
#else
    return rk_fail(error, RK_ERROR_USAGE, "nan works only on x86-64");
#endif
}

const RkCheckerFamily rk_family_nan = {
    .prepare = prepare,
    .accepts = accepts,
    .log = &rk_log_nan,
    .silence = "librankle-nan.so did not start in it; that must be installed on its host"};

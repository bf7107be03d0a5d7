#include "front_end/run/closed_container.h"

#include "common/base/text.h"

#include <glib.h>

static bool has_word(char *const *argv, const char *words)
{
    while (*argv && !rk_text_matches(*argv, words)) {
        argv++;
    }
    return *argv != NULL;
}

bool rk_container_is_closed(char *const *argv)
{
    while (*argv && !rk_text_matches(rk_text_basename(*argv), "apptainer singularity")) {
        argv++;
    }
    if (g_getenv("APPTAINERENV_LD_PRELOAD") || g_getenv("SINGULARITYENV_LD_PRELOAD")) {
        return false;
    }
    const char *preload = g_getenv("LD_PRELOAD");
    return has_word(argv, "--compat") || (has_word(argv, "--cleanenv -e --containall -C") &&
                                          ((preload && *preload) || has_word(argv, "--no-eval")));
}

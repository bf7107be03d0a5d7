#include "node/runtimes/kernel_names.h"

#include "common/base/text.h"
#include "node/symbols/names.h"

#include <stdbool.h>

// Each has two groups: the function's symbol, and a number.
static const struct {
    const char *pattern, *region;
} regions[] = {
    {"^__omp_offloading_[0-9a-f]+_[0-9a-f]+_(.+)_l(\\d+)(?:_\\w+)?$",
     "the region at line %s"},                                        // LLVM
    {"^nvkernel_(.+)_F\\d+L(\\d+)_\\d+_?$", "the region at line %s"}, // NVIDIA's OpenMP
    {"^(.+)_(\\d+)_gpu(?:__?red)?$", "the region at line %s"},        // NVIDIA's OpenACC
    {"^(.+)\\$ck_L(\\d+)_\\d+(?:_\\w+)?$", "the region at line %s"},  // Cray
    {"^(.+)[$.]_omp_fn[$.](\\d+)(?:\\$impl)?$", "region %s"},         // GCC
};

static const char *demangle(const char *symbol, bool may_be_fortran)
{
    const char *language = NULL;
    return rk_name_from_symbol(symbol, may_be_fortran, &language);
}

RkKernelName rk_kernel_name(const char *symbol)
{
    for (size_t i = 0; i < G_N_ELEMENTS(regions); i++) {
        g_autoptr(GRegex) regex = g_regex_new(regions[i].pattern, G_REGEX_RAW, 0, NULL);
        g_autoptr(GMatchInfo) match = NULL;
        if (g_regex_match(regex, symbol, 0, &match)) {
            g_auto(GStrv) parts = g_match_info_fetch_all(match);
            return (RkKernelName){demangle(parts[1], true),
                                  rk_text_intern_printf(regions[i].region, parts[2])};
        }
    }
    return (RkKernelName){demangle(symbol, false)};
}

#include "node/doctor/file_kinds.h"

#include <glib.h>

bool rk_path_is_header(const char *file)
{
    return g_regex_match_simple("\\.(h|hh|hpp|hxx|cuh|inc|inl|ipp|tcc)$", file, G_REGEX_RAW, 0);
}

bool rk_path_is_source(const char *file)
{
    return file && g_regex_match_simple("\\.(c|cc|cpp|cxx|cu|f\\d*|for)$", file,
                                        G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

bool rk_path_is_fortran(const char *file)
{
    return file && g_regex_match_simple("\\.(f\\d*|for)$", file, G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

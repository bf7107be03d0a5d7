#include "common/model/location.h"

#include "common/base/text.h"

#include <string.h>

bool rk_location_parse(const char *text, RkLocation *location)
{
    g_autoptr(GRegex) regex = g_regex_new("^(?:(?|'([^']+)'|\"([^\"]+)\"|([^-*'\":][^:]*)):(?!:))?("
                                          "?:(\\d{1,9})|([\\w:~]+(?:\\.\\w+)*))$",
                                          G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, text, 0, &match)) {
        return false;
    }
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    const char *file = parts[1];
    while (rk_text_matches(file, "./* ../*")) {
        file = strchr(file, '/') + 1;
    }
    *location = (RkLocation){*file ? rk_text_intern(file) : NULL, rk_text_intern(parts[3]),
                             g_ascii_strtoull(parts[2], NULL, 10)};
    return location->function || (location->file && location->line);
}

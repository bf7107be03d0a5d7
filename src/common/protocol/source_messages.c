#include "common/protocol/source_messages.h"

#include "common/base/hung_files.h"

#include <sys/stat.h>
#include <unistd.h>

const RkSchema rk_read_source_schema =
    RK_SCHEMA(ReadSource, RK_FIELD(RkReadSource, path, STRING, .required = true),
              RK_FIELD(RkReadSource, wants_bytes, BOOL));

const RkSchema rk_source_text_schema = RK_SCHEMA(SourceText, RK_FIELD(RkSourceText, bytes, BYTES));

const RkSchema *const rk_source_answers[] = {&rk_source_text_schema, NULL};

bool rk_source_is_readable(const char *path)
{
    struct stat file;
    return !rk_file_hangs(path) && stat(path, &file) == 0 && S_ISREG(file.st_mode) &&
           file.st_size <= RK_MAX_SOURCE_BYTES && access(path, R_OK) == 0;
}

GBytes *rk_source_load(const char *path)
{
    char *bytes;
    size_t size;
    return rk_source_is_readable(path) && g_file_get_contents(path, &bytes, &size, NULL)
               ? g_bytes_new_take(bytes, size)
               : NULL;
}

uint32_t rk_source_listing_fill(RkSourceListing *listing, GBytes *source)
{
    size_t size;
    const char *bytes = g_bytes_get_data(source, &size);
    g_autofree char *text = g_strndup(size ? bytes : "", size);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", -1);
    uint32_t count = g_strv_length(lines);
    listing->lines = g_new0(char *, RK_LISTED_LINES + 1);
    for (uint32_t i = 0; i < RK_LISTED_LINES && listing->first_line - 1 + (uint64_t)i < count;
         i++) {
        listing->lines[i] = g_strdup(g_strchomp(lines[listing->first_line - 1 + i]));
    }
    return count;
}

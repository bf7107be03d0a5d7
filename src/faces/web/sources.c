#include "faces/web/sources.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "front_end/session/inspection.h"

#include <sys/stat.h>

enum {
    MAX_SOURCE_BYTES = 16 << 20,
};

typedef struct {
    char **files;
} RkSourcePaths;

typedef struct {
    char *file;
} RkSourceQuery;

typedef struct {
    char *file, *text;
} RkSourceContents;

const RkSchema rk_web_files_schema =
    RK_SCHEMA(SourcePaths, RK_FIELD(RkSourcePaths, files, STRINGS, true));

const RkSchema rk_web_source_request_schema =
    RK_SCHEMA(SourceQuery, RK_FIELD(RkSourceQuery, file, STRING, true));

const RkSchema rk_web_source_schema =
    RK_SCHEMA(SourceContents, RK_FIELD(RkSourceContents, file, STRING, true),
              RK_FIELD(RkSourceContents, text, STRING, true));

bool rk_web_serve_files(RkWebState *state, const void *request G_GNUC_UNUSED, void *response,
                        GError **error G_GNUC_UNUSED)
{
    g_autoptr(GPtrArray) paths = rk_session_list_source_files(state->session);
    RK_FOREACH (const char, path, paths) {
        rk_web_allow_file(state, path);
    }
    g_autofree char **allowed = (char **)g_hash_table_get_keys_as_array(state->files, NULL);
    ((RkSourcePaths *)response)->files = g_strdupv(allowed);
    return true;
}

bool rk_web_serve_source(RkWebState *state, const void *request, void *response, GError **error)
{
    const char *path = ((const RkSourceQuery *)request)->file;
    if (!g_hash_table_contains(state->files, path)) {
        return rk_fail(error, RK_ERROR_USAGE,
                       "the job's debug information does not name that file");
    }
    struct stat file;
    if (stat(path, &file) != 0) {
        return rk_fail_errno(
            error, "if the sources have moved, use `set substitute-path FROM TO`; %s", path);
    }
    if (!S_ISREG(file.st_mode) || file.st_size > MAX_SOURCE_BYTES) {
        return rk_fail(error, RK_ERROR_FORMAT, "%s is no plain file of at most 16 MiB", path);
    }
    g_autofree char *bytes = NULL;
    size_t size;
    if (!g_file_get_contents(path, &bytes, &size, error)) {
        return false;
    }
    *(RkSourceContents *)response =
        (RkSourceContents){g_strdup(path), g_utf8_make_valid(bytes, (gssize)size)};
    return true;
}

#include "faces/web/sources.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "front_end/session/inspection.h"
#include "front_end/session/source_files.h"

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
    g_autoptr(GBytes) source = rk_session_read_source(state->session, path, error);
    if (!source) {
        return false;
    }
    size_t size;
    const char *bytes = g_bytes_get_data(source, &size);
    *(RkSourceContents *)response =
        (RkSourceContents){g_strdup(path), g_utf8_make_valid(size ? bytes : "", (gssize)size)};
    return true;
}

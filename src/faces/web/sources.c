/* sources.c: the job's source files, and no others. */
#include "faces/web/web_state.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/session/inspection.h"

#include <sys/stat.h>

enum {
    MAX_SOURCE_BYTES = 16 << 20,
};

void rk_web_state_name_file(RkWebState *web_state, const char *file)
{
    if (file && g_path_is_absolute(file)) {
        g_hash_table_add(web_state->files, (gpointer)rk_text_intern(file));
    }
}

json_t *rk_ask_files(RkWebState *web_state, const json_t *question G_GNUC_UNUSED,
                     GError **error G_GNUC_UNUSED)
{
    g_autoptr(GPtrArray) paths = rk_session_list_source_files(web_state->session);
    RK_FOREACH (const char, path, paths) {
        rk_web_state_name_file(web_state, path);
    }
    g_autoptr(GList) files = g_hash_table_get_keys(web_state->files);
    json_t *list = json_array();
    for (const GList *file = files; file; file = file->next) {
        json_array_append_new(list, json_string(file->data));
    }
    return json_pack("{s:o}", "files", list);
}

json_t *rk_ask_source(RkWebState *web_state, const json_t *question, GError **error)
{
    const char *path = rk_question_text(question, "file");
    struct stat file;
    g_autofree char *bytes = NULL;
    size_t size;
    if (!g_hash_table_contains(web_state->files, path)) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE,
                    "the job's debug information does not name that file");
    } else if (stat(path, &file) != 0) {
        rk_fail_errno(error, "if the sources have moved, use `set substitute-path FROM TO`; %s",
                      path);
    } else if (!S_ISREG(file.st_mode) || file.st_size > MAX_SOURCE_BYTES) {
        g_set_error(error, RK_ERROR, RK_ERROR_FORMAT, "%s is no plain file of at most 16 MiB",
                    path);
    } else if (g_file_get_contents(path, &bytes, &size, error)) {
        g_autofree char *text = g_utf8_make_valid(bytes, (gssize)size);
        return json_pack("{s:s, s:s}", "file", path, "text", text);
    }
    return NULL;
}

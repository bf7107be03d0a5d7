#include "faces/dap/sources.h"

#include "common/base/error.h"
#include "common/base/hung_files.h"
#include "common/base/text.h"
#include "front_end/session/source_files.h"

json_t *rk_dap_describe_source(RkAdapter *adapter, const char *path)
{
    json_t *source =
        json_pack("{s:s, s:o}", "path", path, "name", rk_dap_label(rk_text_basename(path)));
    g_autoptr(GBytes) fetched = rk_path_test(path, G_FILE_TEST_EXISTS)
                                    ? NULL
                                    : rk_session_read_source(adapter->session, path, NULL);
    if (fetched) {
        gpointer interned = (gpointer)rk_text_intern(path);
        guint index = adapter->fetched_paths->len;
        if (!g_ptr_array_find(adapter->fetched_paths, interned, &index)) {
            g_ptr_array_add(adapter->fetched_paths, interned);
        }
        json_object_set_new(source, "sourceReference", json_integer(index + 1));
    }
    return source;
}

json_t *rk_dap_read_source(RkAdapter *adapter, const json_t *arguments, GError **error)
{
    int64_t number = rk_json_number(json_object_get(arguments, "source"), "sourceReference");
    number = number ? number : rk_json_number(arguments, "sourceReference");
    if (number < 1 || number > adapter->fetched_paths->len) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE,
                    "no host has this source; if it has moved, use `set substitute-path FROM TO`");
        return NULL;
    }
    g_autoptr(GBytes) source =
        rk_session_read_source(adapter->session, adapter->fetched_paths->pdata[number - 1], error);
    if (!source) {
        return NULL;
    }
    size_t size;
    const char *bytes = g_bytes_get_data(source, &size);
    g_autofree char *text = g_utf8_make_valid(size ? bytes : "", (gssize)size);
    return json_pack("{s:s}", "content", text);
}

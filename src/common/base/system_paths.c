#include "common/base/system_paths.h"

#include "common/base/rooted_path.h"
#include "common/base/text.h"

#include <glib.h>
#include <string.h>

typedef enum {
    LIBRARIES = 1 << 0,
    PROGRAMS = 1 << 1,
    HEADERS = 1 << 2,
    INSTALLED_SOURCES = 1 << 3,
    PYTHON_MODULES = 1 << 4,
    PYTHON_PACKAGES = 1 << 5,
} Contents;

static const struct {
    const char *path;
    Contents contents;
    bool is_anywhere; // It may be under any other folder, as in a conda or Spack installation.
} folders[] = {
    {"/bin/", PROGRAMS},
    {"/sbin/", PROGRAMS},
    {"/lib/", LIBRARIES},
    {"/lib64/", LIBRARIES},
    {"/usr/", INSTALLED_SOURCES},
    {"/usr/bin/", PROGRAMS},
    {"/usr/sbin/", PROGRAMS},
    {"/usr/include/", HEADERS},
    {"/usr/lib/", LIBRARIES | PROGRAMS | HEADERS}, // Compilers keep their own headers here.
    {"/usr/lib64/", LIBRARIES},
    {"/usr/libexec/", PROGRAMS},
    {"/include/c++/", HEADERS, true},
    {"/lib-dynload/", PYTHON_MODULES, true},
    {"/site-packages/", PYTHON_PACKAGES, true},
    {"/dist-packages/", PYTHON_PACKAGES, true},
};

static bool is_among(const char *path, Contents contents)
{
    path = rk_path_inside(path);
    for (size_t i = 0; path && i < G_N_ELEMENTS(folders); i++) {
        if ((folders[i].contents & contents) &&
            (folders[i].is_anywhere ? strstr(path, folders[i].path) != NULL
                                    : g_str_has_prefix(path, folders[i].path))) {
            return true;
        }
    }
    return false;
}

bool rk_path_is_system_library(const char *path)
{
    return is_among(path, LIBRARIES);
}

bool rk_path_is_loader(const char *path)
{
    return path &&
           rk_text_matches(rk_text_basename(path), "ld-linux* ld-2.* ld-musl-* ld.so* ld64.so*");
}

bool rk_path_is_system_program(const char *path)
{
    return is_among(path, PROGRAMS);
}

bool rk_path_is_system_header(const char *path)
{
    return is_among(path, HEADERS);
}

bool rk_path_is_installed_source(const char *path)
{
    return is_among(path, INSTALLED_SOURCES);
}

bool rk_path_is_python_stdlib_module(const char *path)
{
    return is_among(path, PYTHON_MODULES);
}

bool rk_path_is_in_python_package(const char *path)
{
    return is_among(path, PYTHON_PACKAGES);
}

// A basic regular expression has no negation. So this appends one alternative for each point, from
// @prefix on, at which a path can part from all the folders of libraries.
static void append_departures(GString *regex, const char *prefix)
{
    g_autoptr(GString) next = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        if ((folders[i].contents & LIBRARIES) && g_str_has_prefix(folders[i].path, prefix) &&
            !strchr(next->str, folders[i].path[strlen(prefix)])) {
            g_string_append_c(next, folders[i].path[strlen(prefix)]);
        }
    }
    if (next->len > 0) {
        g_string_append_printf(regex, "%s%s[^%s]", *prefix ? "\\|" : "", prefix, next->str);
    }
    for (size_t i = 0; i < next->len; i++) {
        g_autofree char *longer = g_strdup_printf("%s%c", prefix, next->str[i]);
        append_departures(regex, longer);
    }
}

char *rk_user_library_regex(void)
{
    GString *regex = g_string_new("^\\(");
    append_departures(regex, "");
    return g_string_free(g_string_append(regex, "\\)"), false);
}

#include "support/project.h"

#include "support/steer.h"

#include <unistd.h>

void project_enter(void)
{
    static char *scratch;
    scratch = scratch ? scratch : g_get_current_dir();
    g_autofree char *folder = g_build_filename(scratch, "a", "b", "c", "pro jéct-XXXXXX", NULL),
                    *parent = g_path_get_dirname(folder);
    g_assert_cmpint(g_mkdir_with_parents(parent, 0700), ==, 0);
    g_assert_nonnull(g_mkdtemp(folder));
    g_assert_cmpint(chdir(folder), ==, 0);
    shell_ok("mkdir src && cp \"$FIXTURES\"/{patient.*,loader.c} src && printf '%%s\\n' "
             "'#include <stdio.h>' 'int treat(int);' 'int main(void) { puts(\"ready\"); "
             "fflush(stdout); return treat(getchar()) - 1; }' >src/main.c");
}

const char *project_place(const char *mark)
{
    return place(g_str_equal(mark, "header") ? "patient.h" : "patient.cpp", mark);
}

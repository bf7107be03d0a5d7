#include "front_end/render/diagnostic_text.h"

#include "common/base/text.h"

#define BUILD_WITH_LINES                                                                           \
    "with -g, and do not strip it. gcc, clang: -g. CMake: -DCMAKE_BUILD_TYPE=RelWithDebInfo. "     \
    "setuptools: CFLAGS=-g CXXFLAGS=-g pip install . nvcc: -g -G."

static bool has_names(const RkDiagnostic *diagnostic)
{
    return diagnostic->names && *diagnostic->names;
}

static const char *name_function(const RkDiagnostic *diagnostic)
{
    return diagnostic->function ? diagnostic->function : "another function";
}

static char *describe_partial_line_tables(const RkDiagnostic *diagnostic)
{
    g_autofree char *names = has_names(diagnostic) ? g_strjoinv(", ", diagnostic->names) : NULL,
                    *more = g_strdup_printf(" and %u more", diagnostic->n_more);
    return g_strdup_printf("%s has line tables for only some of its files, and not for %s%s.",
                           diagnostic->binary, names ? names : diagnostic->subject,
                           diagnostic->n_more ? more : "");
}

static char *describe_candidate(const RkDiagnostic *diagnostic)
{
    static const char *const ties[] = {
        [RK_TIE_NONE] = "",
        [RK_TIE_OWN] = "",
        [RK_TIE_PACKAGE] = " One package has installed both.",
        [RK_TIE_MENTION] = " Its messages have that name.",
    };
    g_autofree char *rivals = has_names(diagnostic) ? g_strjoinv(", ", diagnostic->names) : NULL;
    return g_strdup_printf("%s may be in %s, which has no line tables.%s%s%s%s",
                           diagnostic->subject, diagnostic->binary, ties[diagnostic->tie],
                           rivals ? " The same holds for " : "", rivals ? rivals : "",
                           rivals ? "." : "");
}

// Takes @text.
static char *add_untied(char *text, const RkDiagnostic *diagnostic)
{
    g_autofree char *start = text;
    uint32_t count = diagnostic->n_untied;
    return count == 0
               ? g_steal_pointer(&start)
               : g_strdup_printf("%s %u loaded file%s no line tables, but nothing ties %s to "
                                 "that name.",
                                 start, count, count == 1 ? " has" : "s have",
                                 count == 1 ? "it" : "any of them");
}

static char *describe_stale_source(const RkDiagnostic *diagnostic)
{
    g_autofree char *more = g_strdup_printf(" and %u more source files are", diagnostic->n_more);
    return g_strdup_printf("%s%s newer than %s, so its line numbers may be wrong.",
                           diagnostic->file, diagnostic->n_more ? more : " is", diagnostic->binary);
}

static char *describe_line_outside_functions(const RkDiagnostic *diagnostic)
{
    g_autofree char *next = diagnostic->next_line
                                ? g_strdup_printf(" The next code is on line %u, in %s.",
                                                  diagnostic->next_line, name_function(diagnostic))
                                : g_strdup("");
    if (diagnostic->kind == RK_DIAGNOSTIC_NO_CODE) {
        return g_strdup_printf("Line %u of %s has no code, and is in no function that has.%s",
                               diagnostic->line, diagnostic->file, next);
    }
    return g_strdup_printf("Line %u of %s is in no function that %s has: it is in a template, "
                           "inline or unused function that was never emitted, in a declaration, or "
                           "left out by #if.%s",
                           diagnostic->line, diagnostic->file, rk_text_basename(diagnostic->binary),
                           next);
}

static char *describe_python_location(const RkDiagnostic *diagnostic)
{
    switch (diagnostic->kind) {
    case RK_DIAGNOSTIC_PYTHON_NOT_COMPILED:
        return g_strdup_printf("%s cannot be compiled: %s", diagnostic->file, diagnostic->detail);
    case RK_DIAGNOSTIC_PYTHON_NO_FUNCTION:
        return g_strdup_printf("%s has no function %s.", diagnostic->file, diagnostic->subject);
    case RK_DIAGNOSTIC_NO_EXCEPTION_CLASS:
        return g_strdup("No exception of that name is defined so far. It is caught once one is.");
    case RK_DIAGNOSTIC_PYTHON_FILE_ENDS:
        return g_strdup_printf("%s has no code from line %u on.", diagnostic->file,
                               diagnostic->line);
    case RK_DIAGNOSTIC_PYTHON_BLOCK_ENDS:
        return g_strdup_printf("Line %u has no code, and none follows in its block.",
                               diagnostic->line);
    default:
        return g_strdup_printf("Line %u has no code.", diagnostic->line);
    }
}

char *rk_diagnostic_describe(const RkDiagnostic *diagnostic)
{
    const char *path = diagnostic->binary, *name = path ? rk_text_basename(path) : NULL,
               *subject = diagnostic->subject, *file = diagnostic->file;
    switch (diagnostic->kind) {
    case RK_DIAGNOSTIC_UNREADABLE_DEBUG_INFO:
        return g_strconcat(diagnostic->detail, ".", NULL);
    case RK_DIAGNOSTIC_NO_LINE_TABLES:
        return subject ? g_strdup_printf("%s is in %s, which has no line tables.", subject, path)
                       : g_strdup_printf("%s has no line tables.", path);
    case RK_DIAGNOSTIC_MAY_LACK_LINE_TABLES:
        return describe_candidate(diagnostic);
    case RK_DIAGNOSTIC_PARTIAL_LINE_TABLES:
        return describe_partial_line_tables(diagnostic);
    case RK_DIAGNOSTIC_NO_DEVICE_LINES:
        return g_strdup_printf("The CUDA code of %s was built with neither -G nor -lineinfo.",
                               file ? file : path);
    case RK_DIAGNOSTIC_NO_DEVICE_DEBUG_INFO:
        return g_strdup_printf("The kernels of %s lack -G, so %s.", name,
                               diagnostic->flag ? "they have lines but no variables"
                                                : "nothing can stop on their lines");
    case RK_DIAGNOSTIC_OTHER_COPY:
        return g_strdup_printf("The copy that is loaded is %s, not the one that was built as %s.",
                               path, diagnostic->other_binary);
    case RK_DIAGNOSTIC_REPLACED:
        return g_strdup_printf("%s has been rebuilt or removed since the process loaded it.", path);
    case RK_DIAGNOSTIC_UNREAD_FILES:
        return g_strdup_printf("Not all was examined: %s.", diagnostic->detail);
    case RK_DIAGNOSTIC_MISSING_LIBRARY:
        return g_strdup_printf("%s needs %s, which the loader does not find.", name,
                               diagnostic->other_binary);
    case RK_DIAGNOSTIC_NOT_LOADED:
        return g_strdup_printf("%s is in %s, which is not loaded.", subject, path);
    case RK_DIAGNOSTIC_NEVER_LOADED:
        return g_strdup_printf("%s is in %s, which was never loaded.", subject, path);
    case RK_DIAGNOSTIC_STALE_SOURCE:
        return describe_stale_source(diagnostic);
    case RK_DIAGNOSTIC_MOVED_SOURCE:
        return g_strdup_printf("%s knows that file as %s; the sources seem to have moved to %s.",
                               name, file, diagnostic->new_folder);
    case RK_DIAGNOSTIC_MISSING_SOURCE:
        return g_strdup_printf("%s was built from %s, which is not there.", name, file);
    case RK_DIAGNOSTIC_OTHER_PATH:
        return g_strdup_printf("%s was built from a copy of that file, %s.", name, file);
    case RK_DIAGNOSTIC_DEVICE_CODE:
        return g_strdup_printf("Line %u of %s has no code for the host; it may be in a kernel%s.",
                               diagnostic->line, file,
                               diagnostic->is_optimised ? ", or optimised away" : "");
    case RK_DIAGNOSTIC_OPTIMISED_AWAY:
        return g_strdup_printf("Line %u has no code, and may have been optimised away (%s). The "
                               "next in %s is line %u.",
                               diagnostic->line,
                               diagnostic->flag ? diagnostic->flag : "level unknown",
                               name_function(diagnostic), diagnostic->next_line);
    case RK_DIAGNOSTIC_LINE_MOVED:
        return g_strdup_printf("Line %u has no code. The next in %s is line %u.", diagnostic->line,
                               name_function(diagnostic), diagnostic->next_line);
    case RK_DIAGNOSTIC_NO_CODE:
    case RK_DIAGNOSTIC_NEVER_EMITTED:
        return describe_line_outside_functions(diagnostic);
    case RK_DIAGNOSTIC_OTHER_NAME:
        return g_strdup_printf("Cython has given %s another name.", subject);
    case RK_DIAGNOSTIC_NO_FUNCTION:
        return add_untied(
            g_strdup_printf("Nothing that is loaded has a function %s. An inline function or "
                            "template that is never used is not emitted.",
                            subject),
            diagnostic);
    case RK_DIAGNOSTIC_NOT_IN_BUILD:
        return add_untied(
            g_strdup_printf(
                "Nothing that is loaded is known to be built from %s.%s", subject,
                diagnostic->is_header ? " A header counts only if code of it was emitted." : ""),
            diagnostic);
    case RK_DIAGNOSTIC_NO_PYTHON_FILE:
        return g_strdup("No such file is loaded or in sys.path.");
    default:
        return describe_python_location(diagnostic);
    }
}

// The remedies that depend on no facts.
static const char *const fixed_remedies[RK_DIAGNOSTIC_PYTHON_LINE_MOVED + 1] = {
    [RK_DIAGNOSTIC_PARTIAL_LINE_TABLES] = ("Compile all of it " BUILD_WITH_LINES),
    [RK_DIAGNOSTIC_NO_DEVICE_LINES] =
        ("Rebuild with `nvcc -G` to stop in kernels, or `nvcc -lineinfo` for their lines at full "
         "speed. CMake: -DCMAKE_CUDA_FLAGS=-G."),
    [RK_DIAGNOSTIC_NO_DEVICE_DEBUG_INFO] = "Rebuild it with nvcc's -G.",
    [RK_DIAGNOSTIC_REPLACED] = "Start the program again.",
    [RK_DIAGNOSTIC_UNREAD_FILES] = "Check the file systems, and try again once they answer.",
    [RK_DIAGNOSTIC_MISSING_LIBRARY] =
        "Name its folder: export LD_LIBRARY_PATH=FOLDER:$LD_LIBRARY_PATH",
    [RK_DIAGNOSTIC_NOT_LOADED] = "A breakpoint there waits until the program loads or imports it.",
    [RK_DIAGNOSTIC_NEVER_LOADED] =
        "Check that the program links, loads or imports it; LD_DEBUG=libs shows where it looks.",
    [RK_DIAGNOSTIC_STALE_SOURCE] =
        "Build it again, as with `make`, `cmake --build build` or `pip install .`",
    [RK_DIAGNOSTIC_MISSING_SOURCE] =
        "If it has moved, give its full path, or in the debugger: set substitute-path OLD NEW",
    [RK_DIAGNOSTIC_DEVICE_CODE] = "To stop in a kernel, build with `nvcc -g -G` and use cuda-gdb.",
    [RK_DIAGNOSTIC_OPTIMISED_AWAY] = "To stop there, compile that file with -O0 -g.",
    [RK_DIAGNOSTIC_NO_CODE] = "Choose a line with a statement.",
    [RK_DIAGNOSTIC_NEVER_EMITTED] =
        ("Call that function or instantiate that template, and compile with -O0 -g; for an inline "
         "function, add -fkeep-inline-functions."),
    [RK_DIAGNOSTIC_NO_FUNCTION] =
        "Check the name; in the debugger, `info functions PATTERN` lists them.",
};

static char *suggest_search_path(const char *library)
{
    g_autofree char *folder = g_path_get_dirname(library), *quoted = g_shell_quote(folder);
    return g_strdup_printf("Install it again, or have it found first: %s=%s",
                           g_str_has_prefix(rk_text_basename(library), "lib") ? "LD_LIBRARY_PATH"
                                                                              : "PYTHONPATH",
                           quoted);
}

static char *suggest_names(const RkDiagnostic *diagnostic, const char *separator)
{
    g_autofree char *names = g_strjoinv(separator, diagnostic->names);
    return g_strdup_printf("Did you mean %s?", names);
}

static char *suggest_line_tables(const RkDiagnostic *diagnostic)
{
    if (diagnostic->is_system) {
        return g_strdup("Install the system's debug package for it (on Debian, PACKAGE-dbgsym), or "
                        "build your own copy with -g.");
    }
    if (diagnostic->is_installed && diagnostic->is_header) {
        return g_strdup("To stop in it, use a build of that package with debug information. The "
                        "header's functions in your own code need only that to be built with -g.");
    }
    return g_strconcat(
        diagnostic->is_installed
            ? "Use a build of that package with debug information; if the package is "
              "yours, build it "
            : "Rebuild it ",
        BUILD_WITH_LINES, NULL);
}

char *rk_diagnostic_describe_remedy(const RkDiagnostic *diagnostic)
{
    switch (diagnostic->kind) {
    case RK_DIAGNOSTIC_NO_LINE_TABLES:
    case RK_DIAGNOSTIC_MAY_LACK_LINE_TABLES:
        return suggest_line_tables(diagnostic);
    case RK_DIAGNOSTIC_OTHER_COPY:
        return suggest_search_path(diagnostic->other_binary);
    case RK_DIAGNOSTIC_MOVED_SOURCE:
        return diagnostic->is_handled
                   ? g_strdup("They are read from there.")
                   : g_strdup_printf("In gdb: set substitute-path %s %s", diagnostic->old_folder,
                                     diagnostic->new_folder);
    case RK_DIAGNOSTIC_OTHER_PATH:
        return diagnostic->is_handled ? g_strdup("The line is taken from that.")
                                      : g_strdup_printf("In gdb, write %s", diagnostic->file);
    case RK_DIAGNOSTIC_LINE_MOVED:
        return g_strdup_printf("Write %s:%u.", diagnostic->subject, diagnostic->next_line);
    case RK_DIAGNOSTIC_OTHER_NAME:
        return g_strdup_printf("Write %s, or `step` into it from Python.", diagnostic->function);
    case RK_DIAGNOSTIC_NOT_IN_BUILD:
        return has_names(diagnostic) ? suggest_names(diagnostic, " or ")
               : g_str_has_suffix(diagnostic->subject, ".pyx")
                   ? g_strdup("Cython's lines are those of its C file, unless it is run with "
                              "--line-directives.")
                   : g_strdup("Check the name, and that the build compiles it.");
    case RK_DIAGNOSTIC_NO_PYTHON_FILE:
    case RK_DIAGNOSTIC_NO_EXCEPTION_CLASS:
        return has_names(diagnostic) ? suggest_names(diagnostic, ", ") : NULL;
    default:
        return g_strdup(fixed_remedies[diagnostic->kind]);
    }
}

void rk_diagnostics_append_lines(const GPtrArray *diagnostics, GString *text)
{
    for (size_t i = 0; i < rk_list_length(diagnostics); i++) {
        g_autofree char *message = rk_diagnostic_describe(diagnostics->pdata[i]),
                        *remedy = rk_diagnostic_describe_remedy(diagnostics->pdata[i]);
        g_string_append_printf(text, "\n%s%s%s", message, remedy ? " " : "", remedy ? remedy : "");
    }
}

/* diagnostic.h: one reason why code cannot be debugged as the user expects, as a kind and its
 * facts.
 *
 * node/doctor/ finds them, for `rankle doctor` and for breakpoints. render/diagnostic_text.h has
 * the words for each, and for its remedy. */
#pragma once

#include "common/model/schema.h"

/** The comments name the fields that a kind sets, beside @binary. */
typedef enum {
    /* How a binary was built. */
    RK_DIAGNOSTIC_UNREADABLE_DEBUG_INFO, /* detail */
    RK_DIAGNOSTIC_NO_LINE_TABLES,        /* subject (or NULL), is_system, is_installed */
    RK_DIAGNOSTIC_MAY_LACK_LINE_TABLES,  /* Likewise; tie, is_header, names of others */
    RK_DIAGNOSTIC_PARTIAL_LINE_TABLES,   /* subject; or else names, n_more */
    RK_DIAGNOSTIC_NO_DEVICE_LINES,       /* file (or NULL for all kernels) */
    RK_DIAGNOSTIC_NO_DEVICE_DEBUG_INFO,  /* flag: "-lineinfo", or NULL */

    /* Which binary is loaded. */
    RK_DIAGNOSTIC_OTHER_COPY,      /* other_binary: the newer build, which is not loaded */
    RK_DIAGNOSTIC_REPLACED,        /* The binary has changed since it was loaded. */
    RK_DIAGNOSTIC_MISSING_LIBRARY, /* other_binary */
    RK_DIAGNOSTIC_UNREAD_FILES,    /* detail: a file system, or ldd, did not answer. */
    RK_DIAGNOSTIC_NOT_LOADED,      /* subject */
    RK_DIAGNOSTIC_NEVER_LOADED,    /* subject */

    /* Where the sources are. */
    RK_DIAGNOSTIC_STALE_SOURCE,   /* file, n_more */
    RK_DIAGNOSTIC_MOVED_SOURCE,   /* file, old_folder, new_folder, is_handled */
    RK_DIAGNOSTIC_MISSING_SOURCE, /* file */
    RK_DIAGNOSTIC_OTHER_PATH,     /* file, is_handled */

    /* A line without code. All set line; next_line and function say where the next code is. */
    RK_DIAGNOSTIC_DEVICE_CODE,    /* file, is_optimised */
    RK_DIAGNOSTIC_OPTIMISED_AWAY, /* flag (or NULL), next_line, function */
    RK_DIAGNOSTIC_LINE_MOVED,     /* subject, next_line, function */
    RK_DIAGNOSTIC_NO_CODE,        /* file, next_line (or 0), function */
    RK_DIAGNOSTIC_NEVER_EMITTED,  /* Likewise. */

    /* A name that is not found. */
    RK_DIAGNOSTIC_OTHER_NAME,     /* subject, function: Cython's name for the subject */
    RK_DIAGNOSTIC_NO_FUNCTION,    /* subject, n_untied */
    RK_DIAGNOSTIC_NOT_IN_BUILD,   /* subject, names of similar files, is_header, n_untied */
    RK_DIAGNOSTIC_NO_PYTHON_FILE, /* names of similar files */

    /* A location in a Python file. rank/preload/python_helper.py sends these by name. */
    RK_DIAGNOSTIC_PYTHON_NOT_COMPILED, /* file, detail: Python's error */
    RK_DIAGNOSTIC_PYTHON_NO_FUNCTION,  /* file, subject */
    RK_DIAGNOSTIC_PYTHON_FILE_ENDS,    /* file, line: there is no code from there on */
    RK_DIAGNOSTIC_PYTHON_BLOCK_ENDS,   /* line: the next code is outside its block */
    RK_DIAGNOSTIC_NO_EXCEPTION_CLASS,  /* names: of similar ones */
    RK_DIAGNOSTIC_PYTHON_LINE_MOVED,   /* line: the next line with code is used instead */
} RkDiagnosticKind;

extern const RkEnum rk_diagnostic_kinds;

/** Why a binary without line tables may have a file or function. A later one says more. */
typedef enum {
    RK_TIE_NONE,
    RK_TIE_OWN,     /* The user has built it. */
    RK_TIE_PACKAGE, /* One package has installed it and the file. */
    RK_TIE_MENTION, /* Its texts have the name. */
} RkTie;

/** The `const char *` fields are interned. */
typedef struct {
    RkDiagnosticKind kind;
    const char *binary; /* The path of the program or library concerned, or NULL. */
    const char *other_binary;
    char *subject; /* The file or function, as the user wrote it. */
    const char *file, *function;
    uint32_t line, next_line;
    const char *old_folder, *new_folder;
    const char *flag; /* Of the compiler. */
    char **names;     /* Of source files. */
    uint32_t n_more;  /* Further source files of which the same holds. */
    char *detail;
    RkTie tie;
    uint32_t n_untied; /* Binaries without line tables that nothing ties to the subject. */
    bool is_installed; /* The binary is in an installed package, which need not be the user's. */
    bool is_system;    /* The binary is one of the system's commands. */
    bool is_optimised, is_header;
    bool is_handled; /* The debugger has applied the remedy. */
} RkDiagnostic;

extern const RkSchema rk_diagnostic_schema;

/** Returns an empty list of RkDiagnostic, which owns its items. */
GPtrArray *rk_diagnostics_new(void);

/** Appends a copy of @diagnostic, unless the list has an equal one. Returns whether it was new. */
bool rk_diagnostics_add(GPtrArray *diagnostics, const RkDiagnostic *diagnostic);

/** Tests whether any of @diagnostics is of this @kind. */
bool rk_diagnostics_have(const GPtrArray *diagnostics, RkDiagnosticKind kind);

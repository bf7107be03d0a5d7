/* checker.h: the tools that `rankle check` can run a rank under. */
#pragma once

#include "node/checkers/check_start.h"
#include "node/checkers/log.h"

typedef struct RkChecker RkChecker;

/** What the checkers of one maker share. */
typedef struct {
    const char *program; /* What must be in PATH; NULL if the checker is in the rank itself. */
    const char *package; /* Where to get that. */
    void (*prepare)(const RkChecker *checker, RkCheckStart *start);
    /** Changes the environment of a rank that --ranks leaves out. May be NULL. */
    void (*exempt)(RkCheckStart *start);
    /** Tests @tool_args. */
    bool (*accepts)(char **tool_args, GError **error);
    /**
     * Tests whether the program with these @files, its own first, can be checked. May set *@caveat,
     * to an interned clause. NULL if any can.
     */
    bool (*admits)(const RkChecker *checker, const GPtrArray *files, const char **caveat,
                   GError **error);
    const RkLogFormat *log;
    /* The words for a rank without a log; NULL if that means that the rank is clean. */
    const char *silence;
} RkCheckerFamily;

struct RkChecker {
    const char *name;
    const RkCheckerFamily *family;
    const char *options; /* Rankle's own options. The user's override them. */
    const char *flag;    /* For a sanitizer: what to build with, and the symbols that show it. */
    const char *symbols;
};

extern const RkCheckerFamily rk_family_mpi;
extern const RkCheckerFamily rk_family_valgrind, rk_family_sanitizer, rk_family_compute_sanitizer,
    rk_family_gpu_api, rk_family_heap, rk_family_nan;

/** Fails with RK_ERROR_USAGE, listing the checkers. @name may be NULL. */
const RkChecker *rk_checker_find(const char *name, GError **error);

/** Returns the format of a log, or NULL. @text is its start or, if @is_output, a part of a job's.
 */
const RkLogFormat *rk_checker_recognise(const char *text, bool is_output);

/** Fails, naming the package, if @checker needs a program that is not in PATH. */
bool rk_checker_is_installed(const RkChecker *checker, GError **error);

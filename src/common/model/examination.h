/* examination.h: what `rankle doctor` finds, before render/doctor_report.h puts it into words. */
#pragma once

#include "common/model/diagnostic.h"
#include "common/model/finding.h"

/** Of a program, a library or a process. */
typedef struct {
    char *target; /* As the user named it. */
    bool is_process;
    char *location;         /* Of the breakpoint that the user asked about, or NULL. */
    GPtrArray *diagnostics; /* RkDiagnostic */
    GArray *builds;         /* RkBuild */

    /* Where that breakpoint would be. All are interned; @binary is NULL if it cannot be hit. */
    const char *binary, *file, *function;
    uint32_t line;
} RkExamination;

RkExamination *rk_examination_new(void);
void rk_examination_free(RkExamination *examination);

typedef enum {
    RK_TOOL_GDB,
    RK_TOOL_CUDA_GDB,
    RK_TOOL_ROCGDB,
    RK_TOOL_VALGRIND,
    RK_TOOL_COMPUTE_SANITIZER,
    RK_TOOL_LAUNCHER,
    RK_N_TOOLS,
} RkToolKind;

typedef struct {
    const char *programs; /* The names that were looked for, with spaces between them. */
    GPtrArray *paths;     /* Of those that were found. */
    bool is_needed;       /* Always, or since the machine has the device that it is for. */
} RkTool;

/** The first gdb that can have a core beside another target. */
#define RK_OLDEST_GDB 10
/** The first gdb that can call a rank's functions on every processor. */
#define RK_FULL_GDB 14

typedef enum {
    RK_GDB_FLAWLESS,
    RK_GDB_MISSING,
    RK_GDB_UNUSABLE, /* It is older than RK_OLDEST_GDB, or does not start. */
    RK_GDB_WITHOUT_PYTHON,
    RK_GDB_OLD, /* It is older than RK_FULL_GDB. */
} RkGdbFlaw;

/** The site's gdb is the one in PATH. The paths are interned. */
typedef struct {
    const char *site_path; /* NULL if there is none. */
    uint32_t site_version;
    RkGdbFlaw site_flaw;
    const char *own_path; /* The installation's own gdb if that is used, else NULL. */
} RkGdbChoice;

/** Of this machine's settings and tools. */
typedef struct {
    const char *host;
    uint32_t ptrace_scope;    /* kernel.yama.ptrace_scope; 0 without Yama. */
    int64_t core_limit_bytes; /* -1 for no limit. */
    bool is_hard_core_limit_zero;
    char *core_pattern;
    bool cores_are_piped;  /* To a program. */
    bool cores_share_name; /* Their name has no process id in it. */
    RkTool tools[RK_N_TOOLS];
    RkGdbChoice gdb;
} RkMachineExamination;

void rk_machine_examination_free(RkMachineExamination *machine);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkExamination, rk_examination_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkMachineExamination, rk_machine_examination_free)

/* failure.h: how one rank ended, when it should not have. Strings are interned. */
#pragma once

#include "common/model/verdict.h"

/** What the kernel says of a signal that a process has brought on itself. */
typedef enum {
    RK_FAULT_NONE,
    RK_FAULT_UNMAPPED,
    RK_FAULT_NO_PERMISSION,
    RK_FAULT_INVALID_ADDRESS,
    RK_FAULT_SEGMENTATION,
    RK_FAULT_NO_PAGE, /* Of a mapped file. */
    RK_FAULT_MISALIGNED,
    RK_FAULT_BUS,
    RK_FAULT_INTEGER_DIVISION,
    RK_FAULT_FLOAT_DIVISION,
    RK_FAULT_FLOAT_OVERFLOW,
    RK_FAULT_FLOAT_UNDERFLOW,
    RK_FAULT_FLOAT_INVALID,
    RK_FAULT_ARITHMETIC,
    RK_FAULT_ILLEGAL_INSTRUCTION,
    RK_FAULT_TRAP,
    RK_FAULT_SYSTEM_CALL,
    RK_FAULT_ABORT,
} RkFaultKind;

/** How the process was seen to end. */
typedef enum {
    RK_ENDING_DESCRIBED, /* The failure has a text of its own, or only a sign. */
    RK_ENDING_FAULT,
    RK_ENDING_STACK_OVERFLOW,
    RK_ENDING_EXIT,
    RK_ENDING_EARLY_EXIT, /* Without MPI_Finalize. */
    RK_ENDING_LATE_EXIT,  /* After it. */
    RK_ENDING_MPI_ABORT,
    RK_ENDING_SIGNALLED, /* From outside. */
    RK_ENDING_VANISHED,  /* Before MPI_Finalize, and its status is lost. */
    RK_ENDING_AFTER_GPU_FAULT,
} RkEndingKind;

/** What the dying thread's stack shows to have led to the end. */
typedef enum {
    RK_SIGN_NONE,
    RK_SIGN_MPI_ABORT,
    RK_SIGN_MPI_ERROR,
    RK_SIGN_ASSERTION,
    RK_SIGN_THROW,
    RK_SIGN_TERMINATE,
    RK_SIGN_OVERRUN,
    RK_SIGN_HEAP_DAMAGE,
    RK_SIGN_SANITIZER,
    RK_SIGN_ERROR_STOP,
    RK_SIGN_STOP,
    RK_SIGN_FORTRAN_ERROR,
    RK_SIGN_GPU_FAULT,
} RkSignKind;

/** The facts from which a failure's text and advice are made. What does not apply is 0. */
typedef struct {
    RkEndingKind kind;
    RkFaultKind fault;
    RkSignKind sign;
    const char *call;      /* The MPI call that had a fatal error. */
    const char *exception; /* Python's, with which the process is held before it ends. */
    int32_t status;        /* Of the exit, or MPI_Abort's code. */
    int32_t sender;        /* The process that sent the signal. */
    const char *sender_name;
    int64_t stack_bytes;
    int64_t stack_limit; /* 0 if unknown, and negative if there is none. */
    bool in_main_thread; /* Of a stack overflow. */
    bool is_not_oom;     /* A SIGKILL while the kernel's count of OOM kills stayed the same. */
    bool is_unseen;      /* An untraced thread ended the process, so there is no line. */
    bool may_go_on;      /* It has not ended: it waits in its handler, which may yet recover. */
} RkEnding;

typedef struct {
    uint32_t rank;
    RkVerdictKind kind; /* RK_VERDICT_SIGNAL or a later one. */
    const char *signal; /* "SIGSEGV", or NULL. */
    const char *text;   /* Completes "rank 3 ...", such as "died of SIGSEGV (...)". */
    uint64_t address;   /* The address that faulted. */
    bool has_address;
    const char *advice; /* A sentence on the cause or the cure, or NULL. */
    bool later;         /* It is known to have come after the job's first failure. */
    bool recovered;     /* The launch went on with another attempt or job, and gave 0. */
    RkEnding ending;    /* The nodes send this, and the front end makes the text and advice. */
} RkFailure;

extern const RkSchema rk_failure_schema;

/** What one rank held when the job was killed. */
typedef struct {
    uint32_t rank;
    int64_t resident_bytes, peak_bytes;
} RkRankMemory;

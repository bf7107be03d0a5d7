/* call_log.h: what a rank keeps so that its failure can be explained: the arguments of the MPI call
 * in progress, the calls that returned an error, and its handles. Plain C, since the preload
 * library writes it. It is ordinary memory, which is read only with the stacks, and which a core
 * file has. */
#pragma once

#include <stdint.h>

/** The symbol of the rank's RkCallLog. */
#define RK_CALL_LOG_SYMBOL "rk_call_log"
#define RK_CALL_LOG_MAGIC UINT64_C(0x31676f6c6c61636b)

/**
 * During a call, the frame of the library's MPI function holds an array of words: this mark, the
 * address of the function's name, and the arguments. The mark fits the operand of one store.
 */
#define RK_KEPT_CALL_MARK UINT64_C(0x6b636c6c)

enum {
    RK_KEPT_MARK_WORD,
    RK_KEPT_NAME_WORD,
    RK_KEPT_ARGUMENTS_WORD,
    RK_MAX_MPI_ARGUMENTS = 13,
    RK_FAILED_CALLS_KEPT = 4,
    RK_MAX_HANDLE_SLOTS = 1 << 19,
};

typedef enum {
    RK_INTERFACE_UNKNOWN,
    RK_INTERFACE_OPEN_MPI,
    RK_INTERFACE_MPICH,
    RK_INTERFACE_STANDARD,
} RkMpiInterface;

typedef enum {
    RK_LIFETIME_BEFORE_INIT,
    RK_LIFETIME_INITIALIZED,
    RK_LIFETIME_FINALIZED,
} RkMpiLifetime;

typedef enum {
    RK_HANDLE_NONE,
    RK_HANDLE_COMMUNICATOR,
    RK_HANDLE_DATATYPE,
    RK_HANDLE_GROUP,
    RK_HANDLE_WINDOW,
    RK_HANDLE_FILE,
    RK_HANDLE_REQUEST, /* The ledger has these. */
    RK_N_HANDLE_KINDS,
} RkHandleKind;

/** A handle that the program has made. A freed one stays until the table is rebuilt. */
typedef struct {
    uint64_t handle;
    int64_t size; /* A committed datatype's bytes, a communicator's or window's ranks; or -1. */
    int64_t true_start, true_bytes, stride; /* Where a committed datatype has its data. */
    uint8_t is_freed;
    uint16_t site; /* Where it was made, or freed. */
    uint8_t kind;  /* RkHandleKind. None in a vacant slot. */
} RkLoggedHandle;

/** A call that returned an error. */
typedef struct {
    uint64_t name; /* Its address. */
    uint64_t arguments[RK_MAX_MPI_ARGUMENTS];
    uint32_t times; /* With this site and class. The rest is of the last time. */
    int32_t error_class;
    uint16_t site;
    char text[256];    /* Its string argument, such as a file's name. */
    char message[512]; /* From MPI_Error_string(). */
} RkLoggedFailure;

typedef struct {
    uint64_t magic;
    uint32_t interface; /* RkMpiInterface */
    uint32_t lifetime;  /* RkMpiLifetime */
    uint32_t has_session;
    uint32_t world_size;
    int32_t fatal_error; /* The code with which Open MPI is ending the job, or 0. */
    uint16_t finalize_site;

    /* The first failures stay, and the last entry is reused. */
    uint32_t n_failures, latest_failure;
    RkLoggedFailure failures[RK_FAILED_CALLS_KEPT];

    /* What a language's runtime has said before it ended the process. */
    char fortran_message[512];
    uint64_t last_text, last_writer; /* The string and the caller of the last fputs() to stderr. */

    int64_t alive[RK_N_HANDLE_KINDS]; /* Also counts those that found no slot. */
    uint64_t handles;                 /* The address of a hash table with linear probing. */
    uint32_t n_handle_slots;          /* 0 or a power of two. */
    uint32_t has_lost_handles;
} RkCallLog;

/** Returns the slot at which the search for @handle starts. */
static inline uint32_t rk_call_log_first_slot(uint64_t handle, uint32_t n_slots)
{
    return (uint32_t)(handle * UINT64_C(0x9e3779b97f4a7c15) >> 32) & (n_slots - 1);
}

/** Returns the kind for a letter of mpi_signatures.h. */
static inline RkHandleKind rk_handle_kind_from_letter(char letter)
{
    static const char letters[RK_N_HANDLE_KINDS] = {0, 'c', 't', 'g', 'w', 'f', 'q'};
    int kind = RK_N_HANDLE_KINDS - 1;
    while (kind > RK_HANDLE_NONE && letters[kind] != letter) {
        kind--;
    }
    return (RkHandleKind)kind;
}

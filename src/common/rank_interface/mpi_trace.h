/* mpi_trace.h: what a rank under `rankle check --tool mpi` tells the front end. Plain C, since
 * librankle-mpi.so is one side.
 *
 * The rank appends records to a mapped file, each before the call that it describes, so an abort
 * loses none. When that segment is full it begins the next. The front end reads the segments while
 * the job runs, and removes each that it has finished. Ranks are those of MPI_COMM_WORLD. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** The start of the path of a rank's segments. A dot and the segment's number follow. */
#define RK_TRACE_VARIABLE "RANKLE_MPI_TRACE"

/** What tells the rank's job from others of the same launch. */
#define RK_TRACE_JOB_VARIABLE "RANKLE_MPI_JOB"

/** The segments' folder, inside that of the logs. */
#define RK_TRACE_FOLDER "calls"

enum {
    RK_TRACE_SEGMENT_BYTES = 256 * 1024,
    RK_TRACE_UNREAD_SEGMENTS = 16, /* A rank that has this many waits for the front end. */
    RK_TRACE_RECORD_BYTES = 64 * 1024,
    RK_TRACE_MAX_RUNS = 32,
    RK_TRACE_NAME_BYTES = 24,
    RK_TRACE_ANY = -1, /* As a source or a tag. As a root, none. */
};

typedef enum {
    RK_TRACE_SITE = 1,    /* RkTraceSite */
    RK_TRACE_WORLD,       /* RkTraceWorld */
    RK_TRACE_CONTEXT,     /* RkTraceContext */
    RK_TRACE_CONTEXT_END, /* RkTraceContext, of which only the id counts. */
    RK_TRACE_MESSAGE,     /* RkTraceMessage */
    RK_TRACE_COLLECTIVE,  /* RkTraceCollective */
    RK_TRACE_PROBE,    /* RkTraceMessage, of an MPI_Probe or MPI_Mprobe that is about to block. */
    RK_TRACE_WAIT,     /* RkTraceStep: the rank is about to block until the operation is done. */
    RK_TRACE_DONE,     /* RkTraceStep */
    RK_TRACE_WINDOW,   /* RkTraceWindow */
    RK_TRACE_ACCESS,   /* RkTraceAccess */
    RK_TRACE_TRANSFER, /* RkTraceStep with a site, and the RkTraceData of the two sides. */
    RK_TRACE_VARIABLE_USE, /* RkTraceVariableUse */
    RK_TRACE_HEAP_USE,     /* RkTraceHeapUse */
    RK_TRACE_MISTAKE,      /* RkTraceMistake */

    /* These are an RkTraceStep with only a site. */
    RK_TRACE_FINALIZING,
    RK_TRACE_FINALIZED,
    RK_TRACE_RETURNED,  /* It only withdraws provisional mistakes. */
    RK_TRACE_EXITED,    /* Outside any MPI call. The site is that of MPI_Init. */
    RK_TRACE_UNORDERED, /* From here on it is not known which message meets which receive. */
    RK_TRACE_GAP,       /* From here on operations may be missing, or may not have taken place. */
    RK_TRACE_SESSION,   /* A gap: the rank communicates while only a session keeps MPI running. */
    RK_TRACE_NOT_ALONE, /* From here on another thread may call MPI while one waits. */
    RK_TRACE_WAITS_FOR_MORE, /* The wait that begins also has a request that is not traced. */
    RK_TRACE_WAITS_FOR_ANY,  /* Until an operation is done; with RK_TRACE_RECEIVES, a receive. */
    RK_TRACE_CLOSED,         /* MPI_Finalize has run the program's last callback. */
    RK_TRACE_NEXT_SEGMENT,
} RkTraceType;

typedef enum {
    RK_TRACE_RECEIVES = 1 << 0,
    RK_TRACE_BLOCKS = 1 << 1,        /* It implies an RK_TRACE_WAIT. */
    RK_TRACE_NEEDS_NO_PEER = 1 << 2, /* A buffered send, or a collective among neighbours. */
    RK_TRACE_TIMED = 1 << 3,  /* A probe has chosen this receive, or a test has found it done. */
    RK_TRACE_PROBED = 1 << 4, /* MPI_Mprobe's. The operation is repeated, with its data. */
    RK_TRACE_CANCELLED = 1 << 5,
    RK_TRACE_ABANDONED = 1 << 6,   /* Its request is freed, so nothing waits for it. */
    RK_TRACE_PROVISIONAL = 1 << 7, /* A mistake that counts only if the rank does nothing more. */
} RkTraceFlag;

/** It is stored last, in one piece. The record's size is a multiple of 8. */
typedef struct {
    uint32_t check;
    uint16_t n_words; /* Of 8 bytes, after the header. */
    uint8_t type, flags;
} RkTraceHeader;

/** A reader on another host may see only some of a record's pages, and tells that by this sum. */
static inline uint32_t rk_trace_check(RkTraceHeader header, const void *body)
{
    uint64_t sum = (uint64_t)header.n_words << 16 | header.type << 8 | header.flags;
    for (size_t i = 0; i < header.n_words; i++) {
        uint64_t word;
        __builtin_memcpy(&word, (const char *)body + 8 * i, sizeof word);
        sum = (sum ^ sum >> 32 ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    }
    return sum >> 32;
}

typedef struct {
    uint64_t offset;         /* Of a call in its module; 0 in Python. */
    uint32_t line;           /* Only in Python. */
    uint16_t path, function; /* Texts, by their offsets from the start of the RkTraceSite. */
} RkTraceFrame;

/** Says what a number stands for, before its first use. The texts follow the frames. */
typedef struct {
    uint32_t site;
    uint16_t call; /* A text, as in RkTraceFrame. */
    uint16_t n_frames;
    RkTraceFrame frames[]; /* Innermost first. */
} RkTraceSite;

typedef struct {
    int32_t rank, size, pid, unused;
    char job[256];
} RkTraceWorld;

typedef struct {
    int32_t first, stride, count;
} RkTraceRanks;

/** A communicator, window or file. All its members work out the same id, without a message. */
typedef struct {
    uint64_t id;
    int32_t position; /* This rank's, among the members. */
    int32_t n_runs;
    RkTraceRanks members[];
} RkTraceContext;

typedef enum {
    RK_CLASS_BYTES, /* It matches anything. */
    RK_CLASS_CHARACTER,
    RK_CLASS_SIGNED,
    RK_CLASS_UNSIGNED,
    RK_CLASS_REAL,
    RK_CLASS_COMPLEX,
    RK_CLASS_LOGICAL,
} RkBasicClass;

// clang-format off
/** Expands X(name without "MPI_", class) for MPI's basic datatypes. */
#define RK_BASIC_TYPES(X)                                                                          \
    X(BYTE, BYTES) X(PACKED, BYTES) X(CHAR, CHARACTER) X(WCHAR, CHARACTER) X(CHARACTER, CHARACTER) \
    X(SIGNED_CHAR, SIGNED) X(SHORT, SIGNED) X(INT, SIGNED) X(LONG, SIGNED) X(LONG_LONG, SIGNED)    \
    X(LONG_LONG_INT, SIGNED) X(INT8_T, SIGNED) X(INT16_T, SIGNED) X(INT32_T, SIGNED)               \
    X(INT64_T, SIGNED) X(AINT, SIGNED) X(OFFSET, SIGNED) X(COUNT, SIGNED) X(INTEGER, SIGNED)       \
    X(INTEGER1, SIGNED) X(INTEGER2, SIGNED) X(INTEGER4, SIGNED) X(INTEGER8, SIGNED)                \
    X(UNSIGNED_CHAR, UNSIGNED) X(UNSIGNED_SHORT, UNSIGNED) X(UNSIGNED, UNSIGNED)                   \
    X(UNSIGNED_LONG, UNSIGNED) X(UNSIGNED_LONG_LONG, UNSIGNED) X(UINT8_T, UNSIGNED)                \
    X(UINT16_T, UNSIGNED) X(UINT32_T, UNSIGNED) X(UINT64_T, UNSIGNED) X(FLOAT, REAL)               \
    X(DOUBLE, REAL) X(LONG_DOUBLE, REAL) X(REAL, REAL) X(DOUBLE_PRECISION, REAL) X(REAL4, REAL)    \
    X(REAL8, REAL) X(REAL16, REAL) X(C_COMPLEX, COMPLEX) X(C_FLOAT_COMPLEX, COMPLEX)               \
    X(C_DOUBLE_COMPLEX, COMPLEX) X(C_LONG_DOUBLE_COMPLEX, COMPLEX) X(CXX_FLOAT_COMPLEX, COMPLEX)   \
    X(CXX_DOUBLE_COMPLEX, COMPLEX) X(CXX_LONG_DOUBLE_COMPLEX, COMPLEX) X(COMPLEX, COMPLEX)         \
    X(DOUBLE_COMPLEX, COMPLEX) X(COMPLEX8, COMPLEX) X(COMPLEX16, COMPLEX) X(COMPLEX32, COMPLEX)    \
    X(C_BOOL, LOGICAL) X(CXX_BOOL, LOGICAL) X(LOGICAL, LOGICAL)
// clang-format on

#define RK_BASIC_ID(name, class) RK_BASIC_##name,
typedef enum {
    RK_BASIC_TYPES(RK_BASIC_ID) RK_N_BASICS
} RkBasic;

#define RK_BASIC_NAME(name, class) "MPI_" #name,
static inline const char *rk_basic_name(unsigned basic)
{
    static const char *const names[] = {RK_BASIC_TYPES(RK_BASIC_NAME)};
    return names[basic < RK_N_BASICS ? basic : RK_BASIC_BYTE];
}

#define RK_BASIC_CLASS(name, class) RK_CLASS_##class,
static inline RkBasicClass rk_basic_class(unsigned basic)
{
    static const uint8_t classes[] = {RK_BASIC_TYPES(RK_BASIC_CLASS)};
    return (RkBasicClass)classes[basic < RK_N_BASICS ? basic : RK_BASIC_BYTE];
}

/** Consecutive elements of one basic datatype. */
typedef struct {
    uint32_t count;
    uint16_t basic, bytes; /* Of one element. */
} RkTraceRun;

/** A type signature: the runs, over and over until there are @bytes. */
typedef struct {
    int64_t bytes;  /* Negative if nothing is known. */
    int64_t n_runs; /* 0 if only the bytes are known. */
    RkTraceRun runs[];
} RkTraceData;

/** An RkTraceData follows. A rank numbers its operations from 1, in the order of its calls. */
typedef struct {
    uint64_t operation, context;
    int32_t peer, tag;
    uint32_t site, unused;
} RkTraceMessage;

/**
 * The RkTraceData that it sends follow, and then those that it receives. Of each there is none, one
 * for all members, or one for each.
 */
typedef struct {
    uint64_t operation, context;
    int32_t root;      /* A position; in an intercommunicator, a rank of the root's group. */
    int16_t reduction; /* RkReduction; negative if the call has none. */
    uint8_t is_sparse; /* Only some pairs of members exchange data. */
    uint32_t site;
    uint16_t n_sent, n_received;
} RkTraceCollective;

typedef struct {
    uint64_t operation;
    uint32_t site;
    int32_t source, tag; /* Of a receive with a wildcard that is done. */
    uint32_t unused;
} RkTraceStep;

typedef struct {
    uint64_t context;
    int64_t bytes, unit;
    uint32_t site, unused;
} RkTraceWindow;

typedef struct {
    uint64_t context;
    int64_t displacement, low, high; /* The last two are in bytes, from the displacement. */
    int32_t target;                  /* A position. */
    uint32_t site;
} RkTraceAccess;

/** A buffer in a local or static variable, whose size and type only the debug information has. */
typedef struct {
    uint64_t offset;    /* In @module: of the frame's call, or of the static buffer. */
    uint64_t below_cfa; /* 0 for a static buffer. */
    int64_t bytes;      /* From the buffer's first byte to its last. */
    int64_t item_bytes; /* The same for one item, if its parts may be in several variables; or 0. */
    RkTraceRun element; /* Its count is 0 unless all elements are alike. */
    uint32_t site;
    char argument[RK_TRACE_NAME_BYTES];
    char module[];
} RkTraceVariableUse;

/** A buffer on the heap, whose type only the calling statement tells. */
typedef struct {
    RkTraceRun element;
    uint32_t site;
    int32_t position; /* Among the call's arguments, from 1. */
    char argument[RK_TRACE_NAME_BYTES];
} RkTraceHeapUse;

/** The comments say what the numbers are, and what the other site is. */
typedef enum {
    /* Arguments. */
    RK_PROBLEM_NEGATIVE,     /* The value. */
    RK_PROBLEM_BAD_RANK,     /* The value, and the number of ranks. */
    RK_PROBLEM_BAD_TAG,      /* The value, and MPI_TAG_UB. */
    RK_PROBLEM_BAD_VALUE,    /* The value. */
    RK_PROBLEM_OUT_OF_RANGE, /* The value, and the lowest and the highest that it may have. */
    RK_PROBLEM_REPEATED,     /* The value. */
    RK_PROBLEM_LARGE_GRID,   /* Its ranks, and those of the communicator. */
    RK_PROBLEM_NOT_CARTESIAN,
    RK_PROBLEM_NULL_POINTER,
    RK_PROBLEM_NULL_HANDLE,
    RK_PROBLEM_FREED_HANDLE, /* Where it was freed. */
    RK_PROBLEM_UNCOMMITTED,  /* Where it was made. */
    RK_PROBLEM_PREDEFINED,
    RK_PROBLEM_IN_PLACE,
    RK_PROBLEM_BAD_OPERATOR, /* The RkReduction, and the RkBasic. */
    RK_PROBLEM_NO_REDUCTION,

    /* The order of calls, and threads. */
    RK_PROBLEM_BEFORE_INIT,
    RK_PROBLEM_INIT_TWICE,     /* MPI_Init. */
    RK_PROBLEM_AFTER_FINALIZE, /* MPI_Finalize. */
    RK_PROBLEM_NO_FINALIZE,
    RK_PROBLEM_WRONG_THREAD, /* The level, from 0 to 3; MPI_Init. */
    RK_PROBLEM_CONCURRENT,   /* The other thread's call. */

    /* Requests and handles. */
    RK_PROBLEM_NEVER_COMPLETED, /* MPI_Finalize. */
    RK_PROBLEM_STARTED_TWICE,   /* The first start. */
    RK_PROBLEM_HANDLE_LEAK,     /* How many are alive. */

    /* Buffers. */
    RK_PROBLEM_OVERLAPS_REQUEST, /* The request's call. */
    RK_PROBLEM_OVERLAPS_ARGUMENT,
    RK_PROBLEM_OVERLAPS_ITSELF,
    RK_PROBLEM_WRITTEN_IN_FLIGHT, /* The call that completes it. */
    RK_PROBLEM_FREED_IN_FLIGHT,   /* The same. */
    RK_PROBLEM_HEAP_OVERRUN,      /* The bytes, their offset in the block, and its size. */

    /* Windows. */
    RK_PROBLEM_NO_EPOCH,      /* The target; the last synchronisation, or the window's creation. */
    RK_PROBLEM_EPOCH_MISSING, /* The same site. */
    RK_PROBLEM_EPOCH_OPEN,    /* Where it was opened, or last used. */

    /* The front end finds the rest. */
    RK_PROBLEM_VARIABLE_OVERRUN, /* As for the heap. */
    RK_PROBLEM_FRAME_OVERRUN,    /* The bytes, and those up to the end of the frame. */
    RK_PROBLEM_DECLARED_TYPE,    /* The RkBasic. */
    RK_PROBLEM_OUTSIDE_WINDOW,   /* The first byte, the end, and the window's size; its creation. */
    RK_PROBLEM_TYPE_MISMATCH,    /* The two RkBasic, and the element's index. */
    RK_PROBLEM_TRUNCATED,        /* The bytes on both sides. */
    RK_PROBLEM_SIZE_MISMATCH,    /* The same. */
    RK_PROBLEM_CALL_MISMATCH,
    RK_PROBLEM_ROOT_MISMATCH,     /* The two roots. */
    RK_PROBLEM_OPERATOR_MISMATCH, /* The two RkReduction. */
    RK_PROBLEM_SKIPPED_COLLECTIVE,
    RK_PROBLEM_NEVER_RECEIVED, /* The tag. */
    RK_PROBLEM_NEVER_SENT,     /* The tag. */
    RK_PROBLEM_DEADLOCK,       /* How many ranks. */
    RK_PROBLEM_HIDDEN_DEADLOCK,
    RK_PROBLEM_STANDSTILL,
    RK_N_PROBLEMS,
    RK_N_RANK_PROBLEMS = RK_PROBLEM_VARIABLE_OVERRUN,
} RkProblem;

typedef struct {
    uint32_t problem, site, other_site; /* A site of 0 is none. */
    uint32_t unused;
    int64_t numbers[3];
    char argument[RK_TRACE_NAME_BYTES];
} RkTraceMistake;

/* replay_log.h: the log that `rankle record` keeps of one rank, and what a replay says when it
 * cannot go on. Plain C, since librankle-replay.so includes it. docs/reference/replay-log.md
 * describes the format.
 *
 * A log is an RkLogHeader, and from RK_LOG_FIRST_RECORD on a series of records. Each is an
 * RkLogRecord, its data, and padding to a multiple of 8 bytes. Numbers are little-endian. Logs are
 * stored data: never change a number or a layout here, or of a record's data, within a version. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define RK_REPLAY_LIBRARY "librankle-replay.so"

/** For all processes of a recorded job: "RANKS+MAX_SIZE+FOLDER". RANKS is a rank set with '.' for
 * ',' and '-' for ':', MAX_SIZE is 0 for no limit, and FOLDER is percent-encoded. */
#define RK_RECORD_VARIABLE "RANKLE_RECORD"

/** For a rank that is to be recorded: "RANK+SIZE". The library takes it out as it starts. */
#define RK_RECORD_RANK_VARIABLE "RANKLE_RECORD_RANK"

/** For a replayed process: the log's path, and the folder for the files that it writes. */
#define RK_REPLAY_VARIABLE "RANKLE_REPLAY"
#define RK_REPLAY_FILES_VARIABLE "RANKLE_REPLAY_FILES"

/** If it is set, a replay does not compare the data that the rank sends. */
#define RK_REPLAY_IGNORE_VARIABLE "RANKLE_REPLAY_IGNORE_SENT_DATA"

#define RK_LOG_MAGIC "RANKLOG\n"
#define RK_LOG_VERSION 1
#define RK_LOG_FIRST_RECORD 4096
#define RK_LOG_MAX_LIMITS 32
#define RK_LOG_NAME_SIZE 56

/** Why a log ends where it does. */
typedef enum {
    RK_LOG_OPEN = 0,     /* The rank runs, or it crashed or was killed. */
    RK_LOG_FINISHED = 1, /* The rank has exited. */
    RK_LOG_MAX_SIZE = 2,
    RK_LOG_DISK_FULL = 3, /* Or a quota, or the limit on a file's size. */
    RK_LOG_WRITE_FAILED = 4,
    RK_LOG_UNCOVERED = 5, /* At a call that cannot be replayed, which is among the limits. */
} RkLogEnd;

/** What a rank has done that a replay cannot repeat, or may not repeat exactly. */
typedef enum {
    RK_LIMIT_NONE = 0,
    RK_LIMIT_CALL = 1,          /* A call that is not covered. The name is the function's. */
    RK_LIMIT_THREADS = 2,       /* The program has started threads, which may race. */
    RK_LIMIT_THREAD_CALL = 3,   /* Another thread than the first has called the named function. */
    RK_LIMIT_SHARED_MEMORY = 4, /* Memory that others write, from the named function. */
    RK_LIMIT_GPU = 5,           /* The name is the driver's library. */
    RK_LIMIT_CHILD = 6,         /* A child process, from the named function. */
    RK_LIMIT_NETWORK = 7,
    RK_LIMIT_TIMER = 8,   /* Signals from a timer. */
    RK_LIMIT_EXEC = 9,    /* The rank has executed another program. */
    RK_LIMIT_CYCLES = 10, /* The named library reads the processor's cycle counter. */
    RK_LIMIT_JUMP = 11,   /* The named function has jumped out of a logged call. */

    /* The name is that of an MPI function. */
    RK_LIMIT_BUFFER = 20, /* Its buffer cannot be read, or its datatype's layout is unknown. */
    RK_LIMIT_FREED_RECEIVE = 21,
    RK_LIMIT_LARGE_WINDOW = 22,
    RK_LIMIT_WINDOW = 23, /* Others may write its window between two calls. It has no name. */
} RkLimitKind;

typedef struct {
    uint32_t kind;     /* An RkLimitKind. It is written last. */
    uint32_t checksum; /* Of the name. */
    char name[RK_LOG_NAME_SIZE];
} RkLogLimit;

typedef struct {
    char magic[8];
    uint32_t version;
    uint32_t machine; /* As in an ELF header. */
    uint32_t rank, size;
    uint32_t checksum; /* Of what comes before it. The rest changes while the rank runs. */
    uint32_t end;      /* An RkLogEnd. */
    uint64_t length;   /* Up to the end of the last whole record; see rk_log_seal_length(). */
    RkLogLimit limits[RK_LOG_MAX_LIMITS];
} RkLogHeader;

typedef enum {
    RK_RECORD_START = 1,      /* The first: an RkLogStart and its texts. */
    RK_RECORD_MAIN = 2,       /* The libraries have started, and the program's own code begins. */
    RK_RECORD_SYSTEM = 0x100, /* Plus an RkSystemCall; see rank/replay/system/call.h. */
    RK_RECORD_MPI = 0x1000,   /* This and all above are MPI's. */
} RkRecordType;

typedef struct {
    uint32_t type;
    uint32_t checksum; /* See rk_log_record_checksum(). */
    uint64_t size;     /* Of the data. */
} RkLogRecord;

/** Texts follow, each with a zero byte: the program's path, the working folder, the host, the
 * arguments and the environment. */
typedef struct {
    int64_t time_s;
    int32_t pid;
    uint32_t uid, gid;
    uint32_t n_cpus;     /* That the rank was allowed to run on. */
    uint32_t stdin_mode; /* As stat() gives it. */
    uint32_t n_arguments, n_variables;
    uint32_t zero;
    uint64_t stack_limit;
} RkLogStart;

static inline uint64_t rk_log_mix(uint64_t state, uint64_t word)
{
    state = (state ^ word) * 0x9e3779b97f4a7c15;
    return state ^ state >> 29;
}

/** A fast hash, against accidents only. Pass one result as the next @seed to hash several pieces.
 */
static inline uint64_t rk_log_hash(uint64_t seed, const void *data, size_t size)
{
    const unsigned char *at = data;
    uint64_t hash = rk_log_mix(seed, size), words[4];
    if (size >= sizeof words) {
        uint64_t a = hash, b = hash + 1, c = hash + 2, d = hash + 3;
        for (; size >= sizeof words; at += sizeof words, size -= sizeof words) {
            memcpy(words, at, sizeof words);
            a = rk_log_mix(a, words[0]);
            b = rk_log_mix(b, words[1]);
            c = rk_log_mix(c, words[2]);
            d = rk_log_mix(d, words[3]);
        }
        hash = rk_log_mix(rk_log_mix(rk_log_mix(rk_log_mix(hash, a), b), c), d);
    }
    for (; size >= 8; at += 8, size -= 8) {
        memcpy(words, at, 8);
        hash = rk_log_mix(hash, words[0]);
    }
    uint64_t last = 0;
    while (size > 0) {
        last = last << 8 | at[--size];
    }
    return rk_log_mix(hash, last);
}

static inline uint32_t rk_log_checksum(uint64_t seed, const void *data, size_t size)
{
    return (uint32_t)(rk_log_mix(rk_log_hash(seed, data, size), 0) >> 32);
}

/** Covers the record's place in the file too, so that a lost or repeated block is noticed. */
static inline uint32_t rk_log_record_checksum(uint64_t offset, uint32_t type, const void *data,
                                              size_t size)
{
    return rk_log_checksum(rk_log_mix(offset, type), data, size);
}

/** Returns how many bytes a record with @size bytes of data takes. */
static inline uint64_t rk_log_record_span(uint64_t size)
{
    return sizeof(RkLogRecord) + ((size + 7) & ~UINT64_C(7));
}

#define RK_LOG_LENGTH_MASK ((UINT64_C(1) << 48) - 1)

/** Puts a checksum into the top 16 bits, so that one store updates both. */
static inline uint64_t rk_log_seal_length(uint64_t length)
{
    return length | (rk_log_mix(1, length) & ~RK_LOG_LENGTH_MASK);
}

/** Returns the record at @offset of a @log of @length bytes, or NULL if it is damaged. */
static inline const RkLogRecord *rk_log_record_at(const void *log, uint64_t length, uint64_t offset)
{
    if (offset > length || length - offset < sizeof(RkLogRecord)) {
        return NULL;
    }
    const RkLogRecord *record = (const RkLogRecord *)((const char *)log + offset);
    return record->size <= length && rk_log_record_span(record->size) <= length - offset &&
                   record->checksum ==
                       rk_log_record_checksum(offset, record->type, record + 1, record->size)
               ? record
               : NULL;
}

/** Why a replay cannot go on. This is not stored. */
typedef enum {
    RK_DIVERGED_NOT,
    RK_DIVERGED_END_OF_LOG, /* `recorded` is the RkLogEnd. */
    RK_DIVERGED_DAMAGE,     /* `recorded` is the offset in the log. */
    RK_DIVERGED_CALL,       /* The log has `recorded_text` here, which is another call. */
    RK_DIVERGED_NUMBER,     /* `argument` is `actual`, and was `recorded`. */
    RK_DIVERGED_TEXT,       /* `argument` is `actual_text`, and was `recorded_text`. */
    RK_DIVERGED_DATA,       /* The data in `argument`, of `actual` bytes, are not what was sent. */
    RK_DIVERGED_UNCOVERED,  /* The call cannot be replayed. `recorded` is an RkLimitKind. */
} RkDivergenceKind;

/** The replayed process has one under this name, which the agent reads when it stops. */
#define RK_DIVERGENCE_SYMBOL "rankle_replay_divergence"

typedef struct {
    uint32_t kind;   /* An RkDivergenceKind. */
    uint32_t limits; /* A bit for each RkLimitKind in the log's header. */
    uint64_t n_taken;
    int64_t actual, recorded;
    char call[64], argument[64];
    char actual_text[256], recorded_text[256];
} RkDivergence;

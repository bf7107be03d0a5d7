/* nccl_log.h: the memory in which librankle-nccl.so records what a rank has given to NCCL. It is a
 * private mapping of a file with the name below, so that it can be found in a core file too.
 * Ranks here are those within a communicator. */
#pragma once

#include "common/rank_interface/sites.h"

#define RK_NCCL_LIBRARY "librankle-nccl.so"
#define RK_NCCL_VARIABLE "NCCL_PROFILER_PLUGIN"
#define RK_NCCL_LOG_NAME "rankle-nccl"

/** "RKNCCL", and the layout's number. */
#define RK_NCCL_MAGIC UINT64_C(0x524b4e43434c0001)

enum {
    RK_NCCL_COMMS = 1024,
    RK_NCCL_CHANNELS = 16384,
    RK_NCCL_OPS = 512,
    RK_NCCL_NAME_BYTES = 40,
    RK_NCCL_WORD_BYTES = 16,
};

typedef enum {
    RK_NCCL_COLLECTIVE,
    RK_NCCL_SEND,
    RK_NCCL_RECEIVE,
} RkNcclOpKind;

typedef struct {
    uint64_t id; /* NCCL's hash of its unique id, which is equal on all its ranks. */
    uint64_t collectives;
    int32_t rank, size;
    uint8_t has_ended;
    uint8_t lacks_channels; /* The table was full. */
    char name[RK_NCCL_NAME_BYTES];
} RkNcclComm;

typedef struct {
    uint64_t sent, received;
    int32_t peer;
    uint16_t comm;
} RkNcclChannel;

typedef struct {
    /* From 1, among the collectives of its communicator or the messages of its channel. NCCL tells
     * a message's peer only when it launches the kernel, and until then this is 0. */
    uint64_t number;
    uint64_t batch; /* Equal for the calls between one ncclGroupStart and its ncclGroupEnd. */
    uint64_t stream;
    uint64_t count;
    int64_t time_us;
    int32_t peer; /* Of a collective, the root. */
    uint16_t comm;
    uint16_t site;
    uint8_t kind;                      /* RkNcclOpKind */
    char function[RK_NCCL_WORD_BYTES]; /* "AllReduce" */
    char datatype[RK_NCCL_WORD_BYTES]; /* "ncclFloat32" */
} RkNcclOp;

typedef struct {
    uint64_t magic;
    uint64_t version; /* Odd while the rank writes. */
    uint64_t n_ops;   /* Ever. The last is at this minus 1, modulo the length. */
    uint32_t n_comms, n_channels;
    RkNcclOp ops[RK_NCCL_OPS];
    RkNcclComm comms[RK_NCCL_COMMS];
    RkNcclChannel channels[RK_NCCL_CHANNELS];
} RkNcclCalls;

typedef struct {
    RkNcclCalls calls;
    RkLedgerSites sites;
} RkNcclLog;

/** The preload library's. It counts a call of another library than MPI as the rank's progress. */
void rankle_count_other_call(void);

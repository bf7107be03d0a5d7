/* profiler_interface.h: as much of version 5 of NCCL's interface for profilers as is used here.
 * NCCL has had it since 2.28, and does not install a header for it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The first comes when a kernel is launched. The others come inside the program's own call. */
enum {
    RK_NCCL_EVENT_MESSAGE_LAUNCH = 1 << 2,
    RK_NCCL_EVENT_GROUP_CALL = 1 << 8,
    RK_NCCL_EVENT_COLLECTIVE_CALL = 1 << 9,
    RK_NCCL_EVENT_MESSAGE_CALL = 1 << 10,
};

typedef struct {
    uint64_t type;
    void *parent; /* The handle that the profiler gave to the group, or to the message's call. */
    int rank;
    union {
        struct {
            const char *function;
            size_t count;
            const char *datatype;
            int root;
            void *stream;
            bool is_captured; /* Into a CUDA graph. */
        } collective;
        struct {
            const char *function;
            size_t count;
            const char *datatype;
            void *stream;
            bool is_captured;
        } message;
        struct {
            const char *function;
            void *buffer;
            const char *datatype;
            size_t count;
            int peer;
        } launch;
    };
} RkNcclEvent;

/** Each function returns 0 for success. */
typedef struct {
    const char *name;
    int (*init)(void **context, uint64_t id, int *events, const char *name, int n_nodes, int size,
                int rank, void *logger);
    int (*start_event)(void *context, void **handle, RkNcclEvent *event);
    int (*stop_event)(void *handle);
    int (*record_state)(void *handle, int state, void *arguments);
    int (*finalize)(void *context);
} RkNcclProfiler;

/** The one that fills the RkNcclLog. */
extern const RkNcclProfiler rk_nccl_recorder;

/* ownership.h: whose code a stack in a checker's log is about. */
#pragma once

#include "common/model/frame.h"

typedef enum {
    RK_OWNER_NONE, /* The checker, the C library, or another library of the system. */
    RK_OWNER_USER,
    RK_OWNER_MPI,
    RK_OWNER_PYTHON,
} RkOwner;

typedef struct {
    RkOwner owner;        /* MPI's, if the user's code got here through it. */
    const char *mpi_call; /* Such as "MPI_Send"; NULL in one of MPI's own threads. */
    /* MPI is starting, ending or in its own thread, and so has no buffer of the user's. */
    bool is_housekeeping;
    bool has_line;        /* The place is a line, and none of a runtime's. */
    const RkFrame *place; /* The user's innermost frame, or the best there is. NULL if empty. */
} RkOwnership;

/** Decides whose code each function is, and caches that. */
typedef struct RkJudge RkJudge;

RkJudge *rk_judge_new(void);
void rk_judge_free(RkJudge *judge);

/** @frames are those of an RkLogStack, and @is_of_gpu is its defect's. */
RkOwnership rk_judge_stack(RkJudge *judge, const GArray *frames, bool is_of_gpu);

/* handles.h: the handles that the program has made, and the last ones that it has freed. */
#pragma once

#include "rank/mpi_check/call.h"

typedef struct {
    char kind; /* As in mpi_signatures.h. */
    RkWord value;
    uint64_t serial;
    size_t n_references;  /* MPI may give out one handle several times. 0 once it is freed. */
    uint32_t made, freed; /* Sites; @made is 0 if the program need not free it. */
    bool is_uncommitted;
    bool may_be_uncommitted; /* It is a member of another datatype, which MPI has given back. */
    void *details;           /* An RkShared: an RkComm or an RkType; or NULL. */
} RkHandle;

RkHandle *rk_handles_find(char kind, RkWord value);

/** Notes a handle in the place of any that had its value. Returns NULL without memory. */
RkHandle *rk_handles_add(char kind, RkWord value, uint32_t site);

/** Notes where the handle that @site has just made is stored. */
void rk_handles_note_place(uint32_t site, RkWord address);

/** Notes that the program has been given a handle that it may have already. */
void rk_handles_add_reference(char kind, RkWord value, uint32_t site);

/** Notes that the program has freed @handle, which must not be used after this. */
void rk_handles_release(RkHandle *handle, uint32_t site);

/** Before a call that makes a handle: blames a leak if MPI ends the job for lack of handles. */
void rk_handles_before_making(RkMpiCall *call);

/** Before MPI_Finalize, provisionally, and after it: reports the sites that have leaked many. */
void rk_handles_report_leaks(RkMpiCall *call, bool is_provisional);

/** Notes that the rank moves data. Handles that are made between such calls grow with the run. */
void rk_handles_note_traffic(void);

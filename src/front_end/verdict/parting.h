/* parting.h: finds where two histories of collectives got out of step.
 *
 * MPI pairs the n-th call of one rank with the n-th of the other, and a correct program may make
 * them from different lines. So a difference of lines alone proves nothing. It is a parting only if
 * the histories fit better when some calls of one side, the surplus, are left out there. */
#pragma once

#include "front_end/verdict/history.h"

typedef struct {
    int64_t number;                 /* Of the first collective that differs; 0 if there is none. */
    const RkMpiOperation *calls[2]; /* Each side's call there. One may be NULL: it is forgotten. */
    int surplus_side;               /* The side that has calls which the other lacks; or -1. */
    int64_t surplus;                /* How many, if the histories meet again; else 0. */
    int odd_side;                   /* The side that has left its usual course, or -1. */
    bool is_older;                  /* They parted at some time before @number. */
} RkParting;

/** Takes time that depends only on the length of the two histories. */
RkParting rk_parting_find(const RkHistory *const sides[2]);

/** Returns the first call of side 0 from the only site that both have used, but not equally often;
 * or NULL. */
const RkMpiOperation *rk_parting_find_uneven(const RkHistory *const sides[2]);

/** Counts the sites from which both have called, less those from which only one has. */
int64_t rk_histories_likeness(const RkHistory *a, const RkHistory *b);

/* order.h: tells ThreadSanitizer in which order OpenMP makes things happen.
 *
 * GCC's runtime, libgomp, waits on futexes, which the sanitizer does not see. It then takes nearly
 * all data that a correct program shares for a race. So this library stands before the runtime,
 * and says what each of its calls guarantees: all that a thread has done before it releases a
 * token happens before what another does after it has acquired that token. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/** Any address. The sanitizer keeps its clocks by them, and nothing is stored there. */
typedef const void *RkToken;

/** What the code that a thread runs belongs to: a team, and an implicit or explicit task. */
typedef struct {
    /* A thread may reach the next barrier before another has left this one, so two take turns. */
    RkToken barrier, next_barrier;
    RkToken team;     /* For ordered sections, and copyprivate. */
    RkToken children; /* This task's children release it as they end. */
    RkToken group;    /* So do all tasks in its innermost taskgroup. */
    RkToken outer_group;
    unsigned n_groups; /* That this task has begun, and not ended. */
} RkTask;

extern _Thread_local RkTask rk_task;

/** Tokens are used again after some thousands, which can hide a race but never make one. */
RkToken rk_token_new(void);

/** Returns the token for the tasks that write, or for those that read, what is at @address. */
RkToken rk_token_of_dependence(uintptr_t address, bool is_written);

/** These do nothing for NULL, or in a program without the sanitizer. */
void rk_release(RkToken token);
void rk_acquire(RkToken token);

/** Any thread releases this one as it fulfils the event that a detached task waits for. */
RkToken rk_token_of_events(void);

/** Acquires @token, which tasks release as they end. Any of them may have been detached. */
void rk_follow_tasks(RkToken token);

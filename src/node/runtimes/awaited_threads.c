#include "node/runtimes/awaited_threads.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/rank_interface/signal_set.h"
#include "node/runtimes/file_holders.h"
#include "node/runtimes/file_waits.h"
#include "node/runtimes/trim_waits.h"
#include "node/runtimes/worker_waits.h"
#include "node/target/proc.h"

#include <signal.h>

enum {
    MAX_AWAITED = 16,
    BEST_RATING = 3,
};

// A program that handles one of these may write to its own pipe from the handler.
#define WAKING_SIGNALS                                                                             \
    (RK_SIGNAL_BIT(SIGCHLD) | RK_SIGNAL_BIT(SIGALRM) | RK_SIGNAL_BIT(SIGTERM) |                    \
     RK_SIGNAL_BIT(SIGUSR2))

/** The search for the threads that one thread waits for. */
typedef struct {
    const GArray *ranks;
    RkOpenFiles *files;
    const RkRankWaiters *rank;
    const RkWaiter *waiter;
    RkThreadWait *wait;
} Search;

const RkWaiter *rk_waiter_find_awaited(const RkWaiter *waiter, const GArray *waiters)
{
    for (size_t i = 0; waiter->awaited && i < waiters->len; i++) {
        const RkWaiter *other = &g_array_index(waiters, RkWaiter, i);
        if (other->pid == waiter->pid && other->tid == waiter->awaited) {
            return other;
        }
    }
    return NULL;
}

static bool is_at_work(const RkWaiter *waiter)
{
    return !waiter->waits && !waiter->is_shared && waiter->waker == RK_WAKER_ANYTHING;
}

static void add_awaited(const Search *search, const RkRankWaiters *rank, const RkWaiter *other)
{
    RkThreadWait *wait = search->wait;
    const RkWaiter *first = (const RkWaiter *)rank->waiters->data;
    bool is_elsewhere = rank != search->rank;
    // Of the threads that are at work, one stands for the rest.
    for (size_t i = 0; wait->awaited && i < wait->awaited->len; i++) {
        const RkAwaited *known = wait->awaited->pdata[i];
        if (!is_elsewhere && !known->is_elsewhere && is_at_work(other) &&
            is_at_work(first + known->thread)) {
            return;
        }
    }
    // So do a few where all are needed. Where one will do, none may be left out.
    if (wait->needs_one || rk_list_length(wait->awaited) < MAX_AWAITED) {
        *(RkAwaited *)rk_schema_list_add(&rk_awaited_schema, &wait->awaited) =
            (RkAwaited){is_elsewhere, is_elsewhere ? rank->rank : 0, other - first};
    }
}

// OpenMP's runtimes do not record who is in a critical section. A thread that is at work is
// likelier to be than one that waits elsewhere.
static int rate_critical(const RkWaiter *waiter, const RkWaiter *other)
{
    if (other->waits == RK_WAIT_CRITICAL) {
        return waiter->is_asleep && other->is_asleep &&
                       !rk_frame_same_place(&waiter->place, &other->place)
                   ? 2
                   : 0;
    }
    bool has_arrived = other->waits == RK_WAIT_BARRIER || other->waits == RK_WAIT_REGION;
    return !has_arrived ? (other->region || other->is_main) * BEST_RATING
                        : waiter->is_asleep && other->waits == RK_WAIT_BARRIER;
}

// The runtime does not say which inner team a thread is in. The masters of other teams are no
// members, and a thread that is at work in another region than the waiter's is the likeliest.
static int rate_inner_member(const RkWaiter *waiter, const RkWaiter *other)
{
    if (!other->region || other->is_main || other->waits == RK_WAIT_REGION) {
        return 0;
    }
    return other->waits == RK_WAIT_BARRIER ? 1 : 2 + (other->region != waiter->region);
}

// Returns how likely @other, of the same process, holds up an OpenMP wait; 0 if it does not.
static int rate_team_member(const RkWaiter *waiter, const RkWaiter *other)
{
    switch (waiter->waits) {
    case RK_WAIT_CRITICAL:
        return rate_critical(waiter, other);
    case RK_WAIT_BARRIER:
        // One that has yet to arrive. An idle worker is not part of the main thread's team.
        return other->region && other->waits != RK_WAIT_BARRIER;
    default:
        if (waiter->region && waiter->place.function) {
            return rate_inner_member(waiter, other);
        }
        return other->region && waiter->place.function ? 1 + (other->waits != RK_WAIT_BARRIER) : 0;
    }
}

static void find_team_members(const Search *search)
{
    const RkWaiter *waiter = search->waiter;
    RkThreadWait *wait = search->wait;
    wait->is_guessed = true;
    wait->needs_one = waiter->waits == RK_WAIT_CRITICAL;
    for (int rating = BEST_RATING; rating > 0 && !wait->awaited; rating--) {
        RK_FOREACH_VALUE (const RkWaiter, other, search->rank->waiters) {
            if (other != waiter && other->pid == waiter->pid &&
                rate_team_member(waiter, other) == rating) {
                add_awaited(search, search->rank, other);
            }
        }
    }
    RK_FOREACH_VALUE (const RkWaiter, other, search->rank->waiters) {
        if (!wait->awaited && waiter->waits == RK_WAIT_BARRIER && other->pid == waiter->pid &&
            other->waits == RK_WAIT_REGION) {
            wait->fault = RK_CHAIN_FAULT_BARRIER;
        }
    }
}

static void find_children(const Search *search)
{
    const RkWaiter *waiter = search->waiter;
    search->wait->needs_one = !waiter->awaited;
    RK_FOREACH_VALUE (const RkWaiter, other, search->rank->waiters) {
        if (other->parent == waiter->pid && other->is_main &&
            (!waiter->awaited || waiter->awaited == other->tid)) {
            add_awaited(search, search->rank, other);
        }
    }
}

static void find_dead_worker(const Search *search)
{
    const RkDeath *death = rk_find_fatal_death(search->waiter, search->rank->deaths);
    if (death) {
        search->wait->dead = rk_schema_copy(&rk_dead_child_schema, &death->facts);
        search->wait->fault =
            search->waiter->is_timed ? RK_CHAIN_FAULT_NONE : RK_CHAIN_FAULT_DEAD_WORKER;
        search->wait->is_guessed = death->pid != search->waiter->foreign_owner;
    }
}

static void find_workers(const Search *search)
{
    const RkWaiter *waiter = search->waiter;
    RkThreadWait *wait = search->wait;
    wait->needs_one = true;
    RK_FOREACH_VALUE (const RkWaiter, other, search->rank->waiters) {
        if (waiter->place.function && rk_waiter_works_for(other, waiter)) {
            add_awaited(search, search->rank, other);
        }
    }
    if (waiter->place.function && !wait->awaited) {
        find_dead_worker(search);
    }
    wait->is_guessed = wait->awaited || wait->dead;
    wait->needs_one = wait->awaited != NULL;
    wait->waits = wait->is_guessed ? RK_WAIT_WORKER : RK_WAIT_NONE;
}

// Adds the threads of process @pid that run the program. Returns its first thread, or NULL if it
// is outside the job.
static const RkWaiter *add_process(const Search *search, pid_t pid)
{
    const RkWaiter *found = NULL;
    RK_FOREACH_VALUE (const RkRankWaiters, rank, search->ranks) {
        RK_FOREACH_VALUE (const RkWaiter, other, rank->waiters) {
            found = other->pid == pid && !found ? other : found;
            if (other->pid == pid && other != search->waiter && !other->is_idle &&
                other->waker != RK_WAKER_IRRELEVANT) {
                add_awaited(search, rank, other);
            }
        }
    }
    return found;
}

// Adds the threads of @holders, and names one that is outside the job. Returns whether all of them
// are ranks.
static bool add_holders(const Search *search, const GArray *holders)
{
    RkThreadWait *wait = search->wait;
    bool are_ranks = holders->len > 0, is_holder = false;
    wait->needs_one = true;
    RK_FOREACH_VALUE (const pid_t, pid, holders) {
        if (*pid == search->waiter->pid) {
            is_holder = true;
            continue;
        }
        const RkWaiter *thread = add_process(search, *pid);
        are_ranks &= thread && !thread->is_child;
        if (!thread && !wait->outsider) {
            g_autofree char *name = rk_proc_read_line(*pid, "comm");
            wait->outsider = rk_text_intern(name ? name : "a process");
            wait->outsider_pid = *pid;
        }
    }
    // Its own process comes last, since that has often just failed to close what it inherited.
    if (is_holder) {
        add_process(search, search->waiter->pid);
    }
    return are_ranks;
}

static void find_lock_holders(const Search *search)
{
    g_autoptr(GArray) holders = rk_find_file_holders(search->waiter, search->files);
    RkThreadWait *wait = search->wait;
    if (add_holders(search, holders) && !search->waiter->is_child) {
        wait->waker = RK_WAKER_THREADS;
    }
    if (holders->len > 0 && !wait->awaited && !wait->outsider) {
        add_awaited(search, search->rank, search->waiter);
    }
}

static void find_pipe_holders(const Search *search)
{
    const RkWaiter *waiter = search->waiter;
    RkThreadWait *wait = search->wait;
    g_autoptr(GArray) holders = rk_find_file_holders(waiter, search->files);
    add_holders(search, holders);
    bool is_only_holder = holders->len == 1 && g_array_index(holders, pid_t, 0) == waiter->pid;
    if (is_only_holder && waiter->waits == RK_WAIT_PIPE_READ) {
        find_dead_worker(search);
    }
    if (wait->dead) {
        rk_schema_clear(&rk_thread_wait_schema, &(RkThreadWait){.awaited = wait->awaited});
        wait->awaited = NULL;
    } else if (is_only_holder && !wait->awaited && !waiter->file.polls && !wait->path &&
               !(rk_proc_status_mask(waiter->pid, "SigCgt") & WAKING_SIGNALS)) {
        wait->fault = RK_CHAIN_FAULT_OPEN_END;
    } else if (!wait->awaited && waiter->waits == RK_WAIT_PIPE_READ && !wait->path) {
        // Such as its standard input, which the launcher feeds.
        wait->waits = RK_WAIT_NONE;
        wait->outsider = NULL;
        wait->outsider_pid = 0;
    }
}

// The owner of a mutex in shared memory may be a child, another rank, or dead.
static void find_foreign_owner(const Search *search)
{
    RK_FOREACH_VALUE (const RkRankWaiters, rank, search->ranks) {
        RK_FOREACH_VALUE (const RkWaiter, other, rank->waiters) {
            if (other->tid == search->waiter->foreign_owner && other->tid == other->outer_tid) {
                add_awaited(search, rank, other);
            }
        }
    }
    if (!search->wait->awaited) {
        find_dead_worker(search);
    }
}

static void find_owner(const Search *search)
{
    const RkWaiter *waiter = search->waiter;
    const RkWaiter *owner = rk_waiter_find_awaited(waiter, search->rank->waiters);
    if (owner) {
        add_awaited(search, search->rank, owner);
        // MPI's own thread is left out of proofs, and yet it will release what it holds.
        search->wait->waker =
            owner->waker == RK_WAKER_IRRELEVANT ? RK_WAKER_ANYTHING : search->wait->waker;
    } else if (waiter->foreign_owner) {
        find_foreign_owner(search);
    } else if (waiter->is_lost && !waiter->is_timed) {
        search->wait->fault = waiter->is_forked ? RK_CHAIN_FAULT_FORK : RK_CHAIN_FAULT_ORPHAN;
    }
}

static void find_awaited(const Search *search)
{
    switch (search->waiter->is_shared ? RK_WAIT_WORKER : search->waiter->waits) {
    case RK_WAIT_BARRIER:
    case RK_WAIT_REGION:
    case RK_WAIT_CRITICAL:
        find_team_members(search);
        break;
    case RK_WAIT_CHILD:
        find_children(search);
        break;
    case RK_WAIT_WORKER:
        find_workers(search);
        break;
    case RK_WAIT_FILE_LOCK:
        find_lock_holders(search);
        break;
    case RK_WAIT_PIPE_READ:
    case RK_WAIT_PIPE_WRITE:
        find_pipe_holders(search);
        break;
    default:
        find_owner(search);
    }
}

static RkRankWaits *list_rank(Search search)
{
    RkRankWaits *waits = g_new0(RkRankWaits, 1);
    waits->ranks = rk_rank_set_new_single(search.rank->rank);
    const RkWaiter *first = (const RkWaiter *)search.rank->waiters->data;
    uint32_t process = 0;
    RK_FOREACH_VALUE (const RkWaiter, waiter, search.rank->waiters) {
        process += waiter != first && waiter->pid != waiter[-1].pid;
        search.waiter = waiter;
        search.wait = rk_schema_list_add(&rk_thread_wait_schema, &waits->threads);
        *search.wait = (RkThreadWait){
            waiter->who,   waiter->call,    waiter->place,
            process,       waiter->is_main, waiter->is_blocked,
            waiter->waker, waiter->waits,   .path = waiter->file.path,
        };
        rk_frame_set_locals(&search.wait->place, NULL); // They would keep alike ranks apart.
        find_awaited(&search);
        search.wait->is_timed = waiter->is_timed && search.wait->waits;
    }
    const RkDeath *death = rk_find_fatal_death(&(RkWaiter){.is_shared = true}, search.rank->deaths);
    waits->dead = death ? rk_schema_copy(&rk_dead_child_schema, &death->facts) : NULL;
    return waits;
}

void rk_list_thread_waits(const GArray *ranks, RkThreadWaits *all)
{
    g_autoptr(RkOpenFiles) files = rk_open_files_new();
    g_autoptr(GArray) read = g_array_new(false, false, sizeof(RkRankWaiters));
    RK_FOREACH_VALUE (const RkRankWaiters, rank, ranks) {
        if (rank->waiters->len > 0 && !g_array_index(rank->waiters, RkWaiter, 0).is_child) {
            g_array_append_vals(read, rank, 1);
        }
    }
    rk_forget_passing_file_waits(read);
    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func((GDestroyNotify)rk_rank_waits_free);
    RK_FOREACH_VALUE (const RkRankWaiters, rank, read) {
        g_ptr_array_add(lists, list_rank((Search){read, files, rank}));
    }
    rk_trim_thread_waits(lists);
    RK_FOREACH (const RkRankWaits, waits, lists) {
        rk_thread_waits_add(all, waits);
    }
}

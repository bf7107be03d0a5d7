/* Runs random programs on a small model of MPI, in random order, and holds the proof against what
 * then happens: a rank that is called stuck never moves again, and a dead job is always proven. */
#include "front_end/verdict/judge.h"
#include "support/fake_job.h"

enum {
    MAX_RANKS = 5,
    MAX_STEPS = 24,
    TAGS = 2,
    LARGE_BYTES = 1 << 16,
};

typedef struct {
    RkOpKind kind;
    int32_t peer, tag;
    bool eager;
} Step;

typedef struct {
    int32_t sender, tag;
    bool *taken; // Where a sender that waits learns of it, or NULL.
} Message;

typedef struct {
    Step steps[MAX_STEPS];
    int n_steps, next;
    bool inside, taken;
    GArray *inbox; // Message, in order of sending.
} Rank;

typedef struct {
    FakeJob *job;
    GRand *random;
    int32_t size;
    Rank ranks[MAX_RANKS];
} World;

static int32_t roll(const World *world, int32_t sides)
{
    return g_rand_int_range(world->random, 0, sides);
}

static void add_step(World *world, int32_t rank, Step step)
{
    Rank *owner = &world->ranks[rank];
    int at = owner->n_steps++;
    // Steps that are out of order or missing are what may deadlock a program.
    owner->steps[at] = step;
    if (at > 0 && roll(world, 12) == 0) {
        owner->steps[at] = owner->steps[at - 1];
        owner->steps[at - 1] = step;
    }
    owner->n_steps -= roll(world, 60) == 0;
}

static void write_programs(World *world)
{
    for (int events = 1 + roll(world, MAX_STEPS); events > 0; events--) {
        if (roll(world, 6) == 0) {
            for (int32_t rank = 0; rank < world->size; rank++) {
                add_step(world, rank, (Step){RK_OP_COLLECTIVE});
            }
            continue;
        }
        int32_t from = roll(world, world->size), tag = roll(world, TAGS);
        int32_t to = (from + 1 + roll(world, world->size - 1)) % world->size;
        RkOpKind kind = roll(world, 4) ? RK_OP_SEND : RK_OP_SYNC_SEND;
        add_step(world, from, (Step){kind, to, tag, kind == RK_OP_SEND && roll(world, 2)});
        add_step(
            world, to,
            (Step){RK_OP_RECEIVE, roll(world, 6) ? from : RK_ANY, roll(world, 6) ? tag : RK_ANY});
    }
}

static void begin(World *world, int32_t rank, const Step *step)
{
    Rank *self = &world->ranks[rank];
    self->inside = true;
    self->taken = step->eager;
    if (step->kind == RK_OP_COLLECTIVE) {
        fake_collective(world->job, rank, "MPI_Barrier");
    } else if (step->kind == RK_OP_RECEIVE) {
        fake_receive(world->job, rank, step->peer, step->tag);
    } else {
        fake_wait(world->job, rank, "MPI_Send", step->kind, step->peer, step->tag,
                  step->eager ? 8 : LARGE_BYTES);
        Message message = {rank, step->tag, step->eager ? NULL : &self->taken};
        g_array_append_val(world->ranks[step->peer].inbox, message);
    }
}

static bool take_message(World *world, int32_t rank, const Step *step)
{
    GArray *inbox = world->ranks[rank].inbox;
    for (guint i = 0; i < inbox->len; i++) {
        Message message = g_array_index(inbox, Message, i);
        if ((step->peer == RK_ANY || step->peer == message.sender) &&
            (step->tag == RK_ANY || step->tag == message.tag)) {
            fake_channel(world->job, rank, message.sender, message.tag)->received++;
            if (message.taken) {
                *message.taken = true;
            }
            g_array_remove_index(inbox, i);
            return true;
        }
    }
    return false;
}

static int64_t count_barriers(const World *world, int32_t rank)
{
    return g_array_index(fake_ledger(world->job, rank)->comms, RkComm, 0).collectives;
}

static bool complete(World *world, int32_t rank, const Step *step)
{
    if (step->kind != RK_OP_COLLECTIVE) {
        return step->kind == RK_OP_RECEIVE ? take_message(world, rank, step)
                                           : world->ranks[rank].taken;
    }
    for (int32_t other = 0; other < world->size; other++) {
        if (count_barriers(world, other) < count_barriers(world, rank)) {
            return false;
        }
    }
    return true;
}

// Returns whether @rank could move.
static bool advance(World *world, int32_t rank)
{
    Rank *self = &world->ranks[rank];
    RkRankLedger *ledger = fake_ledger(world->job, rank);
    if (self->next == self->n_steps) {
        bool was_running = ledger->phase == RK_PHASE_RUNNING;
        ledger->phase = RK_PHASE_FINALIZING;
        return was_running;
    }
    if (!self->inside) {
        begin(world, rank, &self->steps[self->next]);
        return true;
    }
    if (!complete(world, rank, &self->steps[self->next])) {
        return false;
    }
    fake_return(world->job, rank);
    self->inside = false;
    self->next++;
    return true;
}

static int32_t advance_any(World *world)
{
    for (int32_t i = 0, first = roll(world, world->size); i < world->size; i++) {
        if (advance(world, (first + i) % world->size)) {
            return (first + i) % world->size;
        }
    }
    return -1;
}

static RkRankSet *find_stuck(const World *world)
{
    RkRankState states[MAX_RANKS];
    for (int32_t rank = 0; rank < world->size; rank++) {
        states[rank] = (RkRankState){fake_ledger(world->job, rank), .still = true};
    }
    g_autoptr(RkMpiWaits) waits = rk_mpi_waits_new(states, world->size);
    return rk_judge_suspect(waits);
}

// Returns whether the job deadlocked.
static bool simulate(World *world, guint32 seed)
{
    g_autoptr(RkRankSet) called_stuck = rk_rank_set_new();
    for (int32_t moved; (moved = advance_any(world)) >= 0;) {
        if (rk_rank_set_contains(called_stuck, moved)) {
            g_error("seed %u: rank %d was called stuck, and has moved", seed, moved);
        }
        g_autoptr(RkRankSet) stuck = find_stuck(world);
        rk_rank_set_add_all(called_stuck, stuck);
    }
    bool dead = false;
    for (int32_t rank = 0; rank < world->size; rank++) {
        dead |= world->ranks[rank].inside;
    }
    const RkVerdict *verdict = fake_judge(world->job);
    bool blames = verdict && verdict->culprits->len > 0;
    if (dead != blames || (dead && verdict->certainty != RK_CERTAINTY_PROVEN)) {
        g_error("seed %u: the job has %s, yet the verdict is: %s", seed,
                dead ? "deadlocked" : "finished", verdict ? verdict->summary : "none");
    }
    return dead;
}

static void test_random_programs(void)
{
    const guint32 seeds = g_test_slow() ? 50000 : 2000;
    guint32 deadlocks = 0;
    for (guint32 seed = 0; seed < seeds; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        int32_t size = g_rand_int_range(random, 2, MAX_RANKS + 1);
        g_autoptr(FakeJob) job = fake_job_new(size);
        World world = {job, random, size};
        for (int32_t rank = 0; rank < size; rank++) {
            world.ranks[rank].inbox = g_array_new(false, false, sizeof(Message));
        }
        write_programs(&world);
        deadlocks += simulate(&world, seed);
        for (int32_t rank = 0; rank < size; rank++) {
            g_array_unref(world.ranks[rank].inbox);
        }
    }
    g_assert_cmpuint(deadlocks, >, seeds / 5);
    g_assert_cmpuint(deadlocks, <, seeds - seeds / 5);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/simulation/random-programs", test_random_programs);
    return g_test_run();
}

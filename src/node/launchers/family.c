#include "node/launchers/family.h"

#include "common/base/rank_set.h"
#include "common/base/scoped.h"

typedef struct {
    const GPtrArray *children;
    uint32_t size;
    bool has_offset;
    int64_t offset; // From an index to a rank.
    RkRankSet *taken;
} Numbering;

const RkLauncher *rk_family_launcher(void)
{
    return &rk_launchers[RK_N_LAUNCHERS - 1];
}

static bool read_count(GBytes *environment, const char *name, uint32_t *count)
{
    const char *text = rk_environment_get(environment, name);
    guint64 value = 0;
    bool ok = text && g_ascii_string_to_unsigned(text, 10, 0, RK_MAX_RANKS - 1, &value, NULL);
    *count = value;
    return ok;
}

void rk_relative_read_variables(RkRelative *relative, GBytes *environment, GBytes *parents)
{
    uint32_t index, inherited, node, size;
    read_count(parents, "LOCAL_RANK", &inherited);
    if (read_count(environment, "LOCAL_RANK", &index) && index > 0 && inherited == 0 &&
        read_count(environment, "NODE_RANK", &node) &&
        read_count(environment, "WORLD_SIZE", &size) && index < size) {
        relative->is_rerun = true;
        relative->claim = (RkRankClaim){index, node == 0 ? size : 0, true, index};
    }
}

static void give_rank(Numbering *numbering, RkRelative *relative, int64_t rank)
{
    if (rank >= 0 && rank < (numbering->size ? numbering->size : RK_MAX_RANKS) &&
        !rk_rank_set_contains(numbering->taken, rank)) {
        rk_rank_set_add(numbering->taken, rank);
        relative->is_rank = true;
        relative->rank = rank;
    }
}

// A fork of a rank has a copy of that rank's group. It is the younger, and finds the rank taken.
static void number_by_group(Numbering *numbering, RkRelative *relative)
{
    const RkRankClaim *claim = &relative->claim;
    relative->is_rank = false;
    if (claim->size < 2 || (numbering->size && claim->size != numbering->size)) {
        return;
    }
    numbering->size = claim->size;
    give_rank(numbering, relative, claim->rank);
    if (relative->is_rank && claim->has_index) {
        numbering->has_offset = true;
        numbering->offset = (int64_t)claim->rank - claim->index;
    }
}

static void number_by_index(Numbering *numbering, RkRelative *relative)
{
    if (!relative->is_rank && relative->claim.has_index && relative->claim.size < 2) {
        give_rank(numbering, relative, relative->claim.index + numbering->offset);
    }
}

// Children that run the same function as a rank are the missing ranks, if there are just as many.
// Which is which is known for a single one, or if the others were started in the order of ranks.
static void number_by_elimination(Numbering *numbering)
{
    const char *target = NULL;
    RK_FOREACH (const RkRelative, child, numbering->children) {
        target = child->is_rank && child->claim.target ? child->claim.target : target;
    }
    g_autoptr(GPtrArray) rest = g_ptr_array_new();
    bool is_in_order = true;
    uint32_t position = 0;
    RK_FOREACH (RkRelative, child, numbering->children) {
        if (child->is_rank) {
            is_in_order &= child->rank == position++;
        } else if (target && child->claim.target == target && !child->claim.size) {
            g_ptr_array_add(rest, child);
            position++;
        }
    }
    if (rest->len + rk_rank_set_count(numbering->taken) != numbering->size ||
        (rest->len > 1 && !is_in_order)) {
        return;
    }
    uint32_t rank = 0;
    RK_FOREACH (RkRelative, child, rest) {
        while (!child->is_rank && rank < numbering->size) {
            give_rank(numbering, child, rank++);
        }
    }
}

uint32_t rk_family_number(RkRelative *starter, const GPtrArray *children, bool is_alone)
{
    g_autoptr(RkRankSet) taken = rk_rank_set_new();
    Numbering numbering = {children, .taken = taken};
    bool has_rerun = false;
    RK_FOREACH (const RkRelative, child, children) {
        has_rerun |= child->is_rerun;
    }
    starter->claim.has_index = has_rerun;
    starter->claim.index = 0;
    number_by_group(&numbering, starter);
    RK_FOREACH (RkRelative, child, children) {
        number_by_group(&numbering, child);
    }
    if (numbering.has_offset || (is_alone && !has_rerun && !starter->is_rank)) {
        number_by_index(&numbering, starter);
        RK_FOREACH (RkRelative, child, children) {
            number_by_index(&numbering, child);
        }
    }
    number_by_elimination(&numbering);
    return numbering.size;
}

#include "common/model/chain.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"

const RkEnum rk_wait_kind_enum = RK_OPEN_ENUM(
    WaitKind, [RK_WAIT_NONE] = "", [RK_WAIT_MUTEX] = "mutex", [RK_WAIT_RWLOCK] = "rwlock",
    [RK_WAIT_GIL] = "gil", [RK_WAIT_PYTHON_LOCK] = "python-lock", [RK_WAIT_JOIN] = "join",
    [RK_WAIT_CHILD] = "child", [RK_WAIT_BARRIER] = "barrier", [RK_WAIT_REGION] = "region",
    [RK_WAIT_GPU] = "gpu", [RK_WAIT_GPU_BARRIER] = "gpu-barrier", [RK_WAIT_CRITICAL] = "critical",
    [RK_WAIT_PIPE_READ] = "pipe-read", [RK_WAIT_PIPE_WRITE] = "pipe-write",
    [RK_WAIT_FIFO_OPEN] = "fifo-open", [RK_WAIT_FILE_LOCK] = "file-lock",
    [RK_WAIT_WORKER] = "worker");

const RkEnum rk_chain_fault_enum =
    RK_OPEN_ENUM(ChainFault, [RK_CHAIN_FAULT_NONE] = "", [RK_CHAIN_FAULT_CYCLE] = "cycle",
                 [RK_CHAIN_FAULT_FORK] = "fork", [RK_CHAIN_FAULT_ORPHAN] = "orphan",
                 [RK_CHAIN_FAULT_BARRIER] = "barrier", [RK_CHAIN_FAULT_DEAD_WORKER] = "dead-worker",
                 [RK_CHAIN_FAULT_OPEN_END] = "open-end");

const RkSchema rk_chain_place_schema = {"Frame", sizeof(RkFrame), rk_frame_fields};

const RkSchema rk_dead_child_schema =
    RK_SCHEMA(DeadChild, RK_FIELD(RkDeadChild, program, TEXT), RK_FIELD(RkDeadChild, signal, TEXT),
              RK_FIELD(RkDeadChild, status, I32),
              RK_FIELD(RkDeadChild, place, STRUCT, .schema = &rk_chain_place_schema));

static const RkField chain_fields[] = {
    {"ranks", RK_FIELD_RANKS, offsetof(RkChain, ranks), true},
    {"fault", RK_FIELD_ENUM, offsetof(RkChain, fault), .enumeration = &rk_chain_fault_enum},
    {"entry", RK_FIELD_U32, offsetof(RkChain, entry)},
    {"aside", RK_FIELD_BOOL, offsetof(RkChain, aside)},
    RK_FIELD(RkChain, is_elsewhere, BOOL),
    RK_FIELD(RkChain, holder_rank, U32),
    RK_FIELD(RkChain, outsider, TEXT),
    RK_FIELD(RkChain, outsider_pid, I32),
    RK_FIELD(RkChain, dead, STRUCT, .schema = &rk_dead_child_schema),
    {NULL},
};

static const RkField link_fields[] = {
    {"who", RK_FIELD_TEXT, offsetof(RkChainLink, who), true},
    {"waits", RK_FIELD_ENUM, offsetof(RkChainLink, waits), .enumeration = &rk_wait_kind_enum},
    {"call", RK_FIELD_TEXT, offsetof(RkChainLink, call)},
    RK_FIELD(RkChainLink, path, TEXT),
    RK_FIELD(RkChainLink, in_mpi, BOOL),
    {NULL},
};

RkChain *rk_chain_new(void)
{
    RkChain *chain = g_new(RkChain, 1);
    *chain = (RkChain){rk_rank_set_new(), g_array_new(false, true, sizeof(RkChainLink))};
    return chain;
}

void rk_chain_free(RkChain *chain)
{
    if (chain) {
        rk_rank_set_free(chain->ranks);
        g_array_unref(chain->links);
        g_free(chain);
    }
}

GPtrArray *rk_chains_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)rk_chain_free);
}

static gboolean chain_equal(gconstpointer first, gconstpointer second)
{
    const RkChain *a = first, *b = second;
    bool equal = a->fault == b->fault && a->entry == b->entry && a->aside == b->aside &&
                 a->is_elsewhere == b->is_elsewhere && a->holder_rank == b->holder_rank &&
                 a->outsider == b->outsider && a->outsider_pid == b->outsider_pid &&
                 rk_schema_equal(&rk_dead_child_schema, &a->dead, &b->dead) &&
                 a->links->len == b->links->len;
    for (size_t i = 0; equal && i < a->links->len; i++) {
        const RkChainLink *x = rk_chain_link(a, i), *y = rk_chain_link(b, i);
        equal = x->who == y->who && x->waits == y->waits && x->call == y->call &&
                x->path == y->path && x->in_mpi == y->in_mpi &&
                rk_frame_same_place(&x->place, &y->place);
    }
    return equal;
}

void rk_chains_add(GPtrArray *chains, const RkChain *chain)
{
    guint index;
    if (g_ptr_array_find_with_equal_func(chains, chain, chain_equal, &index)) {
        rk_rank_set_add_all(((RkChain *)chains->pdata[index])->ranks, chain->ranks);
        return;
    }
    RkChain *copy = g_memdup2(chain, sizeof *chain);
    copy->ranks = rk_rank_set_copy(chain->ranks);
    copy->links = g_array_copy(chain->links);
    g_ptr_array_add(chains, copy);
}

json_t *rk_chains_to_json(const GPtrArray *chains)
{
    json_t *list = json_array();
    RK_FOREACH (const RkChain, chain, chains) {
        json_t *object = rk_fields_to_json(chain_fields, chain), *links = json_array();
        RK_FOREACH_VALUE (const RkChainLink, link, chain->links) {
            json_t *entry = rk_fields_to_json(link_fields, link);
            g_autoptr(json_t) place = rk_fields_to_json(rk_frame_fields, &link->place);
            json_object_update(entry, place);
            json_array_append_new(links, entry);
        }
        json_object_set_new(object, "links", links);
        if (!rk_chain_has_dead_child(chain)) {
            json_object_del(object, "dead");
        }
        json_array_append_new(list, object);
    }
    return list;
}

static bool read_link(const json_t *json, void *links, GError **error)
{
    RkChainLink link = {0};
    bool ok = rk_fields_from_json(link_fields, json, &link, error) &&
              rk_fields_from_json(rk_frame_fields, json, &link.place, error);
    g_array_append_val(links, link);
    return ok;
}

bool rk_chain_read(const json_t *json, void *chains, GError **error)
{
    g_autoptr(RkChain) chain = rk_chain_new();
    if (!rk_fields_from_json(chain_fields, json, chain, error) ||
        !rk_json_read_list(json, "links", read_link, chain->links, error)) {
        return false;
    }
    if (chain->entry >= chain->links->len) {
        return rk_fail(error, RK_ERROR_FORMAT, "it has no link %u", chain->entry);
    }
    g_ptr_array_add(chains, g_steal_pointer(&chain)); // They were merged before they were saved.
    return true;
}

bool rk_wait_is_for_lock(RkWaitKind waits)
{
    return waits == RK_WAIT_MUTEX || waits == RK_WAIT_RWLOCK || waits == RK_WAIT_GIL ||
           waits == RK_WAIT_PYTHON_LOCK || waits == RK_WAIT_CRITICAL;
}

const char *rk_wait_describe(RkWaitKind waits, const char *awaited)
{
    static const struct {
        RkWaitKind waits;
        const char *alone, *with_awaited;
    } phrases[] = {
        {RK_WAIT_MUTEX, "for a mutex", "for a mutex that %s holds"},
        {RK_WAIT_RWLOCK, "for a read-write lock", "for a read-write lock that %s holds"},
        {RK_WAIT_GIL, "for the GIL", "for the GIL, which %s holds"},
        {RK_WAIT_PYTHON_LOCK, "for a Python lock", "for a Python lock that %s holds"},
        {RK_WAIT_JOIN, "for a thread to end", "for %s to end"},
        {RK_WAIT_CHILD, "for a child process to end", "for %s to end"},
        {RK_WAIT_BARRIER, "at an OpenMP barrier", "at an OpenMP barrier for %s"},
        {RK_WAIT_REGION, "at the end of an OpenMP region", "at the end of an OpenMP region for %s"},
        {RK_WAIT_GPU, "for the GPU", "for %s on the GPU"},
        {RK_WAIT_GPU_BARRIER, "at a barrier", "at a barrier for %s"},
        {RK_WAIT_CRITICAL, "for an OpenMP critical section or lock",
         "for an OpenMP critical section or lock that %s holds"},
        {RK_WAIT_PIPE_READ, "to read from an empty pipe",
         "to read from a pipe whose write end %s has"},
        {RK_WAIT_PIPE_WRITE, "to write to a full pipe",
         "to write to a full pipe whose read end %s has"},
        {RK_WAIT_FIFO_OPEN, "for a process to open the other end of a FIFO",
         "for %s to open the other end of a FIFO"},
        {RK_WAIT_FILE_LOCK, "for a file lock", "for a file lock that %s holds"},
        {RK_WAIT_WORKER, "for a result from a child process", "for a result from %s"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(phrases); i++) {
        if (waits == phrases[i].waits) {
            g_autofree char *phrase = awaited ? g_strdup_printf(phrases[i].with_awaited, awaited)
                                              : g_strdup(phrases[i].alone);
            return rk_text_intern_printf("waits %s", phrase);
        }
    }
    return rk_text_intern("waits");
}

#include "node/runtimes/gloo_state.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/rank_interface/ledger.h"

#include <pthread.h>

enum {
    WORD = RK_CXX_WORD,
    MAX_CONTEXTS = 64,
    MAX_WORKERS = 1024,

    // Offsets from ProcessGroupGloo::contexts_.
    THREADS = RK_CXX_VECTOR,
    COLLECTIVE_COUNTER = THREADS + RK_CXX_VECTOR + 4,
    WORK_QUEUE = COLLECTIVE_COUNTER + 4,
    WORK_IN_PROGRESS = WORK_QUEUE + RK_CXX_DEQUE,
    SEQ = WORK_IN_PROGRESS + RK_CXX_VECTOR + sizeof(pthread_mutex_t) + 2 * sizeof(pthread_cond_t),

    // In a gloo::Context, and in its transport's.
    CONTEXT_SIZE = 4,
    PAIRS = 2 * WORD + sizeof(pthread_mutex_t),

    // From the member of a connection that points to its context.
    PAIR_PEER = 2 * WORD,
    PAIR_SOCKET = 5 * WORD + 4,

    // How far into an object a member is looked for.
    BACKEND_WORDS = 48,
    OWNER_WORDS = 8,
    CONTEXT_WORDS = 48,
    PAIR_WORDS = 128,

    // A waiting transfer is its length, its offset and a weak pointer to its buffer.
    TRANSFER_BYTES = 4 * WORD,

    // A connection's maps are followed by the packet that it reads, and a queue of those to write.
    PACKET_LENGTH = 0,
    PACKET_OPCODE = WORD,
    PACKET_SLOT = 2 * WORD,
    PACKET_READ = 9 * WORD,
    PACKET_WRITTEN = 10 * WORD,
    PACKET_BYTES = 13 * WORD,
    OPCODE_DATA = 1,

    // A collective's slot holds its algorithm and its tag. That of a message is only its tag.
    ALGORITHM_SHIFT = 56,
    TAG_SHIFT = 24,
};

static const char *const algorithms[] = {
    NULL,      "gather",    "all_gather", "reduce",     "all_reduce",
    "scatter", "broadcast", "barrier",    "all_to_all",
};

RkGlooGroup rk_gloo_group_find(const RkCxxMemory *memory, uint64_t backend, uint32_t size)
{
    uint64_t options =
        rk_cxx_find_pointer(memory, backend, BACKEND_WORDS, "N4c10d16ProcessGroupGloo7OptionsE");
    RkGlooGroup group = {options + WORD, size};
    RkGlooCounts counts;
    return options && rk_gloo_group_count(memory->heap, &group, &counts) ? group : (RkGlooGroup){0};
}

// In older releases a context begins with a table of virtual functions.
static bool list_contexts(RkHeap *heap, const RkGlooGroup *group, RkCxxSpan *contexts)
{
    if (!rk_cxx_vector(heap, group->contexts, RK_CXX_SHARED_PTR, contexts) || !contexts->count ||
        contexts->count > MAX_CONTEXTS) {
        return false;
    }
    uint64_t size = rk_heap_word(heap, contexts->start) + CONTEXT_SIZE;
    return (uint32_t)rk_heap_int(heap, size) == group->size ||
           (uint32_t)rk_heap_int(heap, size + WORD) == group->size;
}

bool rk_gloo_group_count(RkHeap *heap, const RkGlooGroup *group, RkGlooCounts *counts)
{
    RkCxxSpan contexts, threads, running;
    g_autoptr(GArray) queue = rk_cxx_deque(heap, group->contexts + WORK_QUEUE, WORD);
    if (!queue || !list_contexts(heap, group, &contexts) ||
        !rk_cxx_vector(heap, group->contexts + THREADS, WORD, &threads) ||
        !rk_cxx_vector(heap, group->contexts + WORK_IN_PROGRESS, WORD, &running) ||
        running.count != threads.count || running.count > MAX_WORKERS) {
        return false;
    }
    *counts = (RkGlooCounts){rk_heap_int(heap, group->contexts + COLLECTIVE_COUNTER),
                             rk_heap_word(heap, group->contexts + SEQ), queue->len,
                             rk_heap_word(heap, group->contexts + SEQ + WORD)};
    for (size_t i = 0; i < running.count; i++) {
        counts->n_unfinished += rk_heap_word(heap, running.start + i * WORD) != 0;
    }
    return true;
}

// A collective has a transfer with each of several peers, and is listed once.
static void add_collective(GArray *ops, uint64_t slot, RkGroupOpState state)
{
    uint64_t algorithm = slot >> ALGORITHM_SHIFT;
    int64_t number = (int64_t)(uint32_t)(slot >> TAG_SHIFT) + 1;
    RK_FOREACH_VALUE (RkGroupOp, op, ops) {
        if (op->kind == RK_GROUP_OP_COLLECTIVE && op->number == number) {
            op->state = state == RK_GROUP_OP_PENDING ? state : op->state;
            return;
        }
    }
    RkGroupOp op = {.name =
                        rk_text_intern(algorithm < G_N_ELEMENTS(algorithms) ? algorithms[algorithm]
                                                                            : "collective"),
                    .number = number,
                    .state = state,
                    .bytes = -1};
    g_array_append_val(ops, op);
}

// @map is from a slot to a queue of transfers, each of which follows @skip bytes of something else.
static bool add_transfers(RkHeap *heap, uint64_t map, size_t skip, RkGroupOp message, GArray *ops)
{
    g_autoptr(GArray) slots = rk_cxx_hash_map(heap, map);
    for (guint i = 0; slots && i < slots->len; i++) {
        uint64_t pair = g_array_index(slots, uint64_t, i), slot = rk_heap_word(heap, pair);
        g_autoptr(GArray) queue = rk_cxx_deque(heap, pair + WORD, skip + TRANSFER_BYTES);
        if (!queue) {
            return false;
        }
        RK_FOREACH_VALUE (const uint64_t, transfer, queue) {
            RkGroupOp op = message;
            uint64_t owners = rk_heap_word(heap, *transfer + skip + 3 * WORD) + WORD;
            op.state = rk_heap_int(heap, owners) > 0 ? message.state : RK_GROUP_OP_FAILED;
            op.tag = (int32_t)(slot & INT32_MAX);
            op.bytes = (int64_t)(rk_heap_word(heap, *transfer + skip) & INT64_MAX);
            if (slot >> ALGORITHM_SHIFT) {
                add_collective(ops, slot, op.state);
            } else {
                g_array_append_val(ops, op);
            }
        }
    }
    return slots != NULL;
}

// Adds @message if @packet carries one, of which the member at @done counts the bytes so far.
static void add_packet(RkHeap *heap, uint64_t packet, size_t done, RkGroupOp message, GArray *ops)
{
    uint64_t slot = rk_heap_word(heap, packet + PACKET_SLOT);
    if (rk_heap_word(heap, packet + PACKET_OPCODE) == OPCODE_DATA && !(slot >> ALGORITHM_SHIFT)) {
        uint64_t left =
            rk_heap_word(heap, packet + PACKET_LENGTH) - rk_heap_word(heap, packet + done);
        message.tag = (int32_t)(slot & INT32_MAX);
        message.bytes = (int64_t)(left & INT64_MAX);
        g_array_append_val(ops, message);
    }
}

// A transfer leaves the maps when it begins. Returns whether the connection is known to be idle.
static bool add_packets(RkHeap *heap, uint64_t maps, RkGroupOp send, RkGroupOp receive, GArray *ops)
{
    uint64_t incoming = maps + (uint64_t)2 * RK_CXX_HASH_MAP;
    g_autoptr(GArray) outgoing = rk_cxx_deque(heap, incoming + PACKET_BYTES, PACKET_BYTES);
    if (!outgoing) {
        return false;
    }
    add_packet(heap, incoming, PACKET_READ, receive, ops);
    RK_FOREACH_VALUE (const uint64_t, packet, outgoing) {
        add_packet(heap, *packet, PACKET_WRITTEN, send, ops);
    }
    return outgoing->len == 0 && rk_heap_word(heap, incoming + PACKET_READ) == 0;
}

// Returns the first of @count hash maps that follow one another in @object; or 0.
static uint64_t find_maps(RkHeap *heap, uint64_t object, size_t n_words, size_t count)
{
    for (uint64_t at = object; at < object + n_words * WORD; at += WORD) {
        if (rk_cxx_is_hash_map(heap, at) &&
            rk_cxx_is_hash_map(heap, at + (count - 1) * RK_CXX_HASH_MAP)) {
            return at;
        }
    }
    return 0;
}

// After a timeout or an error gloo closes the connection, and leaves its transfers listed.
static bool is_closed(RkHeap *heap, uint64_t pair, uint64_t transport, uint32_t peer)
{
    for (uint64_t at = pair; at < pair + (uint64_t)OWNER_WORDS * WORD; at += WORD) {
        if (rk_heap_word(heap, at) == transport) {
            return (uint32_t)rk_heap_int(heap, at + PAIR_PEER) == peer &&
                   rk_heap_int(heap, at + PAIR_SOCKET) == -1;
        }
    }
    return false;
}

static bool add_context(const RkCxxMemory *memory, uint64_t context, uint32_t size, GArray *ops)
{
    RkHeap *heap = memory->heap;
    RkGroupOp send = {.kind = RK_GROUP_OP_SEND, .name = rk_text_intern("send")};
    RkGroupOp receive = {.kind = RK_GROUP_OP_RECEIVE, .name = rk_text_intern("recv")};
    uint64_t transport = rk_heap_word(
        heap,
        rk_cxx_find_pointer(memory, context, OWNER_WORDS,
                            "N4gloo9transport3tcp7ContextE N4gloo9transport3tcp3tls7ContextE"));
    RkCxxSpan pairs;
    if (!transport || !rk_cxx_vector(heap, transport + PAIRS, WORD, &pairs) ||
        pairs.count != size) {
        return false;
    }
    bool is_idle = true;
    for (uint32_t peer = 0; peer < size; peer++) {
        uint64_t pair = rk_heap_word(heap, pairs.start + (uint64_t)peer * WORD);
        if (!pair) {
            continue;
        }
        uint64_t maps = find_maps(heap, pair, PAIR_WORDS, 2);
        send.peer = receive.peer = (int32_t)peer;
        send.state = receive.state =
            is_closed(heap, pair, transport, peer) ? RK_GROUP_OP_FAILED : RK_GROUP_OP_PENDING;
        if (!maps || !add_transfers(heap, maps, 0, send, ops) ||
            !add_transfers(heap, maps + RK_CXX_HASH_MAP, 0, receive, ops)) {
            return false;
        }
        is_idle &= send.state == RK_GROUP_OP_FAILED || add_packets(heap, maps, send, receive, ops);
    }
    // A receive from any rank also has the set of ranks that may send.
    uint64_t from_any = find_maps(heap, transport, CONTEXT_WORDS, 1);
    receive.peer = RK_ANY;
    receive.state = RK_GROUP_OP_PENDING;
    return from_any && add_transfers(heap, from_any, RK_CXX_HASH_MAP, receive, ops) && is_idle;
}

bool rk_gloo_group_list_waiting(const RkCxxMemory *memory, const RkGlooGroup *group, GArray *ops)
{
    RkCxxSpan contexts;
    bool ok = list_contexts(memory->heap, group, &contexts);
    for (size_t i = 0; ok && i < contexts.count; i++) {
        ok = add_context(memory, rk_heap_word(memory->heap, contexts.start + i * RK_CXX_SHARED_PTR),
                         group->size, ops);
    }
    return ok;
}

/* Lets the front end of `rankle run` watch a job that no machine here can run, until it hangs.
 *
 *   many_ranks REPORT NODES RANKS_PER_NODE block|round-robin skip|ring
 *
 * REPORT is of the same hang of bench/programs/hung.c. A child process plays the nodes, so the time
 * and memory of this one are the front end's. The linker replaces two functions: the one that asks
 * agents, and the clock.
 *
 * Prints a quiet round's seconds of processor time and bytes from each node; the seconds and bytes
 * from each node for all rounds from the hang to the terminal's text; the peak MB; and that text.
 */
#include "common/model/report_json.h"
#include "common/net/wire.h"
#include "front_end/render/render.h"
#include "front_end/watch/hang_check.h"
#include "made_up_job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <time.h>

#define ROUND_US (500 * G_TIME_SPAN_MILLISECOND)

// If no proof comes, the last round gives the verdict that says why.
#define HANG_AFTER_US ((MAX_HUNG_ROUNDS - 1) * ROUND_US)

enum {
    QUIET_ROUNDS = 10,
    MAX_HUNG_ROUNDS = 6,
};

static struct {
    int64_t now_us;
    FILE *to_nodes, *from_nodes;
    GHashTable *numbers; // By RkNode.
    size_t bytes;        // That the nodes have sent.
} world = {G_TIME_SPAN_HOUR};

static void send_frame(FILE *stream, const void *bytes, size_t size)
{
    fwrite(&size, sizeof size, 1, stream);
    fwrite(bytes, 1, size, stream);
}

static GBytes *receive_frame(FILE *stream)
{
    size_t size = 0;
    if (fread(&size, sizeof size, 1, stream) != 1) {
        return NULL;
    }
    char *bytes = g_malloc(size);
    return g_bytes_new_take(bytes, fread(bytes, 1, size, stream));
}

// Answers each request from the nodes that are listed after it.
static void play_nodes(const JobShape *shape, FILE *in, FILE *out)
{
    MadeUpJob *job = made_up_job_new(shape);
    for (GBytes *text; (text = receive_frame(in)); g_bytes_unref(text)) {
        g_autoptr(RkMessage) request = rk_wire_read_message(text);
        g_autoptr(GBytes) list = receive_frame(in);
        const uint32_t *nodes = g_bytes_get_data(list, NULL);
        for (size_t i = 0; i < g_bytes_get_size(list) / sizeof *nodes; i++) {
            g_autoptr(RkMessage) reply = made_up_job_answer(job, nodes[i], request);
            g_autofree char *sent =
                rk_wire_encode(rk_message_address(reply, RK_MESSAGE_REPLY, request->id));
            send_frame(out, sent, strlen(sent));
        }
        fflush(out);
    }
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming):
// the linker's names.
gint64 __wrap_g_get_monotonic_time(void);
bool __wrap_rk_agents_request(RkAgents *agents, const RkAgentRequest *request);

gint64 __wrap_g_get_monotonic_time(void)
{
    return world.now_us++;
}

// The replies arrive in random order.
bool __wrap_rk_agents_request(RkAgents *agents, const RkAgentRequest *request)
{
    g_autoptr(GPtrArray) asked = g_ptr_array_new();
    RK_FOREACH (RkNode, node, request->nodes ? request->nodes : agents->nodes) {
        if (rk_agent_request_concerns(request, node)) {
            g_ptr_array_add(asked, node);
        }
    }
    g_autofree uint32_t *order = g_new0(uint32_t, asked->len);
    for (uint32_t i = 0; i < asked->len; i++) {
        uint32_t other = g_random_int_range(0, (int)i + 1);
        order[i] = order[other];
        order[other] = GPOINTER_TO_UINT(g_hash_table_lookup(world.numbers, asked->pdata[i]));
    }
    g_autoptr(RkMessage) message = rk_message_pack(request->schema, request->body);
    message->ranks = request->ranks ? rk_rank_set_copy(request->ranks) : NULL;
    g_autofree char *text =
        rk_wire_encode(rk_message_address(message, RK_MESSAGE_REQUEST, ++agents->last_id));
    send_frame(world.to_nodes, text, strlen(text));
    send_frame(world.to_nodes, order, asked->len * sizeof *order);
    fflush(world.to_nodes);
    for (uint32_t i = 0; i < asked->len; i++) {
        g_autoptr(GBytes) frame = receive_frame(world.from_nodes);
        g_autoptr(RkMessage) reply = rk_wire_read_message(frame);
        world.bytes += g_bytes_get_size(frame);
        if (request->merge) {
            request->merge(agents->nodes->pdata[order[i]], reply, request->result);
        }
    }
    return true;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)

static RkWatch *start_watch(const JobShape *shape)
{
    int ends[2];
    g_assert_no_errno(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    bool is_child = fork() == 0;
    close(ends[!is_child]);
    world.from_nodes = fdopen(ends[is_child], "r");
    world.to_nodes = fdopen(ends[is_child], "w");
    if (is_child) {
        play_nodes(shape, world.from_nodes, world.to_nodes);
        _exit(0);
    }
    RkAgents *agents = rk_agents_new((RkProgress){0});
    world.numbers = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < shape->n_nodes; i++) {
        g_autofree char *name = g_strdup_printf("node%04u", i);
        g_hash_table_insert(world.numbers, rk_agents_expect(agents, name), GUINT_TO_POINTER(i));
    }
    return rk_watch_adopt(agents, &(RkWatchOptions){0});
}

static RkReport *take_rounds(RkWatch *watch, int rounds)
{
    RkReport *report = NULL;
    for (int i = 0; i < rounds && !report; i++) {
        const char *id = NULL;
        bool is_hung = false;
        world.now_us += ROUND_US;
        report = rk_check_for_hang(watch, HANG_AFTER_US, &id, &is_hung);
    }
    return report;
}

// Prints the processor time and the bytes from each node since the last call, divided by @rounds.
static void print_cost(const JobShape *shape, clock_t *start, int rounds)
{
    printf("%f %zu ", (double)(clock() - *start) / CLOCKS_PER_SEC / rounds,
           world.bytes / shape->n_nodes / rounds);
    *start = clock();
    world.bytes = 0;
}

int main(int argc, char **argv)
{
    g_autoptr(json_t) json = argc == 6 ? json_load_file(argv[1], 0, NULL) : NULL;
    g_autoptr(RkReport) real = rk_report_from_json(json, NULL);
    if (!real) {
        fputs("usage: many_ranks REPORT NODES RANKS_PER_NODE block|round-robin skip|ring\n",
              stderr);
        return 2;
    }
    g_random_set_seed(1);
    JobShape shape = {real,
                      strtoul(argv[2], NULL, 10),
                      strtoul(argv[3], NULL, 10),
                      g_str_equal(argv[4], "block"),
                      g_str_equal(argv[5], "skip"),
                      world.now_us + (QUIET_ROUNDS + 2) * ROUND_US};
    RkWatch *watch = start_watch(&shape);
    take_rounds(watch, 1); // It brings the nodes' lists of ranks.
    world.bytes = 0;
    clock_t start = clock();
    take_rounds(watch, QUIET_ROUNDS);
    print_cost(&shape, &start, QUIET_ROUNDS);

    const RkReport *report = take_rounds(watch, MAX_HUNG_ROUNDS);
    g_autofree char *screen = report ? rk_render_text(report, &(RkRenderOptions){0}) : g_strdup("");
    print_cost(&shape, &start, 1);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%f\n%s", (double)usage.ru_maxrss * 1024 / 1e6, screen);
    return 0;
}

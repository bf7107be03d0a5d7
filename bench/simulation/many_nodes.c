/* Feeds the front end's own merge and verdict the messages of a job that no machine here can run.
 *
 *   many_nodes REPORT NODES RANKS_PER_NODE block|round-robin
 *
 * REPORT is of a real job in which rank 0 is odd. One simulated rank plays that; each of the rest
 * plays one of the others at random, as ranks are caught anywhere inside MPI. The messages arrive
 * in random order. Prints the seconds from their text to the terminal's, the peak MB, and the
 * verdict.
 */
#include "cast.h"
#include "common/base/scoped.h"
#include "common/model/report_json.h"
#include "common/net/wire.h"
#include "common/protocol/report_message.h"
#include "front_end/agents/report_gather.h"
#include "front_end/render/conclusion.h"
#include "front_end/render/render.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

typedef struct {
    const RkReport *real;
    uint32_t n_nodes, per_node;
    bool is_block;
    GRand *random;
} Job;

static GBytes *make_message(const Job *job, uint32_t node)
{
    g_autoptr(GPtrArray) cast = cast_new(job->real);
    g_autoptr(RkReport) part = rk_report_new();
    part->size = job->n_nodes * job->per_node;
    g_autofree char *host = g_strdup_printf("node%04u", node);
    for (uint32_t i = 0; i < job->per_node; i++) {
        uint32_t rank = job->is_block ? node * job->per_node + i : i * job->n_nodes + node;
        int part_played =
            rank == part->size / 3 ? 0 : g_rand_int_range(job->random, 1, (int)cast->len);
        rk_rank_set_add(cast->pdata[part_played], rank);
        rk_labels_add_rank(part->hosts, rank, NULL, host);
    }
    cast_stacks(part, job->real, cast);
    g_autoptr(RkMessage) message = rk_message_from_report(part);
    char *text = rk_wire_encode(message);
    return g_bytes_new_take(text, strlen(text));
}

int main(int argc, char **argv)
{
    g_autoptr(json_t) json = argc == 5 ? json_load_file(argv[1], 0, NULL) : NULL;
    g_autoptr(RkReport) real = rk_report_from_json(json, NULL);
    if (!real) {
        fputs("usage: many_nodes REPORT NODES RANKS_PER_NODE block|round-robin\n", stderr);
        return 2;
    }
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    Job job = {real, strtoul(argv[2], NULL, 10), strtoul(argv[3], NULL, 10),
               g_str_equal(argv[4], "block"), random};
    g_autofree uint32_t *order = g_new0(uint32_t, job.n_nodes);
    for (uint32_t i = 0; i < job.n_nodes; i++) {
        uint32_t other = g_rand_int_range(random, 0, (int)i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    g_autoptr(RkAgents) agents = rk_agents_new((RkProgress){0});
    RkReportGather gather = {agents};
    int64_t spent_us = 0;
    for (uint32_t i = 0; i < job.n_nodes; i++) {
        g_autoptr(GBytes) text = make_message(&job, order[i]);
        spent_us -= g_get_monotonic_time();
        RkMessage *message = rk_wire_read_message(text);
        rk_report_gather_merge(NULL, message, &gather);
        rk_message_free(message);
        spent_us += g_get_monotonic_time();
    }
    spent_us -= g_get_monotonic_time();
    g_autoptr(RkReport) report = rk_report_gather_finish(&gather, 0, NULL, "absent", NULL);
    rk_report_conclude(report, NULL);
    g_autofree char *screen = rk_render_text(report, &(RkRenderOptions){0});
    spent_us += g_get_monotonic_time();

    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%f %f\n%s", (double)spent_us / G_USEC_PER_SEC, (double)usage.ru_maxrss * 1024 / 1e6,
           screen);
    return 0;
}

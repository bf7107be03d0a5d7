#include "front_end/matching/round_judge.h"

#include "front_end/matching/signatures.h"

#include <string.h>

typedef struct RkRoundEntry Entry;

/** Tests whether the members at @own and @other disagree, and fills in @mistake from @own's side.
 */
typedef bool Comparison(const RkRound *round, int own, int other, RkMpiMistake *mistake);

// A call matches its twin with large counts.
static size_t measure_name(const char *call)
{
    return strlen(call) - (g_str_has_suffix(call, "_c") ? 2 : 0);
}

static bool differ_in_call(const RkRound *round, int own, int other, RkMpiMistake *mistake)
{
    const char *a = round->entries[own].site->call, *b = round->entries[other].site->call;
    mistake->problem = RK_PROBLEM_CALL_MISMATCH;
    return a != b && (measure_name(a) != measure_name(b) || memcmp(a, b, measure_name(a)) != 0);
}

static bool differ_in_root(const RkRound *round, int own, int other, RkMpiMistake *mistake)
{
    mistake->problem = RK_PROBLEM_ROOT_MISMATCH;
    mistake->numbers[0] = round->entries[own].call->root;
    mistake->numbers[1] = round->entries[other].call->root;
    return mistake->numbers[0] != mistake->numbers[1] && mistake->numbers[0] != RK_TRACE_ANY &&
           mistake->numbers[1] != RK_TRACE_ANY;
}

static bool differ_in_operator(const RkRound *round, int own, int other, RkMpiMistake *mistake)
{
    mistake->problem = RK_PROBLEM_OPERATOR_MISMATCH;
    mistake->numbers[0] = round->entries[own].call->reduction;
    mistake->numbers[1] = round->entries[other].call->reduction;
    return mistake->numbers[0] != mistake->numbers[1];
}

static bool transfer_fails(const RkRound *round, int from, int to, RkMpiMistake *mistake)
{
    const Entry *sender = &round->entries[from], *receiver = &round->entries[to];
    int n_sent = sender->call->n_sent, n_received = receiver->call->n_received;
    return n_sent && n_received &&
           rk_signatures_differ(
               sender->data[n_sent > 1 ? to : 0],
               receiver->data[receiver->call->n_sent + (n_received > 1 ? from : 0)], true, mistake);
}

static bool differ_in_data(const RkRound *round, int own, int other, RkMpiMistake *mistake)
{
    if (transfer_fails(round, other, own, mistake)) {
        return true;
    }
    if (!transfer_fails(round, own, other, mistake)) {
        return false;
    }
    int64_t received = mistake->numbers[0];
    mistake->numbers[0] = mistake->numbers[1];
    mistake->numbers[1] = received;
    return true;
}

// If all agree with the root or with one member, they agree with each other, unless each pair has
// its own counts, or only some pairs take part.
static bool may_disagree(const RkRound *round, Comparison *differ, int reference)
{
    for (guint i = 0; i < round->members->len; i++) {
        const RkTraceCollective *call = round->entries[i].call;
        if (call && (differ(round, (int)i, reference, &(RkMpiMistake){0}) ||
                     (differ == differ_in_data && call->root == RK_TRACE_ANY &&
                      (call->n_sent > 1 || call->n_received > 1)) ||
                     (differ != differ_in_call && call->is_sparse))) {
            return true;
        }
    }
    return false;
}

// In a tie the reference is right, or else the lower member. Returns whether any two disagree.
static bool blame_minority(RkTracedJob *job, const RkRound *round, Comparison *differ,
                           int reference)
{
    int size = (int)round->members->len;
    if (!may_disagree(round, differ, reference)) {
        return false;
    }
    g_autofree int *n_disputes = g_new0(int, size);
    for (int i = 0; i < size; i++) {
        for (int j = 0; round->entries[i].call && j < size; j++) {
            n_disputes[i] += round->entries[j].call && differ(round, i, j, &(RkMpiMistake){0});
        }
    }
    bool is_disputed = false;
    for (int own = 0; own < size; own++) {
        // The member itself comes last: its own two sides may disagree.
        for (int step = 1; n_disputes[own] && step <= size; step++) {
            int other = step == size ? own : step - 1 + (step > own);
            RkMpiMistake mistake = {
                .own = {g_array_index(round->members, int, own), round->entries[own].site},
                .others = {
                    {g_array_index(round->members, int, other), round->entries[other].site}}};
            bool yields = other == own || other == reference || (own != reference && own > other);
            if (round->entries[other].call &&
                (n_disputes[own] > n_disputes[other] ||
                 (n_disputes[own] == n_disputes[other] && yields)) &&
                differ(round, own, other, &mistake)) {
                rk_traced_job_blame(job, &mistake);
                is_disputed = true;
                break;
            }
        }
    }
    return is_disputed;
}

bool rk_round_judge(RkTracedJob *job, const RkRound *round)
{
    int first = 0, size = (int)round->members->len;
    while (!round->entries[first].call) {
        first++;
    }
    if (blame_minority(job, round, differ_in_call, first)) {
        return false;
    }
    int root = round->entries[first].call->root;
    bool has_root = root >= 0 && root < size && round->entries[root].call;
    if (!blame_minority(job, round, differ_in_root, first)) {
        blame_minority(job, round, differ_in_operator, has_root ? root : first);
        blame_minority(job, round, differ_in_data, has_root ? root : first);
    }
    return true;
}

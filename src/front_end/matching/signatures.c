#include "front_end/matching/signatures.h"

enum {
    MAX_STEPS = 4 * RK_TRACE_MAX_RUNS * RK_TRACE_MAX_RUNS,
};

size_t rk_signature_measure(const void *data, size_t room)
{
    const RkTraceData *signature = data;
    if (room < sizeof *signature || (uint64_t)signature->n_runs > RK_TRACE_MAX_RUNS) {
        return 0;
    }
    size_t bytes = sizeof *signature + signature->n_runs * sizeof *signature->runs;
    return bytes <= room ? bytes : 0;
}

static bool is_typed(const RkTraceData *data)
{
    for (int i = 0; i < data->n_runs; i++) {
        if (rk_basic_class(data->runs[i].basic) == RK_CLASS_BYTES || !data->runs[i].count) {
            return false;
        }
    }
    return data->n_runs > 0;
}

// Names for the same representation, such as MPI_INT and MPI_INT32_T, are taken to match.
static bool are_alike(RkTraceRun a, RkTraceRun b)
{
    RkBasicClass x = rk_basic_class(a.basic), y = rk_basic_class(b.basic);
    return a.bytes == b.bytes &&
           (x == y || (a.bytes == 1 && (x == RK_CLASS_CHARACTER || y == RK_CLASS_CHARACTER)));
}

typedef struct {
    const RkTraceData *data;
    int run;
    int64_t left; // Elements of that run.
} Cursor;

static void advance(Cursor *cursor, int64_t n_elements)
{
    if ((cursor->left -= n_elements) == 0) {
        cursor->run = (cursor->run + 1) % (int)cursor->data->n_runs;
        cursor->left =
            cursor->data->n_runs == 1 ? INT64_MAX : cursor->data->runs[cursor->run].count;
    }
}

static bool find_first_difference(const RkTraceData *sent, const RkTraceData *received,
                                  RkMpiMistake *mistake)
{
    Cursor from = {sent, -1}, to = {received, -1};
    advance(&from, 0);
    advance(&to, 0);
    int64_t bytes = MIN(sent->bytes, received->bytes), index = 0;
    for (int step = 0; bytes > 0 && step < MAX_STEPS; step++) {
        RkTraceRun a = sent->runs[from.run], b = received->runs[to.run];
        if (!are_alike(a, b)) {
            mistake->problem = RK_PROBLEM_TYPE_MISMATCH;
            mistake->numbers[0] = b.basic;
            mistake->numbers[1] = a.basic;
            mistake->numbers[2] = index;
            return true;
        }
        int64_t count = MIN(MIN(from.left, to.left), bytes / MAX(a.bytes, 1) + 1);
        bytes -= count * a.bytes;
        index += count;
        advance(&from, count);
        advance(&to, count);
        // From here on both only repeat themselves.
        if (from.run == 0 && to.run == 0 && from.left == sent->runs[0].count &&
            to.left == received->runs[0].count) {
            break;
        }
    }
    return false;
}

bool rk_signatures_differ(const RkTraceData *sent, const RkTraceData *received, bool is_exact,
                          RkMpiMistake *mistake)
{
    if (sent->bytes < 0 || received->bytes < 0) {
        return false;
    }
    if (is_typed(sent) && is_typed(received) && find_first_difference(sent, received, mistake)) {
        return true;
    }
    if (sent->bytes == received->bytes || (!is_exact && sent->bytes < received->bytes)) {
        return false;
    }
    mistake->problem = is_exact ? RK_PROBLEM_SIZE_MISMATCH : RK_PROBLEM_TRUNCATED;
    mistake->numbers[0] = received->bytes;
    mistake->numbers[1] = sent->bytes;
    return true;
}

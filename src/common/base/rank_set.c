#include "common/base/rank_set.h"

#include "common/base/error.h"

#include <string.h>

enum {
    MIN_STRIDED_MEMBERS = 8,
    MAX_DESCRIBED_CHARS = 32,
    MAX_ADDED_IN_TURN = 16,
    MARKS_PER_MERGE = 512, // So many ranks are marked in the time that merging takes for a range.
};

typedef struct {
    uint32_t first, last;
} Range;

struct RkRankSet {
    GArray *ranges; // Sorted, and neither overlapping nor touching.
};

static Range *range_at(const RkRankSet *set, size_t index)
{
    return &g_array_index(set->ranges, Range, index);
}

RkRankSet *rk_rank_set_new(void)
{
    RkRankSet *set = g_new(RkRankSet, 1);
    set->ranges = g_array_new(false, false, sizeof(Range));
    return set;
}

RkRankSet *rk_rank_set_new_single(uint32_t rank)
{
    RkRankSet *set = rk_rank_set_new();
    rk_rank_set_add(set, rank);
    return set;
}

RkRankSet *rk_rank_set_copy(const RkRankSet *set)
{
    RkRankSet *copy = rk_rank_set_new();
    g_array_append_vals(copy->ranges, set->ranges->data, set->ranges->len);
    return copy;
}

void rk_rank_set_free(RkRankSet *set)
{
    if (set) {
        g_array_unref(set->ranges);
        g_free(set);
    }
}

// Returns the index of the first range that ends at or after @rank.
static size_t lower_bound(const RkRankSet *set, uint32_t rank)
{
    size_t low = 0, high = set->ranges->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (range_at(set, middle)->last < rank) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

void rk_rank_set_add_range(RkRankSet *set, uint32_t first, uint32_t last)
{
    g_assert(first <= last && last < RK_MAX_RANKS);
    Range joined = {first, last};
    if (rk_rank_set_is_empty(set) || range_at(set, set->ranges->len - 1)->last + 1 < first) {
        g_array_append_val(set->ranges, joined);
        return;
    }
    size_t begin = lower_bound(set, first ? first - 1 : 0), end = begin;
    for (; end < set->ranges->len && range_at(set, end)->first <= last + 1; end++) {
        joined.first = MIN(joined.first, range_at(set, end)->first);
        joined.last = MAX(joined.last, range_at(set, end)->last);
    }
    if (end == begin) {
        g_array_insert_val(set->ranges, begin, joined);
    } else {
        *range_at(set, begin) = joined;
        g_array_remove_range(set->ranges, begin + 1, end - begin - 1);
    }
}

void rk_rank_set_add(RkRankSet *set, uint32_t rank)
{
    rk_rank_set_add_range(set, rank, rank);
}

static void swap_ranges(RkRankSet *a, RkRankSet *b)
{
    RkRankSet held = *a;
    *a = *b;
    *b = held;
}

void rk_rank_set_add_all(RkRankSet *set, const RkRankSet *other)
{
    if (other->ranges->len <= MAX_ADDED_IN_TURN) {
        for (size_t i = 0; i < other->ranges->len; i++) {
            rk_rank_set_add_range(set, range_at(other, i)->first, range_at(other, i)->last);
        }
        return;
    }
    // Merging in order keeps interleaved sets linear; inserting would be quadratic.
    g_autoptr(RkRankSet) merged = rk_rank_set_new();
    g_array_set_size(merged->ranges, set->ranges->len + other->ranges->len);
    size_t count = 0;
    for (size_t i = 0, j = 0; i < set->ranges->len || j < other->ranges->len;) {
        bool mine = j == other->ranges->len ||
                    (i < set->ranges->len && range_at(set, i)->first < range_at(other, j)->first);
        const Range *next = mine ? range_at(set, i++) : range_at(other, j++);
        Range *last = count ? range_at(merged, count - 1) : NULL;
        if (last && next->first <= last->last + 1) {
            last->last = MAX(last->last, next->last);
        } else {
            *range_at(merged, count++) = *next;
        }
    }
    g_array_set_size(merged->ranges, count);
    swap_ranges(set, merged);
}

// Every member is below @limit.
static RkRankSet *join_by_marks(const RkRankSet *const *sets, size_t count, uint32_t limit)
{
    RkRankSet *all = rk_rank_set_new();
    g_autofree bool *is_member = g_new0(bool, limit + 1);
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < sets[i]->ranges->len; j++) {
            const Range *range = range_at(sets[i], j);
            memset(&is_member[range->first], true, range->last - range->first + 1);
        }
    }
    for (const bool *first, *end = is_member;
         (first = memchr(end, true, is_member + limit - end));) {
        end = rawmemchr(first, false);
        rk_rank_set_add_range(all, first - is_member, end - is_member - 1);
    }
    return all;
}

static RkRankSet *join_by_halves(const RkRankSet *const *sets, size_t count)
{
    if (count <= MAX_ADDED_IN_TURN) {
        RkRankSet *all = rk_rank_set_new();
        for (size_t i = 0; i < count; i++) {
            rk_rank_set_add_all(all, sets[i]);
        }
        return all;
    }
    RkRankSet *all = join_by_halves(sets, count / 2);
    g_autoptr(RkRankSet) rest = join_by_halves(sets + count / 2, count - count / 2);
    rk_rank_set_add_all(all, rest);
    return all;
}

RkRankSet *rk_rank_set_join(const RkRankSet *const *sets, size_t count)
{
    uint32_t limit = 0;
    uint64_t n_ranges = 0, n_members = 0;
    for (size_t i = 0; count > MAX_ADDED_IN_TURN && i < count; i++) {
        size_t length = sets[i]->ranges->len;
        limit = MAX(limit, length ? range_at(sets[i], length - 1)->last + 1 : 0);
        n_ranges += length;
        n_members += rk_rank_set_count(sets[i]);
    }
    return limit + n_members < n_ranges * MARKS_PER_MERGE ? join_by_marks(sets, count, limit)
                                                          : join_by_halves(sets, count);
}

void rk_rank_set_remove_all(RkRankSet *set, const RkRankSet *other)
{
    g_autoptr(RkRankSet) rest = rk_rank_set_new();
    for (size_t i = 0; i < set->ranges->len; i++) {
        Range left = *range_at(set, i);
        for (size_t j = lower_bound(other, left.first);
             j < other->ranges->len && range_at(other, j)->first <= left.last; j++) {
            const Range *hole = range_at(other, j);
            if (hole->first > left.first) {
                rk_rank_set_add_range(rest, left.first, hole->first - 1);
            }
            left.first = hole->last + 1;
        }
        if (left.first <= left.last) {
            rk_rank_set_add_range(rest, left.first, left.last);
        }
    }
    swap_ranges(set, rest);
}

void rk_rank_set_keep(RkRankSet *set, const RkRankSet *other)
{
    g_autoptr(RkRankSet) outside = rk_rank_set_copy(set);
    rk_rank_set_remove_all(outside, other);
    rk_rank_set_remove_all(set, outside);
}

uint32_t rk_rank_set_next(const RkRankSet *set, uint32_t from)
{
    size_t index = lower_bound(set, from);
    return index < set->ranges->len ? MAX(from, range_at(set, index)->first) : RK_NO_RANK;
}

bool rk_rank_set_contains(const RkRankSet *set, uint32_t rank)
{
    return rank != RK_NO_RANK && rk_rank_set_next(set, rank) == rank;
}

bool rk_rank_set_intersects(const RkRankSet *a, const RkRankSet *b)
{
    for (size_t i = 0; i < a->ranges->len; i++) {
        if (rk_rank_set_next(b, range_at(a, i)->first) <= range_at(a, i)->last) {
            return true;
        }
    }
    return false;
}

bool rk_rank_set_is_subset(const RkRankSet *part, const RkRankSet *whole)
{
    for (size_t i = 0; i < part->ranges->len; i++) {
        const Range *range = range_at(part, i);
        size_t index = lower_bound(whole, range->last);
        if (index == whole->ranges->len || range_at(whole, index)->first > range->first) {
            return false;
        }
    }
    return true;
}

bool rk_rank_set_is_empty(const RkRankSet *set)
{
    return set->ranges->len == 0;
}

bool rk_rank_set_equal(const RkRankSet *a, const RkRankSet *b)
{
    return a->ranges->len == b->ranges->len &&
           (a == b || rk_rank_set_is_empty(a) ||
            memcmp(a->ranges->data, b->ranges->data, a->ranges->len * sizeof(Range)) == 0);
}

uint32_t rk_rank_set_count(const RkRankSet *set)
{
    uint32_t count = 0;
    for (size_t i = 0; i < set->ranges->len; i++) {
        count += range_at(set, i)->last - range_at(set, i)->first + 1;
    }
    return count;
}

int rk_rank_set_compare(const RkRankSet *a, const RkRankSet *b)
{
    int by_count = (int)rk_rank_set_count(a) - (int)rk_rank_set_count(b);
    return by_count ? by_count : (int)rk_rank_set_next(a, 0) - (int)rk_rank_set_next(b, 0);
}

static bool take_number(const char **cursor, uint64_t *number)
{
    *cursor += strspn(*cursor, " ");
    if (!g_ascii_isdigit(**cursor)) {
        return false;
    }
    char *end;
    *number = g_ascii_strtoull(*cursor, &end, 10);
    *cursor = end + strspn(end, " ");
    return true;
}

static bool take_word(const char **cursor, const char *word)
{
    bool found = g_str_has_prefix(*cursor, word);
    *cursor += found ? strlen(word) : 0;
    return found;
}

static bool take_item(const char **cursor, uint64_t *first, uint64_t *last, uint64_t *stride)
{
    *stride = 1;
    if (!take_number(cursor, first)) {
        return false;
    }
    *last = *first;
    if (!take_word(cursor, "-") && !take_word(cursor, "..")) {
        return true;
    }
    return take_number(cursor, last) && *first <= *last &&
           (!take_word(cursor, ":") || (take_number(cursor, stride) && *stride > 0));
}

RkRankSet *rk_rank_set_parse(const char *text, uint32_t n_ranks, GError **error)
{
    g_autoptr(RkRankSet) set = rk_rank_set_new();
    for (const char *cursor = text; *cursor;) {
        uint64_t first, last, stride;
        if (!take_item(&cursor, &first, &last, &stride) ||
            (*cursor && (!take_word(&cursor, ",") || !*cursor))) {
            g_set_error(error, RK_ERROR, RK_ERROR_USAGE,
                        "'%.60s' is not a set of ranks; write it like 0-3,8 or 0-62:2", text);
            return NULL;
        }
        if (last >= MIN(n_ranks, RK_MAX_RANKS)) {
            g_set_error(error, RK_ERROR, RK_ERROR_USAGE,
                        "there is no rank %" G_GUINT64_FORMAT ": ranks are numbered below %u", last,
                        MIN(n_ranks, RK_MAX_RANKS));
            return NULL;
        }
        if (stride == 1) {
            rk_rank_set_add_range(set, first, last);
            continue;
        }
        g_autoptr(RkRankSet) strided = rk_rank_set_new();
        for (uint64_t rank = first; rank <= last; rank += MIN(stride, RK_MAX_RANKS)) {
            rk_rank_set_add(strided, rank);
        }
        rk_rank_set_add_all(set, strided);
    }
    return g_steal_pointer(&set);
}

// Counts the lone ranks from @begin on that are evenly spaced.
static size_t count_strided(const RkRankSet *set, size_t begin)
{
    size_t end = begin;
    for (; end < set->ranges->len; end++) {
        const Range *range = range_at(set, end);
        if (range->first != range->last ||
            (end >= begin + 2 &&
             range[0].first - range[-1].first != range[-1].first - range[-2].first)) {
            break;
        }
    }
    return end - begin;
}

char *rk_rank_set_format_short(const RkRankSet *set, size_t max_chars)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < set->ranges->len;) {
        const Range *range = range_at(set, i);
        size_t strided = count_strided(set, i), start = text->len;
        g_string_append_printf(text, start ? ",%u" : "%u", range->first);
        if (strided >= MIN_STRIDED_MEMBERS) {
            g_string_append_printf(text, "-%u:%u", range[strided - 1].first,
                                   range[1].first - range[0].first);
            i += strided - 1;
        } else if (range->last != range->first) {
            g_string_append_printf(text, "-%u", range->last);
        }
        i++;
        size_t room_for_dots = i < set->ranges->len ? 2 : 0;
        if (start && text->len + room_for_dots > max_chars) {
            g_string_append(g_string_truncate(text, start), ",…");
            break;
        }
    }
    return g_string_free(text, false);
}

char *rk_rank_set_format(const RkRankSet *set)
{
    return rk_rank_set_format_short(set, SIZE_MAX);
}

char *rk_rank_set_describe(const RkRankSet *set)
{
    g_autofree char *list = rk_rank_set_format_short(set, MAX_DESCRIBED_CHARS);
    uint32_t count = rk_rank_set_count(set);
    if (g_str_has_suffix(list, "…")) {
        return g_strdup_printf("%u ranks (%s)", count, list);
    }
    return g_strdup_printf("%s %s", count == 1 ? "rank" : "ranks", list);
}

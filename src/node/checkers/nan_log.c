/* nan_log.c: reads the log of common/rank_interface/nan_log.h. */
#include "common/rank_interface/nan_log.h"

#include "common/base/text.h"
#include "node/checkers/nan_stack.h"

#include <string.h>

typedef struct {
    uint64_t key;
    int64_t first_us, count;
    RkFloatHit hit;
    bool may_be_unused;
    GArray *frames; // NULL until its line "site" has been read.
} Site;

typedef struct {
    RkLog *log;
    GHashTable *sites;
    Site *current; // The one whose frames follow.
    unsigned gaps; // A bit for each RkNanGap.
} Reader;

static void site_free(gpointer data)
{
    Site *site = data;
    rk_schema_clear(&rk_float_hit_schema, &site->hit);
    g_clear_pointer(&site->frames, g_array_unref);
    g_free(site);
}

// Reads a number for each of @bases, which are 'x' and 'd'. Returns the text after them, or NULL.
static char *read_numbers(char *text, const char *bases, uint64_t *numbers)
{
    for (char *end; *bases; bases++, text = end + (*end == ' ')) {
        *numbers++ = g_ascii_strtoull(text, &end, *bases == 'x' ? 16 : 10);
        if (end == text || (*end && *end != ' ')) {
            return NULL;
        }
    }
    return text;
}

static Site *find_site(Reader *reader, uint64_t key)
{
    Site *site = g_hash_table_lookup(reader->sites, &key);
    if (!site) {
        site = g_memdup2(&(Site){key, .count = 1}, sizeof *site);
        g_hash_table_insert(reader->sites, &site->key, site);
    }
    return site;
}

static bool read_site(Reader *reader, char *text)
{
    enum {
        KEY,
        TIME,
        EXCEPTION,
        OPERATION,
        BYTES,
        LANE,
        N_LANES,
        OPERANDS,
        N = OPERANDS + 3
    };
    uint64_t numbers[N];
    Site *site = read_numbers(text, "xddddddxxx", numbers) ? find_site(reader, numbers[KEY]) : NULL;
    if (!site || site->frames || numbers[OPERATION] > RK_FLOAT_SUBTRACT_NEGATED) {
        return false;
    }
    RkFaultyLane lane = {numbers[LANE], numbers[EXCEPTION], numbers[OPERATION]};
    memcpy(lane.operands, numbers + OPERANDS, sizeof lane.operands);
    site->first_us = (int64_t)numbers[TIME];
    site->hit = (RkFloatHit){NULL, numbers[N_LANES], numbers[BYTES] == sizeof(float)};
    rk_float_hit_add_lane(&site->hit, &lane);
    site->frames = rk_frames_new();
    reader->current = site;
    return true;
}

static bool read_unused(Reader *reader, char *text G_GNUC_UNUSED)
{
    if (reader->current) {
        reader->current->may_be_unused = true;
    }
    return reader->current;
}

static bool read_native(Reader *reader, char *text)
{
    RkFrame frame = {0};
    const char *path = read_numbers(text, "x", &frame.address);
    if (path && reader->current) {
        frame.module = *path ? rk_text_intern(path) : NULL;
        g_array_append_val(reader->current->frames, frame);
    }
    return path && reader->current;
}

static bool read_python(Reader *reader, char *text)
{
    uint64_t line;
    char *function = read_numbers(text, "d", &line),
         *space = function && reader->current ? strchr(function, ' ') : NULL;
    if (space) {
        *space = '\0';
        RkFrame frame = {rk_text_intern(function), rk_text_intern(space + 1),
                         .language = rk_text_intern("python"), .line = line};
        g_array_append_val(reader->current->frames, frame);
    }
    return space;
}

static bool read_count(Reader *reader, char *text)
{
    uint64_t numbers[2];
    Site *site = read_numbers(text, "xd", numbers) ? find_site(reader, numbers[0]) : NULL;
    if (site) {
        site->count = MAX(site->count, (int64_t)numbers[1]);
    }
    return site;
}

static bool read_gap(Reader *reader, char *text)
{
    uint64_t gap;
    bool ok = read_numbers(text, "d", &gap) && gap < RK_NAN_N_GAPS;
    reader->gaps |= ok ? 1U << gap : 0;
    return ok;
}

static bool read_line(Reader *reader, char *line)
{
    static const struct {
        const char *word;
        bool (*read)(Reader *reader, char *text);
    } kinds[] = {{"site ", read_site},     {"unused", read_unused}, {"native ", read_native},
                 {"python ", read_python}, {"count ", read_count},  {"gap ", read_gap}};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (g_str_has_prefix(line, kinds[i].word)) {
            return kinds[i].read(reader, line + strlen(kinds[i].word));
        }
    }
    return !*line || g_str_equal(line, RK_NAN_LOG_TITLE);
}

static void commit(RkLog *log, const Site *site)
{

    const RkFloatLane *lane = site->hit.lanes->pdata[0];
    RkDefect *defect =
        rk_defect_new(log->tool, rk_enum_name(&rk_float_outcomes, lane->outcome), RK_DEFECT_OTHER);
    defect->count = site->count;
    defect->first_us = site->first_us;
    defect->arithmetic = rk_schema_copy(&rk_float_hit_schema, &site->hit);
    defect->may_be_unused = site->may_be_unused;
    rk_nan_stack_describe(log, site->frames, defect);
    rk_log_commit(log, &defect);
}

static const char *describe_gaps(unsigned gaps)
{
    static const char *const clauses[] = {
        [RK_NAN_GAP_SAMPLED] = "it raised so many exceptions that it was then checked only part of "
                               "the time, so counts are too low and lines may be missing; "
                               "--tool-args traps=N allows more",
        [RK_NAN_GAP_MASKED] =
            ("a thread ended with its exceptions masked, as by _mm_setcsr or "
             "feholdexcept or in a signal handler, and was not checked from then on"),
        [RK_NAN_GAP_FULL] = "it made NaNs in more places than can be kept",
        [RK_NAN_GAP_RAW_SIGNAL_CALLS] =
            "it has code that handles or blocks signals by system calls of its own, as Go's "
            "runtime does; a trap could kill it, so it was not checked once that code was loaded",
        [RK_NAN_GAP_X87] = "its long double or real(10) arithmetic has raised an exception, and so "
                           "may have made a NaN or an infinity, whose line nan cannot find; "
                           "feenableexcept() or -ffpe-trap stops the program there",
    };
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(clauses); i++) {
        if (gaps >> i & 1) {
            g_string_append_printf(text, "%s%s", text->len ? "; and " : "", clauses[i]);
        }
    }
    return gaps ? rk_text_intern(text->str) : NULL;
}

static int compare_times(gconstpointer a, gconstpointer b)
{
    const Site *x = a, *y = b;
    return (x->first_us > y->first_us) - (x->first_us < y->first_us);
}

static void read_log(RkLog *log)
{
    g_autoptr(GHashTable) sites =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, site_free);
    Reader reader = {log, sites};
    log->tool = rk_text_intern("nan");
    for (char *line; !log->damage && (line = rk_log_next_line(log));) {
        if (feof(log->file)) {
            log->cut_short = "its log breaks off, as when it is killed";
            break;
        }
        line[strcspn(line, "\r\n")] = '\0';
        log->damage = read_line(&reader, line) ? NULL : "it has a line that nan does not write";
    }
    log->cut_short = reader.gaps ? describe_gaps(reader.gaps) : log->cut_short;
    g_autoptr(GList) in_order = g_list_sort(g_hash_table_get_values(sites), compare_times);
    for (const GList *link = in_order; link; link = link->next) {
        if (((Site *)link->data)->frames) {
            commit(log, link->data);
        }
    }
}

const RkLogFormat rk_log_nan = {"\\A" RK_NAN_LOG_TITLE "\\r?$", read_log};

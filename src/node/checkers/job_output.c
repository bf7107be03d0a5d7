#include "node/checkers/job_output.h"

#include "node/checkers/regexes.h"

#include <string.h>

enum {
    MAX_LINE_BYTES = 1 << 20,
    MAX_DEPTH = 4,
    SLURM_LINE_BYTES = 1024, // `srun -l` continues a longer line under a new label.
};

typedef enum {
    OPEN_MPI,
    HYDRA,
    GLOBAL_RANK,
    LOCAL_RANK,
    NUMBER,
    N_FORMS,
} Form;

#define DIGITS "(\\d{1,7})"
#define TAG "\\[(?:[^\\s\\[\\],]+,)?" DIGITS "\\](?:\\[[^\\]]*\\])*<std(?:out|err)>:"

static const struct {
    const char *pattern;
    // mpirun labels each block that it reads from a rank, so also the middle of a line.
    const char *within_line;
    const char *doubt;
} forms[N_FORMS] = {
    // --tag-output, perhaps with --timestamp-output.
    [OPEN_MPI] = {TAG, "(?:\\w{3} \\w{3} [ \\d]\\d [\\d:]{8} \\d{4})?" TAG},
    // MPICH's and Intel's -prepend-rank.
    [HYDRA] = {"(?<!\\S)\\[" DIGITS "\\] ", "\\[" DIGITS "\\] "},
    [GLOBAL_RANK] = {"\\[rank" DIGITS "\\]:"},
    // torchrun's --tee, with the name of a role.
    [LOCAL_RANK] = {"\\[(?!rank\\d)[A-Za-z_]+" DIGITS "\\]:", NULL,
                    "the ranks are taken from torchrun's labels, which count from 0 on each host"},
    // `srun -l`; also `ctest -V`, whose number is a test's. A logger's "line 42: " is neither.
    [NUMBER] = {"(?<!\\S)(?<![a-z] )" DIGITS ": ", NULL,
                "the number before each line is taken for its rank"},
};

// The lines that have the same labels. The root has all, and a child those with one more label.
typedef struct Stream {
    RkWriter writer;
    struct Stream *parent;
    Form form;
    uint32_t number, depth;
    GString *line;        // The part that has arrived.
    GHashTable *children; // From a key that is made of the label, to a Stream.
    uint64_t n_lines;
    bool has_form[N_FORMS]; // Its lines have such labels.
    bool repeats[N_FORMS];  // One such label is on several lines, as a line's number would not be.
    bool is_ctest;
    uint32_t n_children, highest_child;
} Stream;

typedef struct {
    RkLog *log;
    GRegex *labels[N_FORMS], *within_line[N_FORMS], *fresh_line;
    GPtrArray *streams; // Each comes after its parent.
    RkLineFunc take;    // NULL in the first pass, which finds the labels.
    void *data;
} Splitter;

typedef struct {
    Form form;
    uint32_t number;
    int start, end;
} Label;

void rk_job_output_clean(char *text)
{
    char *to = text + strcspn(text, "\033\xc2");
    for (const char *from = to; (*to = *from);) {
        size_t length =
            from[0] == '\033' && from[1] == '[' ? 2 + strspn(from + 2, "0123456789;?") : 0;
        if (length && g_ascii_isalpha(from[length])) {
            from += length + 1;
        } else if (strncmp(from, "\u00a0", 2) == 0) {
            from += 2;
            *to++ = ' ';
        } else {
            from++, to++;
        }
    }
}

static void stream_free(gpointer data)
{
    Stream *stream = data;
    g_string_free(stream->line, true);
    g_hash_table_unref(stream->children);
    g_free(stream);
}

static Stream *add_stream(Splitter *splitter, Stream stream)
{
    stream.line = g_string_new(NULL);
    stream.children = g_hash_table_new(NULL, NULL);
    Stream *added = g_memdup2(&stream, sizeof stream);
    g_ptr_array_add(splitter->streams, added);
    return added;
}

static bool is_test(const Stream *stream)
{
    return stream->form == NUMBER && stream->parent->is_ctest;
}

static RkWriter identify(const Splitter *splitter, const Stream *stream)
{
    const Stream *parent = stream->parent;
    const char *doubt = forms[stream->form].doubt;
    if (is_test(stream) ||
        (doubt && parent->n_children == 1 &&
         (parent->writer.is_labelled ? stream->form == LOCAL_RANK : splitter->log->is_named))) {
        return parent->writer;
    }
    // A launcher has started one torchrun on each host.
    bool has_hosts =
        stream->form == LOCAL_RANK && parent->writer.is_labelled && parent->parent->n_children > 1;
    uint64_t first = has_hosts ? (uint64_t)parent->writer.rank * (parent->highest_child + 1) : 0;
    return (RkWriter){MIN(first + stream->number, RK_MAX_RANKS - 1), true, doubt};
}

static Stream *child_of(Splitter *splitter, Stream *parent, const char *line, const Label *label)
{
    // Open MPI labels a rank's two outputs apart, and each may have half a line.
    bool is_stderr = label->form == OPEN_MPI && g_str_has_prefix(line + label->end - 5, "err");
    gpointer key = GUINT_TO_POINTER((label->number * N_FORMS + label->form) * 2 + is_stderr);
    Stream *child = g_hash_table_lookup(parent->children, key);
    if (!child) {
        child = add_stream(splitter, (Stream){.parent = parent,
                                              .form = label->form,
                                              .number = label->number,
                                              .depth = parent->depth + 1});
        g_hash_table_insert(parent->children, key, child);
        parent->n_children++;
        parent->highest_child = MAX(parent->highest_child, label->number);
        child->writer = identify(splitter, child);
    }
    return child;
}

static bool find_label(const GRegex *regex, Form form, const char *line, int from, Label *label)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (!regex || !g_regex_match_full(regex, line, -1, from, 0, &match, NULL)) {
        return false;
    }
    g_autofree char *digits = g_match_info_fetch(match, 1);
    *label = (Label){form, g_ascii_strtoull(digits, NULL, 10)};
    return g_match_info_fetch_pos(match, 0, &label->start, &label->end);
}

static bool find_first_label(Splitter *splitter, Stream *stream, const char *line, Label *first)
{
    g_autoptr(GMatchInfo) fresh = NULL;
    int limit = G_MAXINT;
    bool is_fresh = g_regex_match(splitter->fresh_line, line, 0, &fresh) &&
                    g_match_info_fetch_pos(fresh, 0, &limit, NULL);
    bool is_found = false;
    for (Form form = 0; form < N_FORMS && limit > 0 && stream->depth < MAX_DEPTH; form++) {
        Label label;
        bool may_have = stream->has_form[form] || (is_fresh && !splitter->take) ||
                        (form == OPEN_MPI && strstr(line, "]<std"));
        if (may_have && find_label(splitter->labels[form], form, line, 0, &label) &&
            label.start < limit) {
            *first = label;
            limit = label.start;
            is_found = true;
        }
    }
    return is_found;
}

static void end_line(Splitter *splitter, Stream *stream, bool is_whole);

static void add_text(Stream *stream, const char *text, size_t length)
{
    if (stream->line->len < MAX_LINE_BYTES) {
        g_string_append_len(stream->line, text, (gssize)length);
    }
}

// Gives the text after each label of @line, from @label on, to that label's stream.
static void hand_down(Splitter *splitter, Stream *stream, const char *line, Label label,
                      bool is_whole)
{
    Form form = label.form;
    stream->has_form[form] = true;
    Stream *child = child_of(splitter, stream, line, &label);
    for (Label next; find_label(splitter->within_line[form], form, line, label.end, &next);) {
        add_text(child, line + label.end, next.start - label.end);
        label = next;
        child = child_of(splitter, stream, line, &label);
    }
    size_t length = strlen(line + label.end);
    add_text(child, line + label.end, length);
    stream->repeats[form] |= ++child->n_lines > 1;
    if (is_whole && !(form == NUMBER && length == SLURM_LINE_BYTES && !is_test(child))) {
        end_line(splitter, child, true);
    }
}

static void end_line(Splitter *splitter, Stream *stream, bool is_whole)
{
    char *line = stream->line->str;
    Label label;
    // These are ctest's own words.
    stream->is_ctest |= strstr(line, ": Test command: ") != NULL;
    if (find_first_label(splitter, stream, line, &label)) {
        hand_down(splitter, stream, line, label, is_whole);
    } else if (splitter->take) {
        splitter->take(&stream->writer, g_strchomp(line), is_whole, splitter->data);
    }
    g_string_truncate(stream->line, 0);
}

static void read_lines(Splitter *splitter)
{
    RkLog *log = splitter->log;
    Stream *root = splitter->streams->pdata[0];
    for (char *text; (text = rk_log_next_line(log));) {
        // A line with a zero byte in it seems to have no end.
        bool is_whole =
            strchr(text, '\n') || (strlen(log->line) + 1 < sizeof log->line && !feof(log->file));
        rk_job_output_clean(text);
        size_t length = strlen(text);
        while (is_whole && length > 0 && strchr("\r\n", text[length - 1])) {
            length--;
        }
        add_text(root, text, length);
        if (is_whole) {
            end_line(splitter, root, true);
        }
    }
    for (guint i = 0; i < splitter->streams->len; i++) {
        Stream *stream = splitter->streams->pdata[i];
        if (stream->line->len > 0) {
            end_line(splitter, stream, false);
        }
    }
}

// Settles what the first pass has found, now that all labels are known.
static void settle(Splitter *splitter)
{
    for (guint i = 0; i < splitter->streams->len; i++) {
        Stream *stream = splitter->streams->pdata[i];
        for (Form form = 0; form < N_FORMS; form++) {
            stream->has_form[form] &= stream->repeats[form];
        }
        stream->writer = stream->parent ? identify(splitter, stream) : stream->writer;
    }
}

void rk_job_output_read(RkLog *log, const char *fresh_line, RkLineFunc take, void *data)
{
    g_autoptr(GPtrArray) regexes = rk_regexes_new(&fresh_line, 1);
    g_autoptr(GPtrArray) streams = g_ptr_array_new_with_free_func(stream_free);
    Splitter splitter = {log, .fresh_line = regexes->pdata[0], .streams = streams, .data = data};
    for (Form form = 0; form < N_FORMS; form++) {
        splitter.labels[form] = rk_regexes_add(regexes, forms[form].pattern);
        if (forms[form].within_line) {
            splitter.within_line[form] = rk_regexes_add(regexes, forms[form].within_line);
        }
    }
    add_stream(&splitter, (Stream){.writer = {log->rank}});
    read_lines(&splitter);
    settle(&splitter);
    splitter.take = take;
    if (fseek(log->file, 0, SEEK_SET) == 0) {
        read_lines(&splitter);
    }
}

#include "faces/cli/output.h"

#include "common/base/error.h"
#include "common/base/same_file.h"
#include "common/base/scoped.h"
#include "common/base/text.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    MIN_WIDTH = 20,
};

void rk_output_init(RkOutput *output)
{
    *output = (RkOutput){
        .entries = {
            {"format", 0, 0, G_OPTION_ARG_FILENAME, &output->format_name,
             "text (default), json, dot, folded, html or sarif", "FORMAT"},
            {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output->path, "Write to FILE", "FILE"},
            {"all-frames", 0, 0, G_OPTION_ARG_NONE, &output->all_frames,
             "Show every frame of every thread"},
        }};
}

void rk_output_clear(RkOutput *output)
{
    g_free(output->format_name);
    g_free(output->path);
}

// Rankle also reads programs, libraries and cores that are not named on its command line, so -o
// never overwrites an ELF file.
static bool is_elf_file(const char *path)
{
    rk_autofd int fd =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    char magic[SELFMAG];
    return read(fd, magic, SELFMAG) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

bool rk_output_check_inputs(const RkOutput *output, const char *const *inputs, GError **error)
{
    return !output->path || !g_file_test(output->path, G_FILE_TEST_IS_REGULAR) ||
           !rk_is_one_of_files(output->path, inputs) ||
           rk_fail(error, RK_ERROR_USAGE,
                   "-o would overwrite %s, which is an input of this command; name another file",
                   output->path);
}

bool rk_output_check(RkOutput *output, GError **error)
{
    if (g_strcmp0(output->path, "-") == 0) {
        g_clear_pointer(&output->path, g_free);
    }
    g_autofree char *folder = output->path ? g_path_get_dirname(output->path) : NULL;
    if (folder && access(output->path, W_OK) != 0 && access(folder, W_OK) != 0) {
        return rk_fail_errno(error, "cannot write %s", output->path);
    }
    if (output->path && is_elf_file(output->path)) {
        return rk_fail(error, RK_ERROR_USAGE,
                       "-o would overwrite %s, which is a program, library or core file; name "
                       "another file",
                       output->path);
    }
    output->format = rk_format_find(output->format_name ? output->format_name : "text", error);
    return output->format != NULL;
}

RkRenderOptions rk_output_terminal_options(FILE *stream)
{
    struct winsize size = {0};
    bool is_terminal = ioctl(fileno(stream), TIOCGWINSZ, &size) == 0;
    const char *no_colour = g_getenv("NO_COLOR"), *columns = g_getenv("COLUMNS");
    guint64 width = size.ws_col;
    if (columns) {
        g_ascii_string_to_unsigned(columns, 10, 1, G_MAXUINT16, &width, NULL);
    }
    return (RkRenderOptions){
        .colour =
            is_terminal && !(no_colour && *no_colour) && g_strcmp0(g_getenv("TERM"), "dumb") != 0,
        .width = width ? MAX(width, MIN_WIDTH) : 0,
    };
}

// The file is opened only once there is something to write, so a failure before that leaves it.
typedef struct {
    const char *path;
    FILE *stream;
    int failure; // The first errno.
} Sink;

static void write_part(const char *text, void *data)
{
    Sink *sink = data;
    if (!sink->failure && !sink->stream) {
        sink->stream = sink->path ? fopen(sink->path, "we") : stdout;
    }
    if (!sink->failure && (!sink->stream || fputs(text, sink->stream) < 0)) {
        sink->failure = errno;
    }
}

static bool write_rest(Sink *sink, const char *text, GError **error)
{
    write_part(text, sink);
    if (sink->stream && (sink->path ? fclose : fflush)(sink->stream) != 0 && !sink->failure) {
        sink->failure = errno;
    }
    errno = sink->failure;
    return !sink->failure ||
           rk_fail_errno(error, "cannot write %s", sink->path ? sink->path : "the report");
}

bool rk_output_write_text(const RkOutput *output, const char *text, GError **error)
{
    return write_rest(&(Sink){output->path}, text, error);
}

bool rk_output_write_report(const RkOutput *output, const RkReport *report, GError **error)
{
    Sink sink = {output->path};
    RkRenderOptions options =
        output->path ? (RkRenderOptions){0} : rk_output_terminal_options(stdout);
    options.all_frames = output->all_frames;
    options.take_start = write_part;
    options.taker = &sink;
    g_autofree char *rest = output->format->render(report, &options);
    return write_rest(&sink, rest, error);
}

void rk_output_show_report(const RkReport *report)
{
    RkRenderOptions options = rk_output_terminal_options(stderr);
    g_autofree char *text = rk_render_text(report, &options);
    (void)fprintf(stderr, "\n%s", text);
}

void rk_output_say(const char *sentence)
{
    g_autofree char *printable = rk_text_printable(sentence);
    (void)fprintf(stderr, "rankle: %s\n", printable);
}

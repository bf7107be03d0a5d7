#include "front_end/matching/trace_reader.h"

#include "common/base/scoped.h"

#include <fcntl.h>
#include <string.h>

enum {
    CHUNK_BYTES = RK_TRACE_RECORD_BYTES + 2 * sizeof(RkTraceHeader),
};

// The file is opened for each read, which has a file server's client look for changes.
size_t rk_trace_reader_read(RkTraceReader *reader, RkRecordFunc *take, void *data)
{
    g_autofree char *path = g_strdup_printf("%s.%u", reader->path, reader->segment);
    g_autofree char *chunk = g_malloc(CHUNK_BYTES + 1);
    rk_autofd int fd = open(path, O_RDONLY | O_CLOEXEC);
    RkTraceHeader next = {0};
    bool has_more = pread(fd, &next, sizeof next, (off_t)reader->offset) > 0 && next.type;
    ssize_t length = pread(fd, chunk, has_more ? CHUNK_BYTES : sizeof next, (off_t)reader->offset);
    size_t at = 0;
    reader->is_whole = false;
    while ((ssize_t)(at + sizeof(RkTraceHeader)) <= length) {
        RkTraceHeader header;
        memcpy(&header, chunk + at, sizeof header);
        size_t bytes = header.n_words * (size_t)8, end = at + sizeof header + bytes;
        char *body = chunk + at + sizeof header;
        if (!header.type || end > (size_t)length || rk_trace_check(header, body) != header.check) {
            reader->is_whole = !header.type;
            break;
        }
        if (header.type == RK_TRACE_NEXT_SEGMENT) {
            unlink(path);
            reader->segment++;
            reader->offset = 0;
            return end;
        }
        char following = chunk[end];
        chunk[end] = '\0';
        take(header, body, bytes, data);
        chunk[end] = following;
        at = end;
    }
    reader->offset += at;
    return at;
}

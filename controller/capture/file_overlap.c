#include "controller/capture/file_overlap.h"

#include "common/base/memory.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <zlib.h>

enum {
    // Once this many bytes of the two files agree, the rest of the current file is assumed to agree
    // too.
    HEAD_BYTES = 256 << 10
};

void file_overlap_init(struct file_overlap *overlap, const char *next_path)
{
    *overlap = (struct file_overlap){0};
    struct stat status;
    gzFile in = next_path && stat(next_path, &status) == 0 && S_ISREG(status.st_mode)
                    ? gzopen(next_path, "rbe")
                    : NULL;
    if (!in)
        return;
    overlap->head = memory_new(HEAD_BYTES, 1);
    int length = gzread(in, overlap->head, HEAD_BYTES);
    overlap->head_bytes = length > 0 ? (size_t)length : 0;
    gzclose(in);
}

static bool continues_head(const struct file_overlap *overlap, const char *line, size_t length)
{
    return overlap->bytes >= overlap->head_bytes ||
           memcmp(overlap->head + overlap->bytes, line,
                  MIN(length, overlap->head_bytes - overlap->bytes)) == 0;
}

// Called when a line breaks the match. The lines matched so far may repeat each other, so the real
// overlap may begin at a later one of them. This drops matched lines from the front until the rest
// again equals the start of the next file.
static void drop_first_lines(struct file_overlap *overlap)
{
    const char *start = overlap->head, *end = start + overlap->bytes;
    do
        start = (const char *)memchr(start, '\n', (size_t)(end - start)) + 1;
    while (memcmp(start, overlap->head, (size_t)(end - start)) != 0);
    overlap->bytes = (uint64_t)(end - start);
}

void file_overlap_add_line(struct file_overlap *overlap, const char *line, size_t length)
{
    if (overlap->head_bytes == 0)
        return;
    while (overlap->bytes > 0 && !continues_head(overlap, line, length))
        drop_first_lines(overlap);
    overlap->bytes += continues_head(overlap, line, length) ? length : 0;
}

void file_overlap_fini(struct file_overlap *overlap)
{
    free(overlap->head);
}

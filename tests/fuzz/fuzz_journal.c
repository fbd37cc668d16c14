// Any file as a journal, through the summary and into every report. Checksums are mended first, or
// no mutation would get past them.
#include "controller/journal/journal.h"
#include "controller/report/output.h"
#include "tests/fuzz/fuzzer.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum {
    PREAMBLE_BYTES = 16,
    FRAME_BYTES = 8,
};

static void write_mended(const uint8_t *data, size_t size)
{
    uint8_t *bytes = memcpy(memory_new(size + 1, 1), data, size);
    for (size_t at = PREAMBLE_BYTES; at + FRAME_BYTES <= size;) {
        uint32_t length;
        memcpy(&length, bytes + at, sizeof length);
        length = le32toh(length);
        if (length > size - at - FRAME_BYTES)
            break;
        uLong crc = crc32(crc32(0, bytes + at, sizeof length), bytes + at + FRAME_BYTES, length);
        memcpy(bytes + at + sizeof length, &(uint32_t){htole32((uint32_t)crc)}, sizeof length);
        at += FRAME_BYTES + length;
    }
    FILE *file = fopen(JOURNAL_FILE, "wb");
    fwrite(bytes, 1, size, file);
    fclose(file);
    free(bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    write_mended(data, size);
    struct error error;
    struct summary *summary = summary_load(".", &error);
    if (!summary)
        return 0;
    FILE *out = fopen("/dev/null", "w");
    for (int format = FORMAT_TEXT; format <= FORMAT_MARKDOWN; format++)
        output_write(&(struct output_settings){.format = format}, summary, NULL, out);
    series_write_csv(summary, ".", out, &error);
    series_write_hlog(summary, ".", out, &error);
    output_write_page(summary, ".", out, &error);
    fclose(out);
    summary_free(summary);
    return 0;
}

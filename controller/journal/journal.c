#include "controller/journal/journal.h"

#include "common/base/memory.h"
#include "common/base/message.h"
#include "common/base/text.h"
#include "controller/journal/record.h"
#include "controller/journal/upgrade.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum {
    JOURNAL_FORMAT = 3,
    MAX_RECORD_BYTES = 64 << 20,
    // The protobuf tags that begin three kinds of packed Record, by which a reader can skip the
    // others without decoding them. A stop is never skipped, because upgrading later intervals
    // needs it.
    INTERVAL_KEY = 2 << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED,
    SERVER_SAMPLE_KEY = 7 << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED,
    STOPPED_KEY = 8 << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED,
};

// Numbers in the file are little-endian.
struct preamble {
    char magic[12];
    uint32_t format;
};

struct frame {
    uint32_t length;
    uint32_t checksum; // CRC-32 of the length field and the packed record
};

static const char journal_magic[] = "orderstorm\r\n";

static uint32_t checksum(const struct frame *frame, const uint8_t *packed)
{
    uLong crc = crc32(0, (const Bytef *)&frame->length, sizeof frame->length);
    return htole32((uint32_t)crc32(crc, packed, le32toh(frame->length)));
}

struct journal_writer {
    char *path;
    int fd;
    int failure; // the errno of the first failed write
};

static bool write_failed(const struct journal_writer *writer, struct error *error)
{
    return error_set(error, "cannot write %s: %s; make room there, or choose another --out",
                     writer->path, strerror(writer->failure));
}

static bool write_bytes(struct journal_writer *writer, const void *bytes, size_t length,
                        struct error *error)
{
    size_t done = 0;
    while (done < length && !writer->failure) {
        ssize_t written = write(writer->fd, (const char *)bytes + done, length - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            writer->failure = errno;
    }
    return !writer->failure || write_failed(writer, error);
}

struct journal_writer *journal_create(const char *path, struct error *error)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0666);
    if (fd < 0) {
        error_set(error, "cannot create %s: %s; choose another --out", path, strerror(errno));
        return NULL;
    }
    struct journal_writer *writer = memory_new(1, sizeof *writer);
    *writer = (struct journal_writer){.path = text_format("%s", path), .fd = fd};

    struct preamble preamble = {.format = htole32(JOURNAL_FORMAT)};
    memcpy(preamble.magic, journal_magic, sizeof preamble.magic);
    if (write_bytes(writer, &preamble, sizeof preamble, error))
        return writer;
    journal_close(writer, error);
    unlink(path);
    return NULL;
}

bool journal_append(struct journal_writer *writer, const Pb__Record *record, struct error *error)
{
    size_t length = pb__record__get_packed_size(record);
    if (length > MAX_RECORD_BYTES) {
        writer->failure = EMSGSIZE;
        return write_failed(writer, error);
    }
    struct frame *frame = memory_new(1, sizeof *frame + length);
    uint8_t *packed = (uint8_t *)(frame + 1);
    pb__record__pack(record, packed);
    frame->length = htole32((uint32_t)length);
    frame->checksum = checksum(frame, packed);
    bool written = write_bytes(writer, frame, sizeof *frame + length, error);
    free(frame);
    return written;
}

bool journal_close(struct journal_writer *writer, struct error *error)
{
    if (!writer)
        return true;
    if (fdatasync(writer->fd) != 0 && errno != EINVAL && !writer->failure)
        writer->failure = errno;
    close(writer->fd);
    bool whole = !writer->failure || write_failed(writer, error);
    free(writer->path);
    free(writer);
    return whole;
}

struct journal_reader {
    FILE *file;
    uint64_t offset; // the position in the file of the record last read
    uint64_t next_offset;
    uint8_t *packed;
    size_t packed_length;
    size_t packed_capacity;
    const Pb__Window *window;
    Pb__Record *record;
    struct record_order order;
    struct journal_upgrade upgrade;
    char *damage;
};

static bool read_preamble(FILE *file, const char *path, uint32_t *format, struct error *error)
{
    struct preamble preamble;
    if (fread(&preamble, sizeof preamble, 1, file) != 1 ||
        memcmp(preamble.magic, journal_magic, sizeof preamble.magic) != 0 || !preamble.format)
        return error_set(error, "%s is not an orderstorm journal, or its first bytes are damaged",
                         path);
    *format = le32toh(preamble.format);
    if (*format > JOURNAL_FORMAT)
        return error_set(error,
                         "%s has journal format %" PRIu32 ", but orderstorm " ORDERSTORM_VERSION
                         " reads formats up to %d; use a newer orderstorm",
                         path, *format, JOURNAL_FORMAT);
    return true;
}

struct journal_reader *journal_open(const char *folder, struct error *error)
{
    struct journal_reader *reader = NULL;
    char *path = text_format("%s/" JOURNAL_FILE, folder);
    FILE *file = fopen(path, "rbe");
    uint32_t format = 0;
    if (!file) {
        error_set(error,
                  "cannot read %s: %s; name the result folder of one run, such as DIR/run-1 of "
                  "repeats or DIR/step-01 of a search",
                  path, strerror(errno));
    } else if (!read_preamble(file, path, &format, error)) {
        fclose(file);
    } else {
        reader = memory_new(1, sizeof *reader);
        reader->file = file;
        reader->upgrade.format = format;
        reader->next_offset = sizeof(struct preamble);
    }
    free(path);
    return reader;
}

void journal_set_window(struct journal_reader *reader, const Pb__Window *window)
{
    reader->window = window;
}

static bool damaged(struct journal_reader *reader, const char *how)
{
    reader->damage = text_format("the journal's record at byte %" PRIu64 " %s", reader->offset,
                                 ferror(reader->file) ? "cannot be read from the disk" : how);
    return false;
}

static bool read_frame(struct journal_reader *reader)
{
    if (reader->damage)
        return false;
    reader->offset = reader->next_offset;
    struct frame frame;
    size_t got = fread(&frame, 1, sizeof frame, reader->file);
    if (got == 0 && !ferror(reader->file))
        return false;
    if (got < sizeof frame)
        return damaged(reader, "is cut short");

    size_t length = le32toh(frame.length);
    if (length == 0 || length > MAX_RECORD_BYTES)
        return damaged(reader, "is damaged: its length is impossible");
    if (length > reader->packed_capacity) {
        reader->packed = memory_resize(reader->packed, length, 1);
        reader->packed_capacity = length;
    }
    if (fread(reader->packed, length, 1, reader->file) != 1)
        return damaged(reader, "is cut short");
    if (checksum(&frame, reader->packed) != frame.checksum)
        return damaged(reader, "is damaged: its checksum is wrong");
    reader->packed_length = length;
    reader->next_offset += sizeof frame + length;
    return true;
}

static void amend_header(Pb__Header *header, const Pb__Window *window)
{
    upgrade_header(header);
    if (window) {
        message_free(header->window);
        header->window = message_clone(&window->base);
    }
}

static bool decode_frame(struct journal_reader *reader)
{
    message_free(reader->record);
    reader->record = pb__record__unpack(NULL, reader->packed_length, reader->packed);
    if (!reader->record)
        return damaged(reader, "cannot be decoded");
    if (reader->record->kind_case == PB__RECORD__KIND_HEADER)
        amend_header(reader->record->header, reader->window);
    const char *flaw = record_check(&reader->order, reader->record);
    if (flaw)
        return damaged(reader, flaw);
    upgrade_record(&reader->upgrade, reader->record);
    return true;
}

const Pb__Record *journal_next(struct journal_reader *reader)
{
    return read_frame(reader) && decode_frame(reader) ? reader->record : NULL;
}

const Pb__Interval *journal_next_interval(struct journal_reader *reader)
{
    while (read_frame(reader)) {
        if (reader->order.begun && reader->packed[0] != INTERVAL_KEY &&
            reader->packed[0] != STOPPED_KEY)
            continue;
        if (decode_frame(reader) && reader->record->kind_case == PB__RECORD__KIND_INTERVAL &&
            reader->record->group == 0)
            return reader->record->interval;
    }
    return NULL;
}

const Pb__ServerSample *journal_next_server_sample(struct journal_reader *reader)
{
    while (read_frame(reader)) {
        if (reader->order.begun && reader->packed[0] != SERVER_SAMPLE_KEY)
            continue;
        if (decode_frame(reader) && reader->record->kind_case == PB__RECORD__KIND_SERVER_SAMPLE)
            return reader->record->server_sample;
    }
    return NULL;
}

const char *journal_damage(const struct journal_reader *reader)
{
    return reader->damage;
}

void journal_reader_free(struct journal_reader *reader)
{
    if (!reader)
        return;
    fclose(reader->file);
    message_free(reader->record);
    free(reader->packed);
    free(reader->damage);
    free(reader);
}

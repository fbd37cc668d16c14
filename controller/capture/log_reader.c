#include "controller/capture/log_reader.h"

#include "common/base/clock.h"
#include "common/base/interrupt.h"
#include "common/base/log.h"
#include "controller/capture/file_overlap.h"

#include <csv.h>
#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <zlib.h>

#define PROGRESS_PERIOD_NS (2 * NS_PER_S)

enum {
    BLOCK_BYTES = 256 << 10,
    LONGEST_ENTRY_BYTES = 8 << 20,
    FEWEST_CSV_COLUMNS = 23,
    // A file with no entry in this many lines is taken to have another format.
    LINES_TO_RECOGNISE = 10000,
};

struct file_reader {
    struct log_reader *reader;
    struct log_entry entry;
    struct log_entry line; // the latest line of a stderr log, which may be a part of `entry`
    // The field to which a continuation line, which starts with a tab, is added. It may be NULL.
    struct text *continued;
    struct csv_parser csv;
    size_t column;
    size_t entry_bytes;
    struct file_overlap overlap; // how much of this file the next one repeats
    // The bytes still to skip at the start of this file, because the previous file ended with them.
    uint64_t repeated_bytes;
    // Some line has ended without a carriage return. From then on, one at a line's end is taken to
    // be part of a value.
    bool has_unix_lines;
};

enum log_format log_format_of(const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash : path;
    return strcasestr(name, ".csv") ? LOG_CSV : strcasestr(name, ".json") ? LOG_JSON : LOG_STDERR;
}

static void clear_entry(struct log_entry *entry)
{
    for (enum log_field field = 0; field < LOG_ENTRY_FIELDS; field++)
        if (entry->fields[field].length > 0 || !entry->fields[field].bytes)
            log_entry_set(entry, field, "", 0);
}

static bool starts_with_date(const char *text)
{
    return strspn(text, "0123456789") == 4 && text[4] == '-';
}

static void hand_over(struct file_reader *file, bool is_whole)
{
    file->reader->entries += is_whole;
    file->reader->damaged_lines += !is_whole;
    if (is_whole)
        file->reader->take(file->reader->context, &file->entry);
}

static void take_csv_field(void *text, size_t length, void *context)
{
    // Maps the columns of a csvlog to fields. Each entry is the field plus one, so that 0 stands
    // for a column that is not needed.
    static const unsigned char fields[FEWEST_CSV_COLUMNS] = {
        [0] = 1 + FIELD_TIME,      [1] = 1 + FIELD_USER,        [2] = 1 + FIELD_DATABASE,
        [5] = 1 + FIELD_SESSION,   [6] = 1 + FIELD_LINE_NUMBER, [9] = 1 + FIELD_VIRTUAL_XID,
        [11] = 1 + FIELD_SEVERITY, [13] = 1 + FIELD_MESSAGE,    [14] = 1 + FIELD_DETAIL,
        [19] = 1 + FIELD_QUERY};
    struct file_reader *file = context;
    if (file->column < FEWEST_CSV_COLUMNS && fields[file->column])
        log_entry_set(&file->entry, fields[file->column] - 1U, text, length);
    file->column++;
}

static void take_csv_row(int terminator, void *context)
{
    (void)terminator;
    struct file_reader *file = context;
    hand_over(file, file->column >= FEWEST_CSV_COLUMNS &&
                        starts_with_date(file->entry.fields[FIELD_TIME].bytes));
    file->column = file->entry_bytes = 0;
}

static void start_csv(struct file_reader *file)
{
    csv_free(&file->csv);
    csv_init(&file->csv, CSV_STRICT);
    csv_set_blk_size(&file->csv, BLOCK_BYTES);
    file->column = file->entry_bytes = 0;
}

// If a line was cut off inside quotes, the parser fails only on the next line. That line may be
// whole, so it is parsed again from a clean state.
static void take_csv_line(struct file_reader *file, const char *line, size_t length)
{
    bool is_first = file->entry_bytes == 0;
    file->entry_bytes += length;
    if (file->entry_bytes <= LONGEST_ENTRY_BYTES &&
        csv_parse(&file->csv, line, length, take_csv_field, take_csv_row, file) == length)
        return;
    file->reader->damaged_lines++;
    start_csv(file);
    if (!is_first && starts_with_date(line))
        take_csv_line(file, line, length);
}

static void take_json_line(struct file_reader *file, const char *line, size_t length)
{
    static const char *const keys[LOG_ENTRY_FIELDS] = {
        "timestamp", "user",           "dbname",  "session_id", "line_num",
        "vxid",      "error_severity", "message", "detail",     "statement"};
    json_t *object = json_loadb(line, length, 0, NULL);
    for (enum log_field field = 0; field < LOG_ENTRY_FIELDS; field++) {
        const json_t *value = json_object_get(object, keys[field]);
        log_entry_set(&file->entry, field, json_is_string(value) ? json_string_value(value) : "",
                      json_string_length(value));
        if (json_is_integer(value))
            text_add(&file->entry.fields[field], "%" JSON_INTEGER_FORMAT,
                     json_integer_value(value));
    }
    hand_over(file, starts_with_date(file->entry.fields[FIELD_TIME].bytes));
    json_decref(object);
}

static void end_stderr_entry(struct file_reader *file)
{
    if (file->entry.fields[FIELD_SEVERITY].length > 0)
        hand_over(file, file->entry_bytes <= LONGEST_ENTRY_BYTES);
    clear_entry(&file->entry);
    file->continued = NULL;
    file->entry_bytes = 0;
}

// An entry's DETAIL and STATEMENT lines follow directly behind its first line. Within each of them,
// the server puts a tab after every line feed.
static void take_stderr_line(struct file_reader *file, char *line, size_t length)
{
    file->has_unix_lines |= length < 2 || line[length - 2] != '\r';
    length -= file->has_unix_lines ? 1 : 2;
    line[length] = '\0';
    if (*line == '\t') {
        if (file->continued && (file->entry_bytes += length) <= LONGEST_ENTRY_BYTES) {
            *line = '\n';
            text_add_bytes(file->continued, line, length);
        }
        return;
    }
    clear_entry(&file->line);
    const char *rest = line_prefix_match(file->reader->line_prefix, line, &file->line);
    const char *severity = file->line.fields[FIELD_SEVERITY].bytes;
    enum log_field field = !strcmp(severity, "DETAIL")      ? FIELD_DETAIL
                           : !strcmp(severity, "STATEMENT") ? FIELD_QUERY
                                                            : FIELD_MESSAGE;
    file->continued = NULL;
    file->reader->damaged_lines += !rest && length > 0;
    if (!rest ||
        (field == FIELD_MESSAGE && strstr("HINT QUERY CONTEXT LOCATION BACKTRACE", severity)))
        return;
    if (field == FIELD_MESSAGE) {
        end_stderr_entry(file);
        struct log_entry empty = file->entry;
        file->entry = file->line;
        file->line = empty;
    } else if (strcmp(file->line.fields[FIELD_SESSION].bytes,
                      file->entry.fields[FIELD_SESSION].bytes) != 0) {
        return;
    }
    log_entry_set(&file->entry, field, rest, (size_t)(line + length - rest));
    file->continued = &file->entry.fields[field];
}

// Takes the complete lines in `pending`, and moves the incomplete last one to its front. The first
// `searched` bytes are known to hold no line feed.
static void take_lines(struct file_reader *file, enum log_format format, struct text *pending,
                       size_t searched)
{
    char *line = pending->bytes, *end = line + pending->length;
    for (char *last = line + searched; (last = memchr(last, '\n', (size_t)(end - last)));
         line = ++last) {
        size_t length = (size_t)(last - line) + 1;
        file_overlap_add_line(&file->overlap, line, length);
        if (file->repeated_bytes > 0)
            file->repeated_bytes -= MIN(file->repeated_bytes, length);
        else if (memchr(line, '\0', length))
            file->reader->damaged_lines++;
        else if (format == LOG_CSV)
            take_csv_line(file, line, length);
        else if (format == LOG_STDERR)
            take_stderr_line(file, line, length);
        else if (length > 2)
            take_json_line(file, line, length);
    }
    pending->length = (size_t)(end - line);
    memmove(pending->bytes, line, pending->length + 1);
    // Discard an overlong line, and leave a NUL so that its rest counts as damaged.
    if (pending->length > LONGEST_ENTRY_BYTES) {
        pending->length = 0;
        text_add_bytes(pending, "", 1);
    }
}

static bool refuse_format(const struct log_reader *reader, const char *path, enum log_format format,
                          struct error *error)
{
    if (format == LOG_STDERR)
        return error_set(
            error,
            "no line of %s begins with the prefix '%s'; give the server's log_line_prefix "
            "as --log-line-prefix, or for a csvlog or jsonlog give --log-format",
            path, reader->line_prefix);
    return error_set(error,
                     "%s is no %s of PostgreSQL; give the right --log-format, or log with "
                     "log_destination = 'csvlog' and logging_collector = on",
                     path, format == LOG_CSV ? "csvlog" : "jsonlog");
}

static bool read_blocks(struct file_reader *file, gzFile in, const char *path,
                        enum log_format format, struct error *error)
{
    struct log_reader *reader = file->reader, before = *reader;
    struct text pending = {0};
    char *block = memory_new(BLOCK_BYTES, 1);
    int64_t progress_ns = clock_now_ns() + PROGRESS_PERIOD_NS;
    int length = 0;
    while (!interrupt_requested() &&
           (reader->entries > before.entries ||
            reader->damaged_lines < before.damaged_lines + LINES_TO_RECOGNISE) &&
           (length = gzread(in, block, BLOCK_BYTES)) > 0) {
        size_t searched = pending.length;
        size_t mark =
            reader->bytes == before.bytes && length >= 3 && !memcmp(block, "\xef\xbb\xbf", 3) ? 3
                                                                                              : 0;
        text_add_bytes(&pending, block + mark, (size_t)length - mark);
        reader->bytes += (uint64_t)length;
        take_lines(file, format, &pending, searched);
        if (clock_now_ns() >= progress_ns) {
            log_info("Reading %s: %s so far", path, text_bytes(reader->bytes).text);
            progress_ns += PROGRESS_PERIOD_NS;
        }
    }
    int cause = errno, code = Z_OK;
    gzerror(in, &code);
    reader->damaged_lines += pending.length > 0 || file->column > 0 || length < 0;
    if (format == LOG_STDERR)
        end_stderr_entry(file);
    free(pending.bytes);
    free(block);
    if (interrupt_requested())
        return error_set(error, "interrupted");
    if (code == Z_ERRNO)
        return error_set(error, "cannot read %s: %s; check the path", path, strerror(cause));
    return reader->entries > before.entries || reader->bytes == before.bytes ||
           before.repeated_bytes > 0 || refuse_format(reader, path, format, error);
}

bool log_reader_read(struct log_reader *reader, const char *path, enum log_format format,
                     struct error *error)
{
    gzFile in = strcmp(path, "-") == 0 ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path, "rbe");
    if (!in)
        return error_set(error, "cannot read %s: %s; check the path", path, strerror(errno));
    struct file_reader file = {.reader = reader, .repeated_bytes = reader->repeated_bytes};
    // Only a stderr log needs this search for an overlap. The other formats number each session's
    // entries, and sessions.c recognises repeated entries by those numbers.
    file_overlap_init(&file.overlap, format == LOG_STDERR ? reader->next_path : NULL);
    clear_entry(&file.entry);
    start_csv(&file);
    bool is_read = read_blocks(&file, in, path, format, error);
    for (enum log_field field = 0; field < LOG_ENTRY_FIELDS; field++) {
        free(file.entry.fields[field].bytes);
        free(file.line.fields[field].bytes);
    }
    reader->repeated_bytes =
        file.overlap.bytes + (file.overlap.bytes > 0 ? file.repeated_bytes : 0);
    file_overlap_fini(&file.overlap);
    csv_free(&file.csv);
    gzclose(in);
    return is_read;
}

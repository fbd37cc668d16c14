#include "controller/workloads/script/planning/data_file.h"

#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/base/interrupt.h"
#include "common/base/log.h"
#include "common/base/text_file.h"
#include "common/script/script.h"

#include <csv.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define PROGRESS_PERIOD_NS (2 * NS_PER_S)
#define TITLE_ADVICE "the first row must name the columns, so remove any title above it"

enum {
    BLOCK_BYTES = 1 << 20
};

struct data_reader {
    struct data_table *table;
    struct error *error;
    bool has_failed;
    bool is_tsv;
    bool must_be_utf8;
    uint64_t line;     // the number of the line that is being read
    uint64_t row_line; // the line on which the current row began
    // The remaining fields describe the current row.
    uint32_t fields;
    bool has_value;
    size_t row_start; // its offset in the table's values; SIZE_MAX until the header has been read
};

bool data_table_add_column(struct data_table *table, const char *name, struct error *error)
{
    for (size_t at = 0; at < table->names.length; at += strlen(table->names.bytes + at) + 1)
        if (strcmp(table->names.bytes + at, name) == 0)
            return error_set(error, "two columns are called %.60s; rename one", name);
    if (table->columns == MAX_DATA_COLUMNS)
        return error_set(error, "there are more than %d columns; leave some out", MAX_DATA_COLUMNS);
    // The error does not quote the name. If the file lacks a header, it would be one of the user's
    // values.
    if (!script_is_variable_name(name))
        return error_set(
            error,
            "the name of column %u %s, so it cannot name a variable; use letters, digits and _",
            table->columns + 1,
            strchr(name, ' ') ? "has a space" : "has a sign, or begins with a digit");
    text_add_bytes(&table->names, name, strlen(name) + 1);
    table->columns++;
    return true;
}

static bool take_name(struct data_reader *reader, char *name)
{
    char other = reader->is_tsv ? ',' : '\t';
    if (strchr(name, ';') || strchr(name, other))
        return error_set(reader->error,
                         "the columns are separated by %s; save the file with commas, or with tabs "
                         "and a name that ends in .tsv",
                         strchr(name, ';') ? "semicolons"
                         : other == ','    ? "commas"
                                           : "tabs");
    text_file_plain_punctuation(name);
    name = text_trim(name);
    // A column without a name is ignored, because spreadsheets export unused columns that way.
    if (!*name)
        return true;
    if (reader->table->columns + 1 < reader->fields)
        return error_set(reader->error, "column %u has no name; give it one, or remove it",
                         reader->table->columns + 1);
    if (data_table_add_column(reader->table, name, reader->error))
        return true;
    struct error cause = *reader->error;
    return error_set(reader->error, "%s (" TITLE_ADVICE ")", cause.message);
}

static bool take_value(struct data_reader *reader, const char *value, size_t length)
{
    struct data_table *table = reader->table;
    if (reader->fields > table->columns)
        return !value ||
               error_set(reader->error, "this row has more than the header's %u column%s; %s",
                         table->columns, text_plural(table->columns),
                         table->rows == 0 ? TITLE_ADVICE
                                          : "put quotes around a value that holds a separator");
    if (value && reader->must_be_utf8 && !text_is_utf8(value))
        return error_set(reader->error, "the text is not UTF-8; save the file as UTF-8, or name "
                                        "its encoding in PGCLIENTENCODING");
    data_rows_add_value(&table->values, value, length);
    return table->values.length <= MAX_DATA_BYTES ||
           error_set(reader->error, "the values exceed %s; use fewer rows",
                     text_bytes(MAX_DATA_BYTES).text);
}

// libcsv calls this at the end of each field. `field` is NULL if the field is empty and has no
// quotes.
static void end_field(void *field, size_t length, void *context)
{
    struct data_reader *reader = context;
    reader->fields++;
    reader->has_value |= field != NULL;
    if (!reader->has_failed && (field || reader->row_start != SIZE_MAX))
        reader->has_failed = !(reader->row_start == SIZE_MAX ? take_name(reader, field)
                                                             : take_value(reader, field, length));
}

static void end_row(int terminator, void *context)
{
    (void)terminator;
    struct data_reader *reader = context;
    struct data_table *table = reader->table;
    if (reader->has_failed)
        return;
    if (reader->row_start == SIZE_MAX)
        reader->row_start = table->columns > 0 ? 0 : SIZE_MAX;
    else if (!reader->has_value)
        table->values.length = reader->row_start;
    else if (reader->fields < table->columns)
        reader->has_failed = !error_set(
            reader->error, "this row has %u of the header's %u columns; add the missing separators",
            reader->fields, table->columns);
    else if (++table->rows > MAX_DATA_ROWS)
        reader->has_failed = !error_set(reader->error, "there are more than %s rows; use fewer",
                                        text_count(MAX_DATA_ROWS).text);
    else
        reader->row_start = table->values.length;
    reader->fields = 0;
    reader->has_value = false;
    if (!reader->has_failed)
        reader->row_line = reader->line + 1;
}

// Tells libcsv that no character is a space to be trimmed. As with PostgreSQL's COPY, spaces are
// part of a value.
static int is_no_space(unsigned char byte)
{
    (void)byte;
    return 0;
}

// libcsv does not count lines, so it is given one at a time and errors can name theirs.
static bool parse_block(struct data_reader *reader, struct csv_parser *parser, const char *at,
                        const char *end)
{
    char line_end = memchr(at, '\n', (size_t)(end - at)) ? '\n' : '\r';
    for (size_t length; at < end; at += length) {
        const char *last = memchr(at, line_end, (size_t)(end - at));
        length = (size_t)((last ? last + 1 : end) - at);
        if (memchr(at, '\0', length))
            return error_set(reader->error, "there is a NUL byte, as in a workbook or UTF-16; "
                                            "save the file as CSV in UTF-8");
        if (csv_parse(parser, at, length, end_field, end_row, reader) < length &&
            !reader->has_failed)
            return error_set(reader->error,
                             "a quote is out of place; put quotes around the whole value, with no "
                             "space beside them, and double those inside it");
        if (reader->has_failed)
            return false;
        if (csv_get_buffer_size(parser) > MAX_DATA_VALUE_BYTES + BLOCK_BYTES)
            return error_set(reader->error,
                             "a value exceeds %s; look for a quote that is never closed",
                             text_bytes(MAX_DATA_VALUE_BYTES).text);
        reader->line += last != NULL;
    }
    return true;
}

static bool parse_file(struct data_reader *reader, struct csv_parser *parser, FILE *file,
                       const char *path)
{
    char *block = memory_new(BLOCK_BYTES, 1);
    int64_t progress_ns = clock_now_ns() + PROGRESS_PERIOD_NS;
    bool is_well = true;
    for (size_t length, total = 0; is_well && (length = fread(block, 1, BLOCK_BYTES, file)) > 0;
         total += length) {
        size_t mark = strlen(BYTE_ORDER_MARK);
        bool has_mark = total == 0 && length >= mark && memcmp(block, BYTE_ORDER_MARK, mark) == 0;
        is_well = interrupt_requested()
                      ? error_set(reader->error, "interrupted")
                      : parse_block(reader, parser, block + (has_mark ? mark : 0), block + length);
        if (clock_now_ns() >= progress_ns) {
            log_info("Reading %s: %s rows so far", path, text_count(reader->table->rows).text);
            progress_ns += PROGRESS_PERIOD_NS;
        }
    }
    free(block);
    if (is_well && csv_fini(parser, end_field, end_row, reader) != 0)
        return error_set(reader->error, "a quote is never closed; close it");
    return is_well && !reader->has_failed;
}

bool data_file_read(const char *path, struct data_table *table, struct error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return error_set(error, "cannot read %s: %s; check the path", path, strerror(errno));
    const char *dot = strrchr(path, '.');
    struct data_reader reader = {table,
                                 error,
                                 .is_tsv = dot && strcasecmp(dot, ".tsv") == 0,
                                 .must_be_utf8 = !getenv("PGCLIENTENCODING"),
                                 .line = 1,
                                 .row_line = 1,
                                 .row_start = SIZE_MAX};
    struct csv_parser parser;
    csv_init(&parser,
             CSV_APPEND_NULL | CSV_EMPTY_IS_NULL | CSV_REPALL_NL | CSV_STRICT_FINI | CSV_STRICT);
    csv_set_delim(&parser, reader.is_tsv ? CSV_TAB : CSV_COMMA);
    csv_set_space_func(&parser, is_no_space);
    csv_set_blk_size(&parser, BLOCK_BYTES);
    bool is_read = parse_file(&reader, &parser, file, path) ||
                   error_wrap(error, "%s:%llu", path, (unsigned long long)reader.row_line);
    if (ferror(file))
        is_read = error_set(error, "cannot read %s: %s; check the path", path, strerror(errno));
    csv_free(&parser);
    fclose(file);
    return is_read &&
           (table->rows > 0 ||
            error_set(error, "%s has no rows; it needs a header row, and values below that", path));
}

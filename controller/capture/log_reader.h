// Reads a PostgreSQL server log, entry by entry. It may be compressed with gzip.
#pragma once

#include "common/base/error.h"
#include "common/base/text.h"

enum log_format {
    LOG_CSV,
    LOG_JSON,
    LOG_STDERR,
};

enum log_field {
    FIELD_TIME,
    FIELD_USER,
    FIELD_DATABASE,
    FIELD_SESSION, // the session's id, or its process id if the log has only that
    FIELD_LINE_NUMBER,
    FIELD_VIRTUAL_XID,
    FIELD_SEVERITY,
    FIELD_MESSAGE,
    FIELD_DETAIL,
    FIELD_QUERY, // the statement that an error is about
    LOG_ENTRY_FIELDS,
};

// Each field ends with a NUL, and is empty if the log does not have it.
struct log_entry {
    struct text fields[LOG_ENTRY_FIELDS];
};

static inline void log_entry_set(struct log_entry *entry, enum log_field field, const char *text,
                                 size_t length)
{
    entry->fields[field].length = 0;
    text_add_bytes(&entry->fields[field], text, length);
}

// The caller sets the first three fields. The counts add up over all files.
struct log_reader {
    const char *line_prefix; // the server's log_line_prefix, for a stderr log
    void (*take)(void *context, const struct log_entry *entry);
    void *context;
    // The file that will be read after the current one, or NULL. The caller sets it before each
    // file.
    const char *next_path;
    // How many bytes at the start of the next file repeat the end of the one just read.
    uint64_t repeated_bytes;
    uint64_t entries;
    uint64_t damaged_lines;
    uint64_t bytes;
};

// Guesses the format from the file's extension.
enum log_format log_format_of(const char *path);
// Calls `take` for each entry. The path "-" means standard input. Returns false if the file cannot
// be read, or is not a log of that format.
bool log_reader_read(struct log_reader *reader, const char *path, enum log_format format,
                     struct error *error);

// Returns false unless the log_line_prefix has both a time and a session.
bool line_prefix_check(const char *prefix, struct error *error);
// Fills in the entry's fields from the prefix and the severity, and returns the message behind
// them. Returns NULL if the line does not match the prefix.
const char *line_prefix_match(const char *prefix, const char *line, struct log_entry *entry);

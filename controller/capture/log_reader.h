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
    FIELD_SESSION, // its id, or else its process id
    FIELD_LINE_NUMBER,
    FIELD_VIRTUAL_XID,
    FIELD_SEVERITY,
    FIELD_MESSAGE,
    FIELD_DETAIL,
    FIELD_QUERY, // that an error is about
    LOG_ENTRY_FIELDS,
};

// Each is terminated, and empty if the log does not have it.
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
    const char *line_prefix; // of a stderr log
    void (*take)(void *context, const struct log_entry *entry);
    void *context;
    uint64_t entries;
    uint64_t damaged_lines;
    uint64_t bytes;
};

// By the file's extension.
enum log_format log_format_of(const char *path);
// "-" is standard input. False if the file cannot be read, or is no log of that format.
bool log_reader_read(struct log_reader *reader, const char *path, enum log_format format,
                     struct error *error);

// False unless the log_line_prefix tells the time and the session.
bool line_prefix_check(const char *prefix, struct error *error);
// Fills in the fields up to the severity, and returns what follows that. NULL if it does not match.
const char *line_prefix_match(const char *prefix, const char *line, struct log_entry *entry);

// The journal file: a versioned, append-only sequence of checksummed records.
// docs/reference/results.md has the layout. A writer or a reader belongs to one thread.
#pragma once

#include "common/base/error.h"
#include "journal.pb-c.h"

#define JOURNAL_FILE "journal"

struct journal_writer;

// Refuses a file that exists.
struct journal_writer *journal_create(const char *path, struct error *error);
// After one failure every later call fails too, so that no record follows a gap.
bool journal_append(struct journal_writer *writer, const Pb__Record *record, struct error *error);
// Waits for the disk and frees the writer, also on failure. NULL is fine.
bool journal_close(struct journal_writer *writer, struct error *error);

struct journal_reader;

// Opens the journal of a result folder. NULL if there is none, or if its format is newer.
struct journal_reader *journal_open(const char *folder, struct error *error);
// The Header will hold this window in place of its own; NULL changes nothing. Call before reading.
void journal_set_window(struct journal_reader *reader, const Pb__Window *window);
// The next record, which lasts until the next call. Records are valid and in order (record.h), the
// Header first. NULL at the end of the file and at the first record that is cut or damaged.
const Pb__Record *journal_next(struct journal_reader *reader);
// As journal_next, but these pass over other records, mostly without decoding them.
const Pb__Interval *journal_next_interval(struct journal_reader *reader);
const Pb__ServerSample *journal_next_server_sample(struct journal_reader *reader);
// Why reading ended before the end of the file, or NULL.
const char *journal_damage(const struct journal_reader *reader);
// NULL is fine.
void journal_reader_free(struct journal_reader *reader);

// The journal file: a versioned, append-only sequence of checksummed records.
// docs/reference/results.md has the layout. A writer or a reader belongs to one thread.
#pragma once

#include "common/base/error.h"
#include "journal.pb-c.h"

#define JOURNAL_FILE "journal"

struct journal_writer;

// Creates a journal file, and fails if `path` already exists.
struct journal_writer *journal_create(const char *path, struct error *error);
// After one failure every later call fails too, so that no record follows a gap.
bool journal_append(struct journal_writer *writer, const Pb__Record *record, struct error *error);
// Flushes the journal to disk, closes it and frees the writer, also on failure. `writer` may be
// NULL.
bool journal_close(struct journal_writer *writer, struct error *error);

struct journal_reader;

// Opens the journal of a result folder. It returns NULL, with an error, if there is no journal or
// if its format is newer than this program's.
struct journal_reader *journal_open(const char *folder, struct error *error);
// Makes the reader put `window`, the part of the run to report on, into the Header in place of any
// stored one. NULL changes nothing. Call it before reading.
void journal_set_window(struct journal_reader *reader, const Pb__Window *window);
// The next record, which lasts until the next call. Records are valid and in order (record.h), the
// Header first. NULL at the end of the file and at the first record that is cut or damaged.
const Pb__Record *journal_next(struct journal_reader *reader);
// Like journal_next, but each returns only one kind of record and skips the others, mostly without
// decoding them. journal_next_interval also skips the seconds of single groups.
const Pb__Interval *journal_next_interval(struct journal_reader *reader);
const Pb__ServerSample *journal_next_server_sample(struct journal_reader *reader);
// Why reading ended before the end of the file, or NULL.
const char *journal_damage(const struct journal_reader *reader);
// `reader` may be NULL.
void journal_reader_free(struct journal_reader *reader);

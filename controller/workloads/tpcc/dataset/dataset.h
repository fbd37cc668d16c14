// Loads, checks and drops TPC-C's tables. The agents do the work, so the fleet must already be
// started.
#pragma once

#include "common/base/exit_status.h"
#include "controller/fleet/dispatcher.h"

// Returns a description of the TPC-C data in the database's schema, if it is completely loaded and
// has at least `warehouses` (0 for any number). Otherwise returns NULL, with an error that gives
// the remedy. `accepts_copies` is as for the next function. Release the result with message_free.
Pb__DatasetInfo *dataset_require(struct fleet *fleet, const Pb__Database *database,
                                 uint32_t warehouses, bool accepts_copies, struct error *error);

// Checks that every --db and --replica leads to the same database as the first --db, by comparing
// the rows of `warehouse`. With `accepts_copies`, a separate database with the same rows passes
// too. dataset_require makes this check itself.
bool dataset_require_one_database(struct fleet *fleet, const Pb__Database *database, char *schema,
                                  uint32_t warehouse, bool accepts_copies, struct error *error);

// Returns the number of rows in freshly loaded tables. It assumes ten lines for each order, which
// is their mean.
uint64_t dataset_rows(uint32_t warehouses);
// Estimates the size on disk of freshly loaded tables and their indexes, without the write-ahead
// log.
uint64_t dataset_bytes(uint32_t warehouses, uint32_t fillfactor);

// In all of these settings, a zero picks the default.
struct load_settings {
    uint64_t warehouses; // required
    uint64_t seed;
    bool seed_given;
    bool foreign_keys;
    bool distribute;
    bool replace;
    bool quiet; // prints no result
    uint64_t partitions;
    uint64_t fillfactor;
    struct users_sql {
        const char *path;
        char *sql;
    } before_load, after_load;
    struct dispatcher_settings dispatcher;
};

struct check_settings {
    uint64_t warehouses;
    bool quiet; // prints only the checks that fail, and logs that all passed
    struct dispatcher_settings dispatcher;
};

// Loading, checking and dropping show their progress on standard error and their result on standard
// output. Each fills `error` unless it returns STATUS_DONE.
enum exit_status dataset_load(struct fleet *fleet, const Pb__Database *database,
                              const struct load_settings *settings, struct error *error);
// STATUS_REJECTED means that the data is inconsistent.
enum exit_status dataset_check(struct fleet *fleet, const Pb__Database *database,
                               const struct check_settings *settings, struct error *error);
enum exit_status dataset_drop(struct fleet *fleet, const Pb__Database *database,
                              struct error *error);

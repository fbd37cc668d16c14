// What the controller does with the tables, through a fleet that is already started.
#pragma once

#include "common/base/exit_status.h"
#include "controller/fleet/dispatcher.h"

// The finished data set in the database's schema, with at least `warehouses` (0 for any number).
// Otherwise NULL, with an error that says how to get there. Release it with message_free.
Pb__DatasetInfo *dataset_require(struct fleet *fleet, const Pb__Database *database,
                                 uint32_t warehouses, bool accepts_copies, struct error *error);

// False if an endpoint leads to another database than the first, by the rows of that warehouse.
// With `accepts_copies`, the same rows are enough. dataset_require includes it.
bool dataset_require_one_database(struct fleet *fleet, const Pb__Database *database, char *schema,
                                  uint32_t warehouse, bool accepts_copies, struct error *error);

// Of a fresh load, with ten lines to an order, which is their mean.
uint64_t dataset_rows(uint32_t warehouses);
// Its tables and indexes on disk, without the write-ahead log.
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

// These show progress on standard error and their result on standard output. They fill `error`
// unless they return STATUS_DONE.
enum exit_status dataset_load(struct fleet *fleet, const Pb__Database *database,
                              const struct load_settings *settings, struct error *error);
// STATUS_REJECTED means that the data is inconsistent.
enum exit_status dataset_check(struct fleet *fleet, const Pb__Database *database,
                               const struct check_settings *settings, struct error *error);
enum exit_status dataset_drop(struct fleet *fleet, const Pb__Database *database,
                              struct error *error);

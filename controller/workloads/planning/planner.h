// The functions that a workload provides so that controller/run can plan a run of it. Everything
// else that controller/run needs, such as the transaction types, is in the workload's catalog.
#pragma once

#include "controller/fleet/fleet.h"
#include "journal.pb-c.h"

// A workload's needs, from which a run computes its default number of connections. `per_unit` is
// the number that it wants for each unit of its size, such as a warehouse.
struct connection_demand {
    uint32_t per_unit;
    // The mean number of connections that a simulated run keeps busy. This is 0 if the workload
    // would keep any number busy.
    double busy_when_simulated;
    // If this is not 0, the workload's units are clients with one connection each. A run without
    // --rate then has this many for each agent by default.
    uint32_t clients_per_agent;
};

struct workload_survey {
    // The workload's size, such as its warehouses. On entry it is the size that the user wants, or
    // 0 for any. The survey may replace it with the size that the database holds.
    uint32_t units;
    Pb__DatasetInfo *dataset; // describes the loaded data, or stays NULL; the caller frees it
};

struct workload_planner {
    // Inspects the workload's data in the database, and fills in `found`. It may set the schema in
    // `database` to the one that holds the data.
    bool (*survey)(const void *settings, struct fleet *fleet, Pb__Database *database,
                   struct workload_survey *found, struct error *error);
    // Fills in the catalog and the workload's own fields of header->workload from `settings`, and
    // returns how many connections the workload needs.
    struct connection_demand (*plan)(const void *settings, Pb__Header *header, struct arena *arena);
    // Calls `visit` with the name and the final value of each workload option that planning may
    // have changed or filled in, so that the result records the values that were really used.
    void (*list_settings)(const Pb__Workload *workload, option_visitor *visit, void *context);
    // Readies the database for the run, such as by creating stored procedures. With `rehearsal`, as
    // in --dry-run, it must not change the database, and may instead change `workload` so that it
    // needs nothing installed.
    bool (*install)(const void *settings, struct fleet *fleet, const Pb__Database *database,
                    Pb__Workload *workload, bool rehearsal, struct error *error);
    // Sends the agents any inputs that are too large for the run's plan, such as the rows of
    // --data. It is also called for a simulated run. It may be NULL.
    bool (*send_inputs)(const Pb__Header *header, struct fleet *fleet, struct error *error);

    // These three write the workload's own files, such as deliveries.csv. `folder` is the result
    // folder, or NULL. If open_log leaves `*log` NULL, the other two are not called. Otherwise
    // add_to_log gets each report from an agent that only the workload understands.
    bool (*open_log)(const void *settings, void **log, const char *folder, const Pb__Header *header,
                     struct error *error);
    bool (*add_to_log)(void *log, const Pb__Report *report, struct error *error);
    bool (*close_log)(void *log, struct error *error);

    // After a run, a workload may check its tables for lost commits. This returns whether another
    // group of clients, `other`, which uses the same database, may write to the tables that the
    // group `own` checks. `writes_unseen` is true if the other group's scripts may write in ways
    // that their text does not show, such as by calling a function. A workload without that check
    // leaves this function NULL.
    bool (*shares_tables)(const Pb__Header *own, const Pb__Header *other, bool writes_unseen);
};

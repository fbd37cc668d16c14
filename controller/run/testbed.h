// A started fleet, and what its agents found in the database: where runs take place.
#pragma once

#include "controller/fleet/paths.h"
#include "controller/run/settings.h"

struct testbed {
    struct fleet *fleet;
    uint32_t units; // that the database holds, or when simulated, that were asked for
    bool may_write; // the workload writes, or it might and a server would let it
    // The rest is unset when simulated.
    Pb__Database *database; // with the schema resolved
    Pb__DatasetInfo *dataset;
    size_t server_count;
    Pb__ServerInfo **servers;
    bool uses_replicas; // for reads, and so each connection has a companion on one
    // Each loop has an extra connection to the primary, which reads WAL positions to measure the
    // replicas' lag with scripts.
    bool reads_wal_positions;
    size_t replica_count;
    Pb__ServerInfo **replicas; // they follow `servers` in one array, so an endpoint indexes both
    struct paths paths;
    // With groups, each has a testbed of its own on the same fleet. This one then borrows their
    // servers, each endpoint once, and its database lists those endpoints.
    size_t group_count;
    struct testbed *groups;
    uint32_t *endpoints_in_run; // of a group: for each of its servers, the index into the run's
    struct arena arena;
};

// Starts the fleet and surveys the database. Call testbed_close afterwards, also after failure.
bool testbed_open(struct testbed *testbed, const struct run_settings *settings,
                  struct error *error);
// Looks at the servers and the data, afresh if it has done so before, and verifies each --set.
bool testbed_survey(struct testbed *testbed, const struct run_settings *settings,
                    struct error *error);
// A group's testbed. Without groups, it is `testbed` itself.
const struct testbed *testbed_of_group(const struct testbed *testbed, size_t group);
// What an agent reaches at one of the servers, or NULL.
const Pb__Path *testbed_path(const struct testbed *testbed, size_t agent, size_t endpoint);
void testbed_warn_of_poolers(const struct testbed *testbed);
void testbed_close(struct testbed *testbed);

// The most connections that a run opens by default: what the servers can spare together, less a few
// for the sampler and for administrators. MAX_CONNECTIONS if that is not known.
uint32_t testbed_usable_connections(const struct testbed *testbed);
// Whether each server can spare one more beside those of a run.
bool testbed_has_room_for_sampling(const struct testbed *testbed, uint32_t connections);
// False if the servers cannot spare so many. A pooler may take any number.
bool testbed_check_connections(const struct testbed *testbed, uint32_t connections,
                               struct error *error);

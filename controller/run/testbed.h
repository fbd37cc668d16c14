// A testbed is where runs take place: a started fleet of agents, and what they found in the
// database.
#pragma once

#include "controller/fleet/paths.h"
#include "controller/run/settings.h"

struct testbed {
    struct fleet *fleet;
    // The number of warehouses that the database holds, or with --simulate the number asked for.
    uint32_t units;
    // The workload writes, or it might write and some server accepts writes.
    bool may_write;
    // The remaining fields are unset with --simulate.
    Pb__Database *database; // with the schema resolved
    Pb__DatasetInfo *dataset;
    size_t server_count;
    Pb__ServerInfo **servers;
    // Some reads go to replicas, so each connection is paired with one to a replica.
    bool uses_replicas;
    // Each event loop has an extra connection to the primary, which reads WAL positions to measure
    // the replicas' lag in a run of scripts.
    bool reads_wal_positions;
    size_t replica_count;
    // The replicas follow `servers` in the same array, so `servers[endpoint]` works for them too.
    Pb__ServerInfo **replicas;
    struct paths paths;
    // Each group of clients has a testbed of its own on the same fleet. In a run with groups, this
    // testbed's `servers` point to the groups' servers, each endpoint once, and its `database`
    // lists those endpoints.
    size_t group_count;
    struct testbed *groups;
    // Set only in a group's testbed: for each of its servers, the index of that server in the run's
    // testbed.
    uint32_t *endpoints_in_run;
    struct arena arena;
};

// Starts the fleet and surveys the database. Call testbed_close afterwards, also after failure.
bool testbed_open(struct testbed *testbed, const struct run_settings *settings,
                  struct error *error);
// Inspects the servers and the data, replacing the results of any earlier survey, and verifies that
// each --set takes effect.
bool testbed_survey(struct testbed *testbed, const struct run_settings *settings,
                    struct error *error);
// A group's testbed. Without groups, it is `testbed` itself.
const struct testbed *testbed_of_group(const struct testbed *testbed, size_t group);
// Returns what the survey found about the agent's path to that endpoint, such as its round trip, or
// NULL if that is unknown.
const Pb__Path *testbed_path(const struct testbed *testbed, size_t agent, size_t endpoint);
void testbed_warn_of_poolers(const struct testbed *testbed);
void testbed_close(struct testbed *testbed);

// The most connections that a run opens by default: what the servers can spare together, less a few
// for the sampler and for administrators. MAX_CONNECTIONS if that is not known.
uint32_t testbed_usable_connections(const struct testbed *testbed);
// Whether each server has a free slot for the sampler when the run opens `connections` connections
// in all.
bool testbed_has_room_for_sampling(const struct testbed *testbed, uint32_t connections);
// Fails if the servers have too few free slots for `connections` connections. A pooler is assumed
// to accept any number.
bool testbed_check_connections(const struct testbed *testbed, uint32_t connections,
                               struct error *error);

// The transaction types of a run, and the rest of a Workload that means the same for every
// workload. proto/catalog.proto defines each field.
#pragma once

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/text.h"
#include "run.pb-c.h"

// The key that stands for all transaction types together. No single type may have it.
#define ALL_TYPES_KEY "all"

// Extra time that each warehouse or client adds to the deadline of an audit, which reads the
// database before and after a run to find lost commits.
#define AUDIT_NS_PER_UNIT (50 * NS_PER_MS)

// Checks that the workload's number of types, warehouses or clients, durations, rate and routing
// are within the limits of common/base/bounds.h.
bool catalog_check_workload(const Pb__Workload *workload, struct error *error);
// The index of the type that the run's throughput counts. If it counts several, this is the number
// of types, which stands for all types together.
size_t catalog_leading_type(const Pb__Catalog *catalog);
// The key and the title of a type. An index past the last type gives those of all types together.
const char *catalog_type_key(const Pb__Catalog *catalog, size_t type);
const char *catalog_type_title(const Pb__Catalog *catalog, size_t type);
// How many of a type's commands, counted from the first, get a histogram of their own. If all types
// together have more than MAX_TIMED_COMMANDS, the longest scripts are cut to a common length.
size_t catalog_timed_commands(const Pb__Catalog *catalog, size_t type);
// The extra time that the check for lost commits may take, given the size of the run. It counts the
// warehouses or clients of all agents, because all agents query the database at once.
int64_t catalog_audit_ns(const Pb__Workload *workload);
// When the load is planned to end, counted from the start of the run. In a run of --transactions,
// it is the latest possible end.
int64_t catalog_end_ns(const Pb__Workload *workload);
// The total number of transactions in a run of --transactions; 0 for a run that lasts for its
// duration.
uint64_t catalog_planned_transactions(const Pb__Workload *workload);
// False if each transaction opens a connection of its own.
bool catalog_keeps_connections(const Pb__Workload *workload);
// How many warehouses or clients an agent drives; 0 for a spare agent.
uint32_t share_units(const Pb__Share *share);
// The share's units as people know them: "1-50" for warehouses, and "0-49" for clients, which
// :client_id numbers from 0. A spare agent's is "spare".
struct short_text share_range_text(const Pb__Workload *workload, const Pb__Share *share);

// Whether transactions of this type, or of any, go to the replicas.
bool catalog_is_for_replicas(const Pb__Workload *workload, size_t type);
bool catalog_uses_replicas(const Pb__Workload *workload);

// Whether a commit of this type proves that the database is available, for finding outages and
// stalls. In a workload that writes, only writes do.
bool catalog_shows_service(const Pb__Catalog *catalog, bool is_read_only, size_t type);

// Whether the text of any of the run's scripts contains the string `letters`, ignoring case.
bool catalog_scripts_mention(const Pb__Workload *workload, const char *letters);

#define GROUPS_WORKLOAD "groups"

// When the first transactions become due, counted from the start of the run. It is 0 except for a
// group that starts later.
int64_t catalog_load_start_ns(const Pb__Workload *workload);

// A scope is the index that says which transactions a figure covers. With n types, 0 to n - 1 are
// the single types, n is all types together, and the groups follow from n + 1.
size_t catalog_scope_of_group(const Pb__Catalog *catalog, size_t group);
// The group that the scope stands for, or that its type belongs to; otherwise NULL.
const Pb__TypeGroup *catalog_group_of(const Pb__Catalog *catalog, size_t scope);
// Translates a scope of the catalog `other` into the scope with the same key in `catalog`; SIZE_MAX
// if there is none.
size_t catalog_same_scope(const Pb__Catalog *catalog, const Pb__Catalog *other, size_t scope);
// Whether the scope is a single type or a group, and not all types together.
bool catalog_scope_is_named(const Pb__Catalog *catalog, size_t scope);

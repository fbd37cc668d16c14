// The transaction types of a run, and the rest of a Workload that means the same for every
// workload. proto/catalog.proto defines each field.
#pragma once

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/text.h"
#include "run.pb-c.h"

// Stands for the types together, so no type has this key.
#define ALL_TYPES_KEY "all"

// What each unit of a run adds to the time allowed for the audit before it, and for that after it.
#define AUDIT_NS_PER_UNIT (50 * NS_PER_MS)

// Whether the catalog, the units, the phases, the rate and the routing are within bounds.h.
bool catalog_check_workload(const Pb__Workload *workload, struct error *error);
// The type that the run's leading throughput counts. If it counts several, one past the last: all
// types together.
size_t catalog_leading_type(const Pb__Catalog *catalog);
// Of a type, or of all together.
const char *catalog_type_key(const Pb__Catalog *catalog, size_t type);
const char *catalog_type_title(const Pb__Catalog *catalog, size_t type);
// How many of a type's commands are timed, from its first. Where all types together have more than
// MAX_TIMED_COMMANDS, the longest are cut to one length.
size_t catalog_timed_commands(const Pb__Catalog *catalog, size_t type);
// What a run's units add to an audit's deadline. The whole fleet's count, because its agents ask at
// once.
int64_t catalog_audit_ns(const Pb__Workload *workload);
// When the load is planned to end; with transactions_per_unit, the latest that it may.
int64_t catalog_end_ns(const Pb__Workload *workload);
// Over all units; 0 for a run that lasts for its duration.
uint64_t catalog_planned_transactions(const Pb__Workload *workload);
// False if each transaction opens a connection of its own.
bool catalog_keeps_connections(const Pb__Workload *workload);
// 0 for a spare agent.
uint32_t share_units(const Pb__Share *share);
// The share's units as people know them: "1-50" for warehouses, and "0-49" for clients, which
// :client_id numbers from 0. A spare agent's is "spare".
struct short_text share_range_text(const Pb__Workload *workload, const Pb__Share *share);

// Whether transactions of this type, or of any, go to the replicas.
bool catalog_is_for_replicas(const Pb__Workload *workload, size_t type);
bool catalog_uses_replicas(const Pb__Workload *workload);

// Whether a commit of this type shows that the database serves a workload.
bool catalog_shows_service(const Pb__Catalog *catalog, bool is_read_only, size_t type);

// Whether the text of any of the run's scripts has these letters, in either case.
bool catalog_scripts_mention(const Pb__Workload *workload, const char *letters);

#define GROUPS_WORKLOAD "groups"

// When work first becomes due.
int64_t catalog_load_start_ns(const Pb__Workload *workload);

// A figure's scope is a type, or all types, which come after the last, or a group of them, which
// come after that.
size_t catalog_scope_of_group(const Pb__Catalog *catalog, size_t group);
// The group that the scope is, or whose type it is; otherwise NULL.
const Pb__TypeGroup *catalog_group_of(const Pb__Catalog *catalog, size_t scope);
// The scope of that type or group of `other`, by its key; SIZE_MAX if there is none such.
size_t catalog_same_scope(const Pb__Catalog *catalog, const Pb__Catalog *other, size_t scope);
// False for all types together.
bool catalog_scope_is_named(const Pb__Catalog *catalog, size_t scope);

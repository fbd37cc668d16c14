#include "common/measure/catalog.h"

#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/measure/rate.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static bool check_count(const Pb__Workload *workload, struct error *error)
{
    if (workload->transactions_per_unit == 0)
        return true;
    if (workload->transactions_per_unit > INT64_MAX / workload->units)
        return error_set(error, "it has too many transactions");
    return (workload->warmup_ns == 0 && !(workload->rate && workload->rate->is_staged)) ||
           error_set(error, "a number of transactions goes with neither a warm-up nor stages");
}

bool catalog_check_workload(const Pb__Workload *workload, struct error *error)
{
    if (!workload || !workload->catalog)
        return error_set(error, "it has no workload");
    const int64_t longest_ns = MAX_PHASE_S * NS_PER_S;
    return error_unless_between(error, "the number of transaction types",
                                (int64_t)workload->catalog->n_types, 1, MAX_TRANSACTION_TYPES) &&
           error_unless_between(error, "units", workload->units, 1, MAX_UNITS) &&
           error_unless_between(error, "routing", workload->routing, PB__ROUTING__RANGES,
                                PB__ROUTING__SPREAD) &&
           error_unless_between(error, "simulated_latency_ns", workload->simulated_latency_ns, 0,
                                longest_ns) &&
           error_unless_between(error, "warmup_ns", workload->warmup_ns, 0, longest_ns) &&
           error_unless_between(error, "duration_ns", workload->duration_ns, 1, longest_ns) &&
           error_unless_between(error, "drain_limit_ns", workload->drain_limit_ns, 0, longest_ns) &&
           error_unless_between(error, "latency_limit_ns", workload->latency_limit_ns, 0,
                                longest_ns) &&
           rate_check(workload, error) && check_count(workload, error);
}

size_t catalog_leading_type(const Pb__Catalog *catalog)
{
    size_t leading = 0, count = 0;
    for (size_t type = 0; type < catalog->n_types; type++) {
        leading = catalog->types[type]->is_leading ? type : leading;
        count += catalog->types[type]->is_leading != 0;
    }
    return count == 1 ? leading : catalog->n_types;
}

size_t catalog_scope_of_group(const Pb__Catalog *catalog, size_t group)
{
    return catalog->n_types + 1 + group;
}

const Pb__TypeGroup *catalog_group_of(const Pb__Catalog *catalog, size_t scope)
{
    for (size_t i = 0; i < catalog->n_groups; i++) {
        const Pb__TypeGroup *group = catalog->groups[i];
        if (scope == catalog_scope_of_group(catalog, i) ||
            (scope >= group->first_type && scope - group->first_type < group->type_count))
            return group;
    }
    return NULL;
}

bool catalog_scope_is_named(const Pb__Catalog *catalog, size_t scope)
{
    return scope < catalog->n_types || catalog_group_of(catalog, scope);
}

const char *catalog_type_key(const Pb__Catalog *catalog, size_t type)
{
    if (type < catalog->n_types)
        return catalog->types[type]->key;
    const Pb__TypeGroup *group = catalog_group_of(catalog, type);
    return group ? group->key : ALL_TYPES_KEY;
}

const char *catalog_type_title(const Pb__Catalog *catalog, size_t type)
{
    if (type < catalog->n_types)
        return catalog->types[type]->title;
    return catalog_scope_is_named(catalog, type) ? catalog_type_key(catalog, type) : "All types";
}

int64_t catalog_load_start_ns(const Pb__Workload *workload)
{
    return workload->idles_in_warmup ? workload->warmup_ns : 0;
}

size_t catalog_timed_commands(const Pb__Catalog *catalog, size_t type)
{
    size_t timed = MIN(catalog->types[type]->n_commands, MAX_TIMED_COMMANDS);
    for (; timed > 0; timed--) {
        size_t total = 0;
        for (size_t other = 0; other < catalog->n_types; other++)
            total += MIN(catalog->types[other]->n_commands, timed);
        if (total <= MAX_TIMED_COMMANDS)
            break;
    }
    return timed;
}

int64_t catalog_audit_ns(const Pb__Workload *workload)
{
    return workload->simulated || workload->read_only ? 0 : workload->units * AUDIT_NS_PER_UNIT;
}

int64_t catalog_end_ns(const Pb__Workload *workload)
{
    return workload->warmup_ns + workload->duration_ns;
}

uint64_t catalog_planned_transactions(const Pb__Workload *workload)
{
    return workload->transactions_per_unit * workload->units;
}

bool catalog_shows_service(const Pb__Catalog *catalog, bool is_read_only, size_t type)
{
    return is_read_only || (catalog->types[type]->writes && !catalog->types[type]->may_only_read);
}

bool catalog_keeps_connections(const Pb__Workload *workload)
{
    return !workload->script || !workload->script->reconnect;
}

uint32_t share_units(const Pb__Share *share)
{
    return share->first_unit ? share->last_unit - share->first_unit + 1 : 0;
}

bool catalog_is_for_replicas(const Pb__Workload *workload, size_t type)
{
    return type < workload->n_for_replicas && workload->for_replicas[type];
}

bool catalog_uses_replicas(const Pb__Workload *workload)
{
    return workload->n_for_replicas > 0;
}

bool catalog_scripts_mention(const Pb__Workload *workload, const char *letters)
{
    bool is_found = false;
    for (size_t i = 0; !is_found && workload->script && i < workload->script->n_scripts; i++) {
        ProtobufCBinaryData bytes = workload->script->scripts[i]->text;
        char *text = text_format("%.*s", (int)bytes.len, bytes.len ? (char *)bytes.data : "");
        is_found = strcasestr(text, letters) != NULL;
        free(text);
    }
    return is_found;
}

struct short_text share_range_text(const Pb__Workload *workload, const Pb__Share *share)
{
    struct short_text range = {"spare"};
    uint32_t offset = workload->script != NULL;
    if (share_units(share) > 0)
        snprintf(range.text, sizeof range.text, "%u-%u", share->first_unit - offset,
                 share->last_unit - offset);
    return range;
}

size_t catalog_same_scope(const Pb__Catalog *catalog, const Pb__Catalog *other, size_t scope)
{
    if (!catalog_scope_is_named(other, scope))
        return SIZE_MAX;
    bool is_type = scope < other->n_types;
    size_t first = is_type ? 0 : catalog_scope_of_group(catalog, 0);
    for (size_t own = first; own < first + (is_type ? catalog->n_types : catalog->n_groups); own++)
        if (strcmp(catalog_type_key(catalog, own), catalog_type_key(other, scope)) == 0)
            return own;
    return SIZE_MAX;
}

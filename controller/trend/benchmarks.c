#include "controller/trend/benchmarks.h"

#include <stdlib.h>
#include <string.h>

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

// "pgbench scripts (browse, buy), simulated"
static const char *workload_of(const struct past_result *result, struct arena *arena)
{
    size_t count = result->catalog->n_types;
    char **keys = arena_new(arena, count + 1, sizeof *keys);
    for (size_t type = 0; type < count; type++)
        keys[type] = result->catalog->types[type]->key;
    qsort(keys, count, sizeof *keys, by_text);
    bool has_own_types = result->workload->throughput == &tps_row;
    return arena_format(arena, "%s%s%s", result->workload->report->origin,
                        has_own_types ? arena_format(arena, " (%s)", arena_join(arena, keys, count))
                                      : "",
                        result->simulated ? ", simulated" : "");
}

// The workload of --baseline stays, or else the commonest; of two as common, the one that ran last.
static size_t skip_other_workloads(struct past_result *results, size_t count, struct arena *arena)
{
    const char **workloads = arena_new(arena, count, sizeof *workloads);
    const char *commonest = "", *accepted = NULL;
    json_t *counts = json_object();
    for (size_t i = 0; i < count; i++) {
        if (results[i].skipped_because)
            continue;
        workloads[i] = workload_of(&results[i], arena);
        json_int_t seen = json_integer_value(json_object_get(counts, workloads[i])) + 1;
        json_object_set_new(counts, workloads[i], json_integer(seen));
        if (seen >= json_integer_value(json_object_get(counts, commonest)))
            commonest = workloads[i];
        accepted = !accepted && results[i].is_accepted ? workloads[i] : accepted;
    }
    json_decref(counts);
    size_t skipped = 0;
    for (size_t i = 0; i < count; i++) {
        if (!workloads[i] || strcmp(workloads[i], accepted ? accepted : commonest) == 0)
            continue;
        results[i].skipped_because =
            arena_format(arena, "another workload than %s: %s",
                         accepted ? "the baseline's" : "most here", workloads[i]);
        skipped++;
    }
    return skipped;
}

// A benchmark may change its settings from one run on. But settings that take turns are two
// benchmarks: going back from the newest, others count only if their last run precedes all that do.
static size_t skip_other_settings(struct past_result *results, size_t count, struct arena *arena)
{
    struct arena scratch = {0};
    const char **keys = arena_new(&scratch, count, sizeof *keys);
    json_t *firsts =
        json_object(); // the index of the first result with each key, until it is passed
    for (size_t i = count; i-- > 0;) {
        if (results[i].skipped_because || !results[i].header)
            continue;
        keys[i] = differences_benchmark_key(results[i].header, &scratch);
        json_object_set_new(firsts, keys[i], json_integer((json_int_t)i));
    }
    size_t skipped = 0, current = count, current_from = count;
    for (size_t i = count; i-- > 0;) {
        if (!keys[i] || (current < count && strcmp(keys[i], keys[current]) == 0))
            continue;
        const json_t *first = json_object_get(firsts, keys[i]);
        if (first && i < current_from) {
            current = i;
            current_from = (size_t)json_integer_value(first);
            continue;
        }
        json_object_del(firsts, keys[i]);
        const struct setting_difference *difference =
            differences_beyond_drift(results[current].header, results[i].header, &scratch);
        results[i].skipped_because = arena_format(
            arena, "another benchmark, with %s %s", difference ? difference->name : "other",
            difference ? difference->values[SIDE_B] : "settings");
        results[i].is_redundant = true;
        skipped++;
    }
    json_decref(firsts);
    arena_clear(&scratch);
    return skipped;
}

size_t benchmarks_skip_others(struct past_result *results, size_t count, struct arena *arena)
{
    size_t skipped = skip_other_workloads(results, count, arena);
    return skipped + skip_other_settings(results, count, arena);
}

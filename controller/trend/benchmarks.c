#include "controller/trend/benchmarks.h"

#include "controller/trend/steps.h"

#include <stdlib.h>
#include <string.h>

// Describes the result's workload, as in "pgbench scripts (browse, buy), simulated". Results with
// the same description count as the same workload.
static const char *workload_of(const struct past_result *result, struct arena *arena)
{
    size_t count = result->catalog->n_types;
    char **keys = arena_new(arena, count + 1, sizeof *keys);
    for (size_t type = 0; type < count; type++)
        keys[type] = result->catalog->types[type]->key;
    text_sort(keys, count);
    bool has_own_types = result->workload->throughput == &tps_row;
    return arena_format(arena, "%s%s%s", result->workload->report->origin,
                        has_own_types ? arena_format(arena, " (%s)", arena_join(arena, keys, count))
                                      : "",
                        result->simulated ? ", simulated" : "");
}

static void skip(struct past_result *result, const char *reason)
{
    result->skipped_because = reason;
    result->is_of_other_benchmark = true;
}

// Keeps one workload and skips the others. It keeps that of --baseline, if given. Otherwise it
// keeps the first to reach LASTING_RUNS results, so that a newer workload never takes over; and if
// none has that many, the most common one.
static void skip_other_workloads(struct past_result *results, size_t count, struct arena *arena)
{
    const char **workloads = arena_new(arena, count, sizeof *workloads);
    const char *usual = "", *accepted = NULL;
    json_t *counts = json_object();
    for (size_t i = 0; i < count; i++) {
        if (results[i].skipped_because)
            continue;
        workloads[i] = workload_of(&results[i], arena);
        json_int_t seen = json_integer_value(json_object_get(counts, workloads[i])) + 1;
        json_object_set_new(counts, workloads[i], json_integer(seen));
        json_int_t most = json_integer_value(json_object_get(counts, usual));
        usual = most < LASTING_RUNS && seen >= most ? workloads[i] : usual;
        accepted = !accepted && results[i].is_accepted ? workloads[i] : accepted;
    }
    json_decref(counts);
    for (size_t i = 0; i < count; i++)
        if (workloads[i] && strcmp(workloads[i], accepted ? accepted : usual) != 0)
            skip(&results[i],
                 arena_format(arena, "another workload than this history's: %s", workloads[i]));
}

static void skip_for_settings(struct past_result *result, const struct past_result *kept,
                              struct arena *arena)
{
    struct arena scratch = {0};
    const struct setting_difference *difference =
        differences_beyond_drift(kept->header, result->header, &scratch);
    skip(result, difference ? arena_format(arena, "another benchmark, with %s %s", difference->name,
                                           difference->values[SIDE_B])
                            : "another benchmark");
    arena_clear(&scratch);
}

// A benchmark may change its settings for good, but settings that alternate are two benchmarks
// sharing a folder. Starting from --baseline or the oldest result, new settings are accepted only
// if the previous ones never appear again.
static void skip_other_settings(struct past_result *results, size_t count, struct arena *arena)
{
    struct arena scratch = {0};
    const char **keys = arena_new(&scratch, count, sizeof *keys);
    // For each key of settings, the index of the last result that has it. A key is removed once a
    // result with it is skipped.
    json_t *lasts = json_object();
    size_t start = count;
    for (size_t i = 0; i < count; i++) {
        if (results[i].skipped_because || !results[i].header)
            continue;
        keys[i] = differences_benchmark_key(results[i].header, &scratch);
        json_object_set_new(lasts, keys[i], json_integer((json_int_t)i));
        start =
            start == count || (results[i].is_accepted && !results[start].is_accepted) ? i : start;
    }
    for (size_t i = 0, current = start; current < count && keys[current] && i < count; i++) {
        if (!keys[i] || strcmp(keys[i], keys[current]) == 0)
            continue;
        const json_t *last = json_object_get(lasts, keys[i]);
        if (i < start
                ? last && (size_t)json_integer_value(last) < start
                : last && (size_t)json_integer_value(json_object_get(lasts, keys[current])) < i) {
            current = i < start ? current : i;
            continue;
        }
        if (i > start)
            json_object_del(lasts, keys[i]);
        skip_for_settings(&results[i], &results[current], arena);
    }
    json_decref(lasts);
    arena_clear(&scratch);
}

size_t benchmarks_skip_others(struct past_result *results, size_t count, struct arena *arena)
{
    skip_other_workloads(results, count, arena);
    skip_other_settings(results, count, arena);
    size_t others = 0;
    for (size_t i = 0; i < count; i++)
        others += results[i].is_of_other_benchmark;
    return others;
}

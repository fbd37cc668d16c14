#include "controller/figures/stragglers.h"

#include "common/base/clock.h"
#include "common/base/text.h"
#include "controller/figures/network.h"
#include "controller/figures/parts.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_NAMED = 12
};

static double measure_agent(const struct summary *summary, const struct figure_row *throughput,
                            size_t index, enum agent_measure measure)
{
    const struct agent_summary *agent = &summary->agents[index];
    struct agent_part part = parts_of_agent(summary, index);
    const Pb__Share *share = agent->plan->share;
    double measured_s =
        !parts_ignore_window(summary)
            ? summary->measured_s
            : fmin(clock_seconds(summary->workload->duration_ns),
                   summary->order.next_second - clock_seconds(summary->workload->warmup_ns));
    // In a run with groups of clients, agents may run different mixes of the groups. Their
    // throughput and latency can then be compared only within one group.
    if (agent->spare || measured_s <= 0 ||
        (summary->catalog->n_groups > 0 && measure <= MEASURE_LATENCY))
        return NAN;
    switch (measure) {
    case MEASURE_RATE:
        return part.known ? row_throughput(throughput, (double)part.leading_count, measured_s) /
                                (share->last_unit - share->first_unit + 1)
                          : NAN;
    case MEASURE_LATENCY:
        return part.timed ? (double)agent->status->latency_p99_us : NAN;
    case MEASURE_BUSY:
        return 100 * agent->busy_share;
    default:
        return (double)agent->status->lag_p99_us;
    }
}

static int by_value(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

// The median of the values that are known. Of an even number it takes the better of the middle two,
// so that one of only two agents can still stand out.
static double median(const double *values, size_t count, enum agent_measure measure,
                     struct arena *arena)
{
    double *sorted = arena_new(arena, count + 1, sizeof *sorted);
    size_t used = 0;
    for (size_t i = 0; i < count; i++)
        if (!isnan(values[i]))
            sorted[used++] = values[i];
    if (used == 0)
        return NAN;
    qsort(sorted, used, sizeof *sorted, by_value);
    return sorted[measure == MEASURE_RATE ? used / 2 : (used - 1) / 2];
}

// Whether an agent's `value` is clearly worse than `typical`, the median of all agents. The margins
// keep chance and harmless differences from marking an agent.
static bool stands_out(struct agent_part part, enum agent_measure measure, double value,
                       double typical)
{
    switch (measure) {
    case MEASURE_RATE:
        return value < typical * (0.9 - 3 / sqrt((double)part.leading_count + 16));
    case MEASURE_LATENCY:
        return part.transactions >= 500 && value > 1.5 * typical + 1000;
    case MEASURE_BUSY:
        return value > typical + 20 && (value >= 90 || value > 2 * typical + 20);
    default:
        return value > 3 * typical + 5000;
    }
}

static const char **list_complaints(const struct stragglers *found, const struct summary *summary,
                                    struct arena *arena)
{
    static const char *const words[AGENT_MEASURES] = {"low throughput", "high latency", "busy",
                                                      "high loop lag"};
    struct network network = network_of(summary, arena);
    const char **complaints = arena_new(arena, summary->agent_count + 1, sizeof *complaints);
    for (size_t i = 0; i < summary->agent_count; i++) {
        char *items[AGENT_MEASURES + 3];
        size_t count = 0;
        if (network.hosts[i].cut_count > 0)
            items[count++] = arena_format(arena, "cut off for %.1f s", network.hosts[i].cut_s);
        if (network.hosts[i].loses_packets)
            items[count++] = "loses packets";
        if (network.hosts[i].is_distant)
            items[count++] =
                arena_format(arena, "round trip of %s",
                             text_latency((uint64_t)network.hosts[i].round_trip_us).text);
        for (enum agent_measure measure = 0; measure < AGENT_MEASURES; measure++)
            if (found->stands_out[measure][i])
                items[count++] = (char *)words[measure];
        if (count > 0 && summary->agents[i].state == AGENT_FINISHED)
            complaints[i] = arena_join(arena, items, count);
    }
    return complaints;
}

static int concern_of(const struct stragglers *found, const struct summary *summary, size_t agent)
{
    int concern = found->complaints[agent] != NULL;
    for (enum agent_measure measure = 0; measure < AGENT_MEASURES; measure++)
        concern += found->stands_out[measure][agent];
    return summary->agents[agent].state != AGENT_FINISHED ? AGENT_MEASURES + 2 : concern;
}

struct stragglers stragglers_find(const struct summary *summary,
                                  const struct figure_row *throughput, struct arena *arena)
{
    size_t count = summary->agent_count;
    struct stragglers found = {.worst_first = arena_new(arena, count + 1, sizeof(size_t))};
    for (enum agent_measure measure = 0; measure < AGENT_MEASURES; measure++) {
        double *values = found.values[measure] = arena_new(arena, count + 1, sizeof(double));
        found.stands_out[measure] = arena_new(arena, count + 1, sizeof(bool));
        for (size_t i = 0; i < count; i++)
            values[i] = measure_agent(summary, throughput, i, measure);
        double typical = median(values, count, measure, arena);
        for (size_t i = 0; i < count; i++)
            found.stands_out[measure][i] =
                stands_out(parts_of_agent(summary, i), measure, values[i], typical);
    }
    for (size_t group = 0; group < summary->catalog->n_groups; group++) {
        struct stragglers own = stragglers_find(summary->groups[group], throughput, arena);
        for (enum agent_measure measure = 0; measure <= MEASURE_LATENCY; measure++)
            for (size_t i = 0; i < count; i++)
                found.stands_out[measure][i] |= own.stands_out[measure][i];
    }
    found.complaints = list_complaints(&found, summary, arena);
    size_t ranked = 0;
    for (int concern = AGENT_MEASURES + 2; concern >= 0; concern--)
        for (size_t i = 0; i < count; i++)
            if (concern_of(&found, summary, i) == concern)
                found.worst_first[ranked++] = i;
    return found;
}

const char *stragglers_describe(const struct summary *summary, const struct stragglers *stragglers,
                                size_t *count, struct arena *arena)
{
    const char *names = NULL;
    *count = 0;
    for (size_t rank = 0; rank < summary->agent_count; rank++) {
        size_t agent = stragglers->worst_first[rank];
        if (stragglers->complaints[agent] && (*count)++ < MOST_NAMED)
            names = arena_format(arena, "%s%s%s (%s)", names ? names : "", names ? "; " : "",
                                 summary->agents[agent].plan->name, stragglers->complaints[agent]);
    }
    return *count > MOST_NAMED ? arena_format(arena, "%s; and %zu more", names, *count - MOST_NAMED)
                               : names;
}

#include "tests/unit/oracle/scenario.h"

#include "common/base/bounds.h"
#include "common/base/memory.h"
#include "common/base/random.h"
#include "common/tpcc/tpcc.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

// About so many transactions keep a run quick to play.
#define MOST_TRANSACTIONS 4000.0

int64_t scenario_usual_ns(const struct scenario *scenario, uint32_t type)
{
    return scenario->connect_ns + scenario->types[type].database_ns +
           scenario->types[type].sleep_ns;
}

int64_t scenario_slowest_ns(const struct scenario *scenario)
{
    int64_t slowest_ns = 0;
    for (uint32_t type = 0; type < scenario->type_count; type++)
        slowest_ns = MAX(slowest_ns, scenario_usual_ns(scenario, type));
    return slowest_ns;
}

static double capacity_tps(const struct scenario *scenario)
{
    double weights = 0, weighted_s = 0;
    for (uint32_t type = 0; type < scenario->type_count; type++) {
        double weight = scenario->types[type].weight;
        weights += weight;
        weighted_s += weight * clock_seconds(scenario_usual_ns(scenario, type));
    }
    return scenario->agents * scenario->connections * weights / weighted_s;
}

double scenario_utilisation(const struct scenario *scenario)
{
    double peak_tps = 0;
    for (uint32_t i = 0; i < scenario->stage_count; i++)
        peak_tps = fmax(peak_tps, fmax(scenario->stages[i].from_tps, scenario->stages[i].to_tps));
    return peak_tps / capacity_tps(scenario);
}

int64_t scenario_end_ns(const struct scenario *scenario)
{
    return scenario->stop_ns ? scenario->stop_ns : scenario->warmup_ns + scenario->duration_ns;
}

bool scenario_has_stall(const struct scenario *scenario)
{
    return scenario->stall_until_ns > scenario->stall_from_ns;
}

bool scenario_writes(const struct scenario *scenario, uint32_t type)
{
    return !scenario->is_tpcc || tpcc_catalog()->types[type]->writes;
}

static bool chance(struct random *random, double share)
{
    return random_fraction(random) < share;
}

static double evenly(struct random *random, double low, double high)
{
    return low + (high - low) * random_fraction(random);
}

// Every order of magnitude is as likely as the next.
static double widely(struct random *random, double low, double high)
{
    return exp(evenly(random, log(low), log(high)));
}

static int64_t to_ns(double seconds)
{
    return llround(seconds * 1e9);
}

static void draw_types(struct scenario *scenario, struct random *random)
{
    // Round times make transactions end exactly where seconds and spans do.
    static const double round_s[] = {0.001, 0.01, 0.1, 0.25, 0.5, 1, 2, 3, 20};
    double base_s = chance(random, 0.25)
                        ? round_s[random_between(random, 0, ARRAY_LENGTH(round_s) - 1)]
                        : widely(random, 0.001, 30);
    scenario->variation = (enum variation)random_between(random, 0, VARIATION_EXPONENTIAL);
    scenario->type_count = scenario->is_tpcc     ? TRANSACTION_TYPES
                           : chance(random, 0.5) ? 1
                                                 : random_between(random, 2, 3);
    bool sleeps = !scenario->is_tpcc && chance(random, 0.25);
    for (uint32_t type = 0; type < scenario->type_count; type++) {
        bool is_rare = type > 0 && type == scenario->type_count - 1;
        double factor = type == 0 ? 1 : widely(random, 0.5, is_rare ? 10 : 2);
        scenario->types[type] = (struct scenario_type){
            .weight = is_rare ? 1 : random_between(random, 10, 40),
            .database_ns = to_ns(base_s * factor),
            .sleep_ns = sleeps ? to_ns(widely(random, 0.002, 3)) : 0,
        };
    }
    if (!scenario->is_tpcc && chance(random, 0.2))
        scenario->connect_ns = to_ns(widely(random, 0.002, 2));
    if (chance(random, 0.25))
        scenario->failure_share = chance(random, 0.15) ? 1 : widely(random, 0.005, 0.6);
}

static void draw_phases(struct scenario *scenario, struct random *random, bool is_staged)
{
    double usual_s = clock_seconds(scenario_usual_ns(scenario, 0));
    double duration_s = evenly(random, 2, usual_s < 0.004 ? 4 : 12);
    if (usual_s > 0.5 && chance(random, 0.5))
        duration_s = fmin(usual_s * evenly(random, 5, 15), 90);
    double warmup_s = chance(random, 0.35) ? 0 : evenly(random, 0.1, 3);
    scenario->duration_ns = to_ns(is_staged || chance(random, 0.6) ? ceil(duration_s) : duration_s);
    scenario->warmup_ns = to_ns(is_staged || chance(random, 0.5) ? ceil(warmup_s) : warmup_s);
    scenario->drain_limit_ns = chance(random, 0.25)
                                   ? to_ns(widely(random, 0.02, 3))
                                   : 30 * NS_PER_S + 50 * scenario_slowest_ns(scenario);
}

static void draw_fleet(struct scenario *scenario, struct random *random)
{
    scenario->agents = chance(random, 0.5) ? 1 : random_between(random, 2, 3);
    scenario->connections = (uint32_t)widely(random, 1, 25);
    double seconds = clock_seconds(scenario_end_ns(scenario));
    while (scenario->connections > 1 && capacity_tps(scenario) * seconds > MOST_TRANSACTIONS)
        scenario->connections--;
}

static void draw_rate(struct scenario *scenario, struct random *random, bool is_staged)
{
    double utilisation = chance(random, 0.35)  ? widely(random, 1.05, 6)
                         : chance(random, 0.2) ? evenly(random, 0.7, 1.05)
                                               : evenly(random, 0.2, 0.7);
    double peak_tps = utilisation * capacity_tps(scenario);
    int64_t left_s = scenario->duration_ns / NS_PER_S;
    scenario->is_even = chance(random, 0.4);
    scenario->stage_count = is_staged ? random_between(random, 2, SCENARIO_STAGES) : 1;
    scenario->stage_count = MIN(scenario->stage_count, (uint32_t)left_s);
    uint32_t peak = random_between(random, 0, scenario->stage_count - 1);
    for (uint32_t i = 0; i < scenario->stage_count; i++) {
        int64_t length_s = left_s / (scenario->stage_count - i);
        left_s -= length_s;
        double to_tps = peak_tps * (i == peak ? 1 : evenly(random, 0.1, 1));
        double from_tps =
            is_staged && chance(random, 0.3) ? peak_tps * evenly(random, 0.1, 1) : to_tps;
        scenario->stages[i] =
            (struct scenario_stage){fmax(from_tps, MIN_RATE_TPS), fmax(to_tps, MIN_RATE_TPS),
                                    is_staged ? length_s * NS_PER_S : scenario->duration_ns};
    }
    if (chance(random, 0.25))
        scenario->latency_limit_ns =
            to_ns(clock_seconds(scenario_usual_ns(scenario, 0)) * widely(random, 0.3, 30));
}

static void draw_count(struct scenario *scenario, struct random *random)
{
    double tps = scenario->stage_count ? fmin(scenario->stages[0].to_tps, capacity_tps(scenario))
                                       : capacity_tps(scenario);
    scenario->warmup_ns = 0;
    scenario->transactions_each = (uint64_t)ceil(tps * clock_seconds(scenario->duration_ns) /
                                                 (scenario->agents * scenario->connections));
    // The others keep their duration, which may run out first.
    if (chance(random, 0.8))
        scenario->stages[0].length_ns = scenario->duration_ns = MAX_PHASE_S * NS_PER_S;
}

// It covers the start of the measured interval, lies inside it, or covers its end.
static void draw_stall(struct scenario *scenario, struct random *random, int64_t end_ns)
{
    double usual_s = clock_seconds(scenario_usual_ns(scenario, 0));
    double length_s = fmax(1, usual_s / 4) * widely(random, 0.7, 30);
    double from_s = clock_seconds(scenario->warmup_ns), until_s = clock_seconds(end_ns);
    double lead_s = evenly(random, 0, fmin(length_s, 2));
    double starts_s[] = {from_s - lead_s, evenly(random, from_s, until_s), until_s - lead_s};
    scenario->stall_from_ns = to_ns(fmax(starts_s[random_between(random, 0, 2)], 0));
    scenario->stall_until_ns = scenario->stall_from_ns + to_ns(length_s);
}

struct scenario scenario_draw(uint64_t seed)
{
    struct random stream = random_stream(seed, 0), *random = &stream;
    struct scenario scenario = {.seed = seed, .is_tpcc = chance(random, 0.2)};
    bool has_rate = chance(random, 0.6), is_staged = has_rate && chance(random, 0.3);
    draw_types(&scenario, random);
    draw_phases(&scenario, random, is_staged);
    draw_fleet(&scenario, random);
    if (has_rate)
        draw_rate(&scenario, random, is_staged);

    int64_t end_ns = scenario_end_ns(&scenario);
    if (!scenario.is_tpcc && !is_staged && chance(random, 0.2)) {
        end_ns = scenario.duration_ns;
        draw_count(&scenario, random);
    }
    if (chance(random, 0.15)) {
        end_ns = random_between(random, 1, (uint32_t)((end_ns - 1) / NS_PER_S)) * NS_PER_S;
        scenario.stop_ns = end_ns;
        scenario.stop_delay_ns = chance(random, 0.3) ? to_ns(evenly(random, 0.01, 2)) : 0;
    }
    if (chance(random, 0.35))
        draw_stall(&scenario, random, end_ns);
    if (chance(random, 0.6)) {
        scenario.window_to_s = random_between(random, 1, (uint32_t)(end_ns / NS_PER_S));
        scenario.window_from_s = random_between(random, 0, scenario.window_to_s - 1);
    }
    return scenario;
}

void scenario_print(const struct scenario *scenario, FILE *file)
{
    static const char *const variations[] = {"constant", "moderate", "exponential"};
    fprintf(file, "seed %" PRIu64 ": %s, %u x %u connections, %s, login %g s, %g fail\n",
            scenario->seed, scenario->is_tpcc ? "TPC-C" : "scripts", scenario->agents,
            scenario->connections, variations[scenario->variation],
            clock_seconds(scenario->connect_ns), scenario->failure_share);
    for (uint32_t type = 0; type < scenario->type_count; type++)
        fprintf(file, "  type %u: weight %u, database %g s, sleep %g s\n", type,
                scenario->types[type].weight, clock_seconds(scenario->types[type].database_ns),
                clock_seconds(scenario->types[type].sleep_ns));
    for (uint32_t i = 0; i < scenario->stage_count; i++)
        fprintf(file, "  %s rate from %g to %g for %g s\n", scenario->is_even ? "even" : "Poisson",
                scenario->stages[i].from_tps, scenario->stages[i].to_tps,
                clock_seconds(scenario->stages[i].length_ns));
    fprintf(file,
            "  warm-up %g s, duration %g s, drain %g s, count %" PRIu64 ", utilisation %.2f\n",
            clock_seconds(scenario->warmup_ns), clock_seconds(scenario->duration_ns),
            clock_seconds(scenario->drain_limit_ns), scenario->transactions_each,
            scenario_utilisation(scenario));
    fprintf(file, "  latency limit %g s, stall %g to %g s, stop %g + %g s, window %u to %u s\n",
            clock_seconds(scenario->latency_limit_ns), clock_seconds(scenario->stall_from_ns),
            clock_seconds(scenario->stall_until_ns), clock_seconds(scenario->stop_ns),
            clock_seconds(scenario->stop_delay_ns), scenario->window_from_s, scenario->window_to_s);
}

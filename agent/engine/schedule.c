// Arrivals are first placed on the scale of transactions offered to the fleet, where every rate
// looks the same, and then mapped to time. No time is a sum of earlier ones, so nothing drifts.
#include "agent/engine/schedule.h"

#include "common/base/clock.h"
#include "common/base/random.h"
#include "common/measure/rate.h"

#include <math.h>
#include <sys/param.h>

#define CIRCLE (UINT64_C(1) << 32)
#define GOLDEN_ARC UINT64_C(0x9e3779b9)      // the circle over the golden ratio
#define SCHEDULE_STREAMS (UINT64_C(1) << 62) // apart from those of any workload

enum {
    STEPS_BEFORE_JUMP = 4
};

static void enter_next_stage(struct schedule_cursor *cursor)
{
    cursor->stage_start_ns += cursor->plan.length_ns;
    cursor->stage_start_offered = cursor->stage_end_offered;
    cursor->plan = *cursor->workload->rate->stages[++cursor->stage];
    cursor->stage_end_offered =
        rate_offered_by(cursor->workload, cursor->stage_start_ns + cursor->plan.length_ns);
}

// The inverse of rate_offered_by.
static void set_due(struct schedule_cursor *cursor, double offered)
{
    while (offered >= cursor->stage_end_offered) {
        if (cursor->stage + 1 == (int)cursor->workload->rate->n_stages) {
            cursor->due_ns = INT64_MAX;
            return;
        }
        enter_next_stage(cursor);
    }
    const Pb__RateStage *plan = &cursor->plan;
    double count = offered - cursor->stage_start_offered;
    double slope = (plan->to_tps - plan->from_tps) / clock_seconds(plan->length_ns);
    double reached_tps = sqrt(fmax(plan->from_tps * plan->from_tps + 2 * slope * count, 0));
    double inside_ns = count > 0 ? 2e9 * count / (plan->from_tps + reached_tps) : 0;
    int64_t due_ns = cursor->stage_start_ns + MIN((int64_t)inside_ns, plan->length_ns - 1);
    cursor->due_ns = MAX(cursor->due_ns, due_ns);
}

// Even arrivals. The fleet's turn n comes when n + 1/2 are offered. Turns go round a circle in
// steps of the golden ratio, and each belongs to the pool on whose arc it lands. So every turn has
// exactly one owner, and each pool's own turns are well spread, whatever the shares.

// Where turn 0 lands, from the start of the pool's arc.
static uint64_t first_landing(const struct schedule_cursor *cursor)
{
    return (cursor->seed - cursor->arc_start) % CIRCLE;
}

static void find_own_turn(struct schedule_cursor *cursor, uint64_t turn)
{
    while ((first_landing(cursor) + turn * GOLDEN_ARC) % CIRCLE >= cursor->arc_length)
        turn++;
    cursor->turn = turn;
    set_due(cursor, (double)turn + 0.5);
}

// The sum of floor((start + i x GOLDEN_ARC) / CIRCLE) for i below `count`, which is below CIRCLE.
// It counts the lattice points under a line, whose axes swap as in Euclid's algorithm.
static uint64_t sum_laps(uint64_t start, uint64_t count)
{
    uint64_t sum = 0;
    for (uint64_t step = GOLDEN_ARC, lap = CIRCLE; count > 0;) {
        sum += count * (count - 1) / 2 * (step / lap) + count * (start / lap);
        uint64_t rest = step % lap;
        uint64_t top = rest * count + start % lap;
        count = top / lap;
        start = top % lap;
        step = lap;
        lap = rest;
    }
    return sum;
}

static uint64_t own_turns_before(const struct schedule_cursor *cursor, uint64_t turn)
{
    // Moving a landing back by the arc's length loses a lap just if it is on the arc.
    uint64_t start = first_landing(cursor) + CIRCLE;
    return turn / CIRCLE * cursor->arc_length + sum_laps(start, turn % CIRCLE) -
           sum_laps(start - cursor->arc_length, turn % CIRCLE);
}

// Poisson arrivals. The sum of n exponential gaps has the gamma distribution, and the part of it
// that the first half of them take has the beta distribution. Halving the whole sequence again and
// again, with a generator for each span, gives independent exponential gaps that can be reached in
// any order.

static double draw_normal(struct random *random)
{
    double radius = sqrt(-2 * log(random_fraction(random)));
    return radius * cos(2 * M_PI * random_fraction(random));
}

// The sum of 2^level gaps of mean 1, by the method of Marsaglia and Tsang.
static double draw_gaps(struct random *random, int level)
{
    if (level == 0)
        return -log(random_fraction(random));
    double scale = (double)(UINT64_C(1) << level) - 1.0 / 3;
    for (;;) {
        double normal = draw_normal(random);
        double root = 1 + normal / sqrt(9 * scale);
        double cube = root * root * root;
        if (cube > 0 &&
            log(random_fraction(random)) < normal * normal / 2 + scale * (1 - cube + log(cube)))
            return scale * cube;
    }
}

// The index's bits from `level` up say which span it is.
static void halve_span(struct schedule_cursor *cursor, int level)
{
    struct random random =
        random_stream(cursor->seed, (cursor->index | UINT64_C(1) << SCHEDULE_LEVELS) >> level);
    double first = draw_gaps(&random, level - 1);
    double part = first / (first + draw_gaps(&random, level - 1));
    struct schedule_span *span = &cursor->path[level];
    span->middle = fmin(span->start + (span->end - span->start) * part, span->end);
}

// From a halved span down to its first arrival that is not before `offered`.
static void descend(struct schedule_cursor *cursor, int level, double offered)
{
    cursor->index = cursor->index >> level << level;
    while (level > 0) {
        const struct schedule_span *span = &cursor->path[level--];
        bool is_second_half = span->middle < offered;
        cursor->index |= (uint64_t)is_second_half << level;
        cursor->path[level].start = is_second_half ? span->middle : span->start;
        cursor->path[level].end = is_second_half ? span->end : span->middle;
        if (level > 0)
            halve_span(cursor, level);
    }
    set_due(cursor, cursor->path[0].end);
}

void schedule_begin(struct schedule_cursor *cursor, const Pb__Workload *workload,
                    const struct pool_layout *pool)
{
    const Pb__Rate *rate = workload->rate;
    double first_tps = rate_warmup_tps(workload);
    struct random random =
        random_stream(workload->seed, SCHEDULE_STREAMS + (rate->is_even ? 0 : pool->first_unit));
    *cursor = (struct schedule_cursor){
        .workload = workload,
        .seed = random_next(&random),
        .stage = -1,
        .plan = {.from_tps = first_tps, .to_tps = first_tps, .length_ns = workload->warmup_ns},
        .stage_end_offered = rate_offered_by(workload, workload->warmup_ns),
    };
    if (rate->is_even) {
        uint64_t units_before = pool->first_unit - 1;
        cursor->arc_start = units_before * CIRCLE / workload->units;
        cursor->arc_length =
            (units_before + pool->units) * CIRCLE / workload->units - cursor->arc_start;
        find_own_turn(cursor, 0);
        return;
    }
    cursor->path[SCHEDULE_LEVELS].end =
        draw_gaps(&random, SCHEDULE_LEVELS) * workload->units / pool->units;
    halve_span(cursor, SCHEDULE_LEVELS);
    descend(cursor, SCHEDULE_LEVELS, 0);
}

void schedule_step(struct schedule_cursor *cursor)
{
    cursor->index++;
    if (cursor->workload->rate->is_even) {
        find_own_turn(cursor, cursor->turn + 1);
        return;
    }
    int level = __builtin_ctzll(cursor->index);
    cursor->path[level].start = cursor->path[level + 1].middle;
    cursor->path[level].end = cursor->path[level + 1].end;
    if (level > 0)
        halve_span(cursor, level);
    descend(cursor, level, 0);
}

// Never backwards.
static void jump(struct schedule_cursor *cursor, double offered)
{
    if (cursor->workload->rate->is_even) {
        if (offered > (double)cursor->turn + 1) {
            find_own_turn(cursor, (uint64_t)offered);
            cursor->index = own_turns_before(cursor, cursor->turn);
        }
        return;
    }
    int level = 0;
    while (level < SCHEDULE_LEVELS && cursor->path[level].end < offered)
        level++;
    descend(cursor, level, offered);
}

uint64_t schedule_pass(struct schedule_cursor *cursor, int64_t until_ns)
{
    uint64_t first = cursor->index;
    for (int steps = 0; cursor->due_ns < until_ns; steps++) {
        // It lands a little short, so that rounding cannot carry it too far.
        if (steps == STEPS_BEFORE_JUMP)
            jump(cursor, rate_offered_by(cursor->workload, until_ns) - 1);
        else
            schedule_step(cursor);
    }
    return cursor->index - first;
}

// False, and the cursor stays, if that would take it beyond `last_index`.
static bool pass_within(struct schedule_cursor *cursor, int64_t until_ns, uint64_t last_index)
{
    struct schedule_cursor ahead = *cursor;
    schedule_pass(&ahead, until_ns);
    if (ahead.index <= last_index)
        *cursor = ahead;
    return ahead.index <= last_index;
}

uint64_t schedule_pass_at_most(struct schedule_cursor *cursor, int64_t until_ns, uint64_t most)
{
    if (most >> SCHEDULE_LEVELS || cursor->due_ns >= until_ns)
        return schedule_pass(cursor, until_ns);
    uint64_t first = cursor->index, last = first + most;
    if (most == 0 || pass_within(cursor, until_ns, last))
        return cursor->index - first;
    for (int64_t passed_ns = cursor->due_ns; until_ns - passed_ns > 1 && cursor->index < last;) {
        int64_t middle_ns = passed_ns + (until_ns - passed_ns) / 2;
        *(pass_within(cursor, middle_ns, last) ? &passed_ns : &until_ns) = middle_ns;
    }
    while (cursor->index < last) // those that share a nanosecond
        schedule_step(cursor);
    return most;
}

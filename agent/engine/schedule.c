// Each arrival is first given a position on the "offered" scale, which counts the transactions that
// the whole fleet is expected to have offered so far. On that scale every rate is one arrival for
// each unit. The position is then converted to a time. No time is computed by adding gaps to
// earlier times, so rounding errors do not accumulate.
#include "agent/engine/schedule.h"

#include "common/base/clock.h"
#include "common/base/random.h"
#include "common/measure/rate.h"

#include <math.h>
#include <sys/param.h>

#define CIRCLE (UINT64_C(1) << 32)
#define GOLDEN_ARC UINT64_C(0x9e3779b9)      // CIRCLE divided by the golden ratio
#define SCHEDULE_STREAMS (UINT64_C(1) << 62) // keeps these random streams apart from the workloads'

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

// Sets the due time to the moment at which `offered` transactions have been offered. This is the
// inverse of rate_offered_by. Within a stage the rate changes linearly, so it solves a quadratic
// equation.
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

// Evenly spaced arrivals. The fleet's arrival number n (its "turn") is at n + 1/2 on the offered
// scale. Turns are dealt to the pools by a golden-ratio low-discrepancy sequence: each turn steps
// around a circle, and belongs to the pool that owns the arc on which it lands. So every turn has
// exactly one owner, and each pool's turns are well spread, whatever its share.

// Returns the position of turn 0 on the circle, measured from the start of this pool's arc.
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

// Returns the sum of floor((start + i x GOLDEN_ARC) / CIRCLE) for i from 0 to count - 1. `count`
// must be less than CIRCLE. This is the "floor sum" algorithm: it counts the lattice points under a
// line in logarithmic time, by swapping the axes as in Euclid's algorithm.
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
    // A turn lies on this pool's arc exactly when moving it back by the arc's length reduces its
    // number of whole laps by one. So the difference of the two sums counts the pool's turns.
    uint64_t start = first_landing(cursor) + CIRCLE;
    return turn / CIRCLE * cursor->arc_length + sum_laps(start, turn % CIRCLE) -
           sum_laps(start - cursor->arc_length, turn % CIRCLE);
}

// Poisson arrivals. The sum of n exponential gaps has a gamma distribution, and the fraction of
// that sum which the first n/2 gaps take has a beta distribution. So we draw the total length of
// the whole sequence, and split it in halves recursively, with a separate random stream for each
// span. That gives independent exponential gaps, any of which can be reached in logarithmic time.

static double draw_normal(struct random *random)
{
    double radius = sqrt(-2 * log(random_fraction(random)));
    return radius * cos(2 * M_PI * random_fraction(random));
}

// Draws the sum of 2^level exponential gaps with mean 1. That is a gamma variate, for which this
// uses the method of Marsaglia and Tsang.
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

// Draws the point at which the cursor's span at this level splits in two. The bits of the index
// from `level` upwards identify the span, and so select its random stream.
static void halve_span(struct schedule_cursor *cursor, int level)
{
    struct random random =
        random_stream(cursor->seed, (cursor->index | UINT64_C(1) << SCHEDULE_LEVELS) >> level);
    double first = draw_gaps(&random, level - 1);
    double part = first / (first + draw_gaps(&random, level - 1));
    struct schedule_span *span = &cursor->path[level];
    span->middle = fmin(span->start + (span->end - span->start) * part, span->end);
}

// Descends from the span at `level`, which has already been split, to its first arrival at or after
// `offered`.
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

// Moves the cursor forward to about position `offered`, in logarithmic time. It never moves the
// cursor backwards.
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
        // After a few single steps, jump. The jump aims one arrival short of the target, so that
        // rounding cannot make it overshoot.
        if (steps == STEPS_BEFORE_JUMP)
            jump(cursor, rate_offered_by(cursor->workload, until_ns) - 1);
        else
            schedule_step(cursor);
    }
    return cursor->index - first;
}

// Moves the cursor past the arrivals before `until_ns`, unless that would take it beyond
// `last_index`. In that case it leaves the cursor unchanged and returns false.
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
    while (cursor->index < last) // bisection cannot separate arrivals in the same nanosecond
        schedule_step(cursor);
    return most;
}

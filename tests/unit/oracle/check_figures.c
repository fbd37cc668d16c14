#include "tests/unit/oracle/check_figures.h"

#include "controller/verdict/require.h"

#include <float.h>
#include <inttypes.h>
#include <sys/param.h>

// The product truncates times to whole microseconds.
#define TRUNCATION_US 1.0
// It keeps each share of work in millionths.
#define WORK_ROUNDING 2e-6
#define FLOAT_ROUNDING 1e-9
// Arrivals that never begin may count as younger by the width of their group of ages.
#define AGE_GROUP_US 100.0
#define AGE_GROUP_SHARE 0.0005

enum {
    RULES_PER_FIGURE = 3
};

struct check {
    struct ledger *ledger;
    const struct true_span *truth;
    const struct span *span;
    const struct verdict *verdict;
    struct random random;
    struct arena arena;
    bool has_undone; // of any type
};

// The ranges in which the two ends of the product's value must lie, given the errors that the
// manual states.
struct allowed {
    struct range least, most;
    bool may_be_unknown;
};

static const char *span_name(const struct check *check)
{
    static const char *const names[] = {"interval", "window", "stage"};
    return names[check->truth->kind];
}

static const char *key_of(struct check *check, struct figure figure)
{
    return figure_key(figure, check->span->workload->catalog, &check->arena);
}

static void report(struct check *check, enum promise promise, struct figure figure,
                   struct figure_value value, struct allowed allowed, const char *what)
{
    ledger_fault(check->ledger, promise,
                 "%s from %g to %g s: %s %s: it is {%.9g, %.9g}, and may be {%.9g..%.9g, "
                 "%.9g..%.9g}",
                 span_name(check), clock_seconds(check->truth->from_ns),
                 clock_seconds(check->truth->until_ns), key_of(check, figure), what, value.least,
                 value.most, allowed.least.low, allowed.least.high, allowed.most.low,
                 allowed.most.high);
}

// Draws a limit for a --require rule, near one end of the true range. It is a multiple of 1/8, so
// that the rule's text holds it exactly.
static double draw_limit(struct check *check, struct allowed allowed)
{
    static const double factors[] = {0, 0.5, 0.98, 0.9995, 1, 1.0005, 1.02, 2, 100};
    bool takes_most = random_between(&check->random, 0, 1) && isfinite(allowed.most.low);
    double limit = (takes_most ? allowed.most.low : allowed.least.high) *
                   factors[random_between(&check->random, 0, ARRAY_LENGTH(factors) - 1)];
    return round(fmax(limit, 0) * 8) / 8;
}

static const char *rule_text(struct check *check, struct figure figure, const char *comparison,
                             double limit)
{
    bool is_time = figure.row->unit == IN_MICROSECONDS, is_share = figure.row == &failed_share_row;
    figure.row = is_share ? &failed_row : figure.row;
    return arena_format(&check->arena, "%s%s%.3f%s", key_of(check, figure), comparison, limit,
                        is_time    ? "us"
                        : is_share ? "%"
                                   : "");
}

static void try_rule(struct check *check, struct figure figure, bool is_exact,
                     struct allowed allowed)
{
    static const char *const comparisons[] = {"<", "<=", ">", ">="};
    const char *comparison = comparisons[random_between(&check->random, 0, 3)];
    bool is_upper = comparison[0] == '<', takes_equal = comparison[1] == '=';
    double limit = draw_limit(check, allowed);
    const char *rule = rule_text(check, figure, comparison, limit);
    struct requirement result = require_evaluate(rule, check->verdict);

    // A figure that does not exist is NAN, and so breaks every rule.
    double margin = is_upper ? limit - allowed.most.low : allowed.least.high - limit;
    bool is_broken = !(margin > 0 || (takes_equal && margin == 0));
    bool is_clearly_met = is_upper ? limit > 1.01 * allowed.least.high + TRUNCATION_US / 1e3
                                   : limit < 0.99 * allowed.most.low;
    ledger_note(check->ledger, is_upper ? "broken upper limits" : "broken lower limits", is_broken);
    ledger_note(check->ledger, is_upper ? "met upper limits" : "met lower limits", result.met);
    // The product may take either end of a doubt about the span's edge.
    is_clearly_met &=
        is_exact && allowed.least.high <= 1.005 * allowed.most.low + 2 * TRUNCATION_US;
    if (result.met ? is_broken : is_clearly_met)
        ledger_fault(check->ledger, PROMISE_RULES, "%s: '%s' is %s (%s); the truth is {%.9g, %.9g}",
                     span_name(check), rule, result.met ? "met" : "not met", result.observed.text,
                     allowed.least.high, allowed.most.low);
}

static void check_value(struct check *check, struct figure figure, struct allowed allowed)
{
    struct figure_value value = figure_value(figure, check->span);
    bool is_known = !isnan(value.least), is_exact = is_known && !value_is_bound(value);
    bool is_interval = check->truth->kind == SPAN_INTERVAL;
    ledger_note(check->ledger,
                is_interval ? "exact figures" : "exact figures of windows and stages", is_exact);
    ledger_note(check->ledger, "bounds", is_known && !is_exact);
    ledger_note(check->ledger, "unknown figures", !is_known);

    if (is_known && !(value.least <= allowed.least.high && value.most >= allowed.most.low))
        report(check, PROMISE_TRUTH, figure, value, allowed, "leaves out the truth");
    else if (is_known ? value.least < allowed.least.low || value.most > allowed.most.high
                      : !allowed.may_be_unknown)
        report(check, PROMISE_EXACT, figure, value, allowed, "is too vague");
    else if (is_known && !is_exact && is_interval && !check->truth->has_edge && !check->has_undone)
        report(check, PROMISE_EXACT, figure, value, allowed, "is a bound without undone work");
    for (int i = 0; check->verdict && i < (is_known ? RULES_PER_FIGURE : 1); i++)
        try_rule(check, figure, is_exact, allowed);
}

static struct range around(double value, double error)
{
    return (struct range){value - error, value + error};
}

static void check_throughput(struct check *check, uint32_t type, struct true_counts counts)
{
    double seconds = clock_seconds(check->truth->until_ns - check->truth->from_ns);
    double tps = truth_tps(check->truth, type);
    double error = (WORK_ROUNDING * (double)counts.crossing + FLOAT_ROUNDING) / seconds;
    struct allowed allowed = {around(tps, error), around(tps, error), isnan(tps)};
    allowed.least.low -= (double)counts.abandoned / seconds;
    // The journal gives the due times of undone work, but not which of it had begun. So work of the
    // span that never began cannot be told from work that came due later and was abandoned.
    uint64_t mistakable = MIN(counts.never_begun, counts.abandoned_later);
    allowed.most.high += (double)(counts.abandoned + mistakable) / seconds;
    check_value(check, (struct figure){&tps_row, .type = type}, allowed);
}

static void check_nopm(struct check *check)
{
    double nopm = truth_nopm(check->truth);
    struct range range = around(nopm, FLOAT_ROUNDING);
    check_value(check, (struct figure){check->verdict->workload->throughput, .type = ALL_TYPES},
                (struct allowed){range, range, isnan(nopm)});
}

static void check_failures(struct check *check, uint32_t type, struct true_counts counts)
{
    for (int as_percent = 0; as_percent <= 1; as_percent++) {
        struct true_value failed = truth_failed(check->truth, type, as_percent);
        struct allowed allowed = {around(failed.least.low, FLOAT_ROUNDING),
                                  around(failed.most.low, FLOAT_ROUNDING), failed.may_be_absent};
        if (counts.abandoned > 0)
            allowed = (struct allowed){{0, fmax(allowed.least.high, 0)},
                                       {fmax(allowed.most.low, 0), INFINITY},
                                       failed.may_be_absent};
        check_value(check,
                    (struct figure){as_percent ? &failed_share_row : &failed_row, .type = type},
                    allowed);
    }
}

// A percentile may be above the true sample by the stated error. So may the mean and the maximum,
// where the span has an edge.
static struct range with_error(const struct check *check, struct range range, uint32_t per_mille)
{
    bool is_rounded = check->truth->has_edge || (per_mille > 0 && per_mille < 1000);
    return (struct range){range.low - TRUNCATION_US,
                          range.high * (1 + (is_rounded ? STATED_ERROR : FLOAT_ROUNDING))};
}

static void check_timing(struct check *check, uint32_t type, enum timing timing,
                         struct true_counts counts, uint64_t dealt)
{
    static const uint32_t statistics[] = {0, 100, 500, 900, 990, 999, 1000};
    static const struct figure figures[TIMINGS] = {
        [TIMING_LATENCY] = {.row = &latency_row},
        [TIMING_DATABASE] = {&part_row, .index = PART_DATABASE},
        [TIMING_CONNECT] = {&part_row, .index = PART_CONNECT},
        [TIMING_CONNECTION_WAIT] = {&part_row, .index = PART_CONNECTION_WAIT},
        [TIMING_FIRST_COMMAND] = {&command_row, .index = 0},
        [TIMING_SECOND_COMMAND] = {&command_row, .index = 1},
    };
    struct true_sample sample = truth_sample(check->truth, type, timing, dealt);
    for (size_t i = 0; i < ARRAY_LENGTH(statistics); i++) {
        struct true_value truth = truth_statistic(&sample, statistics[i]);
        struct allowed allowed = {with_error(check, truth.least, statistics[i]),
                                  with_error(check, truth.most, statistics[i]),
                                  truth.may_be_absent};
        if (timing != TIMING_LATENCY &&
            (check->truth->has_edge || counts.abandoned + counts.never_begun > 0)) {
            // Nothing says where the time of undone work went, or that of work at an edge.
            allowed.least.low = 0;
            allowed.most.high = counts.abandoned + counts.never_begun > 0 ? INFINITY : DBL_MAX;
            allowed.may_be_unknown |= check->truth->has_edge || counts.completed == 0;
        } else if (counts.never_begun > 0) {
            allowed.least.low =
                type == EVERY_TYPE ? allowed.least.low * (1 - AGE_GROUP_SHARE) - AGE_GROUP_US : 0;
        }
        struct figure figure = figures[timing];
        figure.type = type;
        figure.statistic = statistics[i] / 10.0;
        check_value(check, figure, allowed);
    }
    truth_sample_fini(&sample);
}

static void check_sample(struct check *check, uint32_t type, struct true_counts counts)
{
    const struct spread *sample =
        &figure_sample_us((struct figure){&latency_row, .type = type}, check->span)->spread;
    double error_us =
        TRUNCATION_US + (check->truth->has_edge ? STATED_ERROR * counts.shortest_us : 0);
    bool has_shortest = counts.completed > 0 && counts.doubtful == 0;
    if (sample->count > counts.completed || sample->count + counts.doubtful < counts.completed ||
        (has_shortest && fabs((double)sample->min - counts.shortest_us) > error_us))
        ledger_fault(check->ledger, PROMISE_TRUTH,
                     "%s: type %d has %" PRIu64 " latencies from %" PRIu64 " us, not %" PRIu64
                     " from %.3f us",
                     span_name(check), (int)type, sample->count, sample->min, counts.completed,
                     counts.shortest_us);
}

// How many of those that never began the product dealt to the type, which must follow the mix.
static uint64_t count_dealt(struct check *check, uint32_t type, struct true_counts counts)
{
    const struct scenario *scenario = check->truth->scenario;
    if (type == EVERY_TYPE || counts.never_begun == 0)
        return 0;
    const struct span_type *own = span_type(check->span, type);
    uint64_t dealt = own->measured.undone_us.spread.count - MIN(own->abandoned, counts.abandoned);
    double weights = 0;
    for (uint32_t i = 0; i < scenario->type_count; i++)
        weights += scenario->types[i].weight;
    double share = (double)counts.never_begun * scenario->types[type].weight / weights;
    // Each agent rounds once for this type and for each before it.
    if (fabs((double)dealt - share) > (double)counts.doubtful + scenario->agents * (type + 1))
        ledger_fault(check->ledger, PROMISE_TRUTH,
                     "%s: type %u has %" PRIu64 " that never began, not about %.1f",
                     span_name(check), type, dealt, share);
    return dealt;
}

static void check_type(struct check *check, uint32_t type)
{
    struct true_counts counts = truth_counts(check->truth, type);
    bool has_commands = type != EVERY_TYPE && !check->truth->scenario->is_tpcc;
    uint64_t dealt = count_dealt(check, type, counts);
    check_sample(check, type, counts);
    check_throughput(check, type, counts);
    // No rule or report reads the figures of a stage's failures.
    if (check->truth->kind != SPAN_STAGE)
        check_failures(check, type, counts);
    for (enum timing timing = 0; timing < (has_commands ? TIMINGS : TIMING_FIRST_COMMAND); timing++)
        check_timing(check, type, timing, counts, dealt);
}

void check_figures(struct ledger *ledger, const struct true_span *truth, const struct span *span,
                   const struct verdict *verdict)
{
    struct true_counts all = truth_counts(truth, EVERY_TYPE);
    struct check check = {ledger,
                          truth,
                          span,
                          verdict,
                          .random = random_stream(truth->scenario->seed, 1000 + truth->kind),
                          .has_undone = all.abandoned + all.never_begun > 0};
    ledger_note(ledger, "spans with crossing work", all.crossing > 0);
    ledger_note(ledger, "spans without undone work", !check.has_undone && all.completed > 0);
    for (uint32_t type = 0; type < span->type_count; type++)
        check_type(&check, type);
    check_type(&check, EVERY_TYPE);
    if (verdict && truth->scenario->is_tpcc)
        check_nopm(&check);
    arena_clear(&check.arena);
}

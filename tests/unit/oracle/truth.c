#include "tests/unit/oracle/truth.h"

#include "common/base/memory.h"
#include "common/tpcc/tpcc.h"

#include <math.h>
#include <sys/param.h>

struct true_span truth_interval(const struct scenario *scenario,
                                const struct transaction_list *transactions)
{
    struct true_span span = {scenario,
                             transactions,
                             SPAN_INTERVAL,
                             scenario->warmup_ns,
                             scenario_end_ns(scenario),
                             .has_edge = scenario->stop_delay_ns > 0 ||
                                         (scenario->stop_ns > 0 && scenario->failure_share > 0)};
    uint64_t done = 0;
    int64_t last_ns = 0;
    for (size_t i = 0; i < transactions->count; i++) {
        const struct transaction *each = &transactions->items[i];
        done += each->fate != FATE_ABANDONED && each->fate != FATE_BACKLOG;
        last_ns = MAX(last_ns, each->closed_ns);
    }
    // A counted run that did all of its transactions ends with the last of them.
    if (done > 0 && done == scenario->transactions_each * scenario->agents * scenario->connections)
        span.until_ns = MIN(span.until_ns, last_ns + 1);
    span.until_ns = MAX(span.until_ns, span.from_ns);
    return span;
}

struct true_span truth_window(const struct true_span *interval, uint32_t from_s, uint32_t to_s)
{
    return (struct true_span){interval->scenario, interval->transactions, SPAN_WINDOW,
                              from_s * NS_PER_S,  to_s * NS_PER_S,        .has_edge = true};
}

struct true_span truth_stage(const struct true_span *interval, uint32_t stage)
{
    const struct scenario *scenario = interval->scenario;
    int64_t from_ns = scenario->warmup_ns;
    for (uint32_t i = 0; i < stage; i++)
        from_ns += scenario->stages[i].length_ns;
    int64_t until_ns = MIN(from_ns + scenario->stages[stage].length_ns, interval->until_ns);
    return (struct true_span){scenario, interval->transactions, SPAN_STAGE,
                              from_ns,  MAX(until_ns, from_ns), .has_edge = true};
}

static double to_us(int64_t ns)
{
    return (double)ns / 1e3;
}

static bool is_of_type(const struct transaction *transaction, uint32_t type)
{
    return type == EVERY_TYPE || (transaction_began(transaction) && transaction->type == type);
}

// This is the known limit: without a rate, TPC-C's latencies omit what crosses the start of the
// interval and ends in the very second in which the warm-up does.
static bool is_left_out(const struct true_span *span, const struct transaction *transaction)
{
    return span->kind == SPAN_INTERVAL && span->scenario->is_tpcc &&
           span->scenario->stage_count == 0 && transaction->fate != FATE_ABANDONED &&
           span->from_ns % NS_PER_S != 0 && transaction->due_ns < span->from_ns &&
           transaction->closed_ns / NS_PER_S == span->from_ns / NS_PER_S;
}

enum membership {
    OUTSIDE,
    INSIDE,
    DOUBTFUL,
};

static enum membership membership(const struct true_span *span,
                                  const struct transaction *transaction)
{
    if (span->until_ns == span->from_ns || transaction->closed_ns < span->from_ns ||
        is_left_out(span, transaction))
        return OUTSIDE;
    double error_ns = STATED_ERROR * (double)(transaction->closed_ns - transaction->due_ns) + 1e3;
    if (span->has_edge && transaction->closed_ns >= span->until_ns &&
        fabs((double)(transaction->due_ns - span->until_ns)) <= error_ns)
        return DOUBTFUL;
    return transaction->due_ns < span->until_ns ? INSIDE : OUTSIDE;
}

static double work_inside(const struct true_span *span, const struct transaction *transaction)
{
    if (!transaction_began(transaction) || transaction->fate == FATE_FAILED)
        return 0;
    int64_t inside_ns =
        MIN(transaction->answer_ns, span->until_ns) - MAX(transaction->began_ns, span->from_ns);
    return (double)MAX(inside_ns, 0) / (double)(transaction->answer_ns - transaction->began_ns);
}

struct true_counts truth_counts(const struct true_span *span, uint32_t type)
{
    struct true_counts counts = {.shortest_us = INFINITY};
    for (size_t i = 0; i < span->transactions->count; i++) {
        const struct transaction *each = &span->transactions->items[i];
        enum membership member = membership(span, each);
        double work = work_inside(span, each);
        counts.crossing +=
            transaction_completed(each) && is_of_type(each, type) && work > 0 && work < 1;
        counts.abandoned_later += member == OUTSIDE && each->fate == FATE_ABANDONED &&
                                  each->due_ns >= span->until_ns && is_of_type(each, type);
        if (member == OUTSIDE || each->fate == FATE_FAILED ||
            (transaction_began(each) && !is_of_type(each, type)))
            continue;
        counts.doubtful += member == DOUBTFUL;
        counts.abandoned += each->fate == FATE_ABANDONED;
        counts.never_begun += !transaction_began(each);
        if (!transaction_completed(each))
            continue;
        counts.completed++;
        counts.shortest_us = fmin(counts.shortest_us, to_us(each->closed_ns - each->due_ns));
    }
    return counts;
}

static double per_second(const struct true_span *span, double count)
{
    return span->until_ns > span->from_ns ? count * 1e9 / (double)(span->until_ns - span->from_ns)
                                          : NAN;
}

double truth_tps(const struct true_span *span, uint32_t type)
{
    double work = 0;
    for (size_t i = 0; i < span->transactions->count; i++)
        if (is_of_type(&span->transactions->items[i], type))
            work += work_inside(span, &span->transactions->items[i]);
    return per_second(span, work);
}

// Whether a transaction that was answered is among the span's outcomes.
static bool is_outcome(const struct true_span *span, const struct transaction *transaction)
{
    const struct scenario *scenario = span->scenario;
    bool ended_inside =
        span->from_ns <= transaction->closed_ns && transaction->closed_ns < span->until_ns;
    if (span->kind != SPAN_INTERVAL)
        return ended_inside;
    if (scenario->is_tpcc)
        return ended_inside && (scenario->stage_count > 0 || transaction->due_ns >= span->from_ns);
    if (span->until_ns < scenario->warmup_ns + scenario->duration_ns &&
        span->until_ns == scenario->stop_ns)
        return ended_inside;
    return span->from_ns < span->until_ns && transaction->due_ns < span->until_ns &&
           transaction->closed_ns >= span->from_ns;
}

double truth_nopm(const struct true_span *span)
{
    double count = 0;
    for (size_t i = 0; i < span->transactions->count; i++) {
        const struct transaction *each = &span->transactions->items[i];
        count += transaction_completed(each) && each->type == TRANSACTION_NEW_ORDER &&
                 is_outcome(span, each);
    }
    return per_second(span, 60 * count);
}

struct true_value truth_failed(const struct true_span *span, uint32_t type, bool as_percent)
{
    double failed = 0, abandoned = 0, begun = 0;
    for (size_t i = 0; i < span->transactions->count; i++) {
        const struct transaction *each = &span->transactions->items[i];
        if (!transaction_began(each) || !is_of_type(each, type) || !is_outcome(span, each))
            continue;
        begun++;
        failed += each->fate == FATE_FAILED;
        abandoned += each->fate == FATE_ABANDONED;
    }
    double scale = !as_percent ? 1 : begun > 0 ? 100 / begun : NAN;
    double least = scale * failed, most = scale * (failed + abandoned);
    return (struct true_value){{least, least}, {most, most}, isnan(scale)};
}

// NAN if the transaction has no such time.
static double time_us(const struct transaction *transaction, enum timing timing)
{
    if (timing == TIMING_FIRST_COMMAND && transaction_began(transaction))
        return to_us(transaction->commands_ns[0]);
    if (transaction->fate == FATE_FAILED)
        return NAN;
    if (timing == TIMING_LATENCY ||
        (timing == TIMING_CONNECTION_WAIT && !transaction_began(transaction)))
        return to_us(transaction->closed_ns - transaction->due_ns);
    if (!transaction_began(transaction))
        return NAN;
    if (timing == TIMING_CONNECT)
        return transaction->connect_ns > 0 ? to_us(transaction->connect_ns) : NAN;
    if (timing == TIMING_CONNECTION_WAIT)
        return to_us(transaction->began_ns - transaction->due_ns);
    return to_us(timing == TIMING_DATABASE ? transaction_database_ns(transaction)
                                           : transaction->commands_ns[1]);
}

static int rising(const void *left, const void *right)
{
    double a = ((const struct true_time *)left)->us, b = ((const struct true_time *)right)->us;
    return (a > b) - (a < b);
}

static void add_time(struct true_sample *sample, double us, bool is_unbounded, bool is_doubtful)
{
    sample->least[sample->count] = (struct true_time){us, is_doubtful};
    sample->most[sample->count++] = (struct true_time){is_unbounded ? INFINITY : us, is_doubtful};
    sample->doubtful += is_doubtful;
}

struct true_sample truth_sample(const struct true_span *span, uint32_t type, enum timing timing,
                                uint64_t dealt)
{
    size_t room = span->transactions->count + dealt + 1;
    struct true_sample sample = {.least = memory_resize(NULL, room, sizeof *sample.least),
                                 .most = memory_resize(NULL, room, sizeof *sample.most)};
    double oldest_us = 0;
    for (size_t i = 0; i < span->transactions->count; i++) {
        const struct transaction *each = &span->transactions->items[i];
        enum membership member = membership(span, each);
        double us = time_us(each, timing);
        if (each->fate == FATE_FAILED)
            member = is_outcome(span, each) ? INSIDE : OUTSIDE;
        if (member == OUTSIDE || isnan(us))
            continue;
        bool is_unbounded =
            timing == TIMING_LATENCY ? transaction_is_undone(each) : !transaction_began(each);
        if (is_of_type(each, type))
            add_time(&sample, us, is_unbounded, member == DOUBTFUL);
        else if (!transaction_began(each))
            oldest_us = fmax(oldest_us, us);
    }
    bool has_ages = timing == TIMING_LATENCY || timing == TIMING_CONNECTION_WAIT;
    for (uint64_t i = 0; type != EVERY_TYPE && has_ages && i < dealt; i++)
        add_time(&sample, oldest_us, true, false);
    qsort(sample.least, sample.count, sizeof *sample.least, rising);
    qsort(sample.most, sample.count, sizeof *sample.most, rising);
    return sample;
}

void truth_sample_fini(struct true_sample *sample)
{
    free(sample->least);
    free(sample->most);
}

// The range of the mean, when each doubtful time may or may not belong to the sample. It is lowest
// if only the doubtful times below it are included, and highest with only those above it.
static struct range mean(const struct true_sample *sample, const struct true_time *times)
{
    double sum = 0, count = (double)(sample->count - sample->doubtful);
    for (size_t i = 0; i < sample->count; i++)
        sum += times[i].is_doubtful ? 0 : times[i].us;
    struct range range = {sum / count, sum / count};
    double low_sum = sum, low_count = count, high_sum = sum, high_count = count;
    for (size_t i = 0; sample->doubtful > 0 && i < sample->count; i++) {
        const struct true_time *low = &times[i], *high = &times[sample->count - 1 - i];
        if (low->is_doubtful) {
            low_sum += low->us;
            range.low = fmin(range.low, low_sum / ++low_count);
        }
        if (high->is_doubtful) {
            high_sum += high->us;
            range.high = fmax(range.high, high_sum / ++high_count);
        }
    }
    return range;
}

// Each doubtful time can move the rank among all times by one.
static struct range percentile(const struct true_sample *sample, const struct true_time *times,
                               uint32_t per_mille)
{
    size_t rank = ((sample->count - sample->doubtful) * per_mille + 999) / 1000;
    return (struct range){times[MAX(rank, 1) - 1].us, times[rank + sample->doubtful - 1].us};
}

struct true_value truth_statistic(const struct true_sample *sample, uint32_t per_mille)
{
    bool may_be_absent = sample->count == sample->doubtful;
    if (sample->count == 0)
        return (struct true_value){{NAN, NAN}, {NAN, NAN}, may_be_absent};
    if (per_mille == 0)
        return (struct true_value){mean(sample, sample->least), mean(sample, sample->most),
                                   may_be_absent};
    return (struct true_value){percentile(sample, sample->least, per_mille),
                               percentile(sample, sample->most, per_mille), may_be_absent};
}

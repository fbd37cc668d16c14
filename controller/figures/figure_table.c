#include "controller/figures/figure_table.h"

#include "controller/figures/events.h"
#include "controller/figures/moves.h"
#include "controller/figures/replicas.h"
#include "controller/figures/server_events.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

// A change of server is noticed within this time: the longest period between samples, plus a
// sample's timeouts.
#define MOVE_SEEN_WITHIN_NS (15 * NS_PER_S)
#define MOST_CROSSING_SHARE 0.05
#define NO_TRANSACTION "no such transaction was measured"

double row_throughput(const struct figure_row *row, double count, double seconds)
{
    return seconds > 0 ? row->period_s * count / seconds : 0;
}

static struct figure_value tps(const struct figure *figure, const struct span *span)
{
    const struct span_type *type = span_type(span, figure->type);
    double seconds = span_seconds(span, figure->type);
    if (seconds <= 0)
        return UNKNOWN_VALUE;
    double most_work = span->is_cut ? INFINITY : type->work + (double)type->uncredited;
    // An old journal knows only in which second a transaction ended. If transactions are slow
    // compared with the window, much of the work that ended in it was done earlier. So subtract the
    // number in flight (Little's law), and give only a lower bound.
    const struct histogram *latency_us = &type->measured.latency_us;
    if (span->is_window && span->workload->lacks_shares_and_parts &&
        spread_mean(&latency_us->spread) > MOST_CROSSING_SHARE * span->seconds * 1e6) {
        double earlier = (double)latency_us->spread.sum / 1e6 / span->seconds;
        return (struct figure_value){fmax(type->work - ceil(earlier), 0) / span->seconds, INFINITY};
    }
    return (struct figure_value){type->work / seconds, most_work / seconds};
}

const struct figure_row tps_row = {"tps",
                                   "tps",
                                   KEY_OF_TYPE,
                                   IN_TPS,
                                   .higher_is_better = true,
                                   .value = tps,
                                   .meaning = "transactions a second",
                                   .period_s = 1,
                                   .absence = "nothing was measured"};

// The count of failed transactions. Its upper bound adds those that never got an answer, since they
// might have failed.
static struct figure_value failed(const struct figure *figure, const struct span *span)
{
    const struct span_type *type = span_type(span, figure->type);
    const Pb__Outcomes *outcomes = &type->measured.outcomes;
    double unanswered = span->is_cut ? INFINITY : (double)(outcomes->unknown + type->abandoned);
    return (struct figure_value){(double)outcomes->failed, (double)outcomes->failed + unanswered};
}

const struct figure_row failed_row = {"failed", "failed", KEY_OF_TYPE, IN_WHOLE_NUMBERS,
                                      .value = failed};

static struct figure_value failed_share(const struct figure *figure, const struct span *span)
{
    const struct span_type *type = span_type(span, figure->type);
    const Pb__Outcomes *outcomes = &type->measured.outcomes;
    double completed = (double)outcomes_completed(outcomes);
    struct figure_value count = failed(figure, span);
    double begun = completed + count.least + (double)(outcomes->unknown + type->abandoned);
    return begun > 0 ? (struct figure_value){100 * count.least / begun,
                                             fmin(100 * count.most / begun, 100)}
                     : UNKNOWN_VALUE;
}

const struct figure_row failed_share_row = {
    "failed%",  "share failed",        KEY_OF_TYPE,
    IN_PERCENT, .value = failed_share, .absence = NO_TRANSACTION};

static struct figure_value retries(const struct figure *figure, const struct span *span)
{
    double count = (double)span_type(span, figure->type)->measured.outcomes.retries;
    return (struct figure_value){count, span->is_cut ? INFINITY : count};
}

const struct figure_row retries_row = {"retries", "retries", KEY_OF_TYPE, IN_WHOLE_NUMBERS,
                                       .value = retries};

const struct histogram *figure_sample_us(struct figure figure, const struct span *span)
{
    if (figure.event && !(span = events_span_of(figure, span)))
        return NULL;
    const struct tally *tally = &span_type(span, figure.type)->measured;
    if (figure.row == &latency_row)
        return &tally->latency_us;
    if (figure.row == &part_row)
        return &tally->parts_us[figure.index];
    if (figure.row == &command_row && figure.index < tally->command_count)
        return &tally->commands_us[figure.index];
    return NULL;
}

static struct figure_value latency(const struct figure *figure, const struct span *span)
{
    const struct tally *tally = &span_type(span, figure->type)->measured;
    const Pb__Workload *workload = span->workload;
    bool lacks_logins = workload->lacks_shares_and_parts && workload->script &&
                        workload->script->reconnect && !workload->rate;
    return censored_statistic((struct censored_times){&tally->latency_us, &tally->undone_us,
                                                      .lacks_more = span->is_cut || lacks_logins},
                              figure->statistic);
}

// An old journal counts a script's sleeps as database time.
static bool holds_sleeps(const struct figure *figure, const Pb__Workload *workload)
{
    if (figure->row != &part_row || figure->index != PART_DATABASE ||
        !workload->lacks_shares_and_parts || !workload->script)
        return false;
    size_t count = workload->script->n_scripts;
    for (size_t type = 0; type < count; type++) {
        ProtobufCBinaryData text = workload->script->scripts[type]->text;
        if ((figure->type == type || figure->type >= count) &&
            memmem(text.data, text.len, "\\sleep", strlen("\\sleep")))
            return true;
    }
    return false;
}

// A statistic of one part of the latency, or of one command. The age of an unfinished transaction
// does not say which part took the time, so each counts as a censored sample of any length.
static struct figure_value piece_of_latency(const struct figure *figure, const struct span *span)
{
    const struct span_type *type = span_type(span, figure->type);
    struct censored_times times = {.known_us = figure_sample_us(*figure, span),
                                   .unknown = type->abandoned,
                                   .at_most_us = type->unsplit_us,
                                   .never_begun =
                                       type->measured.undone_us.spread.count - type->abandoned,
                                   .lacks_more = span->is_cut};
    // Work that never began had waited for a connection all along.
    if (figure->row == &part_row && figure->index == PART_CONNECTION_WAIT) {
        times.at_least_us = type->abandoned == 0 ? &type->measured.undone_us : NULL;
        times.unknown += type->abandoned == 0 ? 0 : times.never_begun;
        times.never_begun = 0;
    }
    return times.known_us && !holds_sleeps(figure, span->workload)
               ? censored_statistic(times, figure->statistic)
               : UNKNOWN_VALUE;
}

static void explain_undone(const struct figure *figure, const struct span *span, char *text,
                           size_t bytes)
{
    const struct span *own = figure->event ? events_span_of(*figure, span) : span;
    uint64_t undone = own ? span_type(own, figure->type)->measured.undone_us.spread.count : 0;
    if (undone > 0 && value_is_bound(figure_value(*figure, span)))
        snprintf(text + strlen(text), bytes - strlen(text), "; %s left undone",
                 text_count(undone).text);
}

const struct figure_row latency_row = {"",
                                       "",
                                       KEY_LATENCY,
                                       IN_MICROSECONDS,
                                       .value = latency,
                                       .absence = NO_TRANSACTION,
                                       .explain = explain_undone};
const struct figure_row part_row = {"",
                                    "",
                                    KEY_PART,
                                    IN_MICROSECONDS,
                                    .value = piece_of_latency,
                                    .absence = "that part was not measured",
                                    .explain = explain_undone};
const struct figure_row command_row = {"command",
                                       "command",
                                       KEY_COMMAND,
                                       IN_MICROSECONDS,
                                       .value = piece_of_latency,
                                       .absence = "that command was not measured",
                                       .explain = explain_undone};

// The standard deviation of the completed transactions' latency, with each sample taken at the
// middle of its histogram slot.
static struct figure_value latency_deviation(const struct figure *figure, const struct span *span)
{
    const struct histogram *latency_us = &span_type(span, figure->type)->measured.latency_us;
    const struct spread *spread = &latency_us->spread;
    double mean_us = spread_mean(spread), squares = 0;
    for (struct histogram_slot slot = {0}; histogram_next(latency_us, &slot);) {
        double middle_us =
            (double)(MAX(slot.lowest_us, spread->min) + MIN(slot.highest_us, spread->max)) / 2;
        squares += (double)slot.count * (middle_us - mean_us) * (middle_us - mean_us);
    }
    return spread->count ? value_exact(sqrt(squares / (double)spread->count)) : UNKNOWN_VALUE;
}

const struct figure_row latency_deviation_row = {"stddev", "standard deviation", KEY_OF_TYPE,
                                                 IN_MICROSECONDS, .value = latency_deviation};

// The start lag is the time from when a transaction was due until it began. Only its mean and its
// maximum are recorded.
static struct figure_value start_lag(const struct figure *figure, const struct span *span)
{
    const struct spread *lag_us = &span_type(span, figure->type)->measured.start_lag_us;
    if (lag_us->count == 0)
        return UNKNOWN_VALUE;
    return value_exact(figure->statistic == STATISTIC_MEAN ? spread_mean(lag_us)
                                                           : (double)lag_us->max);
}

const struct figure_row start_lag_row = {"start_lag", "Start lag", KEY_STATISTIC, IN_MICROSECONDS,
                                         .value = start_lag};

// The lag of the worst replica. It is unknown if any replica's lag is.
static struct figure_value replica_lag(const struct figure *figure, const struct span *span)
{
    struct figure_value worst = UNKNOWN_VALUE;
    for (size_t replica = 0; span->summary && replica < span->summary->header->n_replicas;
         replica++) {
        struct figure_value lag = replica_lag_value(span->summary, replica, figure->statistic);
        if (isnan(lag.least))
            return lag;
        worst = (struct figure_value){fmax(worst.least, lag.least), fmax(worst.most, lag.most)};
    }
    return worst;
}

const struct figure_row replica_lag_row = {
    "replica_lag",   "Replica lag",        KEY_STATISTIC,
    IN_MICROSECONDS, .value = replica_lag, .absence = "a replica without a figure"};

// Whether a stall counts as an outage. A pooler that pauses its clients during a failover drops no
// connection, so the failover shows only as a stall followed by a change of server. A stall that
// never ends counts too.
static bool is_hidden_outage(const struct summary *summary, const struct outage *stall)
{
    for (size_t i = 0; i < summary->move_count; i++) {
        const Pb__ServerMoved *move = summary->moves[i];
        if (!move_is_of_replica(summary->header, move) && move->at_ns >= stall->start_ns &&
            move->at_ns <= stall->end_ns + MOVE_SEEN_WITHIN_NS)
            return true;
    }
    return !stall->over;
}

static struct figure_value longest_outage(const struct figure *figure, const struct span *span)
{
    (void)figure;
    if (!span->summary)
        return UNKNOWN_VALUE;
    const struct outages *outages = &span->summary->outages;
    int64_t longest_ns = 0, possible_ns = 0;
    bool all_over = true;
    for (size_t i = 0; i < outages->count + outages->stall_count; i++) {
        bool is_stall = i >= outages->count;
        const struct outage *gap =
            is_stall ? &outages->stalls[i - outages->count] : &outages->merged[i];
        if (is_stall && !is_hidden_outage(span->summary, gap)) {
            // The stall may still hide an outage, unless the same servers answered before and after
            // it.
            if (!server_events_show_same_servers(span->summary, gap->start_ns, gap->end_ns))
                possible_ns = MAX(possible_ns, gap->end_ns - gap->start_ns);
            continue;
        }
        longest_ns = MAX(longest_ns, gap->end_ns - gap->start_ns);
        all_over &= gap->over;
    }
    // A host that lost its connections had an outage, even if the others did not.
    for (const struct outage *cut = outages->cuts; cut && cut < outages->cuts + outages->cut_count;
         cut++) {
        longest_ns = MAX(longest_ns, cut->lost_connections ? cut->end_ns - cut->start_ns : 0);
        all_over &= cut->over;
    }
    double most_us = (double)MAX(longest_ns, possible_ns) / NS_PER_US;
    return (struct figure_value){(double)longest_ns / NS_PER_US, all_over ? most_us : INFINITY};
}

// Words the longest outage for a rule's outcome, in seconds, and says why it is uncertain if it is.
static void explain_outage(const struct figure *figure, const struct span *span, char *text,
                           size_t bytes)
{
    struct figure_value value = longest_outage(figure, span);
    double least_s = round(value.least / 1e3) / 1e3;
    if (isinf(value.most))
        snprintf(text, bytes, "at least %.12g s, not over", least_s);
    else if (value_is_bound(value))
        snprintf(text, bytes, "up to %.12g s: a stall in which the server may have changed",
                 round(value.most / 1e3) / 1e3);
    else
        snprintf(text, bytes, "%.12g s", least_s);
}

const struct figure_row longest_outage_row = {
    "outage.max",    "Longest outage",        KEY_ALONE,
    IN_MICROSECONDS, .value = longest_outage, .explain = explain_outage};

struct figure_value figure_value(struct figure figure, const struct span *span)
{
    if (figure.event && figure.row->form != KEY_OF_EVENT)
        span = events_span_of(figure, span);
    // Retries, the parts of the latency and the times of commands are not recorded for an event's
    // phases.
    if (!span || (figure.event && (figure.row == &part_row || figure.row == &command_row ||
                                   figure.row == &retries_row)))
        return UNKNOWN_VALUE;
    return figure.row->value(&figure, span);
}

struct figure_value row_value(const struct figure_row *row, const struct span *span)
{
    return figure_value((struct figure){row, .type = ALL_TYPES}, span);
}

struct figure_value latency_value(const struct span *span, size_t type, double statistic)
{
    return figure_value((struct figure){&latency_row, type, .statistic = statistic}, span);
}

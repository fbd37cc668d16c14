#include "controller/figures/events.h"

#include "common/measure/catalog.h"
#include "controller/figures/summary.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

// A second counts as normal if its p90 latency is at most the largest of three limits, all taken
// from the time before the event: the p99, twice the p90, and the p90 plus this slack.
#define NORMAL_SLACK_US 1000
// In a normal second, the share of failed transactions exceeds the share before the event by at
// most this much.
#define NORMAL_FAILURE_SLACK 0.01

enum {
    NORMAL_SECONDS_IN_A_ROW = 3,
    // With this many transactions, even a phase of under a second can be judged.
    TELLING_TRANSACTIONS = 100,
};

// The outcomes and the latency of one group's transactions that ended in one second.
struct group_second {
    uint64_t completed;
    uint64_t spoiled; // failed, unanswered or skipped
    uint64_t p90_us;
};

const char *const event_phase_names[EVENT_PHASES] = {"before", "during", "after"};

void events_account_init(struct events_account *account, const struct summary *summary)
{
    account->summary = summary;
    account->count = summary->header->n_events;
    account->events = memory_new(account->count, sizeof *account->events);
    for (size_t i = 0; i < account->count; i++)
        account->events[i].plan = summary->header->events[i];
}

static void forget_phases(struct event_summary *event)
{
    for (enum event_phase phase = 0; phase < EVENT_PHASES; phase++) {
        span_free(event->phases[phase]);
        event->phases[phase] = NULL;
    }
}

void events_account_fini(struct events_account *account)
{
    for (size_t i = 0; i < account->count; i++) {
        forget_phases(&account->events[i]);
        free(account->events[i].error);
    }
    for (size_t i = 0; i < account->part_count; i++)
        span_free(account->parts[i]);
    free(account->events);
    free(account->parts);
    free(account->seconds);
}

void events_add_mark(struct events_account *account, const Pb__EventMark *mark)
{
    struct event_summary *event = &account->events[mark->event];
    if (event->has_ended || (event->has_started && mark->kind == PB__EVENT_MARK__KIND__STARTED))
        return;
    if (mark->kind == PB__EVENT_MARK__KIND__STARTED) {
        event->has_started = true;
        event->start_ns = mark->at_ns;
        return;
    }
    event->has_ended = true;
    event->ending = mark->kind;
    event->end_ns = MAX(mark->at_ns, event->start_ns);
    event->error = text_make_printable(text_format("%s", mark->error), false);
}

static void add_phase(struct events_account *account, const Pb__PhaseFigures *phase)
{
    size_t at = 0;
    while (at < account->part_count && account->parts[at]->from_ns != phase->from_ns)
        at++;
    if (at > 2 * account->count)
        return;
    if (at == account->part_count) {
        account->parts =
            memory_resize(account->parts, ++account->part_count, sizeof(struct span *));
        account->parts[at] = span_new(account->summary->workload, true, phase->from_ns, INT64_MAX);
    }
    for (size_t i = 0; i < phase->n_tallies; i++)
        span_add_due(account->parts[at], phase->tallies[i]);
    counts_add(account->excused_failures, phase->excused_failures, phase->n_excused_failures);
}

static struct group_second *second_of(const struct events_account *account, size_t group,
                                      size_t second)
{
    return &account->seconds[second * account->summary->group_count + group];
}

void events_add_second(struct events_account *account, const Pb__Interval *interval)
{
    const struct summary *summary = account->summary;
    if (account->count == 0)
        return;
    for (size_t i = 0; i < interval->n_phases; i++)
        add_phase(account, interval->phases[i]);
    if (interval->second >= account->second_room) {
        account->second_room = 2 * (size_t)interval->second + 1;
        account->seconds =
            memory_resize(account->seconds, account->second_room * summary->group_count,
                          sizeof *account->seconds);
    }
    struct histogram *latency_us = memory_map(sizeof *latency_us);
    for (size_t group = 0; group < summary->group_count; group++) {
        const struct summary *own = summary->groups[group];
        struct group_second *second = second_of(account, group, interval->second);
        *second = (struct group_second){0};
        for (size_t i = 0; i < interval->n_tallies; i++) {
            const Pb__Tally *tally = interval->tallies[i];
            if (tally->type < own->first_type ||
                tally->type - own->first_type >= own->catalog->n_types)
                continue;
            second->completed += outcomes_completed(tally->outcomes);
            second->spoiled += outcomes_done(tally->outcomes) - outcomes_completed(tally->outcomes);
            histogram_add_message(latency_us, tally->latency_us);
        }
        second->p90_us = histogram_percentile(latency_us, 90);
        histogram_reset(latency_us);
    }
    memory_unmap(latency_us, sizeof *latency_us);
}

static int64_t running_until_ns(const struct event_summary *event)
{
    return event->has_ended ? event->end_ns : INT64_MAX;
}

// Finds the latest period in which no event ran and which ends by `at_ns`. It is the baseline, the
// "before" of an event that starts then.
static void find_calm_before(const struct events_account *account, int64_t at_ns, int64_t *from_ns,
                             int64_t *until_ns)
{
    for (const struct event_summary *running;
         (running = events_overlapping(account->summary, at_ns - 1, at_ns));)
        at_ns = running->start_ns;
    *until_ns = at_ns;
    *from_ns = account->summary->workload->warmup_ns;
    for (const struct event_summary *each = account->events;
         each && each < account->events + account->count; each++)
        if (each->has_started && running_until_ns(each) < at_ns)
            *from_ns = MAX(*from_ns, each->end_ns);
}

static void find_calm_after(const struct events_account *account, int64_t at_ns, int64_t *from_ns,
                            int64_t *until_ns)
{
    for (const struct event_summary *running;
         at_ns < INT64_MAX && (running = events_overlapping(account->summary, at_ns, at_ns + 1));)
        at_ns = running_until_ns(running);
    *from_ns = at_ns;
    *until_ns = INT64_MAX;
    for (const struct event_summary *each = account->events;
         each && each < account->events + account->count; each++)
        if (each->has_started && each->start_ns > at_ns)
            *until_ns = MIN(*until_ns, each->start_ns);
}

static struct span *join_parts(const struct events_account *account, int64_t from_ns,
                               int64_t until_ns)
{
    const struct summary *summary = account->summary;
    until_ns = MIN(until_ns, summary->load_end_ns);
    if (until_ns <= from_ns)
        return NULL;
    struct span *span = span_new(summary->workload, true, from_ns, until_ns);
    span->seconds = clock_seconds(until_ns - from_ns);
    for (size_t i = 0; i < account->part_count; i++)
        if (account->parts[i]->from_ns >= from_ns && account->parts[i]->from_ns < until_ns)
            span_add_part(span, account->parts[i]);
    // If an agent was lost, transactions that it never reported may have been due in this phase, so
    // the phase's figures are only lower bounds.
    span->is_cut = summary->measured->is_cut;
    return span;
}

void events_conclude(struct events_account *account)
{
    for (struct event_summary *event = account->events;
         event && event < account->events + account->count; event++) {
        forget_phases(event);
        if (!event->has_started)
            continue;
        int64_t from_ns, until_ns;
        find_calm_before(account, event->start_ns, &from_ns, &until_ns);
        event->phases[BEFORE_EVENT] = join_parts(account, from_ns, until_ns);
        event->phases[DURING_EVENT] = join_parts(account, event->start_ns, running_until_ns(event));
        find_calm_after(account, running_until_ns(event), &from_ns, &until_ns);
        event->phases[AFTER_EVENT] = join_parts(account, from_ns, until_ns);
    }
}

const struct event_summary *events_find(const struct summary *summary, const char *name)
{
    for (size_t i = 0; summary && i < summary->events.count; i++)
        if (strcmp(summary->events.events[i].plan->name, name) == 0)
            return &summary->events.events[i];
    return NULL;
}

const struct span *events_span_of(struct figure figure, const struct span *span)
{
    const struct event_summary *event = events_find(span->summary, figure.event);
    return event ? event->phases[figure.phase] : NULL;
}

static bool overlaps(const struct event_summary *event, int64_t from_ns, int64_t to_ns)
{
    return event->has_started && event->start_ns < to_ns && from_ns < running_until_ns(event);
}

void events_name_running(const struct summary *summary, int64_t from_ns, int64_t to_ns,
                         struct text *names)
{
    size_t count = 0;
    for (size_t i = 0; i < summary->events.count; i++)
        if (overlaps(&summary->events.events[i], from_ns, to_ns))
            text_add(names, "%s%s", count++ ? " " : "", summary->events.events[i].plan->name);
}

const char *events_owner_of_session(const Pb__Header *header, const char *application)
{
    size_t length = strlen(EVENT_SESSION_PREFIX);
    for (size_t i = 0; !strncmp(application, EVENT_SESSION_PREFIX, length) && i < header->n_events;
         i++)
        if (strcmp(application + length, header->events[i]->name) == 0)
            return header->events[i]->name;
    return NULL;
}

const struct event_summary *events_overlapping(const struct summary *summary, int64_t from_ns,
                                               int64_t to_ns)
{
    const struct events_account *account = &summary->whole->events;
    for (const struct event_summary *event = account->events;
         event && event < account->events + account->count; event++)
        if (overlaps(event, from_ns, to_ns))
            return event;
    return NULL;
}

uint64_t events_excused_failures(const struct summary *summary)
{
    uint64_t count = 0;
    for (size_t type = 0; type < summary->catalog->n_types; type++)
        count += summary->whole->events.excused_failures[summary->first_type + type];
    return count;
}

bool event_phase_is_too_short(const struct span *phase, size_t type)
{
    const struct tally *tally = &span_type(phase, type)->measured;
    return span_seconds(phase, type) < 1 &&
           outcomes_done(&tally->outcomes) + tally->undone_us.spread.count < TELLING_TRANSACTIONS;
}

bool event_succeeded(const struct event_summary *event)
{
    return event->has_started && event->has_ended && event->ending == PB__EVENT_MARK__KIND__DONE;
}

const char *event_outcome_words(Pb__EventMark__Kind kind)
{
    static const char *const words[] = {"started",   "ended",         "failed",
                                        "timed out", "was cancelled", "was lost"};
    return words[kind];
}

const char *event_describe_failure(const struct event_summary *event, struct arena *arena)
{
    if (!event->has_ended)
        return event->has_started ? "was still running when the journal broke off"
                                  : "never started";
    const char *cause = event->error[0] ? arena_format(arena, ": %s", event->error) : "";
    if (!event->has_started && event->ending != PB__EVENT_MARK__KIND__LOST)
        return arena_format(arena, "never started%s",
                            event->error[0] ? cause : ", because the run ended first");
    if (event->ending == PB__EVENT_MARK__KIND__LOST)
        return arena_format(arena, "may or may not have finished, and was not repeated%s", cause);
    return arena_format(
        arena, "%s after %s%s%s", event_outcome_words(event->ending),
        text_latency((uint64_t)(event->end_ns - event->start_ns) / NS_PER_US).text,
        event->ending == PB__EVENT_MARK__KIND__CANCELLED ? ", because the run ended" : "", cause);
}

// An event that did not succeed would have taken at least as long as it ran.
static struct figure_value length(const struct figure *figure, const struct span *span)
{
    const struct event_summary *event = events_find(span->summary, figure->event);
    if (!event || !event->has_started || !event->has_ended ||
        event->ending == PB__EVENT_MARK__KIND__LOST)
        return UNKNOWN_VALUE;
    double length_us = (double)(event->end_ns - event->start_ns) / NS_PER_US;
    return (struct figure_value){length_us, event_succeeded(event) ? length_us : INFINITY};
}

const struct figure_row event_length_row = {
    "length",        "length",        KEY_OF_EVENT,
    IN_MICROSECONDS, .value = length, .absence = "the event was not seen to end"};

// The time from the event's end until one group's latency and failures were back at their level
// before it, for three seconds in a row. Seconds in which nothing ended are skipped, because the
// latency of the next transaction to end shows whether work waited in them.
static struct figure_value recovery_of_group(const struct summary *summary,
                                             const struct event_summary *event, size_t group)
{
    size_t scope = summary_scope_of_group(summary, group);
    const struct span *before = event->phases[BEFORE_EVENT];
    if (!before || event_phase_is_too_short(before, scope) ||
        isnan(latency_value(before, scope, 90).least))
        return UNKNOWN_VALUE;
    double p90_us = latency_value(before, scope, 90).least;
    double limit_us =
        fmax(fmax(2 * p90_us, p90_us + NORMAL_SLACK_US), latency_value(before, scope, 99).least);
    const struct tally *usual = &span_type(before, scope)->measured;
    double spoiled = (double)(usual->outcomes.failed + usual->undone_us.spread.count);
    double limit_share =
        spoiled / (spoiled + (double)usual->latency_us.spread.count) + NORMAL_FAILURE_SLACK;

    int64_t back_ns = event->end_ns, until_ns = summary->groups[group]->load_end_ns;
    unsigned in_a_row = 0;
    for (int64_t at = event->end_ns / NS_PER_S;
         at * NS_PER_S < until_ns && at < summary->order.next_second &&
         in_a_row < NORMAL_SECONDS_IN_A_ROW;
         at++) {
        const struct event_summary *next =
            events_overlapping(summary, at * NS_PER_S, (at + 1) * NS_PER_S);
        if (in_a_row > 0 && next && next->start_ns > event->end_ns)
            break;
        const struct group_second *second = second_of(&summary->events, group, (size_t)at);
        double ended = (double)(second->completed + second->spoiled);
        if (ended == 0)
            continue;
        bool is_normal =
            (double)second->p90_us <= limit_us && (double)second->spoiled <= limit_share * ended;
        // The second in which the event started also holds transactions from before the event, so
        // it cannot count towards the normal seconds in a row.
        in_a_row = !is_normal ? 0 : in_a_row + (at * NS_PER_S >= event->start_ns);
        back_ns = is_normal ? back_ns : (at + 1) * NS_PER_S;
    }
    // The trouble may have ended at any moment of the last abnormal second.
    return (struct figure_value){(double)MAX(back_ns - NS_PER_S - event->end_ns, 0) / NS_PER_US,
                                 in_a_row == 0 ? INFINITY
                                               : (double)(back_ns - event->end_ns) / NS_PER_US};
}

// The recovery time of the group that the figure names, or else the longest of all groups. A group
// counts only if it was running both when the event began and when it ended.
static struct figure_value recovery(const struct figure *figure, const struct span *span)
{
    const struct summary *summary = span->summary;
    const struct event_summary *event = events_find(summary, figure->event);
    if (isnan(length(figure, span).least))
        return UNKNOWN_VALUE;
    struct figure_value worst = UNKNOWN_VALUE;
    bool lacks_one = summary->measured->is_cut;
    for (size_t group = 0; group < summary->group_count; group++) {
        const struct summary *own = summary->groups[group];
        if ((catalog_scope_is_named(summary->catalog, figure->type) &&
             figure->type != summary_scope_of_group(summary, group)) ||
            catalog_load_start_ns(own->workload) >= event->start_ns ||
            own->load_end_ns <= event->end_ns)
            continue;
        struct figure_value value = recovery_of_group(summary, event, group);
        lacks_one |= isnan(value.least);
        worst = (struct figure_value){fmax(worst.least, value.least), fmax(worst.most, value.most)};
    }
    worst.most = lacks_one && !isnan(worst.least) ? INFINITY : worst.most;
    return worst;
}

static void explain_recovery(const struct figure *figure, const struct span *span, char *text,
                             size_t bytes)
{
    struct figure_value value = recovery(figure, span);
    if (value_is_bound(value) && isfinite(value.most))
        snprintf(text, bytes, "between %.0f and %.0f ms", floor(value.least / 1e3),
                 ceil(value.most / 1e3));
}

#define NO_RECOVERY "too little was measured before or after the event"

const struct figure_row event_recovery_range_row = {"recovery",
                                                    "recovery",
                                                    KEY_OF_EVENT,
                                                    IN_MICROSECONDS,
                                                    .value = recovery,
                                                    .absence = NO_RECOVERY,
                                                    .explain = explain_recovery};

static struct figure_value rounded_recovery(const struct figure *figure, const struct span *span)
{
    struct figure_value value = recovery(figure, span);
    return isfinite(value.most) ? value_exact(value.most) : value;
}

const struct figure_row event_recovery_row = {"recovery",
                                              "recovery",
                                              KEY_OF_EVENT,
                                              IN_MICROSECONDS,
                                              .value = rounded_recovery,
                                              .absence = NO_RECOVERY};

// What each event did to the load: in a sentence, and as figures before, during and after it.
#include "common/measure/catalog.h"
#include "controller/report/sections.h"

#include <stdlib.h>

enum {
    MOST_SENTENCES = 3,
    EVENTS_IN_VIEW = 4,
};

static struct figure_value of_event(const struct summary *summary, const struct figure_row *row,
                                    const struct event_summary *event, size_t scope)
{
    return figure_value((struct figure){row, scope, .event = event->plan->name}, summary->measured);
}

static bool is_at_work(const struct span *phase, size_t scope)
{
    return phase && span_seconds(phase, scope) > 0;
}

// Finds the group whose p99 rose by the largest factor during the event, and returns its index for
// figures (see summary_scope_of_group). Returns SIZE_MAX if no group has enough data before and
// during the event.
static size_t hardest_hit(const struct summary *summary, const struct event_summary *event)
{
    const struct span *before = event->phases[BEFORE_EVENT], *during = event->phases[DURING_EVENT];
    size_t worst = SIZE_MAX;
    double worst_factor = 0;
    for (size_t group = 0; before && during && group < summary->group_count; group++) {
        size_t scope = summary_scope_of_group(summary, group);
        double factor = latency_value(during, scope, 99).least /
                        fmax(latency_value(before, scope, 99).least, 1);
        // A group in which half or more of the transactions failed counts as the hardest hit, since
        // failed transactions have no latency to show it.
        if (figure_value((struct figure){&failed_share_row, .type = scope}, during).least >= 50)
            factor = INFINITY;
        if (!isnan(latency_value(before, scope, 99).least) && factor > worst_factor &&
            !event_phase_is_too_short(before, scope) && !event_phase_is_too_short(during, scope)) {
            worst = scope;
            worst_factor = factor;
        }
    }
    return worst;
}

static void describe_change(const struct summary *summary, const struct event_summary *event,
                            size_t scope, struct text *text)
{
    const struct span *before = event->phases[BEFORE_EVENT], *during = event->phases[DURING_EVENT];
    const Pb__Catalog *catalog = summary->catalog;
    text_add(text, " Meanwhile the p99%s%s went from %s to %s", catalog->n_groups > 1 ? " of " : "",
             catalog->n_groups > 1 ? catalog_type_key(catalog, scope) : "",
             value_text(IN_MICROSECONDS, latency_value(before, scope, 99)).text,
             value_text(IN_MICROSECONDS, latency_value(during, scope, 99)).text);
    // Unpaced clients just wait, so most of the harm shows in their throughput and not their
    // latency.
    size_t group = catalog->n_groups ? scope - catalog_scope_of_group(catalog, 0) : 0;
    struct figure tps = {&tps_row, .type = scope};
    if (!summary_latency_includes_queue(summary->groups[group]))
        text_add(text, ", and the throughput from %s to %s tps",
                 value_text(IN_TPS, figure_value(tps, before)).text,
                 value_text(IN_TPS, figure_value(tps, during)).text);
    text_add(text, ".");
}

static void add_recovery_cell(struct table *table, const struct summary *summary,
                              const struct event_summary *event, size_t scope)
{
    struct figure_value recovery = of_event(summary, &event_recovery_row, event, scope);
    table_cell(table, "%s",
               recovery.least != 0        ? value_cell(IN_MICROSECONDS, recovery).text
               : value_is_bound(recovery) ? "not seen"
                                          : "at once");
}

// Says why the recovery time is only a lower bound: the run or a group ended first, or too little
// was measured before the event to know what normal is.
static void describe_open_recovery(const struct summary *summary, const struct event_summary *event,
                                   struct text *text)
{
    size_t group = 0;
    while (group < summary->group_count &&
           !value_is_bound(of_event(summary, &event_recovery_row, event,
                                    summary_scope_of_group(summary, group))))
        group++;
    if (group == summary->group_count || summary->measured->is_cut)
        text_add(text, " Too little was measured to tell when all of the load was normal again.");
    else if (summary->groups[group]->load_end_ns < summary->load_end_ns)
        text_add(text, " The group %s stopped before it was seen to be normal again.",
                 summary->catalog->groups[group]->key);
    else
        text_add(text, " The run ended before the load was seen to be normal again.");
}

static void describe_effect(const struct summary *summary, const struct event_summary *event,
                            struct text *text)
{
    const struct span *before = event->phases[BEFORE_EVENT], *during = event->phases[DURING_EVENT];
    size_t scope = hardest_hit(summary, event);
    struct figure_value longest = during ? latency_value(during, ALL_TYPES, 100) : UNKNOWN_VALUE;
    if (scope == SIZE_MAX && !isnan(longest.least))
        text_add(text,
                 " Too little was measured to compare percentiles. The slowest transaction during "
                 "it took %s.",
                 value_text(IN_MICROSECONDS, longest).text);
    else if (scope == SIZE_MAX)
        text_add(text, " Too little was measured %s it to judge its effect.",
                 before && !event_phase_is_too_short(before, ALL_TYPES) ? "during" : "before");
    else
        describe_change(summary, event, scope, text);
    struct figure_value failed = during ? row_value(&failed_row, during) : UNKNOWN_VALUE;
    if (failed.least > 0)
        text_add(text, " Of the transactions due during it, %s failed.",
                 value_text(IN_WHOLE_NUMBERS, failed).text);
    struct figure_value recovery = of_event(summary, &event_recovery_row, event, ALL_TYPES);
    if (value_is_bound(recovery))
        describe_open_recovery(summary, event, text);
    else if (recovery.least > 0)
        text_add(text, " The load was back to normal within %s.",
                 value_text(IN_MICROSECONDS, recovery).text);
    else if (recovery.least == 0)
        text_add(text, " The load was normal as soon as it ended.");
}

void sections_event_sentences(struct report *report, bool is_box_taken)
{
    const struct summary *summary = report->summary;
    const struct events_account *account = &summary->events;
    for (size_t i = 0; i < account->count && i < MOST_SENTENCES; i++) {
        const struct event_summary *event = &account->events[i];
        struct text text = {0};
        if (event_succeeded(event))
            text_add(
                &text, "it took %s, starting %.1f s into the run.",
                value_text(IN_MICROSECONDS, of_event(summary, &event_length_row, event, ALL_TYPES))
                    .text,
                clock_seconds(event->start_ns));
        else
            text_add(&text, "it %s.", event_describe_failure(event, report->arena));
        if (event->has_started)
            describe_effect(summary, event, &text);
        bool is_remark = report->document->shown_in == IN_PAGE && (is_box_taken || i > 0);
        (is_remark ? document_remark : document_banner)(
            report->document, event_succeeded(event) ? TONE_NEUTRAL : TONE_BAD,
            arena_format(report->arena, "Event %s:", event->plan->name), "%s", text.bytes);
        free(text.bytes);
    }
}

// Adds a row each for the time before, during and after the event. Returns whether any of those is
// too short to judge.
static bool add_phase_rows(struct table *table, const struct summary *summary,
                           const struct event_summary *event, size_t scope)
{
    bool has_short = false;
    for (enum event_phase phase = 0; phase < EVENT_PHASES; phase++) {
        const struct span *span = event->phases[phase];
        if (!is_at_work(span, scope))
            continue;
        bool is_short = event_phase_is_too_short(span, scope);
        has_short |= is_short;
        table_cell(table, "%s%s%s%s",
                   summary->group_count > 1 ? catalog_type_key(summary->catalog, scope) : "",
                   summary->group_count > 1 ? ", " : "", event_phase_names[phase],
                   is_short ? " *" : "");
        table_cell(table, "%.1f s", span_seconds(span, scope));
        sections_add_span_cells(table, span, scope);
        if (phase == AFTER_EVENT)
            add_recovery_cell(table, summary, event, scope);
        else
            table_cell(table, "%s", "");
    }
    return has_short;
}

static void add_phases(struct report *report, const struct event_summary *event)
{
    const struct summary *summary = report->summary;
    struct table *table = document_table(
        report->document,
        (const char *[]){arena_format(report->arena, "Event %s", event->plan->name), "+>length",
                         ">tps", ">p50", "+>p90", ">p99", ">max", ">failed", ">recovery", NULL});
    bool has_short = false;
    for (size_t group = 0; group < summary->group_count; group++)
        has_short |= add_phase_rows(table, summary, event, summary_scope_of_group(summary, group));
    if (report->is_brief)
        table_hide_empty_columns(table);
    if (has_short)
        document_note(report->document, "* This period is too short for reliable percentiles.");
}

static void add_overview(struct report *report)
{
    const struct summary *summary = report->summary;
    struct table *table =
        document_table(report->document, (const char *[]){"Event", ">start", ">length", ">recovery",
                                                          "outcome", NULL});
    for (size_t i = 0; i < summary->events.count; i++) {
        const struct event_summary *event = &summary->events.events[i];
        table_cell(table, "%s", event->plan->name);
        if (event->has_started)
            table_cell(table, "%.1f s", clock_seconds(event->start_ns));
        else
            table_cell(table, "-");
        table_cell(
            table, "%s",
            value_cell(IN_MICROSECONDS, of_event(summary, &event_length_row, event, ALL_TYPES))
                .text);
        add_recovery_cell(table, summary, event, ALL_TYPES);
        table_badge(table, event_succeeded(event) ? TONE_GOOD : TONE_BAD,
                    event_succeeded(event) ? "succeeded"
                    : !event->has_started  ? "never started"
                    : event->has_ended     ? event_outcome_words(event->ending)
                                           : "unknown");
    }
}

void sections_events(struct report *report)
{
    const struct events_account *account = &report->summary->events;
    struct document *document = report->document;
    if (account->count == 0)
        return;
    document_section(document, "events", "Events");
    if (account->count > MOST_SENTENCES)
        add_overview(report);
    for (size_t i = 0; i < account->count; i++) {
        if (i == EVENTS_IN_VIEW) {
            document->shown_in = IN_PAGE;
            document_fold(document, "The other events");
        }
        if (account->events[i].has_started)
            add_phases(report, &account->events[i]);
    }
    if (account->count > EVENTS_IN_VIEW)
        document_end_fold(document);
    document->shown_in = IN_PAGE;
    document_note(
        document,
        "A transaction's latency or failure counts in the period in which it was due. Throughput "
        "counts it in the period in which it completed. Recovery is the time from the event's end "
        "until latency and failures are back at their earlier level.");
    document->shown_in = IN_BOTH;
}

size_t sections_mark_events(const struct summary *summary, struct mark *marks)
{
    size_t count = 0;
    for (size_t i = 0; i < summary->events.count; i++) {
        const struct event_summary *event = &summary->events.events[i];
        if (event->has_started)
            marks[count++] = (struct mark){MARK_EVENT, clock_seconds(event->start_ns),
                                           event->has_ended ? clock_seconds(event->end_ns)
                                                            : summary->order.next_second,
                                           event->plan->name};
    }
    return count;
}

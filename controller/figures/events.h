// A run's events, and the figures before, during and after each. Times count from the start of the
// run. docs/reference/groups.md defines the phases and the recovery.
#pragma once

#include "controller/figures/figure_table.h"
#include "journal.pb-c.h"

// An event's session has this, and then its name, as its application_name.
#define EVENT_SESSION_PREFIX "orderstorm event "

struct summary;

struct event_summary {
    const Pb__Event *plan;
    bool has_started;
    bool has_ended;             // also set if it was given up before it started
    Pb__EventMark__Kind ending; // valid once it has ended
    char *error;                // valid once it has ended; may be empty
    int64_t start_ns;
    int64_t end_ns;
    // Set by events_conclude. NULL for a phase that the event does not have.
    struct span *phases[EVENT_PHASES];
};

struct events_account {
    size_t count;
    struct event_summary *events;
    // By the run's types: the failed transactions that were open while an event ran.
    uint64_t excused_failures[MAX_TRANSACTION_TYPES];

    const struct summary *summary;
    size_t part_count;
    // The starts and ends of all events cut the run into parts. These are their figures, in no
    // order.
    struct span **parts;
    size_t second_room;
    struct group_second *seconds; // indexed by second * group count + group
};

extern const char *const event_phase_names[EVENT_PHASES];
extern const struct figure_row event_length_row;
// The time from an event's end until the figure's group, or with all types the slowest group, was
// normal again. It is known only to the second, so this row gives a range, and rules are judged on
// it.
extern const struct figure_row event_recovery_range_row;
// The upper end of that range, for reports that say "back to normal within". It is a lower bound
// only if the load was never seen to be normal again.
extern const struct figure_row event_recovery_row;

// For summary.c. It starts as {0}.
void events_account_init(struct events_account *account, const struct summary *summary);
void events_account_fini(struct events_account *account);
void events_add_mark(struct events_account *account, const Pb__EventMark *mark);
void events_add_second(struct events_account *account, const Pb__Interval *interval);
void events_conclude(struct events_account *account);

// NULL if the run has no such event.
const struct event_summary *events_find(const struct summary *summary, const char *name);
// The phase that the figure is of, in the run of `span`; NULL if there is none.
const struct span *events_span_of(struct figure figure, const struct span *span);
// An event that ran at some time between the two moments, or NULL. The summary may be a group's.
const struct event_summary *events_overlapping(const struct summary *summary, int64_t from_ns,
                                               int64_t to_ns);
// Adds the names of all such events, with spaces between them.
void events_name_running(const struct summary *summary, int64_t from_ns, int64_t to_ns,
                         struct text *names);
// The name of the event whose session has that application_name, or NULL.
const char *events_owner_of_session(const Pb__Header *header, const char *application);
// How many of the summary's failed transactions were open while an event ran, and so leave the run
// sound.
uint64_t events_excused_failures(const struct summary *summary);
// Whether a phase is too short, and has too few transactions, for its figures to be judged by.
bool event_phase_is_too_short(const struct span *phase, size_t type);
bool event_succeeded(const struct event_summary *event);
// "started", "ended", "failed", "timed out" and so on.
const char *event_outcome_words(Pb__EventMark__Kind kind);
// A clause on an event that did not succeed, without its name: "timed out after 5.0 s".
const char *event_describe_failure(const struct event_summary *event, struct arena *arena);

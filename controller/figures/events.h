// A run's events, and the figures before, during and after each. Times count from the start of the
// run. docs/reference/groups.md defines the phases and the recovery.
#pragma once

#include "controller/figures/figure_table.h"
#include "journal.pb-c.h"

// The application_name of an event's session is this prefix followed by the event's name.
#define EVENT_SESSION_PREFIX "orderstorm event "

struct summary;

struct event_summary {
    const Pb__Event *plan;
    bool has_started;
    bool has_ended;             // This is also set if the event was given up before it started.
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
    // For each transaction type of the run, the number of failed transactions that were open while
    // an event ran.
    uint64_t excused_failures[MAX_TRANSACTION_TYPES];

    const struct summary *summary;
    size_t part_count;
    // The starts and ends of all events divide the run into periods, called parts. This array has a
    // span with the figures of each part, in no order.
    struct span **parts;
    size_t second_room;
    struct group_second *seconds; // indexed by second * group count + group
};

extern const char *const event_phase_names[EVENT_PHASES];
extern const struct figure_row event_length_row;
// The time from an event's end until latency and failures were back to normal, in the figure's
// group of clients, or in the slowest group if the figure names none. It is known only to the
// second, so this row gives a range, and --require rules are judged on that range.
extern const struct figure_row event_recovery_range_row;
// The upper end of event_recovery_range_row's range, for reports that say "back to normal within".
// If the load was never seen to be normal again, the value is a lower bound instead.
extern const struct figure_row event_recovery_row;

// Only summary.c calls these five functions. The account must be zeroed before events_account_init.
void events_account_init(struct events_account *account, const struct summary *summary);
void events_account_fini(struct events_account *account);
void events_add_mark(struct events_account *account, const Pb__EventMark *mark);
void events_add_second(struct events_account *account, const Pb__Interval *interval);
void events_conclude(struct events_account *account);

// Returns the event with that name, or NULL if the run has none.
const struct event_summary *events_find(const struct summary *summary, const char *name);
// Returns the span of the phase (before, during or after an event) that `figure` names, in the run
// that `span` belongs to. It returns NULL if the run has no such phase.
const struct span *events_span_of(struct figure figure, const struct span *span);
// Returns an event that ran at some time between the two moments, or NULL. Given the summary of one
// group, it still searches all events of the run.
const struct event_summary *events_overlapping(const struct summary *summary, int64_t from_ns,
                                               int64_t to_ns);
// Appends to `names` the name of each event that ran at some time between the two moments, with
// spaces between them.
void events_name_running(const struct summary *summary, int64_t from_ns, int64_t to_ns,
                         struct text *names);
// The name of the event whose session has that application_name, or NULL.
const char *events_owner_of_session(const Pb__Header *header, const char *application);
// Counts the summary's failed transactions that were open while an event ran. Such failures do not
// count against the run in its verdict.
uint64_t events_excused_failures(const struct summary *summary);
// Whether an event's phase both lasts less than a second and has too few transactions of `type`, so
// that its figures are too unreliable to judge.
bool event_phase_is_too_short(const struct span *phase, size_t type);
bool event_succeeded(const struct event_summary *event);
// "started", "ended", "failed", "timed out" and so on.
const char *event_outcome_words(Pb__EventMark__Kind kind);
// A clause on an event that did not succeed, without its name: "timed out after 5.0 s".
const char *event_describe_failure(const struct event_summary *event, struct arena *arena);

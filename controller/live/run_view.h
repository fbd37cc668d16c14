// Shows a run's figures while it goes on: on the terminal or as plain lines, and as Prometheus
// metrics. The thread that adds to the summary calls these functions.
#pragma once

#include "controller/figures/summary.h"
#include "controller/live/settings.h"

struct run_view;

// Create the view before the run, so that a metrics address that cannot be used is refused early.
// The summary must outlive the view, which begins to show it once the summary has the run's header.
struct run_view *run_view_new(const struct view_settings *settings, const char *metrics_address,
                              const struct summary *summary, struct error *error);
// Shows how many of the run's connections have logged in. Call it only before the summary has the
// run's header.
void run_view_set_logins(struct run_view *view, uint32_t done, uint32_t planned);
// The display's thread reads the summary, so change the summary only between run_view_begin_change
// and run_view_end_change, and do not log meanwhile. Neither call waits for the terminal.
void run_view_begin_change(struct run_view *view);
// Tells the view that this second has just been added to the summary. Call it between
// run_view_begin_change and run_view_end_change.
void run_view_add_second(struct run_view *view, const Pb__Interval *interval);
void run_view_end_change(struct run_view *view);
// Updates one agent's status. Call it for each second that the agent reports, because the journal
// records statuses less often.
void run_view_set_status(struct run_view *view, const Pb__AgentStatus *status);
// Call several times a second. `at_ns` counts from the start of the run and is negative before it.
void run_view_refresh(struct run_view *view, int64_t at_ns);
// Restores the terminal and frees the view, which may be NULL.
void run_view_free(struct run_view *view);

// Shows a run while it goes on: on the terminal or as plain lines, and as Prometheus metrics.
#pragma once

#include "controller/live/settings.h"
#include "journal.pb-c.h"

struct run_view;

// Before the run, so that a metrics address that cannot be used is refused early.
struct run_view *run_view_new(const struct view_settings *settings, const char *metrics_address,
                              struct error *error);
// Takes every journal record, the Header first. Never blocks on the terminal for long.
void run_view_add(struct run_view *view, const Pb__Record *record);
// Each agent's status, every second; the journal gets them less often.
void run_view_set_status(struct run_view *view, const Pb__AgentStatus *status);
// Call several times a second. `at_ns` counts from the start of the run and is negative before it.
void run_view_refresh(struct run_view *view, int64_t at_ns);
// Restores the terminal. NULL is fine.
void run_view_free(struct run_view *view);

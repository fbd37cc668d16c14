// Starts a run's events at their times and follows them to their ends: SQL as a task of an agent,
// and a shell command as a child of this process. Times count from the start of the run.
#pragma once

#include "controller/run/testbed.h"

// Checks before the run that the SQL events can log in to their databases. It tries each event that
// names a db of its own, and in a run with groups every SQL event.
bool event_runner_try_logins(const struct testbed *testbed, const struct run_settings *settings,
                             struct error *error);

// The callback `mark` receives each start and end of an event, and may change the mark's time. All
// arguments must outlive the runner.
struct event_runner *event_runner_new(const struct testbed *testbed,
                                      const struct run_settings *settings, const Pb__Header *header,
                                      int64_t start_ns,
                                      void (*mark)(void *context, Pb__EventMark *mark),
                                      void *context);
// Call this only once event_runner_is_busy returns false.
void event_runner_free(struct event_runner *runner);

// Starts the events that are due, follows the running ones, and returns when to call it again. From
// `end_ns` on it starts no event, and cancels those that still run.
int64_t event_runner_poll(struct event_runner *runner, int64_t now_ns, int64_t end_ns);
// Call this with everything that the fleet reports. The runner picks out what concerns its running
// events.
void event_runner_take(struct event_runner *runner, int64_t now_ns, struct fleet_event news);
bool event_runner_is_busy(const struct event_runner *runner);

// Starts a run's events at their times and follows them to their ends: SQL as a task of an agent,
// and a shell command as a child of this process. Times count from the start of the run.
#pragma once

#include "controller/run/testbed.h"

// Before the run: whether each event that has a db of its own can log in there.
bool event_runner_try_logins(const struct testbed *testbed, const struct run_settings *settings,
                             struct error *error);

// `mark` gets each start and end, and may change its time. All arguments must outlive the runner.
struct event_runner *event_runner_new(const struct testbed *testbed,
                                      const struct run_settings *settings, const Pb__Header *header,
                                      int64_t start_ns,
                                      void (*mark)(void *context, Pb__EventMark *mark),
                                      void *context);
// Call when it is no longer busy.
void event_runner_free(struct event_runner *runner);

// Does what is due, and returns when to call it again. From `end_ns` on it starts nothing, and
// cancels what runs.
int64_t event_runner_poll(struct event_runner *runner, int64_t now_ns, int64_t end_ns);
// Pass it everything that the fleet reports. It picks out what concerns the running events.
void event_runner_take(struct event_runner *runner, int64_t now_ns, struct fleet_event news);
bool event_runner_is_busy(const struct event_runner *runner);

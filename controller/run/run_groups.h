// Coordinates each group of a run as a run of its own, and stops them together. Times count from
// the start of the run.
#pragma once

#include "controller/run/coordinator.h"
#include "controller/run/testbed.h"

// `actions.record` receives both each group's records and those of all groups together.
// `actions.log_report` is not called. `header` and `settings` must outlive the returned object.
struct run_groups *run_groups_new(const Pb__Header *header, const struct run_settings *settings,
                                  struct coordinator_actions actions);
// Opens the log files that the groups' workloads write themselves. `folder` is the result folder,
// or NULL if there is none.
bool run_groups_open_logs(struct run_groups *groups, const char *folder, struct error *error);
// Returns false if writing one of the workloads' log files has failed at any time so far.
bool run_groups_check_logs(const struct run_groups *groups, struct error *error);
// Closes the workloads' log files and frees `groups`. It returns false if any of those files could
// not be written.
bool run_groups_free(struct run_groups *groups, struct error *error);

// These do for all groups what the functions in coordinator.h do for one. `event` is an agent's
// report or its loss, and `start_ns` is the start of the run on the controller's clock.
void run_groups_take(struct run_groups *groups, int64_t now_ns, int64_t start_ns,
                     struct fleet_event event);
void run_groups_stop(struct run_groups *groups, int64_t now_ns, Pb__StopCause cause,
                     const char *detail);
void run_groups_check_deadlines(struct run_groups *groups, int64_t now_ns);
int64_t run_groups_end_ns(const struct run_groups *groups);
int64_t run_groups_pause_ns(const struct run_groups *groups);
bool run_groups_are_done(const struct run_groups *groups);

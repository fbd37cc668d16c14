// Coordinates each group of a run as a run of its own, and stops them together. Times count from
// the start of the run.
#pragma once

#include "controller/run/coordinator.h"
#include "controller/run/testbed.h"

// The actions' `record` gets the records of the groups and those of the whole, and `log_report` is
// not called. The header and the settings must outlive it.
struct run_groups *run_groups_new(const Pb__Header *header, const struct run_settings *settings,
                                  struct coordinator_actions actions);
// Opens the workloads' own files. `folder` is the result's, or NULL.
bool run_groups_open_logs(struct run_groups *groups, const char *folder, struct error *error);
// False if one of those files could not be written, now or at any time before.
bool run_groups_check_logs(const struct run_groups *groups, struct error *error);
// It closes the files, and is false like run_groups_check_logs.
bool run_groups_free(struct run_groups *groups, struct error *error);

// These are as in coordinator.h. `event` is a report or a loss.
void run_groups_take(struct run_groups *groups, int64_t now_ns, int64_t start_ns,
                     struct fleet_event event);
void run_groups_stop(struct run_groups *groups, int64_t now_ns, Pb__StopCause cause,
                     const char *detail);
void run_groups_check_deadlines(struct run_groups *groups, int64_t now_ns);
int64_t run_groups_end_ns(const struct run_groups *groups);
int64_t run_groups_pause_ns(const struct run_groups *groups);
bool run_groups_are_done(const struct run_groups *groups);

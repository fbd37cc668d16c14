// Finds network faults of single agents, which merging their seconds would hide: a lost link to the
// controller, and writes that went unanswered while packets were not getting through. It writes the
// journal's LinkDown and PathStall records. Times count from the start of the run.
#pragma once

#include "journal.pb-c.h"

struct path_watch;

// `header` must outlive the watch.
struct path_watch *path_watch_new(const Pb__Header *header,
                                  void (*record)(void *context, const Pb__Record *record),
                                  void *context);
void path_watch_free(struct path_watch *watch);

// The controller heard nothing from the agent in this time. Call it before the seconds that follow.
void path_watch_add_silence(struct path_watch *watch, size_t agent, int64_t from_ns,
                            int64_t until_ns);
// Takes the agent's seconds in order.
void path_watch_add_second(struct path_watch *watch, size_t agent, const Pb__Interval *interval);
// After the agent's last second.
void path_watch_finish(struct path_watch *watch, size_t agent);

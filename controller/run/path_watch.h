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

// Notes that the controller heard nothing from the agent between `from_ns` and `until_ns`. Call it
// before adding the seconds that the agent sent afterwards.
void path_watch_add_silence(struct path_watch *watch, size_t agent, int64_t from_ns,
                            int64_t until_ns);
// Call this with each of the agent's seconds, in order.
void path_watch_add_second(struct path_watch *watch, size_t agent, const Pb__Interval *interval);
// Call this after the agent's last second. It records any silence or stall that was still open.
void path_watch_finish(struct path_watch *watch, size_t agent);

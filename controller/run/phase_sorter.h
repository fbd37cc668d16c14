// Sorts transactions into the phases between a run's events, by the moment at which each was due.
// It has no clock and no sockets. Times count from the start of the run.
#pragma once

#include "common/base/memory.h"
#include "journal.pb-c.h"

#include <stdbool.h>

// Returns NULL for a run without events. `header` must outlive the sorter.
struct phase_sorter *phase_sorter_new(const Pb__Header *header);
// `sorter` may be NULL.
void phase_sorter_free(struct phase_sorter *sorter);

// Keeps a copy of an agent's due times until their second is sorted. False if the message is
// invalid.
bool phase_sorter_add(struct phase_sorter *sorter, size_t group, const Pb__DueTimes *times);
// Notes an event's start or end. If its time lies in a second that has been sorted already, the
// mark is moved to the end of the sorted seconds.
void phase_sorter_mark(struct phase_sorter *sorter, Pb__EventMark *mark);
// Sorts the transactions of the run's next second, and stores their figures for each phase in
// `second->phases`, allocated in the arena. `end_ns` is when the load ends, which also ends the
// last phase.
void phase_sorter_sort(struct phase_sorter *sorter, Pb__Interval *second, int64_t end_ns,
                       struct arena *arena);

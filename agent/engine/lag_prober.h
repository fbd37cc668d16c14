// Measures replication lag: how long a sample of this loop's commits takes to become visible on
// each replica. It opens a connection of its own to each replica, and belongs to its loop. Every
// function but lag_prober_new accepts a NULL prober, and then does nothing.
#pragma once

#include "agent/engine/loop_context.h"

// Returns NULL if the run has no replicas or does not write. It waits briefly for its connections
// to open; one that fails is retried during the run. Its fibers are added to the loop's fiber
// group.
struct lag_prober *lag_prober_new(struct loop_context *loop);
// Call when the loop's fibers have ended.
void lag_prober_free(struct lag_prober *prober);

void lag_prober_note_commit(struct lag_prober *prober, const struct job *job, int64_t now_ns);
// Records the age of the oldest unseen commit and any errors. Call it at the end of each second,
// before the recorder hands that second over.
void lag_prober_end_second(struct lag_prober *prober);
// Returns whether the run may end: every sampled commit has been seen on the replicas, or the time
// allowed for that has passed.
bool lag_prober_is_done(const struct lag_prober *prober, int64_t now_ns);
// Stops waiting for the commits that are not yet visible, and records them as unseen.
void lag_prober_give_up(struct lag_prober *prober, int64_t now_ns);

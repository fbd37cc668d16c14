// Measures how long each replica takes to show a loop's commits, on a connection of its own to
// each. It belongs to its loop. All but the first function take NULL, and then do nothing.
#pragma once

#include "agent/engine/loop_context.h"

// NULL without replicas or writes. Waits briefly for its connections; one that fails is tried
// again during the run. Its fibers join the loop's.
struct lag_prober *lag_prober_new(struct loop_context *loop);
// Call when the loop's fibers have ended.
void lag_prober_free(struct lag_prober *prober);

void lag_prober_note_commit(struct lag_prober *prober, const struct job *job, int64_t now_ns);
// Call before the recorder's second is handed over.
void lag_prober_end_second(struct lag_prober *prober);
// Whether every sampled commit was seen, or has been awaited for long enough to end the run.
bool lag_prober_is_done(const struct lag_prober *prober, int64_t now_ns);
// Records the commits that are still unseen.
void lag_prober_give_up(struct lag_prober *prober, int64_t now_ns);

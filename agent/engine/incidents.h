// Tells the controller of outages and of errors that will never clear. Any thread may call these.
// Times count from the start of the run, and `index` is that of an endpoint.
#pragma once

#include "agent/engine/outbox.h"

struct incidents;

struct incidents *incidents_new(struct outbox *outbox);
void incidents_free(struct incidents *incidents);

// A connection broke. This begins an outage, or prolongs one that is under way or has only just
// ended: loops notice one event at slightly different times.
void incidents_note_loss(struct incidents *incidents, uint32_t index, int64_t now_ns);
// Ends the endpoint's outage if the attempt began after the last loss. Outside outages it only
// reads a flag.
void incidents_note_commit(struct incidents *incidents, uint32_t index, int64_t began_ns,
                           int64_t now_ns);
// Reports the end of the outages that can no longer be prolonged: all of them for INT64_MAX.
void incidents_settle(struct incidents *incidents, int64_t now_ns);

// Only the first fault of a run is reported.
void incidents_note_fault(struct incidents *incidents, const char *message);

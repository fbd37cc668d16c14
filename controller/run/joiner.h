// Each group of clients produces journal records as if it ran alone. The joiner combines them into
// records for all groups together. It has no clock and no sockets.
#pragma once

#include "journal.pb-c.h"

// The callback `record` receives the combined records. `header` must have groups, and must outlive
// the joiner.
struct joiner *joiner_new(const Pb__Header *header,
                          void (*record)(void *context, const Pb__Record *entry), void *context);
// `joiner` may be NULL.
void joiner_free(struct joiner *joiner);

void joiner_take(struct joiner *joiner, size_t group, const Pb__Record *entry);
// Tells the joiner that the group has ended, so that later seconds do not wait for it.
void joiner_retire(struct joiner *joiner, size_t group);
// Stores an agent's latest status in one group, and returns that agent's status over all its
// groups. The result is valid until the next call.
const Pb__AgentStatus *joiner_take_status(struct joiner *joiner, size_t group,
                                          const Pb__AgentStatus *status);

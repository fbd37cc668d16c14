// Makes the records of a whole run out of those of its groups. It has no clock and no sockets.
#pragma once

#include "journal.pb-c.h"

// `record` gets the records of the whole. The header, which has groups, must outlive the joiner.
struct joiner *joiner_new(const Pb__Header *header,
                          void (*record)(void *context, const Pb__Record *entry), void *context);
// NULL is fine.
void joiner_free(struct joiner *joiner);

void joiner_take(struct joiner *joiner, size_t group, const Pb__Record *entry);
// The group has no more seconds to give.
void joiner_retire(struct joiner *joiner, size_t group);
// Notes a group's latest status of an agent, and gives that of the agent as a whole. It lasts until
// the next call.
const Pb__AgentStatus *joiner_take_status(struct joiner *joiner, size_t group,
                                          const Pb__AgentStatus *status);

// Private to the database layer: getting past an address that stays silent or turns us away.
// libpq cannot be told to move on, so it is started again with a list of the addresses that remain.
#pragma once

#include "common/base/text.h"

#include <libpq-fe.h>

// A key for the address and port that libpq is trying.
uint64_t failover_current_address(const PGconn *pg);
// Whether any connection of this process lately waited for it in vain.
bool failover_was_silent(uint64_t address);

// The addresses that one login has yet to try.
struct failover;

// Blocks, since it looks up the hosts.
struct failover *failover_new(const PQconninfoOption *options);
void failover_free(struct failover *failover); // NULL is fine

bool failover_has_others(const struct failover *failover, uint64_t address);
// Unless `for_good`, an address that was not known to be silent gets one more try, after the
// others.
void failover_note_silence(struct failover *failover, uint64_t address, bool for_good);
// The address has failed; 0 stands for all those last chosen.
void failover_note_refusal(struct failover *failover, uint64_t address);
// Adds the addresses to try next to a keyword string. False if none is left.
bool failover_choose(struct failover *failover, struct text *string);

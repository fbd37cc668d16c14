// Private to the database layer: moves a login on to the next address when one does not answer or
// refuses us. libpq cannot be told to skip to its next address, so the login is started again with
// a list of the remaining addresses.
#pragma once

#include "common/base/text.h"

#include <libpq-fe.h>

// Returns a hash that identifies the address and port that libpq is trying.
uint64_t failover_current_address(const PGconn *pg);
// Returns whether any login in this process has recently timed out on that address.
bool failover_was_silent(uint64_t address);

// The addresses that one login has yet to try.
struct failover;

// Resolves the host names, and so may block.
struct failover *failover_new(const PQconninfoOption *options);
void failover_free(struct failover *failover); // NULL is fine

bool failover_has_others(const struct failover *failover, uint64_t address);
// Notes that the address did not answer. If `for_good` is false and the address had not been silent
// before, it gets one more try after all the others.
void failover_note_silence(struct failover *failover, uint64_t address, bool for_good);
// Notes that the address refused the login. An `address` of 0 stands for all the addresses that
// failover_choose last chose.
void failover_note_refusal(struct failover *failover, uint64_t address);
// Adds the addresses to try next to a keyword string. False if none is left.
bool failover_choose(struct failover *failover, struct text *string);

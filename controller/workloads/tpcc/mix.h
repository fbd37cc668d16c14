// The text of --mix, as a deck of cards (5.2.4.2).
#pragma once

#include "common/base/error.h"
#include "common/tpcc/tpcc.h"

// Five weights in order, or named ones with the rest 0. NULL gives the standard's deck.
bool mix_parse(const char *text, uint32_t deck[TRANSACTION_TYPES], struct error *error);

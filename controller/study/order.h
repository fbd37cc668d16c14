// The order in which a study's variants run: a Williams design, which is a Latin square balanced
// for carry-over effects. Over `count` rounds, each variant runs once in each position. Each
// variant also directly follows every other equally often; with an odd `count`, that takes twice as
// many rounds.
#pragma once

#include <stddef.h>

// Returns which of `count` variants runs at position `place` in this round. Variants, rounds and
// positions all count from 0.
size_t study_variant_at(size_t count, size_t round, size_t place);

// The order in which a study's variants take turns: a Williams design. In every `count` rounds each
// variant takes each place once. Each also follows each other equally often, which for an odd count
// takes twice as many rounds.
#pragma once

#include <stddef.h>

// The variant that has this place in this round. All three count from 0.
size_t study_variant_at(size_t count, size_t round, size_t place);

// pgbench's generator (xoroshiro128**), distributions, hashes and permutation, bit for bit.
#pragma once

#include <stdint.h>

struct draw_state {
    uint64_t a, b;
};

struct draw_state draw_seeded(uint64_t seed);
uint64_t draw_bits(struct draw_state *state);
// Uniform from 0 to `last`, both included.
uint64_t draw_up_to(struct draw_state *state, uint64_t last);

// Each returns a number from 0 to count - 1. The caller must have checked the parameter's range.
uint64_t draw_exponential(struct draw_state *state, uint64_t count, double parameter);
uint64_t draw_gaussian(struct draw_state *state, uint64_t count, double parameter);
uint64_t draw_zipfian(struct draw_state *state, uint64_t count, double parameter);

uint64_t draw_hash_fnv1a(uint64_t value, uint64_t seed);
uint64_t draw_hash_murmur2(uint64_t value, uint64_t seed);
// A bijection on 0 to size - 1, for a size from 1 to INT64_MAX.
uint64_t draw_permute(uint64_t value, uint64_t size, uint64_t seed);

// SplitMix64: a seeded generator whose whole state is eight bytes.
#pragma once

#include <stdint.h>
#include <stdlib.h>

struct random {
    uint64_t state;
};

static inline uint64_t random_mix(uint64_t bits)
{
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

static inline uint64_t random_next(struct random *random)
{
    random->state += UINT64_C(0x9e3779b97f4a7c15);
    return random_mix(random->state);
}

// Continues a 64-bit hash, which starts as 0, over `length` bytes. Advisory locks' keys and stored
// procedures' labels are made with it, so its values must stay the same between releases.
static inline uint64_t random_hash_bytes(uint64_t hash, const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        hash = random_mix(hash + (unsigned char)bytes[i]);
    return hash;
}

// The generator numbered `stream` under `seed`; streams are independent of each other.
static inline struct random random_stream(uint64_t seed, uint64_t stream)
{
    struct random root = {seed};
    return (struct random){random_mix(random_next(&root) ^ random_mix(stream))};
}

// Uniform from `low` to `high`, both included; the bias is below 2^-32.
static inline uint32_t random_between(struct random *random, uint32_t low, uint32_t high)
{
    uint64_t span = (uint64_t)high - low + 1;
    return low + (uint32_t)(((unsigned __int128)random_next(random) * span) >> 64);
}

static inline double random_bits_as_fraction(uint64_t bits)
{
    return ((double)(bits >> 12) + 0.5) * 0x1p-52;
}

// Uniform between 0 and 1, both excluded.
static inline double random_fraction(struct random *random)
{
    return random_bits_as_fraction(random_next(random));
}

// Returns bits from the system's secure generator. Use it for identifiers, and for a seed if the
// user gave none.
static inline uint64_t random_unpredictable(void)
{
    uint64_t bits;
    arc4random_buf(&bits, sizeof bits);
    return bits;
}

#include "common/script/draws.h"

#include "common/base/random.h"

#include <math.h>

enum {
    PERMUTE_ROUNDS = 6
};

static uint64_t rotate_left(uint64_t bits, int places)
{
    return bits << places | bits >> (64 - places);
}

struct draw_state draw_seeded(uint64_t seed)
{
    struct random splitmix = {seed};
    uint64_t first = random_next(&splitmix);
    return (struct draw_state){first, random_next(&splitmix)};
}

uint64_t draw_bits(struct draw_state *state)
{
    uint64_t output = rotate_left(state->a * 5, 7) * 9;
    uint64_t both = state->a ^ state->b;
    state->a = rotate_left(state->a, 24) ^ both ^ (both << 16);
    state->b = rotate_left(both, 37);
    return output;
}

uint64_t draw_up_to(struct draw_state *state, uint64_t last)
{
    if (last == 0)
        return 0;
    for (;;) {
        uint64_t drawn = draw_bits(state) >> __builtin_clzll(last);
        if (drawn <= last)
            return drawn;
    }
}

// Draws a uniform number from 0 to just under 1.
static double draw_fraction(struct draw_state *state)
{
    return (double)(draw_bits(state) >> 12) * 0x1p-52;
}

// Scales a fraction to an integer from 0 to count - 1. It clamps the result, because rounding
// errors can push the fraction to 1 or beyond.
static uint64_t offset_at(double fraction, uint64_t count)
{
    double offset = (double)count * fraction;
    return offset >= (double)count ? count - 1 : offset > 0 ? (uint64_t)offset : 0;
}

uint64_t draw_exponential(struct draw_state *state, uint64_t count, double parameter)
{
    double far_end = exp(-parameter);
    double u = 1 - draw_fraction(state);
    return offset_at(-log(far_end + (1 - far_end) * u) / parameter, count);
}

// Draws by the Box-Muller transform, and draws again if the result lies outside the range.
uint64_t draw_gaussian(struct draw_state *state, uint64_t count, double parameter)
{
    for (;;) {
        double u = 1 - draw_fraction(state);
        double v = 1 - draw_fraction(state);
        double z = sqrt(-2 * log(u)) * sin(2 * M_PI * v);
        if (z >= -parameter && z < parameter)
            return offset_at((z + parameter) / (2 * parameter), count);
    }
}

// Draws by rejection sampling, as pgbench does.
uint64_t draw_zipfian(struct draw_state *state, uint64_t count, double parameter)
{
    if (count == 1)
        return 0;
    double b = pow(2, parameter - 1);
    for (;;) {
        double u = draw_fraction(state);
        double v = draw_fraction(state);
        double x = floor(pow(u, -1 / (parameter - 1)));
        if (x > (double)count)
            continue;
        double t = pow(1 + 1 / x, parameter - 1);
        if (v * x * (t - 1) / (b - 1) <= t / b)
            return (uint64_t)x > count ? count - 1 : (uint64_t)x - 1;
    }
}

uint64_t draw_hash_fnv1a(uint64_t value, uint64_t seed)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325) ^ seed;
    for (int shift = 0; shift < 64; shift += 8)
        hash = (hash ^ (value >> shift & 0xff)) * UINT64_C(0x100000001b3);
    return hash;
}

static uint64_t fold(uint64_t bits)
{
    return bits ^ bits >> 47;
}

uint64_t draw_hash_murmur2(uint64_t value, uint64_t seed)
{
    const uint64_t m = UINT64_C(0xc6a4a7935bd1e995);
    uint64_t block = fold(value * m) * m;
    return fold(fold((seed ^ (8 * m) ^ block) * m) * m);
}

// A random bijection on the numbers of `width` bits, which leaves larger ones alone.
static uint64_t scramble(struct draw_state *state, uint64_t value, int width)
{
    uint64_t mask = (UINT64_C(1) << width) - 1;
    uint64_t factor = (draw_bits(state) & mask) | 1;
    uint64_t flips = draw_bits(state) & mask;
    if (value > mask)
        return value;
    value = ((value * factor) ^ flips) & mask;
    return (value << 1 & mask) | value >> (width - 1);
}

uint64_t draw_permute(uint64_t value, uint64_t size, uint64_t seed)
{
    if (size < 2)
        return 0;
    struct draw_state state = draw_seeded(seed);
    int width = 63 - __builtin_clzll(size);
    uint64_t last = size - 1;
    value %= size;
    for (int round = 0; round < PERMUTE_ROUNDS; round++) {
        value = scramble(&state, value, width);
        value = last - scramble(&state, last - value, width);
        value = (value + draw_up_to(&state, last)) % size;
    }
    return value;
}

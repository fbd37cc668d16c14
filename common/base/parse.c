#include "common/base/parse.h"

#include "common/base/clock.h"
#include "common/base/memory.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char digits[] = "0123456789";

// Rejects a number that contains a comma, and suggests what was meant. "1,500" means 1500 in some
// countries and 1.5 in others.
static bool refuse_separator(const char *text, struct error *error)
{
    char joined[64];
    char pointed[64];
    size_t length = 0;
    size_t i = 0;
    for (; text[i] && i + 1 < sizeof joined; i++) {
        pointed[i] = (char)(text[i] == ',' ? '.' : text[i]);
        if (text[i] != ',')
            joined[length++] = text[i];
    }
    joined[length] = pointed[i] = '\0';
    const char *last_group = strrchr(text, ',') + 1;
    bool thousands = strspn(last_group, digits) == 3 && text[0] != '0';
    return error_set(error, "\"%s\" is ambiguous; did you mean %s? Write numbers without commas",
                     text, thousands ? joined : pointed);
}

static bool has_comma_in_number(const char *text)
{
    const char *comma = strchr(text, ',');
    return comma && comma > text && isdigit((unsigned char)comma[-1]) &&
           isdigit((unsigned char)comma[1]);
}

bool parse_count(const char *text, uint64_t *count, struct error *error)
{
    if (has_comma_in_number(text))
        return refuse_separator(text, error);
    if (!text[0] || text[strspn(text, digits)])
        return error_set(error, "\"%s\" is not a whole number; write digits only, such as 100",
                         text);
    errno = 0;
    *count = strtoull(text, NULL, 10);
    return errno == 0 || error_set(error, "%s is too large; write a smaller number", text);
}

bool parse_number(const char *text, double *number, struct error *error)
{
    if (has_comma_in_number(text))
        return refuse_separator(text, error);
    char *end;
    *number = strtod(text, &end);
    if (end == text || *end || text[strspn(text, "0123456789.+-eE")] || !isfinite(*number))
        return error_set(error, "\"%s\" is not a number; write one such as 2 or 0.5", text);
    return true;
}

// Returns the length of a time unit in nanoseconds, or 0 if the word is not a unit.
static int64_t unit_ns(const char *word, size_t length)
{
    static const struct {
        const char *name;
        int64_t ns;
    } units[] = {{"us", NS_PER_US},      {"ms", NS_PER_MS},      {"s", NS_PER_S},
                 {"sec", NS_PER_S},      {"m", 60 * NS_PER_S},   {"min", 60 * NS_PER_S},
                 {"h", 3600 * NS_PER_S}, {"d", 86400 * NS_PER_S}};
    for (size_t i = 0; i < ARRAY_LENGTH(units); i++) {
        if (strlen(units[i].name) == length && strncasecmp(word, units[i].name, length) == 0)
            return units[i].ns;
    }
    return 0;
}

bool parse_time(const char *text, int64_t *ns, struct error *error)
{
    if (has_comma_in_number(text))
        return refuse_separator(text, error);
    long double total_ns = 0;
    int64_t previous_unit_ns = INT64_MAX;
    const char *at = text;
    do {
        char *end;
        long double amount = strtold(at, &end);
        bool plain_number = end > at && end == at + strspn(at, "0123456789.");
        if (plain_number && at == text && !*end) {
            *ns = 0;
            return amount == 0 || error_set(error, "\"%s\" has no unit; did you mean %ss or %sm?",
                                            text, text, text);
        }
        const char *word = end + strspn(end, " ");
        size_t length = strcspn(word, "0123456789. ");
        int64_t unit = unit_ns(word, length);
        if (!plain_number || unit == 0 || unit >= previous_unit_ns)
            return error_set(
                error, "\"%s\" is not a time; write one such as 500ms, 90s, 5m or 1h30m", text);
        total_ns += amount * (long double)unit;
        previous_unit_ns = unit;
        at = word + length + strspn(word + length, " ");
    } while (*at);
    if (total_ns > 0x1p61L)
        return error_set(error, "%s is too long; write a shorter time", text);
    *ns = llroundl(total_ns);
    return true;
}

static int folded(char letter)
{
    return letter == '_' || letter == ' ' ? '-' : tolower((unsigned char)letter);
}

bool words_match(const char *typed, const char *word)
{
    for (; *typed && folded(*typed) == folded(*word); typed++)
        word++;
    return !*typed && !*word;
}

enum {
    MAX_COMPARED_BYTES = 40
};

// Returns the Damerau-Levenshtein distance (its "optimal string alignment" form): the number of
// insertions, deletions, replacements and swaps of adjacent characters. Letter case is ignored.
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    uint8_t cost[MAX_COMPARED_BYTES + 1][MAX_COMPARED_BYTES + 1] = {0};
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            int best = (int)(i + j);
            if (i > 0 && j > 0) {
                best = cost[i - 1][j - 1] + (strncasecmp(a + i - 1, b + j - 1, 1) != 0);
                best = cost[i - 1][j] < best ? cost[i - 1][j] + 1 : best;
                best = cost[i][j - 1] < best ? cost[i][j - 1] + 1 : best;
            }
            bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
            if (swapped && cost[i - 2][j - 2] < best)
                best = cost[i - 2][j - 2] + 1;
            cost[i][j] = (uint8_t)best;
        }
    }
    return cost[a_length][b_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
    size_t typed_length = strlen(suggestion->typed);
    size_t candidate_length = strlen(candidate);
    if (typed_length > MAX_COMPARED_BYTES || candidate_length > MAX_COMPARED_BYTES)
        return;
    size_t distance = edit_distance(suggestion->typed, typed_length, candidate, candidate_length);
    bool abbreviated =
        typed_length >= 3 && !strncasecmp(suggestion->typed, candidate, typed_length);
    bool close = abbreviated || distance <= (typed_length + 2) / 3;
    if (close && (!suggestion->best || distance < suggestion->best_distance)) {
        suggestion->best = candidate;
        suggestion->best_distance = distance;
    }
}

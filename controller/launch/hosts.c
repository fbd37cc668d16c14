#include "controller/launch/hosts.h"

#include "common/base/bounds.h"
#include "common/base/parse.h"
#include "common/base/text.h"
#include "common/base/text_file.h"
#include "common/wire/protocol.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
// The slash is for launchers that take names such as pod/client-1.
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS "._-/"
#define HOST_FORMS "write host, user@host:port, [IPv6]:port or n[01-04]"

static struct host *add_host(struct hosts *hosts)
{
    if (!hosts->items)
        hosts->items = arena_new(&hosts->arena, MAX_AGENTS, sizeof(struct host));
    return &hosts->items[hosts->count++];
}

static bool consists_of(const char *text, const char *characters)
{
    return *text && text[strspn(text, characters)] == '\0';
}

static bool is_ipv6(const char *text)
{
    char address[INET6_ADDRSTRLEN + 1];
    size_t length = strcspn(text, "%");
    snprintf(address, sizeof address, "%.*s", (int)length, text);
    return inet_pton(AF_INET6, address, &(struct in6_addr){0}) == 1 &&
           (!text[length] || consists_of(text + length + 1, NAME_CHARACTERS));
}

// Splits "host", "host:port", "IPv6" or "[IPv6]:port" in place, and returns the host. Returns NULL
// if the text has none of those forms.
static char *split_port(char *text, char **port)
{
    *port = NULL;
    if (is_ipv6(text))
        return text;
    bool has_brackets = text[0] == '[' && strchr(text, ']');
    char *host = text + has_brackets;
    char *rest = has_brackets ? strchr(text, ']') + 1 : strchrnul(text, ':');
    if (*rest && *rest != ':')
        return NULL;
    if (*rest)
        *port = rest + 1;
    rest[-(int)has_brackets] = '\0';
    return (has_brackets ? is_ipv6(host) : consists_of(host, NAME_CHARACTERS)) ? host : NULL;
}

static bool parse_entry(struct host *host, const char *entry, struct arena *arena,
                        struct error *error)
{
    if (strlen(entry) > MAX_NAME_BYTES)
        return error_set(error, "'%.40s...' is longer than %d bytes; " HOST_FORMS, entry,
                         MAX_NAME_BYTES);
    if (strstr(entry, "://"))
        return error_set(error, "a host is not a URL; " HOST_FORMS);
    const char *at_sign = strrchr(entry, '@');
    size_t user_bytes = at_sign ? (size_t)(at_sign - entry) + 1 : 0;
    if (memchr(entry, ':', user_bytes))
        return error_set(error, "a host takes no password; use an ssh key, and " HOST_FORMS);

    char *port;
    char *name = split_port(arena_text(arena, entry + user_bytes), &port);
    // A leading dash would be read as an option of the launcher.
    if (!name || *name == '-' || *entry == '-' || user_bytes == 1 ||
        strspn(entry, NAME_CHARACTERS "@\\$") < user_bytes)
        return error_set(error, "'%s' is not a host; " HOST_FORMS, entry);
    unsigned long number = port && consists_of(port, DIGITS) ? strtoul(port, NULL, 10) : 0;
    if (port && (number < 1 || number > UINT16_MAX))
        return error_set(error, "the port of '%s' must be from 1 to 65535", entry);

    char *destination = arena_text(arena, entry);
    memcpy(destination + user_bytes, name, strlen(name) + 1);
    char *lower_case = arena_text(arena, entry);
    for (char *at = lower_case + user_bytes; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    host->entry = arena_text(arena, entry);
    host->name = lower_case;
    host->destination = destination;
    host->port = (uint16_t)number;
    return true;
}

static const char *without_user(const char *destination)
{
    const char *at_sign = strrchr(destination, '@');
    return at_sign ? at_sign + 1 : destination;
}

static const struct host *find_twin(const struct hosts *hosts, const struct host *host)
{
    for (const struct host *other = hosts->items; other < host; other++)
        if (other->port == host->port &&
            strcasecmp(without_user(other->destination), without_user(host->destination)) == 0)
            return other;
    return NULL;
}

static struct host *add_entry(struct hosts *hosts, const char *entry, struct error *error)
{
    if (hosts->count == MAX_AGENTS) {
        error_set(error, "more than %s hosts, which is the limit", text_count(MAX_AGENTS).text);
        return NULL;
    }
    struct host *host = add_host(hosts);
    if (!parse_entry(host, entry, &hosts->arena, error))
        return NULL;
    const struct host *twin = find_twin(hosts, host);
    if (twin && twin->line)
        error_set(error,
                  "'%s' repeats line %zu; to give a host more work, give it a weight, as in "
                  "'%s 2'",
                  entry, twin->line, entry);
    else if (twin)
        error_set(error, "'%s' is there twice; one agent uses all the cores of its host", entry);
    return twin ? NULL : host;
}

// Finds the first list of ranges, such as [01-04,07]. It holds only digits, dashes and commas, so
// an IPv6 address in brackets is never mistaken for one.
static const char *find_ranges(const char *text)
{
    for (; (text = strchr(text, '[')); text++) {
        size_t length = strspn(text + 1, DIGITS "-,");
        if (length > 0 && text[1 + length] == ']')
            return text;
    }
    return NULL;
}

// Adds one host, or each host of a range in Slurm's notation, such as n[01-02,05].
static bool add_entries(struct hosts *hosts, const char *entry, struct error *error)
{
    const char *ranges = find_ranges(entry);
    if (!ranges || ranges - entry > MAX_NAME_BYTES)
        return add_entry(hosts, entry, error) != NULL;
    for (const char *at = ranges; *at != ']';) {
        int digits = (int)strspn(++at, DIGITS);
        const char *last_at = at[digits] == '-' ? at + digits + 1 : at;
        size_t last_digits = strspn(last_at, DIGITS);
        unsigned long first = strtoul(at, NULL, 10), last = strtoul(last_at, NULL, 10);
        at = last_at + last_digits;
        if (!digits || !last_digits || *at == '-' || first > last || last > UINT32_MAX)
            return error_set(error,
                             "'%.40s' is not a list of rising ranges; write them as in n[01-04,07]",
                             ranges);
        for (unsigned long number = first; number <= last; number++) {
            char *one = text_format("%.*s%0*lu%s", (int)(ranges - entry), entry, digits, number,
                                    strchr(at, ']') + 1);
            bool added = add_entries(hosts, one, error);
            free(one);
            if (!added)
                return false;
        }
    }
    return true;
}

// Does what strcspn does, but ignores separators inside a list of ranges.
static size_t span_of_word(const char *text, const char *separators)
{
    const char *at = text;
    while (*at && !strchr(separators, *at))
        at = *at == '[' && find_ranges(at) == at ? strchr(at, ']') : at + 1;
    return (size_t)(at - text);
}

// Cuts the next word off `*rest`, in place, without the quotes around it. NULL after the last.
static char *next_word(char **rest, const char *separators)
{
    char *word = *rest + strspn(*rest, separators);
    size_t length = span_of_word(word, separators);
    if (length == 0)
        return NULL;
    *rest = word + length + (word[length] != '\0');
    word[length] = '\0';
    if (length > 2 && strchr("\"'", word[0]) && word[length - 1] == word[0]) {
        word[length - 1] = '\0';
        word++;
    }
    return word;
}

bool hosts_parse_list(struct hosts *hosts, const char *list, struct error *error)
{
    char *rest = arena_text(&hosts->arena, list);
    for (const char *entry; (entry = next_word(&rest, ", \t\r\n"));)
        if (!add_entries(hosts, entry, error))
            return error_wrap(error, "--hosts");
    return hosts->count > 0 || error_set(error, "--hosts names no host; write --hosts a,b,c");
}

static bool parse_weight(char *rest, uint32_t *weight, struct error *error)
{
    const char *word = next_word(&rest, " \t=");
    if (!word)
        return true;
    if (strcasecmp(word, "weight") == 0) {
        word = next_word(&rest, " \t=");
        if (!word)
            return error_set(error, "the weight is missing; write a number, as in weight=2");
    } else if (isalpha((unsigned char)word[0])) {
        struct suggestion suggestion = {.typed = word};
        suggestion_offer(&suggestion, "weight");
        return error_set(error, "'%s' is not a weight; %s", word,
                         suggestion.best ? "did you mean weight=N?"
                                         : "a line holds one host and at most a number");
    }
    uint64_t number;
    if (!parse_count(word, &number, error))
        return error_wrap(error, "the weight");
    if (number < 1 || number > MAX_HOST_WEIGHT)
        return error_set(error,
                         "the weight must be from 1 to %s; to leave a host out, put # "
                         "before it",
                         text_count(MAX_HOST_WEIGHT).text);
    *weight = (uint32_t)number;
    word = next_word(&rest, " \t");
    return !word ||
           error_set(error, "'%s' follows the weight; a line holds one host and one number", word);
}

static bool parse_line(struct hosts *hosts, char *line, size_t number, struct error *error)
{
    text_file_plain_punctuation(line);
    line[line[0] == ';' ? 0 : strcspn(line, "#")] = '\0';
    const char *entry = next_word(&line, " \t");
    if (!entry)
        return true;
    if (entry[span_of_word(entry, ",;")])
        return error_set(error,
                         "'%.60s' has a separator; put each host on a line of its own, and "
                         "a space before its weight",
                         entry);
    size_t earlier = hosts->count;
    uint32_t weight = 0;
    if (!add_entries(hosts, entry, error) || !parse_weight(line, &weight, error))
        return false;
    for (size_t i = earlier; i < hosts->count; i++) {
        hosts->items[i].weight = weight;
        hosts->items[i].line = number;
    }
    const struct host *first = &hosts->items[0];
    return (weight == 0) == (first->weight == 0) ||
           error_set(error,
                     "'%s' has %s weight but line %zu has %s; give every host a weight, or "
                     "none to go by cores",
                     entry, weight ? "a" : "no", first->line, weight ? "none" : "one");
}

bool hosts_read_file(struct hosts *hosts, const char *path, struct error *error)
{
    char *text = text_file_read(path, error);
    if (!text)
        return false;
    char *rest = text;
    bool ok = true;
    size_t number = 1;
    for (char *line; ok && (line = text_file_next_line(&rest)); number++)
        ok = parse_line(hosts, line, number, error) || error_wrap(error, "%s:%zu", path, number);
    free(text);
    return ok &&
           (hosts->count > 0 || error_set(error, "%s names no host; write one on each line", path));
}

void hosts_name_local(struct hosts *hosts, size_t count)
{
    while (hosts->count < count) {
        struct host *host = add_host(hosts);
        host->name = arena_format(&hosts->arena, "agent-%zu", hosts->count);
    }
}

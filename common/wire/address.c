#include "common/wire/address.h"

#include "common/base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TCP_PREFIX "tcp://"
#define IPC_PREFIX "ipc://"
#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"

static bool parse_tcp(const char *url, struct wire_address *address, struct error *error)
{
    const char *host = url + strlen(TCP_PREFIX);
    const char *colon = strrchr(host, ':');
    size_t digits = colon ? strspn(colon + 1, "0123456789") : 0;
    unsigned long port = digits ? strtoul(colon + 1, NULL, 10) : 0;
    if (!digits || colon[1 + digits] || port > UINT16_MAX)
        return error_set(error, "'%s' must end in a port up to 65535, as in tcp://HOST:7400", url);

    size_t length = (size_t)(colon - host);
    const char *allowed = HOST_CHARACTERS;
    if (length > 2 && host[0] == '[' && host[length - 1] == ']') {
        host++;
        length -= 2;
        allowed = HOST_CHARACTERS ":%";
    } else if (length == 0 || (length == 1 && host[0] == '*')) {
        host = "0.0.0.0";
        length = strlen(host);
    }
    if (length >= sizeof address->host || strspn(host, allowed) < length)
        return error_set(error, "'%s' has no valid host; write IPv6 as in tcp://[::1]:7400", url);
    memcpy(address->host, host, length);
    address->is_tcp = true;
    address->port = (uint16_t)port;
    return true;
}

bool wire_address_parse(const char *url, struct wire_address *address, struct error *error)
{
    *address = (struct wire_address){0};
    if (strncmp(url, TCP_PREFIX, strlen(TCP_PREFIX)) == 0)
        return parse_tcp(url, address, error);
    if (strncmp(url, IPC_PREFIX, strlen(IPC_PREFIX)) != 0)
        return error_set(error, "'%s' is not an address; write tcp://HOST:PORT or ipc://PATH", url);
    const char *path = url + strlen(IPC_PREFIX);
    if (!*path || strlen(path) > MAX_SOCKET_PATH_BYTES)
        return error_set(error, "'%s' needs a path of 1 to %d bytes, as in ipc:///tmp/fleet.sock",
                         url, MAX_SOCKET_PATH_BYTES);
    text_copy(address->path, sizeof address->path, path);
    return true;
}

struct wire_url wire_address_url(const struct wire_address *address)
{
    struct wire_url url;
    if (!address->is_tcp)
        snprintf(url.text, sizeof url.text, IPC_PREFIX "%s", address->path);
    else if (strchr(address->host, ':'))
        snprintf(url.text, sizeof url.text, TCP_PREFIX "[%s]:%u", address->host, address->port);
    else
        snprintf(url.text, sizeof url.text, TCP_PREFIX "%s:%u", address->host, address->port);
    return url;
}

bool wire_address_is_wildcard(const struct wire_address *address)
{
    return strcmp(address->host, "0.0.0.0") == 0 || strcmp(address->host, "::") == 0;
}

bool wire_address_check_security(const struct wire_address *address, bool has_credentials,
                                 bool insecure, struct error *error)
{
    if (has_credentials && insecure)
        return error_set(error, "--credentials and --insecure exclude each other; drop one");
    if (address->is_tcp && !has_credentials && !insecure)
        return error_set(error,
                         "%s needs --credentials DIR (make them with 'orderstorm keygen DIR'), "
                         "because the link carries database passwords; --insecure goes without",
                         wire_address_url(address).text);
    return true;
}

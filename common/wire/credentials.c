#include "common/wire/credentials.h"

#include "common/base/log.h"
#include "common/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define HEADING "orderstorm credentials "
#define CERTIFICATE_END "-----END CERTIFICATE-----"
#define KEY_END "-----END EC PRIVATE KEY-----"
#define REMEDY "make new credentials with 'orderstorm keygen DIR'"

enum {
    FORMAT_VERSION = 1,
    READ_PATIENCE_MS = 60000,
};

static const char *role_name(enum role role)
{
    return role == ROLE_CONTROLLER ? "controller" : "agent";
}

char *credentials_path(const char *folder, enum role role)
{
    return text_format("%s/%s.pem", folder, role_name(role));
}

char *credentials_format(const struct credentials *credentials, enum role role)
{
    return text_format(HEADING "%d %s\n%s%s%s", FORMAT_VERSION, role_name(role),
                       credentials->authority, credentials->certificate, credentials->key);
}

static bool cut_block(const char **rest, const char *end_line, char block[PEM_BYTES])
{
    const char *start = strstr(*rest, "-----BEGIN ");
    const char *end = start ? strstr(start, end_line) : NULL;
    if (!end)
        return false;
    *rest = end + strlen(end_line);
    return snprintf(block, PEM_BYTES, "%.*s\n", (int)(*rest - start), start) < PEM_BYTES;
}

static bool parse(const char *text, enum role role, struct credentials *credentials,
                  struct error *error)
{
    if (strncmp(text, HEADING, strlen(HEADING)) != 0)
        return error_set(error, "these are not orderstorm's credentials; " REMEDY);
    char *after_version;
    long version = strtol(text + strlen(HEADING), &after_version, 10);
    if (version != FORMAT_VERSION)
        return error_set(error,
                         "the credentials have format %ld and this program reads %d; " REMEDY,
                         version, FORMAT_VERSION);
    const char *rest = after_version + strspn(after_version, " ");
    if (strncmp(rest, role_name(role), strlen(role_name(role))) != 0)
        return error_set(error, "these credentials are not for the %s; use the %s.pem of keygen",
                         role_name(role), role_name(role));
    if (!cut_block(&rest, CERTIFICATE_END, credentials->authority) ||
        !cut_block(&rest, CERTIFICATE_END, credentials->certificate) ||
        !cut_block(&rest, KEY_END, credentials->key))
        return error_set(error, "the credentials are cut short; copy them again, or " REMEDY);
    return true;
}

bool credentials_read(int fd, enum role role, struct credentials *credentials, struct error *error)
{
    char text[3 * PEM_BYTES] = "";
    size_t length = 0;
    while (length < sizeof text - 1 && !strstr(text, KEY_END)) {
        if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, READ_PATIENCE_MS) == 0)
            return error_set(error, "no credentials arrived within a minute");
        ssize_t got = read(fd, text + length, sizeof text - 1 - length);
        if (got < 0)
            return error_set(error, "cannot read the credentials: %s", strerror(errno));
        if (got == 0)
            break;
        length += (size_t)got;
    }
    return parse(text, role, credentials, error);
}

bool credentials_load(const char *folder, enum role role, struct credentials *credentials,
                      struct error *error)
{
    char *path = credentials_path(folder, role);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool ok = false;
    if (fd < 0) {
        error_set(error,
                  "cannot read %s: %s; --credentials takes the folder that "
                  "'orderstorm keygen DIR' made",
                  path, strerror(errno));
    } else {
        ok = credentials_read(fd, role, credentials, error) || error_wrap(error, "%s", path);
        struct stat status;
        if (ok && fstat(fd, &status) == 0 && (status.st_mode & S_IROTH))
            log_warning("every user can read %s; restrict it with chmod 600", path);
        close(fd);
    }
    free(path);
    return ok;
}

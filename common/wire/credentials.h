// What one end needs for mutual TLS, and the file that holds it: a line that names the format and
// the role, then in PEM the authority's certificate, the role's certificate and its key.
#pragma once

#include "common/base/error.h"

// The name in a controller's certificate. Agents accept no other name, so one agent cannot use its
// own certificate to pose as the controller.
#define CONTROLLER_CERTIFICATE_NAME "controller.orderstorm"

enum role {
    ROLE_CONTROLLER,
    ROLE_AGENT,
};

enum {
    PEM_BYTES = 4096
};

struct credentials {
    char authority[PEM_BYTES];
    char certificate[PEM_BYTES];
    char key[PEM_BYTES];
};

// The caller frees the results.
char *credentials_path(const char *folder, enum role role);
char *credentials_format(const struct credentials *credentials, enum role role);

bool credentials_load(const char *folder, enum role role, struct credentials *credentials,
                      struct error *error);
// Reads credentials from a descriptor. It stops at the end of the key, and does not wait for the
// end of the stream.
bool credentials_read(int fd, enum role role, struct credentials *credentials, struct error *error);

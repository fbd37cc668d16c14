// Creates a new certificate authority, issues TLS credentials for the controller and for the
// agents, and then discards the authority's key.
#pragma once

#include "common/wire/credentials.h"

bool authority_issue(struct credentials *controller, struct credentials *agent,
                     struct error *error);

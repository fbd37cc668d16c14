// Makes credentials for both roles under a new authority, whose key is then forgotten.
#pragma once

#include "common/wire/credentials.h"

bool authority_issue(struct credentials *controller, struct credentials *agent,
                     struct error *error);

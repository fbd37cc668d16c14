// Reports on their way to the controller. Each arrives exactly once, in the order of posting.
#pragma once

#include "link.pb-c.h"

struct outbox;

// Copies the report and returns at once. Any thread or fiber may call it.
void outbox_post(struct outbox *outbox, const Pb__Report *report);

// Runs a call that can only block, such as a name lookup, on a thread apart from the loop.
#pragma once

#include "agent/runtime/fiber.h"

// After WAIT_OK, `run` has returned and the caller owns `context` again. Otherwise the call goes on
// unattended and `discard` gets `context` when it ends, on any thread.
enum wait_status offload(void (*run)(void *context), void (*discard)(void *context), void *context,
                         int64_t deadline_ns);

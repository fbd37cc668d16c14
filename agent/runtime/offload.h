// Runs a call that can only block, such as a name lookup, on a thread apart from the loop.
#pragma once

#include "agent/runtime/fiber.h"

// Calls `run` on another thread while the calling fiber waits. After WAIT_OK, `run` has returned
// and the caller owns `context` again. After a timeout or a cancellation, `run` continues in the
// background, and when it ends `discard` is called, on any thread, to free `context`.
enum wait_status offload(void (*run)(void *context), void (*discard)(void *context), void *context,
                         int64_t deadline_ns);
// Ends the threads, and waits briefly for those whose calls were abandoned. Call it before the
// program exits: OpenSSL cleans up then, and needs the threads that have used it to be gone.
void offload_close(void);

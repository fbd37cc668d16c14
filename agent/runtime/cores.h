// Finds how many processor cores this process may use, which is how many loops it can keep busy.
#pragma once

// The cores in the affinity mask, or the cgroup's CPU quota (v1 or v2) rounded up if that is less.
// At least 1. Any thread may call it; it reads files.
unsigned cores_usable(void);

// The tightest quota on this process's cgroup and its ancestors, in cores; 0 for none. `root` is
// put before /proc and /sys, and is "" for the running system.
double cores_quota(const char *root);

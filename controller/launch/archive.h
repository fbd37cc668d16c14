// A bundle as it travels to a host: one gzip stream of its files in order, followed by their
// checksums as sha256sum lists them. The bootstrap script knows the files' names and sizes.
#pragma once

#include "common/base/text.h"
#include "controller/launch/bundle.h"

// Starts as {0}. The owner frees `message.bytes`.
struct archive {
    struct text message; // a line with the stream's size, and then the stream
    size_t gzip_bytes;
};

// Takes a few tenths of a second, on several threads.
void archive_pack(struct archive *archive, const struct bundle *bundle);

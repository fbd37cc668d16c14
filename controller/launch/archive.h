// The agent's bundle in the form in which it is uploaded to a host: one gzip stream that holds the
// files one after another, followed by their checksums in sha256sum's format. The stream has no
// names or sizes, because those are written into the bootstrap script.
#pragma once

#include "common/base/text.h"
#include "controller/launch/bundle.h"

// Starts as {0}. The owner frees `message.bytes`.
struct archive {
    struct text message; // a line with the stream's size, and then the stream
    size_t gzip_bytes;
};

// Compresses the bundle. This takes a few tenths of a second, and uses several threads.
void archive_pack(struct archive *archive, const struct bundle *bundle);

#include "controller/launch/archive.h"

#include <mbedtls/md.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <zlib.h>

enum {
    // zlib's default level, 6, takes twice as long, and its output is only 2% smaller.
    COMPRESSION_LEVEL = 4,
    GZIP_WINDOW_BITS = MAX_WBITS + 16, // zlib writes gzip's header when 16 is added
    HELPER_THREADS = 3,
    SHA256_BYTES = 32,
};

// gzip treats concatenated members as one stream, so each file can be compressed separately, in
// parallel.
struct gzip_member {
    unsigned char *bytes;
    size_t size;
    unsigned char checksum[SHA256_BYTES]; // the SHA-256 of the uncompressed file
};

struct packing {
    const struct bundle *bundle;
    struct gzip_member *members; // one for each file, and one for the checksums
    atomic_size_t next_file;
};

static void pack_member(struct gzip_member *member, void *bytes, size_t size)
{
    mbedtls_md(mbedtls_md_info_from_type(MBEDTLS_MD_SHA256), bytes, size, member->checksum);
    z_stream stream = {.next_in = bytes, .avail_in = (uInt)size};
    if (deflateInit2(&stream, COMPRESSION_LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL - 1,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        memory_check(NULL);
    stream.avail_out = (uInt)deflateBound(&stream, size);
    stream.next_out = member->bytes = memory_new(stream.avail_out, 1);
    deflate(&stream, Z_FINISH);
    member->size = stream.total_out;
    deflateEnd(&stream);
}

static void *pack_files(void *context)
{
    struct packing *packing = context;
    const struct bundle *bundle = packing->bundle;
    for (size_t i; (i = packing->next_file++) < bundle->count;)
        pack_member(&packing->members[i], bundle->files[i].bytes, bundle->files[i].size);
    return NULL;
}

static void pack_checksums(struct packing *packing)
{
    const struct bundle *bundle = packing->bundle;
    struct text list = {0};
    for (size_t i = 0; i < bundle->count; i++) {
        for (size_t at = 0; at < SHA256_BYTES; at++)
            text_add(&list, "%02x", packing->members[i].checksum[at]);
        text_add(&list, "  %s\n", bundle->files[i].name);
    }
    pack_member(&packing->members[bundle->count], list.bytes, list.length);
    free(list.bytes);
}

void archive_pack(struct archive *archive, const struct bundle *bundle)
{
    size_t count = bundle->count + 1;
    struct gzip_member *members = memory_new(count, sizeof *members);
    struct packing packing = {.bundle = bundle, .members = members};
    pthread_t helpers[HELPER_THREADS];
    size_t started = 0;
    while (started < HELPER_THREADS &&
           pthread_create(&helpers[started], NULL, pack_files, &packing) == 0)
        started++;
    pack_files(&packing);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
    pack_checksums(&packing);

    for (size_t i = 0; i < count; i++)
        archive->gzip_bytes += members[i].size;
    text_add(&archive->message, "%zu\n", archive->gzip_bytes);
    for (size_t i = 0; i < count; i++) {
        text_add_bytes(&archive->message, members[i].bytes, members[i].size);
        free(members[i].bytes);
    }
    free(members);
}

// One page served over HTTP by nng's threads, so that no client can hold up its owner. One thread
// calls these functions.
#pragma once

#include "common/base/error.h"

struct http_page;

// False unless the address is written HOST:PORT.
bool http_page_check_address(const char *address, struct error *error);

// Port 0 picks a free one. The page starts blank. `content_type` must be static.
struct http_page *http_page_open(const char *address, const char *path, const char *content_type,
                                 struct error *error);
// Returns the page's URL, with the port that is really in use. The text is valid until the page is
// closed.
const char *http_page_url(const struct http_page *page);
// Takes over `body`, which came from malloc.
void http_page_set(struct http_page *page, char *body);
// NULL is fine.
void http_page_close(struct http_page *page);

#include "common/wire/http_page.h"

#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/wire/resolver.h"

#include <arpa/inet.h>
#include <nng/nng.h>
#include <nng/supplemental/http/http.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_REQUEST_BODY_BYTES = 1024
};

// nng's HTTP handler owns this, because the handler can outlive the server while a request is being
// answered.
struct content {
    pthread_mutex_t lock;
    const char *type;
    char *body;
};

struct http_page {
    nng_http_server *server;
    struct content *content;
    char *url;
};

static void free_content(void *data)
{
    struct content *content = data;
    pthread_mutex_destroy(&content->lock);
    free(content->body);
    free(content);
}

static void answer(nng_aio *aio)
{
    struct content *content = nng_http_handler_get_data(nng_aio_get_input(aio, 1));
    nng_http_res *response = NULL;
    int failure = nng_http_res_alloc(&response);
    if (!failure)
        failure = nng_http_res_set_header(response, "Content-Type", content->type);
    if (!failure) {
        pthread_mutex_lock(&content->lock);
        failure = nng_http_res_copy_data(response, content->body, strlen(content->body));
        pthread_mutex_unlock(&content->lock);
    }
    if (!failure)
        nng_aio_set_output(aio, 0, response);
    else if (response)
        nng_http_res_free(response);
    nng_aio_finish(aio, failure);
}

static int add_handler(struct http_page *page, const char *path, const char *content_type)
{
    nng_http_handler *handler;
    int failure = nng_http_handler_alloc(&handler, path, answer);
    if (failure)
        return failure;
    page->content = memory_new(1, sizeof *page->content);
    pthread_mutex_init(&page->content->lock, NULL);
    page->content->type = content_type;
    page->content->body = text_format("\n");
    nng_http_handler_set_data(handler, page->content, free_content);
    nng_http_handler_collect_body(handler, true, MAX_REQUEST_BODY_BYTES);
    failure = nng_http_server_add_handler(page->server, handler);
    if (failure)
        nng_http_handler_free(handler);
    return failure;
}

// Returns the length of the host part, or 0 if the address does not have the form HOST:PORT.
static int host_length(const char *address)
{
    const char *colon = strrchr(address, ':');
    if (!colon || colon == address || strpbrk(address, "/@?# "))
        return 0;
    size_t digits = strspn(colon + 1, "0123456789");
    if (!digits || colon[1 + digits] || strtoul(colon + 1, NULL, 10) > UINT16_MAX)
        return 0;
    bool bracketed = address[0] == '[' && colon[-1] == ']';
    return bracketed || strchr(address, ':') == colon ? (int)(colon - address) : 0;
}

static int hold_server(struct http_page *page, const char *address)
{
    int length = host_length(address);
    char *host = text_format("%.*s", length, address);
    bool is_every_ipv6 = strcmp(resolver_listening_host(host), "::") == 0;
    char *text = text_format("http://%s%s", is_every_ipv6 ? "[::]" : host, address + length);
    free(host);
    nng_url *url;
    int failure = nng_url_parse(&url, text);
    free(text);
    if (failure)
        return failure;
    failure = nng_http_server_hold(&page->server, url);
    nng_url_free(url);
    return failure;
}

static const char *remedy(int failure)
{
    return failure == NNG_EADDRINUSE || failure == NNG_EPERM
               ? "choose another port, or 0 for any free one"
               : "name an address of this machine, such as 127.0.0.1, or 0.0.0.0 for all";
}

bool http_page_check_address(const char *address, struct error *error)
{
    return host_length(address) ||
           error_set(error,
                     "'%s' is not HOST:PORT; write 127.0.0.1:9464, [::1]:9464, or 0.0.0.0:9464 "
                     "for every interface",
                     address);
}

struct http_page *http_page_open(const char *address, const char *path, const char *content_type,
                                 struct error *error)
{
    if (!http_page_check_address(address, error))
        return NULL;
    struct http_page *page = memory_new(1, sizeof *page);
    nng_sockaddr bound = {0};
    int failure = hold_server(page, address);
    if (!failure)
        failure = add_handler(page, path, content_type);
    if (!failure)
        failure = nng_http_server_start(page->server);
    if (!failure)
        failure = nng_http_server_get_addr(page->server, &bound);
    if (failure) {
        error_set(error, "cannot listen on %s: %s; %s", address, nng_strerror(failure),
                  remedy(failure));
        http_page_close(page);
        return NULL;
    }
    uint16_t port = bound.s_family == NNG_AF_INET6 ? bound.s_in6.sa_port : bound.s_in.sa_port;
    page->url = text_format("http://%.*s:%u%s", host_length(address), address, ntohs(port), path);
    return page;
}

const char *http_page_url(const struct http_page *page)
{
    return page->url;
}

void http_page_set(struct http_page *page, char *body)
{
    pthread_mutex_lock(&page->content->lock);
    free(page->content->body);
    page->content->body = body;
    pthread_mutex_unlock(&page->content->lock);
}

void http_page_close(struct http_page *page)
{
    if (!page)
        return;
    if (page->server)
        nng_http_server_release(page->server);
    free(page->url);
    free(page);
}

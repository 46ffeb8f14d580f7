#include "remote/trust.h"

#include <curl/curl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdio.h>

void trust_init(struct trust *trust) {
    *trust = (struct trust){0};
    pthread_mutex_init(&trust->lock, NULL);
}

void trust_release(struct trust *trust) {
    X509_STORE_free(trust->store);
    pthread_mutex_destroy(&trust->lock);
}

#if CURL_AT_LEAST_VERSION(7, 84, 0) && OPENSSL_VERSION_MAJOR >= 3
static bool libcurl_uses_our_openssl(void) {
    char ours[64];
    snprintf(ours, sizeof ours, "OpenSSL/%s", OpenSSL_version(OPENSSL_VERSION_STRING));
    const char *theirs = curl_version_info(CURLVERSION_NOW)->ssl_version;
    return theirs && equals(theirs, ours);
}

// The same authorities and rules as libcurl would use.
static X509_STORE *read_store(const struct network_settings *settings, CURL *easy) {
    const char *file = settings->ca_file;
    const char *folder = settings->ca_folder;
    if (!file) {
        curl_easy_getinfo(easy, CURLINFO_CAINFO, &file);
    }
    if (!folder) {
        curl_easy_getinfo(easy, CURLINFO_CAPATH, &folder);
    }
    X509_STORE *store = file && libcurl_uses_our_openssl() ? X509_STORE_new() : NULL;
    if (store && X509_STORE_load_file(store, file) &&
        (!folder || X509_STORE_load_path(store, folder))) {
        X509_STORE_set_flags(store, X509_V_FLAG_TRUSTED_FIRST | X509_V_FLAG_PARTIAL_CHAIN);
        return store;
    }
    X509_STORE_free(store);
    ERR_clear_error();
    return NULL;
}
#else
static X509_STORE *read_store(const struct network_settings *settings, CURL *easy) {
    (void)settings;
    (void)easy;
    return NULL;
}
#endif

static CURLcode use_store(CURL *easy, void *tls, void *store) {
    (void)easy;
    SSL_CTX_set1_cert_store(tls, store);
    return CURLE_OK;
}

void trust_share(struct trust *trust, const struct network_settings *settings, void *easy) {
    pthread_mutex_lock(&trust->lock);
    if (!trust->is_read) {
        trust->store = read_store(settings, easy);
        trust->is_read = true;
    }
    pthread_mutex_unlock(&trust->lock);
    if (trust->store && curl_easy_setopt(easy, CURLOPT_SSL_CTX_FUNCTION, use_store) == CURLE_OK) {
        curl_easy_setopt(easy, CURLOPT_SSL_CTX_DATA, trust->store);
        curl_easy_setopt(easy, CURLOPT_CAINFO, NULL);
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    }
}

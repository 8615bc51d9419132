// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/fleet/http.h"

#include <errno.h>

#include "base/gzip.h"
#include "base/limits.h"
#include "base/text/escape.h"
#include "base/text/format.h"
#include "config.h"

struct error *http_check_answer(const struct http *http, bool bad)
{
	return bad ? error_remedy(error_new("the response from %s is not from ClickHouse",
					    http_name(http)),
				  ABOUT_THE_PORT) :
		     NULL;
}

#ifdef HAVE_CURL
#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <dlfcn.h>

/* Linking it, and the thirty libraries that it needs, would slow every report down. */
#define LIBRARY "libcurl.so.4"

#define CONNECT_SECONDS 10L
#define SILENT_SECONDS 300L
#define MAX_ANSWER MAX_UNPACKED
#define MAX_MESSAGE 300

/* ClickHouse's error codes. */
enum {
	NO_SUCH_COLUMN_IN_TABLE = 16,
	UNKNOWN_IDENTIFIER = 47,
	UNKNOWN_TABLE = 60,
	UNKNOWN_DATABASE = 81,
	READONLY = 164,
	UNKNOWN_USER = 192,
	WRONG_PASSWORD,
	REQUIRED_PASSWORD,
	IP_ADDRESS_NOT_ALLOWED,
	DATABASE_ACCESS_DENIED = 291,
	ACCESS_DENIED = 497,
	AUTHENTICATION_FAILED = 516,
};

struct http {
	struct {
		typeof(curl_easy_init) *init;
		typeof(curl_easy_cleanup) *cleanup;
		typeof(curl_easy_setopt) *set;
		typeof(curl_easy_perform) *perform;
		typeof(curl_easy_getinfo) *get;
	} curl;
	CURL *handle;
	struct fleet_address at;
	char failure[CURL_ERROR_SIZE];
};

static struct error *load_library(struct http *http)
{
	void *library = dlopen(LIBRARY, RTLD_LAZY);

	if (library)
		http->curl = (typeof(http->curl)){ dlsym(library, "curl_easy_init"),
						   dlsym(library, "curl_easy_cleanup"),
						   dlsym(library, "curl_easy_setopt"),
						   dlsym(library, "curl_easy_perform"),
						   dlsym(library, "curl_easy_getinfo") };
	if (http->curl.init && http->curl.cleanup && http->curl.set && http->curl.perform &&
	    http->curl.get)
		http->handle = http->curl.init();
	return http->handle ?
		       NULL :
		       error_remedy(error_new("cannot reach a server, because %s cannot be loaded",
					      LIBRARY),
				    "Install libcurl.");
}

static size_t receive(const char *data, size_t size _unused_, size_t count, void *answer)
{
	if (((buffer *)answer)->len + count > MAX_ANSWER)
		return 0;
	buffer_append(answer, data, count);
	return count;
}

#define set(http, option, value) (http)->curl.set((http)->handle, CURLOPT_##option, value)

DEFINE_CLEANUP(struct http, http_destroy)

struct error *http_create(const char *url, const struct fleet_options *options, struct notes *notes,
			  struct http **ret)
{
	_cleanup_(http_destroyp) struct http *http = new0(struct http);

	TRY(fleet_address_init(&http->at, url, options, notes));
	if (options->ca_file && access(options->ca_file, R_OK) < 0)
		return error_errno("--ca-file %s", options->ca_file);
	TRY(load_library(http));
	set(http, ERRORBUFFER, http->failure);
	set(http, WRITEFUNCTION, receive);
	set(http, USERAGENT, PACKAGE "/" PACKAGE_VERSION);
	set(http, NOSIGNAL, 1L);
	set(http, CONNECTTIMEOUT, CONNECT_SECONDS);
	set(http, LOW_SPEED_LIMIT, 1L);
	set(http, LOW_SPEED_TIME, SILENT_SECONDS);
	set(http, SSL_VERIFYPEER, 1L);
	set(http, SSL_VERIFYHOST, 2L);
	if (options->ca_file)
		set(http, CAINFO, options->ca_file);
	if (http->at.user || http->at.password) {
		set(http, USERNAME, http->at.user ?: "default");
		set(http, PASSWORD, http->at.password ?: "");
	}
	*ret = take(http);
	return NULL;
}

void http_destroy(struct http *http)
{
	if (!http)
		return;
	if (http->handle)
		http->curl.cleanup(http->handle);
	fleet_address_deinit(&http->at);
	free(http);
}

const char *http_name(const struct http *http)
{
	return http->at.name;
}

static struct error *may_pass(struct error *err)
{
	err->errnum = EAGAIN;
	return err;
}

static struct error *unreachable(const struct http *http, CURLcode result)
{
	/* Without how long it took, so that the same failure reads the same. */
	const char *took = strstr(http->failure, " after ");
	struct error *err = error_new("cannot reach %s: %.*s%s", http->at.name,
				      (int)(took ? took - http->failure : CURL_ERROR_SIZE),
				      http->failure, took ? strchr(took, ':') ?: "" : "");

	switch (result) {
	case CURLE_PEER_FAILED_VERIFICATION:
	case CURLE_SSL_CACERT_BADFILE:
		return error_remedy(
			err,
			"If your own CA signed its certificate, pass the CA's certificate with --ca-file.");
	case CURLE_URL_MALFORMAT:
		return error_remedy(err, "Write it as http://HOST:8123.");
	case CURLE_WRITE_ERROR:
		error_destroy(err);
		return error_remedy(error_new("the response from %s is over %s", http->at.name,
					      format_size(MAX_ANSWER).text),
				    "Narrow the query, for example with time: or host:.");
	default:
		return may_pass(error_remedy(
			err, "Check that ClickHouse runs there, and that this is its HTTP port."));
	}
}

/* Anything may answer at a URL, and may say back what it was sent. */
static char *server_message(const struct http *http, buffer *answer)
{
	char *text = buffer_string(answer);
	size_t secret = strlen(http->at.password ?: "");

	for (char *s = text; secret && (s = strstr(s, http->at.password)); s += secret)
		memset(s, '*', secret);
	return starts_with(text, "Code: ") ? xstrndup(text, MIN(strcspn(text, "\n"), MAX_MESSAGE)) :
					     NULL;
}

static struct error *refused(const struct http *http, long status, buffer *answer)
{
	_cleanup_free_ char *message = server_message(http, answer);
	long code = message ? strtol(message + strlen("Code: "), NULL, 10) : 0;

	if (status == 401 || (code >= UNKNOWN_USER && code <= IP_ADDRESS_NOT_ALLOWED) ||
	    code == AUTHENTICATION_FAILED)
		return error_remedy(error_new("%s does not accept the credentials", http->at.name),
				    ABOUT_CREDENTIALS);
	if (code == UNKNOWN_TABLE || code == UNKNOWN_DATABASE)
		return error_remedy(
			error_new("%s lacks ovprof's tables in the database %s", http->at.name,
				  http->at.database),
			"After an upgrade, follow CHANGELOG.md. Otherwise create them with: ovprof push --schema node | clickhouse-client --multiquery");
	if (!message && status < 500)
		return error_remedy(error_new("%s answers with HTTP status %ld", http->at.name,
					      status),
				    ABOUT_THE_PORT);
	if (!message)
		return may_pass(
			error_new("%s answers with HTTP status %ld", http->at.name, status));
	struct error *err = error_new("%s says: %s", http->at.name, message);

	if (code == NO_SUCH_COLUMN_IN_TABLE || code == UNKNOWN_IDENTIFIER)
		return error_remedy(
			err,
			"If an older ovprof created the tables, add the columns: CHANGELOG.md has the statement.");
	if (code == READONLY || code == ACCESS_DENIED || code == DATABASE_ACCESS_DENIED)
		return error_remedy(err, "Use the credentials of a user who has that permission.");
	return may_pass(err);
}

static void put_parameter(buffer *url, const char *name, const char *value)
{
	buffer_printf(url, "&%s=", name);
	buffer_put_url_part(url, value);
}

/* Without wait_end_of_query, a failure could come in the middle of an answer with status 200. */
static void begin_url(const struct http *http, buffer *ret)
{
	buffer_printf(ret, "%s?wait_end_of_query=1", http->at.base);
	put_parameter(ret, "database", http->at.database);
}

static struct error *post(struct http *http, buffer *url, struct cursor body,
			  struct curl_slist *headers, buffer *ret)
{
	long status = 0;

	ret->len = 0;
	*http->failure = '\0';
	set(http, URL, buffer_string(url));
	set(http, HTTPHEADER, headers);
	set(http, POSTFIELDSIZE_LARGE, (curl_off_t)body.size);
	set(http, POSTFIELDS, body.data);
	set(http, WRITEDATA, ret);
	CURLcode result = http->curl.perform(http->handle);

	if (result != CURLE_OK)
		return unreachable(http, result);
	http->curl.get(http->handle, CURLINFO_RESPONSE_CODE, &status);
	return status == 200 ? NULL : refused(http, status, ret);
}

struct error *http_select(struct http *http, const char *statement, buffer *ret)
{
	struct curl_slist at_once = { "Expect:", NULL };
	_cleanup_vec_ buffer url = {};

	begin_url(http, &url);
	set(http, FRESH_CONNECT, 0L);
	return post(http, &url, cursor_over(statement, strlen(statement)), &at_once, ret);
}

struct error *http_insert(struct http *http, const char *statement, const buffer *rows)
{
	struct curl_slist at_once = { "Expect:", NULL };
	struct curl_slist packed = { "Content-Encoding: gzip", &at_once };
	_cleanup_vec_ buffer url = {}, body = {}, answer = {};

	begin_url(http, &url);
	put_parameter(&url, "insert_distributed_sync", "1");
	put_parameter(&url, "query", statement);
	/* libcurl repeats a request whose old connection breaks, and that could double its rows. */
	set(http, FRESH_CONNECT, 1L);
	pack_gzip(buffer_cursor(rows), &body);
	TRY(post(http, &url, buffer_cursor(&body), &packed, &answer));
	/* A proxy may answer in the server's place, with a page. */
	return http_check_answer(http, answer.len);
}
#else
static struct error *not_built(void)
{
	return error_remedy(
		error_new("cannot reach a server, because this ovprof was built without libcurl"),
		"Install libcurl4-openssl-dev, and build it again.");
}

struct error *http_create(const char *url _unused_, const struct fleet_options *options _unused_,
			  struct notes *notes _unused_, struct http **ret _unused_)
{
	return not_built();
}

void http_destroy(struct http *http _unused_)
{
}

const char *http_name(const struct http *http _unused_)
{
	return "";
}

struct error *http_select(struct http *http _unused_, const char *statement _unused_,
			  buffer *ret _unused_)
{
	return not_built();
}

struct error *http_insert(struct http *http _unused_, const char *statement _unused_,
			  const buffer *rows _unused_)
{
	return not_built();
}
#endif

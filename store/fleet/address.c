// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/fleet/address.h"

#include <ctype.h>

#include "base/os/file.h"
#include "base/text/split.h"
#include "base/text/typed_file.h"

#define ASCII_SPACES " \t\r\n"

const struct option_spec fleet_option_specs[] = {
	{ "credentials", 0, OPTION_STRING, offsetof(struct fleet_options, credentials), "FILE",
	  "a file with USER:PASSWORD for a URL, in place\nof $CLICKHOUSE_USER and $CLICKHOUSE_PASSWORD" },
	{ "ca-file", 0, OPTION_STRING, offsetof(struct fleet_options, ca_file), "FILE",
	  "the certificates to trust for a URL" },
	{},
};

bool is_url(const char *input)
{
	return strstr(input, "://") && access(input, F_OK) < 0;
}

static bool begins(const char *url, const char *start)
{
	return strncasecmp(url, start, strlen(start)) == 0;
}

static bool is_identifier(const char *s)
{
	size_t len = 0;

	while (isalnum((uint8_t)s[len]) || s[len] == '_')
		len++;
	return len && !s[len];
}

static struct error *parse_url(struct fleet_address *address, const char *url)
{
	_cleanup_free_ char *copy = xstrdup(url);
	char *query = text_trim(copy), *base = strsep(&query, "?");
	const char *database = query ? starts_with(query, "database=") : DEFAULT_DATABASE;

	if (!database || !is_identifier(database) || strpbrk(base, "@#"))
		return error_remedy(
			error_usage(
				"a URL takes no credentials, and no parameter but ?database=NAME"),
			ABOUT_CREDENTIALS);
	if (!begins(base, "http://") && !begins(base, "https://"))
		return error_remedy(error_usage("%s is not an HTTP URL", base), ABOUT_THE_PORT);
	address->name = xasprintf("%s%s%s", base, query ? "?" : "", query ?: "");
	address->base = xasprintf("%s%s", base, ends_with(base, "/") ? "" : "/");
	address->database = xstrdup(database);
	return NULL;
}

/* Removes ASCII white space only, because any other byte may be part of a password. */
static char *trim_ascii(char *s)
{
	s += strspn(s, ASCII_SPACES);
	for (size_t len = strlen(s); len && strchr(ASCII_SPACES, s[len - 1]);)
		s[--len] = '\0';
	return s;
}

/* The path is never shown, because the user may have given the password itself by mistake. */
static struct error *read_credentials(struct fleet_address *address, const char *path)
{
	_cleanup_vec_ buffer text = {};

	if (!path) {
		address->user = xstrdup(getenv("CLICKHOUSE_USER"));
		address->password = xstrdup(getenv("CLICKHOUSE_PASSWORD"));
		return NULL;
	}
	_cleanup_error_ struct error *err = read_file(path, MIB, &text);

	if (!err && strlen(buffer_string(&text)) < text.len)
		return error_remedy(error_new("the --credentials file is not UTF-8 text"),
				    SAVE_AS_UTF8);
	char *password = trim_ascii(buffer_string(&text)), *user = text_field(&password, ":");

	if (err || !password || strpbrk(user, "\r\n") || strpbrk(password, "\r\n"))
		return error_remedy(error_new("cannot use the file of --credentials: %s",
					      err && err->errnum ? strerror(err->errnum) :
								   "it holds no credentials"),
				    "Pass a file with one line: USER:PASSWORD");
	address->user = xstrdup(user);
	address->password = xstrdup(trim_ascii(password));
	return NULL;
}

static bool is_private(const char *base)
{
	return begins(base, "https://") || begins(base, "http://localhost:") ||
	       begins(base, "http://127.0.0.1:") || begins(base, "http://[::1]:");
}

struct error *fleet_address_init(struct fleet_address *address, const char *url,
				 const struct fleet_options *options, struct notes *notes)
{
	TRY(parse_url(address, url));
	TRY(read_credentials(address, options->credentials));
	if (address->password && *address->password && !is_private(address->base))
		note(notes, "the password goes to %s unencrypted; https:// would protect it",
		     address->name);
	return NULL;
}

void fleet_address_deinit(struct fleet_address *address)
{
	free(address->name);
	free(address->base);
	free(address->database);
	free(address->user);
	free(address->password);
}

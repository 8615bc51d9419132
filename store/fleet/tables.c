// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/fleet/tables.h"

struct column {
	const char *name, *type;
};

#define TEXT "String"
#define NUMBER "Int64"
#define COUNT "UInt64"

static const struct column samples[] = {
	[FLEET_HOST] = { "host", TEXT },
	[FLEET_LABELS] = { "label", TEXT },
	[FLEET_SESSION] = { "session", TEXT },
	[FLEET_EVENT] = { "event", TEXT },
	[FLEET_PERIOD] = { "period", NUMBER },
	[FLEET_UNIT_MASK] = { "unit_mask", NUMBER },
	[FLEET_HOSTED] = { "hosted", NUMBER },
	[FLEET_DOMAIN] = { "domain", TEXT },
	[FLEET_DOMAIN_ID] = { "domain_id", NUMBER },
	[FLEET_VCPU] = { "vcpu", NUMBER },
	[FLEET_MODE] = { "mode", TEXT },
	[FLEET_CGROUP] = { "cgroup", TEXT },
	[FLEET_PROCESS] = { "process", TEXT },
	[FLEET_PID] = { "pid", NUMBER },
	[FLEET_THREAD] = { "thread", TEXT },
	[FLEET_TID] = { "tid", NUMBER },
	[FLEET_CPU] = { "cpu", NUMBER },
	[FLEET_IMAGE] = { "image", TEXT },
	[FLEET_SYMBOL] = { "symbol", TEXT },
	[FLEET_UNNAMED] = { "unnamed", TEXT },
	[FLEET_STACK_STATE] = { "stack_state", TEXT },
	[FLEET_EXIT] = { "exit", TEXT },
	[FLEET_STATE] = { "state", TEXT },
	[FLEET_COMMAND] = { "command", TEXT },
	{ "stack_images", "Array(String)" },
	{ "stack_symbols", "Array(String)" },
	{ "stack_inlined", "Array(UInt8)" },
	{ "time", "DateTime" },
	{ "samples", COUNT },
	{ "weight", COUNT },
	{ "squares", "Float64" },
	{ "push", COUNT },
	{},
};

static const struct column parts[] = {
	{ "recording", TEXT },	  { "run", NUMBER },	     { "segment", NUMBER },
	{ "minute", "DateTime" }, { "version", COUNT },	     { "push", COUNT },
	{ "host", TEXT },	  { "session", TEXT },	     { "first_time", NUMBER },
	{ "last_time", NUMBER },  { "samples", COUNT },	     { "lost", COUNT },
	{ "throttled", COUNT },	  { "throttled_ns", COUNT }, { "map_losses", COUNT },
	{ "frozen", COUNT },	  { "frozen_ns", COUNT },    {},
};

static const struct column runs[] = {
	{ "recording", TEXT }, { "run", NUMBER },   { "id", NUMBER },
	{ "host", TEXT },      { "session", TEXT }, { "start_time", NUMBER },
	{ "end_time", COUNT }, { "state", COUNT },  {},
};

static const struct column events[] = {
	{ "host", TEXT },	{ "session", TEXT },	 { "name", TEXT },
	{ "encoding", TEXT },	{ "unit", TEXT },	 { "period", COUNT },
	{ "frequency", COUNT }, { "unit_mask", NUMBER }, {},
};

static const struct column domains[] = { { "name", TEXT }, { "kind", TEXT }, {} };
static const struct column images[] = {
	{ "path", TEXT }, { "kind", TEXT }, { "build_id", TEXT }, {}
};

static const struct table {
	const char *name;
	const struct column *columns;
	const char *engine; /* or NULL for a set, in which equal rows are one */
	const char *shard_by;
} tables[FLEET_TABLE_COUNT] = {
	[FLEET_EVENTS] = { "events", events, NULL, "cityHash64(host)" },
	[FLEET_DOMAINS] = { "domains", domains, NULL, "cityHash64(name)" },
	[FLEET_IMAGES] = { "images", images, NULL, "cityHash64(path)" },
	[FLEET_RUNS] = { "runs", runs,
			 "ReplacingMergeTree(end_time)\n"
			 "ORDER BY (recording, run, id, host, session, start_time, state)",
			 "cityHash64(recording)" },
	[FLEET_SAMPLES] = { "samples", samples,
			    "MergeTree() PARTITION BY toMonday(time)\n"
			    "ORDER BY (toStartOfMinute(time), host, event, process, image, symbol)",
			    "push" },
	[FLEET_PARTS] = { "parts", parts,
			  "MergeTree() PARTITION BY toMonday(minute) ORDER BY last_time", "push" },
};

const char *fleet_key_name(enum fleet_key key)
{
	return samples[key].name;
}

bool fleet_key_is_text(enum fleet_key key)
{
	return streq(samples[key].type, TEXT);
}

static void put_names(const struct table *table, buffer *ret)
{
	for (const struct column *column = table->columns; column->name; column++)
		buffer_printf(ret, "%s%s", column->name, column[1].name ? ", " : "");
}

void fleet_table_target(enum fleet_table table, buffer *ret)
{
	buffer_printf(ret, "%s (", tables[table].name);
	put_names(&tables[table], ret);
	buffer_puts(ret, ")");
}

void fleet_table_source(enum fleet_table table, buffer *ret)
{
	put_names(&tables[table], ret);
	buffer_printf(ret, " FROM %s", tables[table].name);
}

static void print_table(const struct table *table, const char *database, bool sharded, FILE *out)
{
	const char *name = table->name;
	_cleanup_vec_ buffer names = {};

	fprintf(out, "\nCREATE TABLE IF NOT EXISTS %s.%s%s (\n", database, name,
		sharded ? "_local" : "");
	for (const struct column *column = table->columns; column->name; column++)
		fprintf(out, "    %s %s%s\n", column->name, column->type,
			column[1].name ? "," : "");
	put_names(table, &names);
	if (table->engine)
		fprintf(out, ") ENGINE = %s;\n", table->engine);
	else
		fprintf(out, ") ENGINE = ReplacingMergeTree() ORDER BY (%s);\n",
			buffer_string(&names));
	if (sharded)
		fprintf(out,
			"CREATE TABLE IF NOT EXISTS %s.%s AS %s.%s_local\n"
			"ENGINE = Distributed(ovprof, %s, %s_local, %s);\n",
			database, name, database, name, database, name, table->shard_by);
}

struct error *fleet_print_schema(const char *kind, const char *database, FILE *out)
{
	bool sharded = strcaseeq(kind, "cluster");

	if (!sharded && !strcaseeq(kind, "node"))
		return error_usage("--schema takes node or cluster, not '%s'", kind);
	if (sharded)
		fputs("-- For every server of the cluster that <remote_servers> calls ovprof.\n",
		      out);
	fprintf(out, "CREATE DATABASE IF NOT EXISTS %s;\n", database);
	array_for_each(table, tables)
		print_table(table, database, sharded, out);
	return NULL;
}

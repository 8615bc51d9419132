// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/schema.h"

const char schema_tables[] =
	"CREATE TABLE recording (uuid TEXT NOT NULL, writer TEXT NOT NULL);\n"
	"CREATE TABLE sessions (id INTEGER PRIMARY KEY, name TEXT NOT NULL);\n"
	"CREATE TABLE runs (\n"
	"  id INTEGER PRIMARY KEY, session INTEGER NOT NULL REFERENCES sessions,\n"
	"  source TEXT NOT NULL, target TEXT, host TEXT, boot_id TEXT, arch TEXT, kernel TEXT,\n"
	"  start_time INTEGER NOT NULL, start_clock INTEGER NOT NULL, end_time INTEGER NOT NULL,\n"
	"  complete INTEGER NOT NULL, machine_uuid TEXT, repeated INTEGER);\n"
	"CREATE TABLE notes (run INTEGER NOT NULL REFERENCES runs, text TEXT NOT NULL);\n"
	"CREATE TABLE events (\n"
	"  id INTEGER PRIMARY KEY, run INTEGER NOT NULL REFERENCES runs, name TEXT NOT NULL,\n"
	"  encoding TEXT, unit TEXT, period INTEGER, frequency INTEGER, unit_mask INTEGER,\n"
	"  pmu TEXT, scale REAL);\n"
	"CREATE TABLE domains (\n"
	"  id INTEGER PRIMARY KEY, name TEXT NOT NULL, kind TEXT NOT NULL, number INTEGER,\n"
	"  generation INTEGER NOT NULL, uuid TEXT);\n"
	"CREATE INDEX domains_by_name ON domains (name);\n"
	"CREATE TABLE images (\n"
	"  id INTEGER PRIMARY KEY, path TEXT NOT NULL, kind TEXT NOT NULL, build_id TEXT,\n"
	"  checksum TEXT, anchor TEXT, anchor_address INTEGER, symbol_file TEXT, problem TEXT,\n"
	"  domain INTEGER REFERENCES domains);\n"
	"CREATE INDEX images_by_path ON images (path, domain);\n"
	"CREATE TABLE functions (\n"
	"  id INTEGER PRIMARY KEY, image INTEGER NOT NULL REFERENCES images, name TEXT,\n"
	"  start INTEGER NOT NULL, size INTEGER NOT NULL, unnamed TEXT, code INTEGER);\n"
	"CREATE INDEX functions_by_image ON functions (image);\n"
	"CREATE TABLE segments (\n"
	"  id INTEGER PRIMARY KEY AUTOINCREMENT, run INTEGER NOT NULL REFERENCES runs,\n"
	"  sealed INTEGER NOT NULL, totals_chunk INTEGER NOT NULL);\n"
	"CREATE TABLE processes (\n"
	"  id INTEGER PRIMARY KEY, segment INTEGER NOT NULL REFERENCES segments,\n"
	"  domain INTEGER NOT NULL REFERENCES domains, pid INTEGER, generation INTEGER NOT NULL,\n"
	"  name TEXT, ppid INTEGER, command TEXT);\n"
	"CREATE INDEX processes_by_segment ON processes (segment);\n"
	"CREATE TABLE chunks (\n"
	"  id INTEGER PRIMARY KEY, segment INTEGER NOT NULL REFERENCES segments,\n"
	"  first_time INTEGER NOT NULL, last_time INTEGER NOT NULL, samples INTEGER NOT NULL,\n"
	"  time_unit INTEGER NOT NULL, dictionary BLOB NOT NULL, data BLOB NOT NULL);\n"
	"CREATE INDEX chunks_by_segment ON chunks (segment, id, first_time, last_time, samples);\n"
	"CREATE TABLE totals (\n"
	"  segment INTEGER NOT NULL REFERENCES segments, row INTEGER NOT NULL,\n"
	"  event INTEGER NOT NULL REFERENCES events, domain INTEGER NOT NULL REFERENCES domains,\n"
	"  mode TEXT, process TEXT, function INTEGER NOT NULL REFERENCES functions,\n"
	"  samples INTEGER NOT NULL, weight INTEGER NOT NULL, cpus TEXT NOT NULL,\n"
	"  PRIMARY KEY (segment, row)) WITHOUT ROWID;\n"
	"CREATE TABLE losses (\n"
	"  run INTEGER NOT NULL REFERENCES runs, kind TEXT NOT NULL,\n"
	"  event INTEGER REFERENCES events, cpu INTEGER, count INTEGER NOT NULL,\n"
	"  duration INTEGER NOT NULL, first_time INTEGER NOT NULL, last_time INTEGER NOT NULL);\n"
	"CREATE TABLE counts (\n"
	"  event INTEGER NOT NULL REFERENCES events, cpu INTEGER, value INTEGER NOT NULL,\n"
	"  enabled INTEGER NOT NULL, running INTEGER NOT NULL,\n"
	"  first_time INTEGER NOT NULL, last_time INTEGER NOT NULL);\n";

#define HOTSPOT_KEYS                                                                             \
	"  SELECT s.name AS session, e.name AS event, d.name AS domain, t.process AS process,\n" \
	"    i.path AS image, f.name AS symbol,\n"

#define HOTSPOT_JOINS                                                                   \
	"  FROM totals t JOIN events e ON e.id = t.event JOIN runs r ON r.id = e.run\n" \
	"    JOIN sessions s ON s.id = r.session JOIN domains d ON d.id = t.domain\n"   \
	"    JOIN functions f ON f.id = t.function JOIN images i ON i.id = f.image\n"

const char schema_views[] =
	"CREATE VIEW hotspots AS\n" HOTSPOT_KEYS
	"    sum(t.samples) AS samples, sum(t.weight) AS weight\n" HOTSPOT_JOINS
	"  GROUP BY 1, 2, 3, 4, 5, 6;\n"
	"CREATE VIEW hotspots_by_cpu AS\n" HOTSPOT_KEYS
	"    json_extract(c.value, '$[0]') AS cpu, sum(json_extract(c.value, '$[1]')) AS samples,\n"
	"    sum(json_extract(c.value, '$[2]')) AS weight\n" HOTSPOT_JOINS
	"    JOIN json_each(t.cpus) c\n"
	"  GROUP BY 1, 2, 3, 4, 5, 6, 7;\n";

const char schema_deleted_segments[] =
	"CREATE TABLE IF NOT EXISTS deleted_segments (\n"
	"  id INTEGER PRIMARY KEY, clock_offset INTEGER NOT NULL, host TEXT, session TEXT NOT NULL,\n"
	"  first_time INTEGER NOT NULL, last_time INTEGER NOT NULL, samples INTEGER NOT NULL)";

const char schema_origins[] =
	"CREATE TABLE IF NOT EXISTS origins (\n"
	"  run INTEGER NOT NULL REFERENCES runs, segment INTEGER, original INTEGER NOT NULL,\n"
	"  recording TEXT, shift INTEGER, supersedes INTEGER)";

const char schema_cpu_times[] =
	"CREATE TABLE IF NOT EXISTS cpu_times (\n"
	"  run INTEGER PRIMARY KEY REFERENCES runs, total INTEGER NOT NULL, idle INTEGER NOT NULL,\n"
	"  irq INTEGER NOT NULL, softirq INTEGER NOT NULL, own INTEGER NOT NULL)";

const char schema_code[] =
	"CREATE TABLE IF NOT EXISTS code (\n"
	"  id INTEGER PRIMARY KEY, hash INTEGER NOT NULL, machine INTEGER NOT NULL,\n"
	"  bytes BLOB NOT NULL, lines BLOB NOT NULL);\n"
	"CREATE INDEX IF NOT EXISTS code_by_hash ON code (hash)";

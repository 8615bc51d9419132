// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/importer.h"

#include "daemon/import.h"

struct imports {
	struct importer importer;
	struct notes *notes;
	VEC(struct {
		char *path;
		struct store_writer *store;
	}) done;
};

static struct error *open_import(struct importer *importer, const char *path,
				 const struct symbol_options *symbols, struct recording **ret)
{
	struct imports *imports = container_of(importer, struct imports, importer);
	struct record_status status;
	struct store_writer *store = NULL;

	vec_for_each(import, &imports->done) {
		if (streq(import->path, path))
			return store_read_back(import->store, ret);
	}
	if (streq(path, "-") && isatty(STDIN_FILENO))
		return error_remedy(error_usage("-i - reads perf's output from a pipe"),
				    "For example: perf record -o - COMMAND | ovprof report -i -");
	struct error *err =
		import_to_memory(&(struct import_options){ .input = path, .symbols = *symbols },
				 &status, &store);

	vec_for_each(line, &status.notes.lines)
		note(imports->notes, "%s", *line);
	notes_deinit(&status.notes);
	TRY(err);
	vec_push(&imports->done, { xstrdup(path), store });
	return store_read_back(store, ret);
}

struct importer *importer_create(struct notes *notes)
{
	struct imports *imports = new0(struct imports);

	*imports = (struct imports){ .importer.open = open_import, .notes = notes };
	return &imports->importer;
}

void importer_destroy(struct importer *importer)
{
	struct imports *imports = container_of(importer, struct imports, importer);

	vec_for_each(import, &imports->done) {
		free(import->path);
		store_writer_destroy(import->store);
	}
	vec_deinit(&imports->done);
	free(imports);
}

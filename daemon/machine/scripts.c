// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/machine/scripts.h"

#define MAX_MEMORY (128 * MIB)
/* An entry, and its share of a function and an image. */
#define CODE_OVERHEAD 512
/* A sample can come a whole period after the description, and then be parked. */
#define KEPT_FOR (INT64_C(3) << SCRIPT_PERIOD_BITS)
/* Less than this of forgotten code is not worth replacing the images for. */
#define TOLERATED_WASTE (16 * MIB)

/* The functions of an image. Places point to them, so each is kept once and never moves. */
struct script_file {
	struct generated_code generated;
	struct string_pool names;
	HASH_TABLE(struct {
		struct {
			uint32_t name, first_line, nr_lines;
		} key;
		const struct symbol *symbol;
	}) functions;
};

static void script_file_destroy(struct generated_code *generated)
{
	struct script_file *file = container_of(generated, struct script_file, generated);

	string_pool_deinit(&file->names);
	hash_deinit(&file->functions);
	free(file);
}

static struct script_file *file_of(const struct image *image)
{
	return container_of(image->generated, struct script_file, generated);
}

static struct image *image_of(struct scripts *scripts, const char *path)
{
	struct image **image = &hash_get(&scripts->files, hash_bytes(path, strlen(path), 0))->image;

	if (*image && streq((*image)->identity->path, path))
		return *image;
	struct script_file *file = new0(struct script_file);

	file->generated.destroy = script_file_destroy;
	image_put(*image);
	*image = image_create(identity_create(IMAGE_SCRIPT, path));
	(*image)->generated = &file->generated;
	return *image;
}

/* Sets the image and the function of @code. */
static void place_code(struct scripts *scripts, struct known_code *code, const char *path,
		       struct symbol function)
{
	code->image = image_get(image_of(scripts, path));
	struct script_file *file = file_of(code->image);
	uint32_t name = string_pool_id(&file->names, function.name);
	const struct symbol **known =
		&hash_get(&file->functions, { name, function.start, function.size })->symbol;

	function.name = string_pool_get(&file->names, name);
	if (!*known)
		*known = arena_copy(&file->names.arena, &function, sizeof(function));
	code->function = *known;
}

static size_t memory_of(const struct known_code *code)
{
	return CODE_OVERHEAD + strlen(code->function->name) + strlen(code->image->identity->path) +
	       code->lines.cap * sizeof(*code->lines.items);
}

void scripts_add(struct scripts *scripts, struct cursor description, int64_t time)
{
	struct known_code *known = hash_find(&scripts->codes, python_code_id(description));
	_cleanup_(script_code_deinit) struct script_code code = {};

	if (known) {
		known->described_at = time;
		return;
	}
	if (scripts->memory > MAX_MEMORY || !python_code_decode(description, &code))
		return;
	known = hash_get(&scripts->codes, python_code_id(description));
	*known = (struct known_code){ known->key, .lines = code.lines, .described_at = time };
	place_code(scripts, known, *code.file ? code.file : "<unnamed>",
		   (struct symbol){ code.first_line, code.last_line - code.first_line + 1,
				    .name = code.name });
	code.lines = (line_ranges){};
	scripts->memory += memory_of(known);
}

bool scripts_find(const struct scripts *scripts, struct script_frame frame, struct place *ret)
{
	const struct known_code *code = hash_find(&scripts->codes, frame.code);

	if (!code)
		return false;
	size_t range = vec_rank(&code->lines, end, frame.position);

	*ret = (struct place){ code->image,
			       frame.position < 0      ? code->function->start :
			       range < code->lines.len ? code->lines.items[range].line :
							 0,
			       .symbol = code->function };
	return true;
}

static void release_code(struct known_code *code)
{
	image_put(code->image);
	vec_deinit(&code->lines);
}

static void release_files(struct scripts *scripts)
{
	vec_for_each(file, &scripts->files)
		image_put(file->image);
	hash_deinit(&scripts->files);
}

/* An image never frees a function, so the code that is still known moves to new images. */
static void replace_images(struct scripts *scripts)
{
	release_files(scripts);
	vec_for_each(code, &scripts->codes) {
		_cleanup_(image_putp) struct image *old = code->image;

		place_code(scripts, code, old->identity->path, *code->function);
	}
	scripts->waste = 0;
}

void scripts_trim(struct scripts *scripts, int64_t time)
{
	for (size_t i = scripts->codes.len; i-- > 0;) {
		struct known_code *code = &scripts->codes.items[i];

		if (time - code->described_at < KEPT_FOR)
			continue;
		scripts->memory -= memory_of(code);
		scripts->waste += memory_of(code);
		release_code(code);
		hash_remove(&scripts->codes, code);
	}
	if (scripts->waste > MAX(scripts->memory, TOLERATED_WASTE))
		replace_images(scripts);
	for (size_t i = scripts->files.len; i-- > 0;) {
		if (scripts->files.items[i].image->references > 1)
			continue;
		image_put(scripts->files.items[i].image);
		hash_remove(&scripts->files, &scripts->files.items[i]);
	}
}

void scripts_deinit(struct scripts *scripts)
{
	vec_for_each(code, &scripts->codes)
		release_code(code);
	hash_deinit(&scripts->codes);
	release_files(scripts);
}

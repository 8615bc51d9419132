// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/introspect/btf.h"

#include "config.h"

#ifdef HAVE_BPF

#include <bpf/btf.h>
#include <bpf/libbpf.h>

/* Types can refer to each other in a circle, so a lookup visits at most this many members. */
#define MAX_STEPS 20000
#define MAX_NESTING 16

struct error *btf_from_bytes(struct cursor bytes, struct btf **ret)
{
	libbpf_set_print(NULL);
	*ret = btf__new(bytes.data, bytes.size);
	return *ret ? NULL : error_damaged("its kernel's BTF is damaged");
}

struct error *btf_of_host(const char *module, struct btf **kernel_ret, struct btf **module_ret)
{
	_cleanup_free_ char *path = xasprintf("/sys/kernel/btf/%s", module);

	libbpf_set_print(NULL);
	*kernel_ret = btf__parse_raw("/sys/kernel/btf/vmlinux");
	if (!*kernel_ret)
		return error_new("its kernel has no BTF (CONFIG_DEBUG_INFO_BTF)");
	*module_ret = btf__parse_raw_split(path, *kernel_ret);
	return NULL;
}

void btf_destroy(struct btf *btf)
{
	btf__free(btf);
}

static const char *name_at(const struct btf *btf, uint32_t offset)
{
	return btf__name_by_offset(btf, offset) ?: "";
}

/* Without typedefs and qualifiers. Returns NULL if there is no such type. */
static const struct btf_type *plain_type(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(btf, id);

	for (int i = 0; type && (btf_is_typedef(type) || btf_is_mod(type)); i++)
		type = i < MAX_NESTING ? btf__type_by_id(btf, type->type) : NULL;
	return type;
}

static const struct btf_type *find_type(const struct btf *btf, unsigned int kind, const char *name)
{
	for (uint32_t id = 1; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);

		if (btf_kind(type) == kind && streq(name_at(btf, type->name_off), name))
			return type;
	}
	return NULL;
}

struct lookup {
	const struct btf *btf;
	unsigned int steps;
	struct btf_field field;
};

/* Returns the member's type, and adds its offset to the field's. It looks into nameless members
 * too. */
static const struct btf_type *find_member(struct lookup *l, const struct btf_type *type,
					  const char *name, int depth)
{
	if (!type || !btf_is_composite(type) || depth == MAX_NESTING)
		return NULL;
	for (int i = 0; i < btf_vlen(type) && ++l->steps < MAX_STEPS; i++) {
		const char *own = name_at(l->btf, btf_members(type)[i].name_off);
		const struct btf_type *member = plain_type(l->btf, btf_members(type)[i].type);

		if (!*own)
			member = find_member(l, member, name, depth + 1);
		else if (streq(own, name))
			l->field.bits = btf_member_bitfield_size(type, i);
		else
			continue;
		if (member) {
			l->field.bit_offset += btf_member_bit_offset(type, i);
			return member;
		}
	}
	return NULL;
}

static struct btf_field field_at(const struct btf *btf, char *path)
{
	const struct btf_type *type = find_type(btf, BTF_KIND_STRUCT, strsep(&path, "."));
	struct lookup l = { btf, .field.exists = true };

	while (type && path)
		type = find_member(&l, type, strsep(&path, "."), 0);
	if (!type)
		return (struct btf_field){};
	l.field.offset = l.field.bit_offset / 8;
	l.field.size = btf_is_composite(type) || btf_is_int(type) ? type->size : 0;
	return l.field;
}

struct btf_field btf_field(const struct btf *btf, const char *paths)
{
	_cleanup_free_ char *copy = xstrdup(paths);
	struct btf_field field = {};

	for (char *rest = copy; rest && !field.exists;)
		field = field_at(btf, strsep(&rest, " "));
	return field;
}

int64_t btf_enumerator(const struct btf *btf, const char *type, const char *suffix)
{
	const struct btf_type *found = find_type(btf, BTF_KIND_ENUM, type);

	for (int i = 0; found && i < btf_vlen(found); i++) {
		if (ends_with(name_at(btf, btf_enum(found)[i].name_off), suffix))
			return btf_enum(found)[i].val;
	}
	return -1;
}

#else

struct error *btf_from_bytes(struct cursor bytes _unused_, struct btf **ret _unused_)
{
	return error_new("this ovprof was built without libbpf, which reads its kernel's BTF");
}

struct error *btf_of_host(const char *module _unused_, struct btf **kernel_ret,
			  struct btf **module_ret _unused_)
{
	return btf_from_bytes((struct cursor){}, kernel_ret);
}

void btf_destroy(struct btf *btf _unused_)
{
}

struct btf_field btf_field(const struct btf *btf _unused_, const char *paths _unused_)
{
	return (struct btf_field){};
}

int64_t btf_enumerator(const struct btf *btf _unused_, const char *type _unused_,
		       const char *suffix _unused_)
{
	return -1;
}

#endif

struct error *btf_find_offsets(const struct btf *btf, const struct btf_offset *list, void *ret)
{
	for (; list->paths; list++) {
		struct btf_field field = btf_field(btf, list->paths);

		if (!field.exists)
			return error_new("its kernel's BTF has no field %.*s",
					 (int)strcspn(list->paths, " "), list->paths);
		memcpy((char *)ret + list->position, &field.offset, sizeof(field.offset));
	}
	return NULL;
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/write/provisional.h"

void provisional_deinit(struct provisional_functions *functions)
{
	hash_deinit(&functions->by_serial);
	hash_deinit(&functions->ids);
}

uint32_t function_row_write(struct sql *sql, uint32_t id, uint32_t image,
			    const struct function_info *f)
{
	uint32_t added = sql_run(
		sql,
		id ? "UPDATE functions SET (name, start, size, unnamed, code) = (?2, ?3, ?4, ?5, ?6)"
		     " WHERE id = ?1" :
		     "INSERT INTO functions VALUES (NULL, ?, ?, ?, ?, ?, ?)",
		SQL_VALUES(SQL_INT(id ?: image), SQL_TEXT(f->name), SQL_INT(f->start),
			   SQL_INT(f->size), SQL_TEXT(unnamed_names[f->unnamed]),
			   SQL_INT_IF(f->code, f->code)));

	return id ?: added;
}

uint32_t provisional_set(struct provisional_functions *functions, struct sql *sql, uint64_t serial,
			 uint32_t image, const struct function_info *function)
{
	if (!image && !hash_find(&functions->by_serial, serial))
		return 0;
	uint32_t *id = &hash_get(&functions->by_serial, serial)->id;

	*id = function_row_write(sql, *id, image, function);
	return hash_get(&functions->ids, *id)->key;
}

void provisional_forget_deleted(struct provisional_functions *functions, struct sql *sql)
{
	for (size_t i = functions->by_serial.len; i-- > 0;) {
		typeof(functions->by_serial.items) function = &functions->by_serial.items[i];

		if (sql_value_of(sql, "SELECT 1 FROM functions WHERE id = ?",
				 SQL_VALUES(SQL_INT(function->id))))
			continue;
		hash_remove(&functions->ids, hash_get(&functions->ids, function->id));
		hash_remove(&functions->by_serial, function);
	}
}

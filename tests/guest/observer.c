// SPDX-License-Identifier: GPL-2.0-or-later
#include "tests/guest/observer.h"

#include <unistd.h>

#include "daemon/images/symbols.h"
#include "daemon/introspect/paused.h"
#include "daemon/pipeline/parking.h"
#include "daemon/sources/stack_pieces.h"
#include "daemon/stacks/stack_builder.h"

#define DOMAIN 1
#define MAX_WAITS 8

struct observer {
	struct guest_access access;
	struct model *model;
	struct ovprof_stack_limits limits;
	struct guest_plan plan;
	uint64_t per_cpu;
	bool is_searching; /* so the next open is not a survey's */
	int nr_surveys;

	struct notes notes;
	struct loader *loader;
	struct machine *host;
	struct domains domains;
	struct stack_builder builder;
	VEC(struct taken {
		uint64_t address;
		int64_t time;
		buffer pieces;
	}) ring,
		late;
	buffer text, last_image;
};

static bool read_nothing(struct guest_ram *ram _unused_, uint64_t address _unused_,
			 void *data _unused_, size_t len _unused_)
{
	return false;
}

static struct guest_ram *open_ram(struct guest_access *access, uint64_t vm _unused_,
				  int32_t number _unused_)
{
	struct observer *o = container_of(access, struct observer, access);
	struct guest_ram *ram = model_open(o->model);

	if (!o->is_searching && o->nr_surveys++ < o->model->options.blind_surveys)
		ram->read = read_nothing;
	o->is_searching = false;
	return ram;
}

static bool find_page_table(struct guest_access *access, uint64_t vm _unused_,
			    struct page_table *ret)
{
	struct observer *o = container_of(access, struct observer, access);

	*ret = (struct page_table){ o->model->page_table, o->model->options.five_levels ? 5 : 4 };
	o->is_searching = true;
	return true;
}

static void follow(struct guest_access *access, uint64_t vm _unused_, const struct guest_plan *plan,
		   const guest_cpus *cpus)
{
	struct observer *o = container_of(access, struct observer, access);

	o->plan = plan && cpus->len ? *plan : (struct guest_plan){};
	o->per_cpu = o->plan.boot ? cpus->items->per_cpu : 0;
}

struct observer *observer_create(struct model *model, struct finder *finder, bool with_stacks)
{
	struct observer *o = new0(struct observer);
	const struct origin origin = { ORIGIN_IMPORTED, SEES_KERNEL, .arch = &arch_x86_64,
				       .guests = &o->access };

	o->access = (struct guest_access){ open_ram, find_page_table, follow };
	o->model = model;
	o->limits = with_stacks ? (struct ovprof_stack_limits){ 64 * KIB, 64 * KIB } : o->limits;
	if (failed(loader_create(finder, true, &o->loader)			   ?:
			   machine_create(&origin, o->loader, &o->notes, &o->host) ?:
			   domains_init(&o->domains, o->host, true)))
		abort();
	domains_apply(&o->domains, &(struct domain_record){ DOMAIN_OF_XEN, DOMAIN, "model" });
	/* The first sample starts the first survey. */
	observer_sample(o);
	observer_drain(o);
	return o;
}

void observer_destroy(struct observer *o)
{
	observer_drain(o);
	stack_builder_deinit(&o->builder);
	domains_deinit(&o->domains);
	machine_put(o->host);
	loader_destroy(o->loader);
	notes_deinit(&o->notes);
	vec_deinit(&o->ring);
	vec_deinit(&o->late);
	vec_deinit(&o->text);
	vec_deinit(&o->last_image);
	free(o);
}

void observer_sample(struct observer *o)
{
	struct taken *taken =
		vec_push(&o->ring, { o->model->registers.values[GUEST_IP], monotonic_now() });
	struct guest_ram *ram = model_open(o->model);

	if (o->plan.boot)
		guest_copy_paused(ram, &o->plan, o->per_cpu, &o->model->registers, o->limits,
				  &taken->pieces);
	ram->close(ram);
}

void observer_delay_last(struct observer *o)
{
	vec_push(&o->late, o->ring.items[--o->ring.len]);
}

static struct parked_sample *park(struct observer *o, const struct taken *taken)
{
	_cleanup_(stack_pieces_deinit) struct stack_pieces pieces = {};
	struct sample_record sample = { .guest = true,
					.has_vcpu = true,
					.domain = DOMAIN,
					.mode = MODE_USER,
					.address = taken->address };

	/* As the thread that runs a vCPU has. */
	sample.kernel_chain =
		cursor_native(&taken->address, o->limits.size ? sizeof(taken->address) : 0);
	stack_pieces_add_all(&pieces, buffer_cursor(&taken->pieces));
	stack_pieces_take_guest(&pieces, &sample);
	struct attribution attribution = domains_attribute(&o->domains, &sample, taken->time);

	return parked_sample_create(&sample, &attribution, &(struct context_facts){});
}

static const char *name_of(struct observer *o, const struct place *place)
{
	struct image *image = place->image;
	uint64_t address = place->address - image->identity->bias;

	image->symbols = image->symbols ?: image_symbols_load(o->loader, image->identity);
	while (image_symbols_wait(o->loader, image->symbols, NS_PER_S) != JOB_HAS_RUN)
		;
	elf_offset_to_address(&image->symbols->segments, place->address, &address);
	const struct symbol *symbol = symtab_find(image->symbols->symtab, address);

	return symbol && symbol->name ? symbol->name : "?";
}

static void describe(struct observer *o, struct parked_sample *parked)
{
	const struct site *site = &parked->attribution.site;
	enum stack_end end = STACK_TRUNCATED;

	for (int i = 0; i < MAX_WAITS && (!i || o->builder.awaited); i++) {
		domains_hurry(&o->domains);
		attribution_complete(&parked->attribution, &parked->sample);
		end = stack_builder_build(&o->builder, site, &parked->sample);
	}
	buffer_printf(&o->text, "%s%d %s:", o->text.len ? "\n" : "", site->process->pid,
		      site->process->name);
	for (size_t i = 0; i < o->builder.depth; i++)
		buffer_printf(&o->text, " %s", name_of(o, &o->builder.places[i]));
	buffer_printf(&o->text, " %s", stack_end_names[end]);
	o->last_image.len = 0;
	buffer_puts(&o->last_image, o->builder.places->image->identity->path);
}

const char *observer_drain(struct observer *o)
{
	_cleanup_vec_ parked_samples parked = {};

	vec_for_each(taken, &o->ring) {
		vec_push(&parked, park(o, taken));
		vec_deinit(&taken->pieces);
	}
	o->ring.len = o->text.len = 0;
	vec_for_each(taken, &o->late)
		vec_push(&o->ring, *taken);
	o->late.len = 0;
	vec_for_each(sample, &parked) {
		describe(o, *sample);
		parked_sample_destroy(*sample);
	}
	buffer_string(&o->last_image);
	return buffer_string(&o->text);
}

void observer_idle(struct observer *o)
{
	usleep(10000);
	domains_tidy(&o->domains, monotonic_now());
}

void observer_finish(struct observer *o)
{
	domains_finish(&o->domains);
}

const char *observer_last_image(const struct observer *o)
{
	return o->last_image.items;
}

const struct notes *observer_notes(const struct observer *o)
{
	return &o->notes;
}

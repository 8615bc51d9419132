// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/counting.h"

#include "base/os/file.h"
#include "daemon/output.h"
#include "daemon/run/run_loop.h"

struct counting {
	const struct count_options *options;
	struct scope_options scope;
	struct run_loop loop;
	struct counter_set *set;
	VEC(struct event_info) infos;
	struct store_writer *store;
	uint64_t number; /* of the run, from 1 */
	int64_t wall_offset, read_at;
};

static bool has_cpu(const struct counting *c, int32_t cpu)
{
	return c->set->nr_cpus ? (size_t)cpu < c->set->nr_cpus :
				 cpu_set_has(&c->loop.scope.cpus, cpu);
}

static struct error *report(struct counting *c, bool is_last, count_fn *fn, void *data)
{
	_cleanup_vec_ count_list cells = {}, counts = {};
	size_t nr_events = c->infos.len;

	vec_reserve(&cells, nr_events);
	vec_extend_to(&cells, (c->options->per_cpu ? MAX_CPUS : 1) * nr_events);
	TRY(c->set->read(c->set, &cells));
	int64_t begin = c->loop.begin, now = MAX(monotonic_now(), begin);

	for (size_t i = 0; i < cells.len; i++) {
		struct count count = cells.items[i];

		count.event = (int32_t)(i % nr_events);
		count.cpu = c->options->per_cpu ? (int32_t)(i / nr_events) : UNKNOWN;
		if (c->options->per_cpu && !has_cpu(c, count.cpu))
			continue;
		count.first_time = c->read_at - begin;
		count.last_time = c->set->duration ?: now - begin;
		vec_push(&counts, count);
		count.first_time += begin + c->wall_offset;
		count.last_time += begin + c->wall_offset;
		if (c->store)
			store_add_count(c->store, &count);
	}
	c->read_at = now;
	TRY(fn(&(struct count_results){ c->infos.items, nr_events, counts.items, counts.len,
					c->set->regions && !is_last ? &(region_counts){} :
								      c->set->regions,
					run_loop_is_whole(&c->loop) },
	       data));
	return c->store ? store_commit(c->store, now + c->wall_offset) : NULL;
}

static struct error *prepare_store(struct counting *c)
{
	if (c->number == 1)
		TRY(create_recording(c->options->output, &c->store));
	c->wall_offset = wall_now() - monotonic_now();
	struct run_info run =
		live_run_info("count", c->set->description, c->set->arch, c->wall_offset);

	run.repeated = c->options->repeat;
	begin_run_of_events(c->store, &run, &c->set->events);
	TRY(store_commit(c->store, run.start_time));
	return c->number == 1 ? store_prepare_to_publish(c->store) : NULL;
}

static struct error *count_until_over(struct counting *c, count_fn *fn, void *data)
{
	struct run_loop *loop = &c->loop;
	struct counter_set *set = c->set;
	int64_t next = c->options->interval ? loop->begin + c->options->interval : INT64_MAX / 2;

	for (bool enabled = !c->scope.delay; !loop->over && !set->duration;) {
		if (!enabled && monotonic_now() >= loop->begin) {
			TRY(set->enable(set, true));
			enabled = true;
		}
		run_loop_wait(loop, NULL,
			      set->tend ? MIN(next, monotonic_now() + COUNTER_TEND_INTERVAL) :
					  next);
		if (loop->over)
			break;
		if (set->tend && enabled)
			TRY(set->tend(set));
		if (monotonic_now() < next)
			continue;
		TRY(report(c, false, fn, data));
		while (next <= c->read_at)
			next += c->options->interval;
	}
	return set->enable(set, false);
}

static struct error *run(struct counting *c, count_fn *fn, void *data, struct notes *notes)
{
	if (!c->scope.delay)
		TRY(c->set->enable(c->set, true));
	TRY(run_loop_start(&c->loop));
	c->read_at = c->loop.begin;
	if (c->store && c->number == 1)
		TRY(store_publish(c->store));
	struct error *err = count_until_over(c, fn, data);

	if (c->store && !err && (!c->options->repeat || run_loop_is_whole(&c->loop)))
		store_end_run(c->store);
	/* What was counted before a failure is still worth having. */
	err = error_first(err, report(c, true, fn, data));
	if (c->set->remark)
		c->set->remark(c->set, notes);
	return err;
}

static struct error *prepare(struct counting *c, const char *const *command, struct notes *notes)
{
	const struct count_options *options = c->options;
	bool on_board;

	TRY(board_options_check(&options->board, &on_board));
	c->scope = options->scope;
	c->scope.all |= on_board && !scope_options_name_tasks(&c->scope);
	TRY(run_loop_check_repeat(&c->scope, command, options->repeat));
	TRY(run_loop_init(&c->loop, &c->scope, command));
	struct counter_set *set = NULL;
	struct error *err = (on_board ? board_counting_open :
					perf_counting_open)(options, &c->loop.scope, notes, &set);

	c->set = set;
	TRY(err);
	vec_for_each(event, &c->set->events) {
		event->period = event->frequency = 0;
		vec_push(&c->infos, event_to_info(event));
	}
	return NULL;
}

static struct error *count_run(struct counting *c, const char *const *command, count_fn *fn,
			       void *data, struct notes *notes, int *status_ret)
{
	struct error *err = prepare(c, command, notes) ?:
				    fn(&(struct count_results){ .events = c->infos.items,
								.nr_events = c->infos.len },
				       data);

	if (!err && c->options->output)
		err = prepare_store(c);
	err = err ?: run(c, fn, data, notes);
	if (err)
		notes_deinit(notes);
	if (c->set)
		c->set->close(c->set);
	if (c->loop.options && c->loop.command.link < 0)
		*status_ret = run_loop_finish(&c->loop, notes);
	return err;
}

struct error *count_events(const struct count_options *options, const char *const *command,
			   count_fn *fn, void *data, struct notes *notes, int *status_ret)
{
	_cleanup_(store_writer_destroyp) struct store_writer *store = NULL;

	for (uint64_t number = 1;; number++) {
		struct counting c = { .options = options,
				      .loop = RUN_LOOP_UNUSED,
				      .store = store,
				      .number = number };
		struct error *err = count_run(&c, command, fn, data, notes, status_ret);
		bool again = !err && run_loop_repeats(&c.loop, number, options->repeat, notes);

		store = c.store;
		run_loop_deinit(&c.loop);
		vec_deinit(&c.infos);
		if (!again)
			return err;
	}
}

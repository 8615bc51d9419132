// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/pipeline/contexts.h"

void contexts_init(struct contexts *contexts, struct domains *domains)
{
	*contexts = (struct contexts){ .domains = domains, .epoch = 1 };
}

struct sample_context *contexts_look_up(struct contexts *contexts,
					const struct sample_record *sample, int64_t time)
{
	uint64_t changes = domains_changes(contexts->domains);
	struct attribution attribution = domains_attribute(contexts->domains, sample, time);
	struct sample_context *context = sample_may_be_foreign(sample) || attribution.vcpu_probe ?
						 &contexts->other :
						 contexts_slot(contexts, sample);

	if (changes != domains_changes(contexts->domains))
		contexts_invalidate(contexts);
	*context = (struct sample_context){
		contexts->epoch,
		sample->cgroup,
		sample->pid,
		sample->tid,
		sample->mode,
		sample->state,
		NO_CONTEXT,
		attribution,
		{ { [DETAIL_EXIT] = sample->exit, [DETAIL_STATE] = state_names[sample->state] } }
	};
	return context;
}

void context_facts_update_command(struct context_facts *facts, const struct site *site)
{
	facts->process.command = arguments_text(site->process->arguments, site->time);
	facts->key.has_command = facts->process.command != NULL;
}

struct context_facts context_facts_of(const struct sample_context *context)
{
	const struct attribution *a = &context->attribution;
	const struct process *process = a->site.process;
	const struct thread *thread = hash_find(&a->site.machine->tasks.threads, a->tid);
	struct context_facts facts = {
		.key = { context->cgroup, thread->serial, process->name_version, a->mode, false,
			 a->vcpu, a->site.machine->serial, a->domain->serial, context->details },
		.domain = &a->domain->domain,
		.process = { process->pid, process->ppid, process->generation,
			     *process->name ? process->name : NULL, NULL },
		.tid = a->tid,
		.thread = *thread->name ? thread->name : NULL,
		.cgroup = cgroups_path(&a->host->cgroups, context->cgroup),
	};

	context_facts_update_command(&facts, &a->site);
	return facts;
}

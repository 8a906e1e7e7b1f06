/* What the agent does as the process and its threads begin, fork, exec and end. */
#include "agent/lifecycle.h"

#include <link.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/single_threaded.h>

#include "agent/apart.h"
#include "agent/booths.h"
#include "agent/cpu_time.h"
#include "agent/environment.h"
#include "agent/hooks.h"
#include "agent/labels.h"
#include "agent/lock.h"
#include "agent/sandbox.h"
#include "agent/scribe.h"
#include "agent/signals.h"
#include "agent/state.h"
#include "agent/threads.h"
#include "base/scoped.h"
#include "elf/go_table.h"

#define CALLS_TO_JOIN \
	(CALLS_SAMPLE | CALLS_NAME | CALLS_READ | CALLS_CONTROL | CALLS_MEMORY | CALLS_PROCESS)
#define CALLS_ON_OWN (CALLS_TO_JOIN | CALLS_WRITER)

struct agent agent;
static THREAD_LOCAL bool is_locked_for_fork;

static struct {
	struct agent_lock lock;
	bool has_fork_handlers;
	struct settings *settings; /* NULL under a recorder */
	struct scribe *scribe;
	bool is_paused, has_lost_first_thread, is_first_thread_watched;
} life = { .lock.mutex = PTHREAD_MUTEX_INITIALIZER };

static void take_signals(void)
{
	signals_take(QUIET_SIGNAL);
	if (agent.plan.attr.sigtrap)
		signals_take(SIGTRAP);
}

/* The channel is open, and no thread is enlisted. */
static void begin_sampling(bool is_paused, bool is_forked)
{
	char name[16] = "";

	agent.pid = getpid();
	channel_join(&agent.channel, may_call(CALLS_PROCESS));
	agent.channel.sends_no_signals = !may_call(CALLS_SIGNAL);
	modules_start_afresh();
	labels_start_afresh();
	if (may_call(CALLS_NAME))
		prctl(PR_GET_NAME, name);
	else
		strncpy(name, program_invocation_short_name, sizeof(name) - 1);
	announce_name(agent.pid, name, !life.settings);
	threads_set_armed(!is_paused);
	uint64_t accounted = cpu_time_begin_process(name, is_forked);

	threads_enlist_own(life.settings ? FROM_NOW : accounted);
	hooks_watch_own_end();
	life.is_first_thread_watched = threads_own_tid() == agent.pid;
}

static struct tacho_error *begin_on_own(void)
{
	if (!may_call(CALLS_ON_OWN))
		return error_advise(
			error_new(EPERM, "the program's seccomp filter forbids writing a profile"),
			"use `tacho record`");
	TRY(channel_create(&agent.channel, &agent.plan, false));
	struct tacho_error *error = scribe_start(life.settings, life.is_paused, &life.scribe);

	if (error) {
		channel_close(&agent.channel);
		return error;
	}
	channel_set_paused(&agent.channel, life.is_paused);
	begin_sampling(life.is_paused, false);
	scribe_begin(life.scribe);
	return NULL;
}

static struct tacho_error *end_on_own(bool is_final, const struct notices *notices)
{
	life.is_paused = agent.channel.header->is_paused;
	/* A process that only forks to exec is to leave no file. */
	if (channel_has_samples(&agent.channel))
		threads_settle_all();
	threads_dismiss_all();
	bool is_stuck = false;
	struct tacho_error *error = scribe_stop(take(life.scribe), is_final, notices, &is_stuck);

	if (!is_stuck)
		channel_close(&agent.channel);
	return error;
}

/* Consumes an error that there is no caller for. */
static void complain(struct tacho_error *error)
{
	if (may_call(CALLS_ON_OWN))
		settings_complain(life.settings, error);
	else
		tacho_error_free(error);
}

static void look_for_filter(__attribute__((unused)) void *context)
{
	sandbox_look_for_unseen_filter();
}

/* Under a filter that forbids this much, the child is left alone. */
static void before_fork(void)
{
	signal_stack_run(CALLS_MEMORY, look_for_filter, NULL);
	if (!(is_locked_for_fork = may_call(CALLS_CONTROL | CALLS_MEMORY)))
		return;
	agent_lock(&life.lock);
	threads_before_fork();
}

static void after_fork_in_parent(void)
{
	if (!is_locked_for_fork)
		return;
	threads_after_fork(false);
	agent_unlock(&life.lock);
}

/* The child has neither our events nor our threads, and what those were doing is abandoned. */
static void begin_in_child(__attribute__((unused)) void *context)
{
	threads_after_fork(true);
	booths_reclaim();
	take_signals();
	life.has_lost_first_thread = false;
	if (agent.pid && life.settings) {
		life.is_paused = scribe_is_paused(take(life.scribe));
		agent.pid = 0;
		complain(begin_on_own());
	} else if (agent.pid) {
		begin_sampling(false, true);
	}
}

static void after_fork_in_child(void)
{
	if (!is_locked_for_fork)
		return;
	signal_stack_after_fork();
	signal_stack_run(0, begin_in_child, NULL);
	agent_unlock(&life.lock);
}

/* Its runtime takes the thread pointer, which our handler needs, and then the signals. */
static bool is_go_without_cgo(void)
{
	struct elf_image program;

	elf_view_loaded(&program, (const void *)getauxval(AT_PHDR), getauxval(AT_PHNUM),
			_r_debug.r_map->l_addr, 0);
	for (const Elf64_Dyn *entry = _r_debug.r_map->l_ld; entry && entry->d_tag != DT_NULL;
	     entry++)
		if (entry->d_tag == DT_NEEDED)
			return false;
	return go_has_marked_loaded(&program);
}

static struct tacho_error *settle_in(void)
{
	if (is_go_without_cgo())
		return error_advise(
			error_new(ENOTSUP, "a Go program without cgo needs the kernel engine"),
			"use that, or build it with cgo");
	TRY(booths_prepare());
	if (!life.has_fork_handlers &&
	    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child))
		return error_no_memory();
	life.has_fork_handlers = true;
	/* Unless we hear of every change of its handler, SIGTRAP could kill the program. */
	bool hears_all = hooks_install();

	if (agent.plan.attr.sigtrap && !(hears_all && signals_is_sigtrap_free()))
		agent_plan_avoid_sigtrap(&agent.plan);
	take_signals();
	return NULL;
}

void lifecycle_join(const char *channel_path)
{
	if (!may_call(CALLS_TO_JOIN) || !channel_attach(&agent.channel, channel_path))
		return;
	agent.plan = agent.channel.header->plan;
	struct tacho_error *error = settle_in();

	if (error) {
		channel_miss_thread(&agent.channel, tacho_error_message(error));
		tacho_error_free(error);
		return;
	}
	environment_offer_agent();
	signals_unblock_here(0);
	begin_sampling(false, false);
	/* A library that was set up before this one may have started some. */
	if (!__libc_single_threaded)
		threads_survey();
}

static struct tacho_error *start(struct settings **settings)
{
	if (agent.pid)
		return error_advise(
			error_new(EBUSY, "the agent is sampling already"),
			life.settings
				? "stop it first"
				: "the program runs under `tacho record`, which keeps the samples");
	/* Once the hooks are there, they keep count. */
	if (!life.has_fork_handlers && !allowed_here().filters) {
		allowed_set_everywhere(agent_calls_try_out());
		allowed_set_here(allowed_everywhere());
	}
	TRY(agent_plan_make(&(*settings)->options, &agent.plan));
	TRY(settle_in());
	settings_free(life.settings);
	life.settings = take(*settings);
	life.is_paused = life.settings->options.delay;
	return begin_on_own();
}

struct tacho_error *lifecycle_start(struct settings *settings)
{
	agent_lock(&life.lock);
	struct tacho_error *error = start(&settings);

	agent_unlock(&life.lock);
	settings_free(settings);
	if (!error)
		signals_unblock_here(signals_believed_blocked());
	return error;
}

static struct tacho_error *check_on_own(void)
{
	if (agent_is_sampling_here() && life.scribe)
		return NULL;
	return error_advise(
		error_new(ESRCH, "the agent has not been started"),
		agent.pid ? "the program runs under `tacho record`: steer that with --control"
			  : "call tacho_agent_start() first");
}

struct tacho_error *lifecycle_pause(bool is_paused)
{
	agent_lock(&life.lock);
	struct tacho_error *error = check_on_own();

	if (!error)
		scribe_pause(life.scribe, is_paused);
	agent_unlock(&life.lock);
	return error;
}

struct tacho_error *lifecycle_dump(const char *path, const struct notices *notices)
{
	agent_lock(&life.lock);
	struct tacho_error *error = check_on_own() ?: scribe_dump(life.scribe, path, notices);

	agent_unlock(&life.lock);
	return error;
}

struct tacho_error *lifecycle_stop(const struct notices *notices)
{
	agent_lock(&life.lock);
	struct tacho_error *error = check_on_own() ?: end_on_own(true, notices);

	agent_unlock(&life.lock);
	return error;
}

void lifecycle_thread_begins(void)
{
	if (agent_is_sampling_here())
		threads_enlist_own(0);
}

static void end_quietly(bool is_final)
{
	if (life.scribe && may_call(CALLS_MEMORY))
		complain(end_on_own(is_final,
				    may_call(CALLS_ON_OWN) ? life.settings->last_words : NULL));
}

static void look_at_first_thread(__attribute__((unused)) void *context)
{
	life.has_lost_first_thread = thread_status_read(agent.pid).state == 'Z';
}

/* The program's last thread must be the very last, for the C library to end the process from it. */
static void end_thread(__attribute__((unused)) void *context)
{
	sandbox_glance_for_unseen_filter();
	if (!agent_is_sampling_here())
		return;
	agent_lock(&life.lock);
	threads_dismiss_own(life.scribe);
	life.has_lost_first_thread |= gettid() == agent.pid;
	if (life.scribe && may_call(CALLS_TO_JOIN)) {
		if (!life.has_lost_first_thread && !life.is_first_thread_watched)
			apart_run(look_at_first_thread, NULL);
		if (life.has_lost_first_thread && !threads_survey())
			end_quietly(true);
	}
	agent_unlock(&life.lock);
}

void lifecycle_thread_ends(void)
{
	/* AddressSanitizer is about to ask the kernel for the alternate stack, and unmap it. */
	if (signal_stack_run(0, end_thread, NULL) && may_call(CALLS_CONTROL))
		signal_stack_hand_back();
	else
		threads_abandon_own();
}

void lifecycle_before_exec(void)
{
	agent_lock(&life.lock);
	if (life.settings) {
		end_quietly(false);
	} else {
		threads_dismiss_own_before_exec();
		threads_settle_all();
	}
	agent_unlock(&life.lock);
}

void lifecycle_after_failed_exec(void)
{
	agent_lock(&life.lock);
	if (life.settings && !agent.pid)
		complain(begin_on_own());
	else if (!life.settings && may_call(CALLS_MEMORY))
		threads_enlist_own(FROM_NOW);
	agent_unlock(&life.lock);
}

static void end_process(__attribute__((unused)) void *context)
{
	sandbox_glance_for_unseen_filter();
	if (!agent_is_sampling_here())
		return;
	if (!life.settings) {
		threads_settle_all();
		cpu_time_end_process();
		threads_announce_exit();
		return;
	}
	agent_lock(&life.lock);
	end_quietly(true);
	agent_unlock(&life.lock);
}

__attribute__((destructor)) void lifecycle_process_ends(void)
{
	if (agent.pid)
		signal_stack_run(0, end_process, NULL);
}

struct retreat lifecycle_retreat(unsigned forbidden, bool is_for_all)
{
	struct retreat retreat = { .is_for_all = is_for_all };
	/* The file is written by our threads, and most likely finished by the first. */
	unsigned for_file = is_for_all		    ? CALLS_ON_OWN
			    : gettid() == agent.pid ? CALLS_CONTROL | CALLS_MEMORY
						    : 0;

	agent_lock(&life.lock);
	agent.channel.sends_no_signals |= (forbidden & CALLS_SIGNAL) != 0;
	retreat.has_finished_file = life.scribe && (forbidden & for_file);
	retreat.has_disarmed = (forbidden & CALLS_SAMPLE) && may_call(CALLS_SAMPLE);
	if (retreat.has_finished_file && may_call(CALLS_ON_OWN))
		notice(life.settings->last_words,
		       "the profile ends here, since the program's seccomp filter would forbid "
		       "writing it; `tacho record` has no such limit");
	if (retreat.has_finished_file)
		end_quietly(true);
	if (retreat.has_disarmed)
		threads_set_off(is_for_all, true);
	agent_unlock(&life.lock);
	return retreat;
}

void lifecycle_return(struct retreat retreat)
{
	agent_lock(&life.lock);
	if (retreat.has_disarmed)
		threads_set_off(retreat.is_for_all, false);
	if (retreat.has_finished_file && !agent.pid)
		complain(begin_on_own());
	agent_unlock(&life.lock);
}

bool lifecycle_may_start_anew(void)
{
	return may_call(life.settings ? CALLS_ON_OWN : CALLS_TO_JOIN);
}

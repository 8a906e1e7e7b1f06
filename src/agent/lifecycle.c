/* What the agent does as the process and its threads begin, fork, exec and end. */
#include "agent/lifecycle.h"

#include <link.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/single_threaded.h>

#include "agent/booths.h"
#include "agent/hooks.h"
#include "agent/labels.h"
#include "agent/lock.h"
#include "agent/scribe.h"
#include "agent/signals.h"
#include "agent/state.h"
#include "agent/threads.h"
#include "base/scoped.h"
#include "elf/go_table.h"

struct agent agent;

static struct {
	struct agent_lock lock;
	bool has_fork_handlers;
	struct settings *settings; /* NULL under a recorder */
	struct scribe *scribe;
	bool is_paused, has_lost_first_thread;
} life = { .lock.mutex = PTHREAD_MUTEX_INITIALIZER };

static void take_signals(void)
{
	signals_take(QUIET_SIGNAL);
	if (agent.plan.attr.sigtrap)
		signals_take(SIGTRAP);
}

/* The channel is open, and no thread is enlisted. */
static void begin_sampling(bool is_paused)
{
	char name[16] = "";

	agent.pid = getpid();
	channel_join(&agent.channel);
	modules_start_afresh();
	labels_start_afresh();
	prctl(PR_GET_NAME, name);
	announce_name(agent.pid, name, !life.settings);
	threads_set_armed(!is_paused);
	threads_enlist_own();
	hooks_watch_own_end();
}

static struct tacho_error *begin_on_own(void)
{
	TRY(channel_create(&agent.channel, &agent.plan, false));
	struct tacho_error *error = scribe_start(life.settings, life.is_paused, &life.scribe);

	if (error) {
		channel_close(&agent.channel);
		return error;
	}
	channel_set_paused(&agent.channel, life.is_paused);
	begin_sampling(life.is_paused);
	scribe_begin(life.scribe);
	return NULL;
}

static struct tacho_error *end_on_own(bool is_final, const struct notices *notices)
{
	life.is_paused = agent.channel.header->is_paused;
	threads_dismiss_all();
	bool is_stuck = false;
	struct tacho_error *error = scribe_stop(take(life.scribe), is_final, notices, &is_stuck);

	if (!is_stuck)
		channel_close(&agent.channel);
	return error;
}

static void before_fork(void)
{
	agent_lock(&life.lock);
	threads_before_fork();
}

static void after_fork_in_parent(void)
{
	threads_after_fork(false);
	agent_unlock(&life.lock);
}

/* The child has neither our events nor our threads, and what those were doing is abandoned. */
static void after_fork_in_child(void)
{
	threads_after_fork(true);
	booths_reclaim();
	take_signals();
	life.has_lost_first_thread = false;
	if (agent.pid && life.settings) {
		life.is_paused = scribe_is_paused(take(life.scribe));
		agent.pid = 0;
		settings_complain(life.settings, begin_on_own());
	} else if (agent.pid) {
		begin_sampling(false);
	}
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
	bool may_trap = hooks_install() && signals_is_sigtrap_free();

	if (agent.plan.attr.sigtrap && !may_trap)
		agent_plan_avoid_sigtrap(&agent.plan);
	take_signals();
	return NULL;
}

void lifecycle_join(const char *channel_path)
{
	if (!channel_attach(&agent.channel, channel_path))
		return;
	agent.plan = agent.channel.header->plan;
	struct tacho_error *error = settle_in();

	if (error) {
		channel_miss_thread(&agent.channel, tacho_error_message(error));
		tacho_error_free(error);
		return;
	}
	signals_unblock_here(0);
	begin_sampling(false);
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
		threads_enlist_own();
}

static void end_quietly(bool is_final)
{
	if (life.scribe)
		settings_complain(life.settings, end_on_own(is_final, life.settings->last_words));
}

/* The program's last thread must be the very last, for the C library to end the process from it. */
void lifecycle_thread_ends(void)
{
	if (!agent_is_sampling_here())
		return;
	agent_lock(&life.lock);
	threads_dismiss_own(life.scribe);
	life.has_lost_first_thread |= gettid() == agent.pid;
	if (life.scribe &&
	    (life.has_lost_first_thread || thread_status_read(agent.pid).state == 'Z') &&
	    !threads_survey())
		end_quietly(true);
	agent_unlock(&life.lock);
}

void lifecycle_before_exec(void)
{
	agent_lock(&life.lock);
	if (life.settings)
		end_quietly(false);
	else
		threads_dismiss_own(false);
	agent_unlock(&life.lock);
	signals_hand_back();
}

void lifecycle_after_failed_exec(void)
{
	signals_take_again();
	agent_lock(&life.lock);
	if (!life.settings)
		threads_enlist_own();
	else if (!agent.pid)
		settings_complain(life.settings, begin_on_own());
	agent_unlock(&life.lock);
}

__attribute__((destructor)) void lifecycle_process_ends(void)
{
	if (!agent_is_sampling_here())
		return;
	if (!life.settings) {
		threads_announce_exit();
		return;
	}
	agent_lock(&life.lock);
	end_quietly(true);
	agent_unlock(&life.lock);
}

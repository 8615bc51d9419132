// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/top/screen.h"

#include "config.h"

#ifdef HAVE_NCURSES
#include <curses.h>
#include <locale.h>
#include <signal.h>

#include "base/text/width.h"

#define REFRESH_INTERVAL NS_PER_S
#define KEY_WAIT_MS 100
#define KEY_ESCAPE 27
#define HEADER_LINES 2

struct screen {
	struct top_model *model;
	size_t cursor, first[2]; /* the first line shown: of the table, and of the other pages */
	bool paused, stale;
	const char *remark;
};

static volatile sig_atomic_t quitting;

static void on_signal(int number _unused_)
{
	quitting = true;
}

static void put_line(int y, const char *text, attr_t attributes)
{
	_cleanup_free_ char *cut = xstrdup(text);

	text_cut(cut, COLS);
	attrset(attributes);
	mvhline(y, 0, ' ' | attributes, COLS);
	mvaddstr(y, 0, cut);
	attrset(A_NORMAL);
}

static bool on_table(const struct screen *s)
{
	return s->model->page == PAGE_TABLE;
}

/* The table's heading stays put. */
static size_t body_height(const struct screen *s)
{
	return MAX(LINES - HEADER_LINES - 1 - on_table(s), 1);
}

static void draw(struct screen *s)
{
	const string_list *lines = &s->model->lines;
	size_t fixed = on_table(s) && lines->len, count = lines->len - fixed,
	       height = body_height(s), *first = &s->first[!on_table(s)];
	_cleanup_free_ char *state =
		xasprintf("%s%s", s->model->state, s->paused ? "  PAUSED" : "");

	if (on_table(s)) {
		s->cursor = MIN(s->cursor, count ? count - 1 : 0);
		*first = MIN(MAX(*first + height, s->cursor + 1) - height, s->cursor);
	}
	*first = MIN(*first, count > height ? count - height : 0);
	erase();
	put_line(0, s->model->title, A_BOLD);
	put_line(1, state, A_NORMAL);
	if (fixed)
		put_line(HEADER_LINES, lines->items[0], A_BOLD | A_UNDERLINE);
	for (size_t i = *first; i < MIN(count, *first + height); i++)
		put_line((int)(HEADER_LINES + fixed + i - *first), lines->items[fixed + i],
			 on_table(s) && i == s->cursor ? A_REVERSE : A_NORMAL);
	put_line(
		LINES - 1,
		s->remark ?:
			on_table(s) ?
			"Enter callers  a code  e event  c cpu  d domain  b by  w window  p pause  q quit" :
			"Esc back  Enter callers  a code  v view  w window  p pause  q quit",
		A_REVERSE);
	refresh();
}

static bool scroll_for(struct screen *s, int key)
{
	size_t *at = on_table(s) ? &s->cursor : &s->first[1], page = body_height(s);

	if (key == KEY_UP || key == 'k' || key == KEY_PPAGE || key == KEY_HOME)
		*at -= MIN(*at, key == KEY_HOME ? *at : key == KEY_PPAGE ? page : 1);
	else if (key == KEY_DOWN || key == 'j' || key == KEY_NPAGE || key == KEY_END)
		*at += key == KEY_END ? s->model->lines.len : key == KEY_NPAGE ? page : 1;
	else
		return false;
	return true;
}

static void open_page(struct screen *s, enum top_page page)
{
	if (!top_model_open(s->model, s->cursor, page))
		s->remark = "That row is not a named function.";
	s->first[1] = 0;
}

static void press(struct screen *s, int key)
{
	static const char choice_keys[CHOICE_COUNT + 1] = "ecd";
	struct top_model *model = s->model;

	s->remark = NULL;
	if (scroll_for(s, key))
		return;
	if (key == 'q')
		quitting = true;
	else if (key == 'p' || key == ' ')
		s->paused = !s->paused;
	else if (key == 'w')
		model->recent_only = !model->recent_only;
	else if (key == 'b')
		top_model_step_grouping(model);
	else if (key == 'v')
		model->annotate.view = (model->annotate.view + 1) % (VIEW_ASM + 1);
	else if (key > 0 && key < 128 && strchr(choice_keys, key))
		top_model_step_choice(model, strchr(choice_keys, key) - choice_keys);
	else if (key == '\n' || key == KEY_ENTER || key == KEY_RIGHT || key == 'a')
		open_page(s, key == 'a' ? PAGE_CODE : PAGE_CALLERS);
	else if (key == KEY_ESCAPE || key == KEY_LEFT || key == KEY_BACKSPACE)
		model->page = PAGE_TABLE;
	s->stale = key != 'p' && key != ' ';
}

static struct error *run(struct screen *s)
{
	for (int64_t due = 0; !quitting;) {
		int64_t now = monotonic_now();

		/* The other pages stand still, to be read. */
		if (s->stale || (now >= due && !s->paused && on_table(s))) {
			TRY(top_model_refresh(s->model, COLS));
			/* A large recording is read less often, so that it stays a small load. */
			due = now + MAX(REFRESH_INTERVAL, 5 * (monotonic_now() - now));
			s->stale = false;
		}
		draw(s);
		int key = getch();

		if (key != ERR)
			press(s, key);
		else if (!isatty(STDIN_FILENO))
			break;
	}
	return NULL;
}

struct error *top_screen_check(void)
{
	if (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO))
		return NULL;
	return error_remedy(error_usage("top needs a terminal"),
			    "For a file or a pipe, use 'ovprof record' and 'ovprof report'.");
}

struct error *top_screen_run(struct top_model *model)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };

	array_for_each(number, signals)
		sigaction(*number, &(struct sigaction){ .sa_handler = on_signal }, NULL);
	/* Like all of ovprof's output, the screen is UTF-8 whatever the user's locale is. */
	setlocale(LC_CTYPE, "C.UTF-8");
	SCREEN *terminal = newterm(NULL, stdout, stdin);

	if (!terminal)
		return error_remedy(error_new("cannot draw on a terminal of type '%s'",
					      getenv("TERM") ?: ""),
				    "Set TERM, for example to xterm.");
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	set_escdelay(KEY_WAIT_MS / 2);
	timeout(KEY_WAIT_MS);
	struct error *err = run(&(struct screen){ .model = model, .stale = true });

	endwin();
	delscreen(terminal);
	return err;
}
#else
struct error *top_screen_check(void)
{
	return error_remedy(
		error_new("top is not available, because this ovprof was built without ncurses"),
		"Install libncurses-dev and build it again.");
}

struct error *top_screen_run(struct top_model *model _unused_)
{
	return top_screen_check();
}
#endif

// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/top/screen.h"

#include "config.h"

#ifdef HAVE_NCURSES
#include <curses.h>
#include <locale.h>
#include <signal.h>

#include "base/text/escape.h"
#include "base/text/width.h"
#include "cli/top/keys.h"

#define REFRESH_INTERVAL NS_PER_S
#define KEY_WAIT_MS 100
#define HEADER_LINES 2
#define KEY_DELETE 0x7f
#define KEY_ERASE_LINE ('U' & 0x1f)

enum {
	PAIR_HOT = 1,
	PAIR_CODE,
};

/* A line that the user types at the bottom of the screen. */
struct prompt {
	const char *label;
	struct error *(*submit)(struct top_model *model,
				const char *text); /* NULL if it is closed */
	buffer text;
};

struct screen {
	struct top_model *model;
	bool styled, paused, stale, shows_help;
	struct prompt prompt;
	char *remark; /* why the last key did nothing, or NULL */
};

static volatile sig_atomic_t quitting;

static void on_signal(int number _unused_)
{
	quitting = true;
}

/* Steps over an escape that the table printer wrote, and returns its attributes. */
static attr_t read_style(const char **text)
{
	const attr_t attributes[] = { [STYLE_BOLD] = A_BOLD,
				      [STYLE_DIM] = A_DIM,
				      [STYLE_HOT] = A_BOLD | COLOR_PAIR(PAIR_HOT),
				      [STYLE_CODE] = COLOR_PAIR(PAIR_CODE) };

	for (enum cell_style style = 0; style < ARRAY_SIZE(attributes); style++) {
		const char *rest = starts_with(*text, style_escapes[style]);

		if (rest) {
			*text = rest;
			return attributes[style];
		}
	}
	return A_NORMAL;
}

/* A line that has @attributes of its own ignores the styles in its text. */
static void put_line(size_t y, const char *text, attr_t attributes)
{
	mvhline((int)y, 0, ' ' | attributes, COLS);
	for (size_t room = COLS; *text && room;) {
		attr_t style = read_style(&text);
		size_t length = strcspn(text, "\033");
		_cleanup_free_ char *span = xasprintf("%.*s", (int)length, text);

		text += length;
		text_cut(span, room);
		attrset(attributes ?: style);
		mvaddstr((int)y, COLS - (int)room, span);
		room -= text_width(span);
	}
	attrset(A_NORMAL);
}

static size_t body_height(const struct screen *s)
{
	return MAX(LINES - HEADER_LINES - 1 - (int)s->model->sheet.heading, 1);
}

/* Keeps the cursor on the page and in view. A cursor that has jumped far ends up in the middle. */
static void follow_cursor(struct screen *s)
{
	struct top_place *place = &s->model->place;
	size_t count = s->model->sheet.lines.len - s->model->sheet.heading;
	size_t height = body_height(s), first = place->first_shown;
	size_t cursor = place->cursor = MIN(place->cursor, count ? count - 1 : 0);

	if (cursor + 1 < first || cursor > first + height)
		first = cursor - MIN(cursor, height / 2);
	first = MIN(MAX(first + height, cursor + 1) - height, cursor);
	place->first_shown = MIN(first, count - MIN(count, height));
}

static void draw_sheet(struct screen *s)
{
	const struct top_sheet *sheet = &s->model->sheet;
	const struct top_place *place = &s->model->place;
	size_t y = HEADER_LINES;

	follow_cursor(s);
	for (size_t i = 0; i < sheet->heading; i++)
		put_line(y++, sheet->lines.items[i],
			 A_BOLD | (i + 1 == sheet->heading ? A_UNDERLINE : 0));
	for (size_t i = place->first_shown;
	     sheet->heading + i < sheet->lines.len && i < place->first_shown + body_height(s); i++)
		put_line(y++, sheet->lines.items[sheet->heading + i],
			 i == place->cursor ? A_REVERSE : A_NORMAL);
}

static void draw_bottom_line(struct screen *s)
{
	_cleanup_vec_ buffer line = {};

	if (s->prompt.submit) {
		buffer_puts(&line, s->prompt.label);
		buffer_put_printable(&line, buffer_string(&s->prompt.text));
		buffer_puts(&line, "_");
		text_shorten(buffer_string(&line), COLS);
	} else {
		buffer_put_printable(&line, s->shows_help ? "Press any key." :
					    s->remark	  ?:
							    top_key_hints(&s->model->place));
	}
	put_line(LINES - 1, buffer_string(&line), A_REVERSE);
}

static void draw(struct screen *s)
{
	_cleanup_free_ char *state =
		xasprintf("%s%s", s->paused ? "PAUSED  " : "", s->model->state);

	erase();
	put_line(0, s->model->title, A_BOLD);
	put_line(1, state, A_NORMAL);
	for (size_t i = 0; s->shows_help && top_key_help[i]; i++)
		put_line(HEADER_LINES + 1 + i, top_key_help[i], A_NORMAL);
	if (!s->shows_help)
		draw_sheet(s);
	draw_bottom_line(s);
	refresh();
}

static bool scroll_for(struct screen *s, int key)
{
	size_t *at = &s->model->place.cursor, page = body_height(s);

	if (key == KEY_UP || key == 'k' || key == KEY_PPAGE || key == KEY_HOME)
		*at -= MIN(*at, key == KEY_HOME ? *at : key == KEY_PPAGE ? page : 1);
	else if (key == KEY_DOWN || key == 'j' || key == KEY_NPAGE || key == KEY_END)
		*at += key == KEY_END ? s->model->sheet.lines.len : key == KEY_NPAGE ? page : 1;
	else
		return false;
	return true;
}

static void finish_action(struct screen *s, struct error *err)
{
	s->remark = err ? error_to_text(err) : NULL;
	s->stale = true;
}

static void open_prompt(struct screen *s, struct prompt prompt, const char *text)
{
	vec_deinit(&s->prompt.text);
	s->prompt = prompt;
	buffer_puts(&s->prompt.text, text);
}

static void type(struct screen *s, int key)
{
	buffer *text = &s->prompt.text;

	if (key == '\n' || key == KEY_ENTER) {
		finish_action(s, take(s->prompt.submit)(s->model, buffer_string(text)));
	} else if (key == TOP_KEY_ESCAPE) {
		s->prompt.submit = NULL;
	} else if (key == KEY_BACKSPACE || key == KEY_DELETE || key == '\b') {
		while (text->len && (text->items[--text->len] & 0xc0) == 0x80)
			;
	} else if (key == KEY_ERASE_LINE) {
		text->len = 0;
	} else if (key >= ' ' && key <= UINT8_MAX) {
		vec_push(text, (char)key);
	}
}

static int translate(int key)
{
	switch (key) {
	case KEY_ENTER:
		return TOP_KEY_ENTER;
	case KEY_BACKSPACE:
	case KEY_DELETE:
		return TOP_KEY_ESCAPE;
	case KEY_LEFT:
	case 'h':
		return TOP_KEY_LEFT;
	case KEY_RIGHT:
	case 'l':
		return TOP_KEY_RIGHT;
	default:
		return key <= UINT8_MAX ? key : 0;
	}
}

static void press(struct screen *s, int key)
{
	free(take(s->remark));
	if (key == KEY_RESIZE)
		s->stale = true;
	else if (s->prompt.submit)
		type(s, key);
	else if (s->shows_help || key == '?')
		s->shows_help = !s->shows_help;
	else if (key == 'q')
		quitting = true;
	else if (key == 'p' || key == ' ')
		s->paused = !s->paused;
	else if (key == '/')
		open_prompt(s, (struct prompt){ "Search: ", top_search, {} }, "");
	else if (key == 'f')
		open_prompt(s, (struct prompt){ "Filter: ", top_model_set_filter, {} },
			    s->model->place.filter);
	else if (!scroll_for(s, key))
		finish_action(s, top_press(s->model, translate(key)));
}

/* Only a table follows a live recording. The other pages stand still, to be read. */
static bool follows_recording(const struct screen *s)
{
	return !s->paused && s->model->place.page == PAGE_TABLE && !s->model->place.is_picker &&
	       !top_model_is_settled(s->model);
}

static struct error *run(struct screen *s)
{
	for (int64_t due = 0; !quitting;) {
		int64_t now = monotonic_now();

		if (s->stale || (now >= due && follows_recording(s))) {
			TRY(top_model_refresh(s->model,
					      (struct terminal){ NULL, COLS, s->styled }));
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

/* Returns whether to use styles. */
static bool start_styles(void)
{
	if (!terminal_for(stdout).styled || !has_colors() || start_color() == ERR)
		return false;
	short background = use_default_colors() == OK ? -1 : COLOR_BLACK;

	init_pair(PAIR_HOT, COLOR_RED, background);
	init_pair(PAIR_CODE, COLOR_CYAN, background);
	return true;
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
	struct screen screen = { .model = model, .styled = start_styles(), .stale = true };
	struct error *err = run(&screen);

	free(screen.remark);
	vec_deinit(&screen.prompt.text);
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

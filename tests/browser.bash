# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Drives headless Chromium through WebDriver, with real mouse and keyboard events.

# webdriver PATH [JSON]: prints the answer's value, or fails with its message.
webdriver() {
	checked curl --silent --show-error --noproxy '*' --max-time 120 ${2:+--data "$2"} "$browser$1" |
		checked jq -rc '.value | if type == "object" and has("error") then .message | halt_error(1) else . end'
}

# start_browser DIRECTORY: exports $browser, the address of its session.
start_browser() {
	local flags=(--headless=new --window-size='1280,1000' --disable-gpu --disable-dev-shm-usage
		--disable-background-networking --disable-component-update --no-first-run --disable-quic --disable-sync
		--host-resolver-rules='MAP * ~NOTFOUND' "--user-data-dir=$1/profile")
	# Chromium will not run as root with its sandbox. It opens only our own pages.
	((EUID)) || flags+=(--no-sandbox)
	HOME=$1 chromedriver --port=0 >"$1/driver.log" 2>&1 3>&- &
	export driver=$! browser
	wait_until grep -q 'successfully on port' "$1/driver.log"
	browser=http://127.0.0.1:$(sed -n 's/.*successfully on port \([0-9]*\).*/\1/p' "$1/driver.log")/session
	browser+=/$(webdriver '' "$(printf '%s\n' "${flags[@]}" | jq -Rnc '{capabilities: {alwaysMatch: {
		"goog:loggingPrefs": {browser: "ALL"}, "goog:chromeOptions": {args: [inputs]}}}}')" | jq -r .sessionId)
}

stop_browser() {
	curl --silent --noproxy '*' --request DELETE "$browser" >/dev/null
	kill "$driver"
}

# The value of a JavaScript expression in the page.
js() {
	local script=${1//\\/\\\\}
	script=${script//\"/\\\"}
	webdriver /execute/sync "{\"script\": \"return ${script//[$'\n\t']/ }\", \"args\": []}"
}

text_of() { js "document.querySelector('$1').textContent"; }
is_ready() { has_value "$(js document.body.dataset.ready)"; }
console_errors() { webdriver /se/log '{"type": "browser"}' | jq -r '.[] | select(.level == "SEVERE").message'; }
screenshot() { webdriver /screenshot | base64 -d >"$1"; }

# open_page FILE [VIEW]: VIEW is what follows the # of its URL.
open_page() {
	webdriver /url '{"url": "about:blank"}' >/dev/null
	webdriver /url "$(jq -nc --arg url "file://$(realpath "$1")${2:+#$2}" '{$url}')" >/dev/null
	wait_until is_ready
}

# resize WIDTH HEIGHT: of the page, without the browser's frame.
resize() {
	webdriver /goog/cdp/execute "{\"cmd\": \"Emulation.setDeviceMetricsOverride\",
		\"params\": {\"width\": $1, \"height\": $2, \"deviceScaleFactor\": 1, \"mobile\": false}}" >/dev/null
}

# mouse SELECTOR Y ACTIONS: the actions are to(X), down and up, separated by commas. X is a fraction of the
# element's width, and Y is in pixels from its top.
mouse() {
	webdriver /actions "$(js "document.querySelector('$1').getBoundingClientRect()" | jq -c "
		def to(x): {type: \"pointerMove\", duration: 0, x: (.left + x * .width | floor), y: (.top + $2 | floor)};
		def down: {type: \"pointerDown\", button: 0}; def up: {type: \"pointerUp\", button: 0};
		{actions: [{type: \"pointer\", id: \"mouse\", actions: [$3]}]}")" >/dev/null
}

# drag SELECTOR X1 X2 [Y], and click SELECTOR [X [Y]]
drag() { mouse "$1" "${4:-8}" "to($2), down, to($3), up"; }
click() { mouse "$1" "${3:-8}" "to(${2:-0.5}), down, up"; }

# double_click SELECTOR X Y. WebDriver would time two clicks, and on a busy machine they can be too far apart.
double_click() {
	local type
	for type in mousePressed mouseReleased; do
		webdriver /goog/cdp/execute "$(js "((box) => ({ cmd: 'Input.dispatchMouseEvent', params: { type: '$type', button: 'left',
			clickCount: 2, x: box.left + $2 * box.width, y: box.top + $3 } }))(document.querySelector('$1').getBoundingClientRect())")" >/dev/null
	done
}

# press KEY...: Tab, Enter, Escape, Left, Up, Right, Down, or text to type.
press() {
	webdriver /actions "$(jq -nc --args '{actions: [{type: "key", id: "keys", actions: [$ARGS.positional[] |
		({Tab: "\ue004", Enter: "\ue007", Escape: "\ue00c", Left: "\ue012", Up: "\ue013", Right: "\ue014",
			Down: "\ue015"}[.] // .) | split("")[] | {type: ("keyDown", "keyUp"), value: .}]}]}' "$@")" >/dev/null
}

shown_samples() { text_of '#summary' | sed 's/ .*//; s/,//g'; }
focus() { js "document.querySelector('$1').focus()" >/dev/null; }
choose() { focus "#$1" && press "$2"; }

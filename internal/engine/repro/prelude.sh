set -u
dir=${TMPDIR:-/tmp}/conform-repro-$$
(umask 077 && mkdir "$dir") || exit 2
running=
trap 'kill $running 2>/dev/null; rm -rf "$dir"' EXIT
trap 'exit 2' HUP INT TERM

stop() { printf '%s\n' "$*" >&2; exit 2; }
command -v curl >/dev/null && command -v jq >/dev/null || stop 'This script needs curl and jq.'
need() { eval "[ -n \"\${$1:-}\" ]" || stop "Set $1 to $2."; }
pause() { sleep "$1" 2>/dev/null || sleep 1; }

# A value from the target stays text: in a URL, in JSON, and in a header.
uri() { jq -nr --arg text "$1" '$text | @uri'; }
json() { jq -n --arg text "$1" '$text'; }
number() { jq -n --arg text "$1" '$text | tonumber'; }
line() { jq -nr --arg text "$1" '$text | explode | map(select(. > 31)) | implode'; }

# file N FORMAT writes a body that no argument can hold, and prints its path.
file() { printf "$2" >"$dir/$1.sent" && printf '%s' "$dir/$1.sent"; }

# fresh SHAPE makes up text, with a hex digit for each # and a letter for each ?.
fresh() {
	jq -nr --arg shape "$1" --argjson pid $$ '[foreach ($shape | split("")[]) as $c ((now * 1e6 + $pid) % 2147483646 + 1;
		. * 48271 % 2147483647; (. % 16) as $n | {"#": "0123456789abcdef", "?": "bcdfghjklmnpqrtv"}[$c][$n:$n + 1] // $c)] | join("")'
}

# start N CURL-ARGUMENT... begins call N. finish waits for its end, hangup cuts it off, and call is start and finish.
start() {
	n=$1 && shift
	blank "$n"
	curl -gsN --path-as-is --compressed --max-time 60 -D "$dir/$n.head" "$@" >"$dir/$n.body" &
	eval "pid$n=$!"
	running="$running $!"
}
blank() { for each; do : >"$dir/$each.head" && : >"$dir/$each.body"; done; }
going() { eval "kill -0 \$pid$1" 2>/dev/null; }
finish() { eval "wait \$pid$1" 2>/dev/null || :; }
hangup() { eval "kill \$pid$1" 2>/dev/null; finish "$1"; }
call() { start "$@" && finish "$1"; }

# reply N gives what has come: {status, headers, body} or, for a stream, {status, headers, events: [{id, event, data}]}.
reply() {
	jq -n --rawfile head "$dir/$1.head" --rawfile text "$dir/$1.body" '
		def decoded: . as $text | try fromjson catch $text;
		def blocks: ltrimstr("\ufeff") | split("\r\n") | join("\n") | split("\r") | join("\n") | split("\n\n");
		def field($name): map(select(startswith($name + ":")) | ltrimstr($name + ":") | ltrimstr(" "));
		($head | blocks | map(select(. != "")) | last // "" | split("\n")) as $lines
		| {status: (($lines[0] // "" | split(" ")[1] // "0") | tonumber),
		   headers: ($lines[1:] | map(capture("^(?<key>[^:]+): *(?<value>.*)") | .key |= ascii_downcase) | from_entries)}
		| (.headers["content-type"] // "") as $type
		| if $type | test("event-stream") then .events = [$text | blocks[:-1][] | split("\n") | select(field("data") != [])
			| {id: (field("id") | last), event: (field("event") | last), data: (field("data") | join("\n") | decoded)}]
		  elif $type | test("ndjson|jsonl") then .events = [$text | split("\n")[:-1][] | select(. != "") | {data: decoded}]
		  else .body = ($text | decoded) end'
}

# holds TEST N... applies a jq test to the first of those replies. $all is all of them.
holds() {
	test=$1 && shift
	for each; do reply "$each"; done | jq -se ". as \$all | .[0] | $test" >/dev/null 2>&1
}

# await N TEST waits up to 10 s for a stream to pass the test, or to end.
await() {
	deadline=$(jq -n 'now + 10')
	while going "$1" && ! holds "now > $deadline or try ($2) catch false" "$1"; do pause 0.1; done
}

# poll SECONDS TEST N CURL-ARGUMENT... makes a call again and again, until its reply passes the test.
poll() {
	deadline=$(jq -n "now + $1") until=$2 && shift 2
	while call "$@" && ! holds "now > $deadline or try ($until) catch false" "$1"; do pause 0.1; done
}

# take NAME N PATH carries a value of reply N into later calls.
take() {
	value=$(reply "$2" | jq -re "first($3) // empty" 2>/dev/null) || { show "$2" >&2; stop "The set-up failed: reply $2 has no $1."; }
	export "$1=$value"
}

answered() { holds '.status > 0' "$1" || stop "Call $1 got no reply. Is the target running at $target?"; }

# served N STATUS notes a reply that differs from the one that conform got, and stops if the call was not served at all.
served() {
	status=$(reply "$1" | jq .status)
	case $status in
	"$2") ;;
	0) answered "$1" ;;
	401 | 429 | 5??) show "$1" >&2; stop "The set-up failed: call $1 got $status, where conform got $2." ;;
	*) echo "Call $1 got $status, where conform got $2." >&2 ;;
	esac
}

show() { for each; do reply "$each" | jq -ac 'del(.headers)' | jq -Rr --arg n "$each" '"Reply \($n): \(.[:2000])"'; done; }

# verdict TEST N... ends the script: with 1 if the replies pass the test for the wrong answer, and otherwise with 0.
verdict() {
	wrong=$1 && shift
	show "$@"
	if holds "$wrong" "$@"; then
		printf 'Wrong answer. conform said: %s\n' "$reason"
		exit 1
	fi
	echo 'The target no longer gives that answer.'
	exit 0
}

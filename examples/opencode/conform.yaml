# opencode, a coding agent. It has a real shell, so run this as a user that can harm nothing, with no network.
#
#   npm install && PATH=$PWD/node_modules/.bin:$PATH conform run
spec: "{{ target }}/doc"
target:
  # Its project is the folder that it starts in.
  start: [sh, -c, 'cd && exec opencode serve --hostname 127.0.0.1 --port "$0"', "{{ port }}"]
  env:
    HOME: "{{ tmp }}"
    DO_NOT_TRACK: "1"
    OPENCODE_DISABLE_AUTOUPDATE: "1"
    OPENCODE_DISABLE_MODELS_FETCH: "1"
    OPENCODE_DISABLE_DEFAULT_PLUGINS: "1"
    OPENCODE_DISABLE_SHARE: "1"
    OPENCODE_CONFIG_CONTENT: '{"enabled_providers": []}'
  ready: /global/health
timeouts:
  stream: 1s

# Runs one page's examples, each of which must succeed. The page's own file in this
# folder sets up what they take for granted, and has rules for those that contain a text:
#
#   before TEXT CODE    run CODE first
#   after TEXT CODE     run CODE then, with the output in $printed
#   prints TEXT OUTPUT  the output must contain OUTPUT
#   endless TEXT OUTPUT stop the command once it has printed OUTPUT
#   skip TEXT REASON    it cannot run here
#
# A rule that no example meets fails the page.
# shellcheck shell=bash
set -euo pipefail

kinds=() texts=() values=() met=()
rule() { kinds+=("$1") texts+=("$2") values+=("$3"); }
before() { rule before "$@"; }
after() { rule after "$@"; }
prints() { rule prints "$@"; }
endless() { rule endless "$@"; }
skip() { rule skip "$@"; }

fail() {
  echo "FAILED: $1" >&3
  exit 1
}

# Sets `found` to the values of one kind of rule for a command.
find_rules() {
  found=()
  for i in "${!kinds[@]}"; do
    if [[ ${kinds[i]} == "$1" && $2 == *"${texts[i]}"* ]]; then found+=("${values[i]}") met[i]=yes; fi
  done
}

run_until() {
  # Job control gives the command a process group, so that all of it can be stopped.
  set -m
  eval "$1" >.output 2>&1 &
  set +m
  trap 'kill -- -$! 2>/dev/null' EXIT
  until grep -qsF -- "$2" .output; do
    kill -0 $! 2>/dev/null || fail "it ended early: $(cat .output)"
    sleep 0.1
  done
  kill -- -$!
  while kill -0 -- -$! 2>/dev/null; do sleep 0.1; done
  trap - EXIT
}

step() {
  local value
  find_rules skip "$1"
  if ((${#found[@]})); then
    echo "skipped (${found[0]}): ${1%%$'\n'*}"
    return
  fi
  echo "\$ $1"
  find_rules before "$1"
  for value in "${found[@]}"; do eval "$value"; done
  find_rules endless "$1"
  if ((${#found[@]})); then
    run_until "$1" "${found[0]}"
  else
    eval "$1" >.output 2>&1 || fail "$(cat .output)"
  fi
  printed=$(cat .output)
  echo "${printed:0:400}"
  find_rules prints "$1"
  for value in "${found[@]}"; do [[ $printed == *"$value"* ]] || fail "it did not print $value"; done
  find_rules after "$1"
  for value in "${found[@]}"; do eval "$value"; done
}

finish() {
  for i in "${!kinds[@]}"; do [[ ${met[i]:-} ]] || fail "no example contains ${texts[i]}"; done
}

given() { ffai apply -f - >/dev/null; }
curl() { command curl --fail-with-body --no-progress-meter "$@"; }
conversation() { ffai ask --json hello "$@" | grep -o '"sessionId":"[^"]*' | first_id; }
uuidgen() { cat /proc/sys/kernel/random/uuid; }
first_id() { grep -oE '[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}' | sed -n 1p; }

# Goes on as a member or, with no argument, as the operator.
operator_key=$FFAI_TOKEN
as() {
  FFAI_TOKEN=$operator_key
  [[ $# == 0 ]] || FFAI_TOKEN=$(ffai token create --user "$1@example.com")
}

# Leaves a repository with one commit in the current folder.
repository() {
  git config --global user.name Tester
  git config --global user.email tester@example.com
  git init -qb main
  echo one >notes.txt
  git add notes.txt
  git commit -qm Start
}

exec 3>&1
trap 'fail "$BASH_COMMAND"' ERR
given <<END
members: [$(printf '{email: %s@example.com, role: member}, ' a b c ann bob lead dev finance buyer)]
groups: [{name: legal}, {name: support}, {name: pilots}]
providers:
  - {name: main, protocol: openai-chat, baseUrl: "$MODEL_URL", apiKey: key, models: [{name: big, price: {input: 2, output: 10}}, {name: small, price: {input: 1, output: 2}}, {name: strong, price: {input: 4, output: 20}}]}
routingRules: [{name: default, model: main/big}]
mcpServers: [{name: shop, url: "$SHOP_URL", readOnly: [stock]}]
END
[[ $1 == projects ]] || ffai projects create Apollo >/dev/null
# shellcheck disable=SC1090 # Each page has its own.
[[ ! -e $TESTDATA/$1.sh ]] || . "$TESTDATA/$1.sh"

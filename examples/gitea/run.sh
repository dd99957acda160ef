#!/usr/bin/env bash
# Starts a Gitea on loopback, and ships three issues through its protected main branch.
# It needs `gitea` and `curl` on PATH. WADE names a binary to use instead of building one, DEMO_DIR an
# empty directory to work in, and PORT a free port.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=examples/demo.sh
source "$here/../demo.sh"
command -v gitea >/dev/null || { echo "This example needs gitea on PATH." >&2; exit 2; }

start_demo "$here/../stack/project"
cp "$here/../stack/agent.sh" ..
server=$(cd .. && pwd)/gitea
url=http://127.0.0.1:${PORT:-3917}

mkdir "$server"
sed "s|@DIR@|$server|; s|@PORT@|${url##*:}|; s|@USER@|$(id -un)|" "$here/app.ini" >"$server/app.ini"
gitea=(env HOME="$server" USER="$(id -un)" GITEA_WORK_DIR="$server" GITEA_I_AM_BEING_UNSAFE_RUNNING_AS_ROOT=true
    gitea --config "$server/app.ini")
"${gitea[@]}" migrate >/dev/null
# add_user NAME: prints the new user's token.
add_user() {
    "${gitea[@]}" admin user create --username "$1" --email "$1@example.test" --random-password \
        --must-change-password=false >/dev/null
    "${gitea[@]}" admin user generate-access-token --username "$1" --scopes all --raw | tail -n 1
}
owner_token=$(add_user owner)
GITEA_TOKEN=$(add_user wade)
export GITEA_TOKEN
unset GITEA_API_URL
"${gitea[@]}" web >"$server/log" 2>&1 &
trap 'kill $!' EXIT
curl --silent --fail --retry 60 --retry-delay 1 --retry-connrefused --output /dev/null "$url/api/v1/version"

# as_owner METHOD PATH JSON
as_owner() {
    curl --silent --show-error --fail --output /dev/null --request "$1" --data "$3" \
        --header "Authorization: token $owner_token" --header 'Content-Type: application/json' "$url/api/v1/$2"
}
as_owner POST user/repos '{"name": "greet", "private": true, "default_branch": "main"}'
as_owner PUT repos/owner/greet/collaborators/wade '{"permission": "write"}'
git remote set-url origin "$url/owner/greet.git"
git config credential.helper ''
# shellcheck disable=SC2016 # git's shell expands it, so that the token is in no file.
git config --add credential.helper '!echo username=wade; echo "password=$GITEA_TOKEN"; :'
git rm --quiet ISSUES.md
printf '\n[forge]\nkind = "gitea"\n\n[ship]\npoll = 1\n' >>wade.toml
git commit --quiet --all --message "chore: move the tasks to Gitea"
git push --quiet origin main
as_owner POST repos/owner/greet/branch_protections '{"rule_name": "main", "required_approvals": 1}'

echo "The agent here is a script, not an AI. Gitea is at $url, and its main branch takes no push."
show wade task create --title "feat: say hello" --body "Print Hello instead of Hi."
show wade task create --title "feat: greet by name" --body "Add the first argument. Depends on #1"
show wade task create --title "feat: greet with enthusiasm" --body "End with an exclamation mark. Depends on #2"

# It exits 75, since each pull request waits for an approval.
show wade run ship 1 2 3 || [ $? = 75 ]
echo
echo "The owner approves all three."
for pull in 4 5 6; do
    as_owner POST "repos/owner/greet/pulls/$pull/reviews" '{"event": "APPROVED"}'
done
show wade run ship 1 2 3 --watch
show git log --oneline origin/main
show wade task list --state all

git show origin/main:greet.sh >../greet.sh
show sh ../greet.sh Ada
[ "$(sh ../greet.sh Ada)" = "Hello, Ada!" ]

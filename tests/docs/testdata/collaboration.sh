repository
as lead
git config --global credential.helper '!ffai workspaces credential'
before 'workspaces:' as
before 'git push' 'as lead'
skip 'workspaces import' 'it needs a Git host'

# Leaves the next task submitted, in $COMMIT.
submit() {
  ffai workspaces claim shop 7 >/dev/null
  git commit -qm Work --allow-empty
  git push -q "$FFAI_URL/git/shop.git" "HEAD:refs/heads/task/7/$1"
  ffai workspaces submit shop 7 >/dev/null
  COMMIT=$(git rev-parse HEAD)
}
before 'workspaces diff' 'for i in 1 2 3 4 5 6 7; do ffai workspaces add shop "Task $i" >/dev/null; done; echo two >notes.txt; git add notes.txt; submit 1'
before 'workspaces approve' 'submit 2'

# shellcheck shell=sh
# Other scripts start with this. It gives them a folder that goes when they end, and an index of their own.

scratch=$(mktemp -d) || exit
trap 'rm -rf "$scratch"' EXIT
trap 'exit 130' HUP INT TERM

# From here on git uses a copy of the index, so the user's own stays as it is, and no lock is taken from an agent.
use_a_copy_of_the_index() {
  index=$(git rev-parse --git-path index) || return
  [ ! -f "$index" ] || cp -p "$index" "$scratch/index" || return
  export GIT_INDEX_FILE="$scratch/index"
}

# From here on git writes new objects into the folder $1, and not into the repository.
write_objects_to() {
  objects=$(git rev-parse --path-format=absolute --git-path objects) || return
  mkdir -p "$1/info" && printf '%s\n' "$objects" >"$1/info/alternates" || return
  export GIT_OBJECT_DIRECTORY="$1"
}

# Stages the files as they are, with these options. The file `paths` may narrow that, with a NUL after each path.
# Unlike `git add`, this passes over a repository inside this one, as the list of changes does.
# No file monitor is believed, since the list of changes has not asked one either.
stage() {
  [ -f "$scratch/paths" ] || printf '.\0' >"$scratch/paths"
  for which in --modified --others; do
    xargs -0 git -c core.fsmonitor=false ls-files -z "$which" --exclude-standard -- <"$scratch/paths" >"$scratch/list" || return
    git -c core.fsmonitor=false update-index -z --add --remove --replace "$@" --stdin <"$scratch/list" || return
  done
}

# Makes a commit that only Perch refers to.
own_commit() {
  git -c user.name=Perch -c user.email=perch@localhost commit-tree --no-gpg-sign -m 'Kept by Perch' "$@"
}

#!/bin/sh
# Stands in for ssh under scripts/with-nodes: on-node [OPTION...] NAME COMMAND...
# Like ssh it gives the words to a shell, in a new session, with next to no environment.

while [ "${1#-}" != "$1" ]; do shift; done
holder=$(cat "$NODES_FOLDER/$1") || exit 255
shift
exec nsenter --target "$holder" --net --uts --mount -- \
    env -i PATH="$PATH" HOME="$HOME" NODES_FOLDER="$NODES_FOLDER" setsid --fork --wait sh -c "$*"

#!/bin/sh
# Usage: soak.sh [-soak.for=10m] [-soak.seed=N] [-soak.processes=3] [-soak.on=standalone,cluster,sentinel]
# Runs every primitive under random faults, against servers that it starts on loopback.
cd "$(dirname "$0")" || exit
REDISKIT_REQUIRE_SERVERS=1 exec go test -count=1 -timeout=25h -v -run='^TestSoak$' . \
  -soak.for=10m -soak.seed="$(date +%s)" -soak.processes=3 -soak.on=standalone,cluster,sentinel "$@"

#!/usr/bin/env bash
# Runs the manual's examples in a network that has only loopback, since they name
# hosts that are not ours. Arguments go to the test binary.
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

isolated true
make_scratch
cp "${FFAI_BINARY:-bin/ffai}" "$scratch/ffai"
CGO_ENABLED=0 go test -c -o "$scratch/docs.test" ./tests/docs

cd tests/docs
FFAI_TEST_DOCS=$scratch/ffai isolated "$scratch/docs.test" "$@"

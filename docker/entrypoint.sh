#!/bin/sh
# Run a command from the root of a checkout, then give the results to the checkout's owner.
# Batsim's image runs as root, and Compose cannot tell who the user is.
set -u
results=docker/results
trap 'chown -hR --reference=. "$results" 2>/dev/null' EXIT
trap 'exit 143' INT TERM

run() {
    # In the background, or the shell would not hear a signal until the command had ended.
    "$@" &
    wait $!
}

if [ "${2:-}" != scheduler ]; then
    run "$@"
    exit
fi

# Batsim writes its totals last, after the scheduler's end, and is stopped when this script exits.
rm -f "$results/out_schedule.csv"
trap '[ -s "$results/out_schedule.csv" ] || rm -f "$results/out_jobs.csv"
      chown -hR --reference=. "$results" 2>/dev/null' EXIT
run "$@" || exit
for _ in $(seq 120); do
    if [ -s "$results/out_schedule.csv" ]; then
        sleep 1
        exit 0
    fi
    sleep 1
done
echo "error: Batsim did not write $results/out_schedule.csv" >&2
exit 1

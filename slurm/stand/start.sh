#!/bin/bash
# Start Slurm, give the server a first history to learn from, and end when any daemon does.
set -eu

install -d -o munge -g munge -m 755 /run/munge
install -d -o mysql -g mysql /run/mysqld
runuser -u munge -- munged --foreground --force &
mariadbd --user=mysql --bind-address=127.0.0.1 &
until mariadb-admin --silent ping; do sleep 1; done
slurmdbd -D &
until sacctmgr show cluster >/dev/null 2>&1; do sleep 1; done
slurmctld -D &
slurmd -D &
until sinfo --noheader | grep -Eq 'idle|mix|alloc'; do sleep 1; done

users=(alice bob)
for _ in $(seq 150); do
    runuser -u "${users[RANDOM % 2]}" -- sbatch --quiet --output=/dev/null \
        --ntasks=$((2 ** (RANDOM % 4))) --time=$((1 + RANDOM % 5)) --wrap="sleep $((1 + RANDOM % 6))"
done
wait -n

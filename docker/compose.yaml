# One simulation: `docker compose up` in this folder. Results go to results/ beside this file.
# Paths in POLICY, WORKLOAD and PLATFORM count from the root of the checkout.
name: batwise

x-checkout: &checkout
  working_dir: /data
  volumes:
    - ..:/data

services:
  scheduler:
    <<: *checkout
    build:
      context: ..
      dockerfile: docker/Dockerfile
      target: scheduler
    network_mode: none
    init: true
    command: >-
      batwise scheduler
      --policy "${POLICY:-kbj}"
      --platform "${PLATFORM:-workloads/sample-small-platform.xml}"
      --socket tcp://127.0.0.1:28000
      ${OPTIONS:-}

  batsim:
    <<: *checkout
    image: ${BATSIM_IMAGE:-oarteam/batsim:4.0.0}
    platform: linux/amd64
    depends_on:
      - scheduler
    # The two talk over a loopback of their own. Batsim would wait for ever on a scheduler that
    # has failed, so it also shares the scheduler's processes, and ends with them.
    network_mode: service:scheduler
    pid: service:scheduler
    command: >-
      -p "${PLATFORM:-workloads/sample-small-platform.xml}"
      -w "${WORKLOAD:-workloads/sample-small.json}"
      -e docker/results/out
      -s tcp://127.0.0.1:28000
      --quiet --disable-schedule-tracing --disable-machine-state-tracing
      ${BATSIM_OPTIONS:-}

  # batwise with Batsim beside it, for commands that start Batsim themselves. `up` leaves it out.
  study:
    <<: *checkout
    profiles:
      - study
    platform: linux/amd64
    build:
      context: ..
      dockerfile: docker/Dockerfile
      target: study
      args:
        BATSIM_IMAGE: ${BATSIM_IMAGE:-oarteam/batsim:4.0.0}
    network_mode: none
    init: true
    command: batwise study placement -o docker/results/placement

# A one-node Slurm with accounting, the prediction server and the plugins, to try them out:
#
#   docker compose up --build --wait
#   docker compose exec --user alice slurm sbatch --predict-time=only --ntasks 8 --wrap true
#
# The page is at http://127.0.0.1:8642. Nothing here is fit for production.
name: batwise-stand

x-image: &image
  build:
    context: ../..
    dockerfile: slurm/stand/Dockerfile
  init: true

services:
  slurm:
    <<: *image
    hostname: slurm
    command: /etc/slurm/start.sh
    ports:
      - 127.0.0.1:8642:8642
    volumes:
      - munge:/run/munge
    healthcheck:
      test: sinfo && sacct
      interval: 3s
      retries: 40

  # As on a real cluster it runs beside the controller, unprivileged, with only Slurm's commands.
  server:
    <<: *image
    user: batwise
    depends_on:
      slurm:
        condition: service_healthy
    network_mode: service:slurm
    # Not loopback, or the published port could not reach it.
    command: >-
      /opt/batwise/bin/batwise wait serve --host 0.0.0.0 --state /var/lib/batwise
      --poll 2 --retrain 120
    volumes:
      - munge:/run/munge
    healthcheck:
      test: curl --fail --silent http://127.0.0.1:8642/health
      interval: 5s
      retries: 120

volumes:
  munge:

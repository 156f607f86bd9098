#!/bin/sh
# Start Demur, its learner, PostgreSQL, Prometheus and Grafana, and say where they are.
set -eu
cd "$(dirname "$0")/.."
deploy/secrets.sh
if ! docker compose version > /dev/null 2>&1; then
  echo "error: this needs Docker with its compose plugin; \`make demo\` needs neither" >&2
  exit 2
fi
docker compose up --build --detach --wait
cat << 'END'

Demur       http://127.0.0.1:8000/review   key: deploy/secrets/admin_key
Grafana     http://127.0.0.1:3000          user admin, password: deploy/secrets/grafana_password
Prometheus  http://127.0.0.1:9090/alerts

  curl -H "Authorization: Bearer $(cat deploy/secrets/admin_key)" http://127.0.0.1:8000/v1/models

`make down` stops them, and keeps their data.
END

#!/bin/sh
# Make the secrets that docker-compose.yml needs, in deploy/secrets. Those that exist stay as they are.
set -eu
folder="$(dirname "$0")/secrets"
mkdir -p "$folder"
chmod 700 "$folder"
echo '*' > "$folder/.gitignore"
for name in admin_key monitor_key postgres_password grafana_password oidc_client_secret; do
  [ -s "$folder/$name" ] || od -An -N32 -tx1 /dev/urandom | tr -d ' \n' > "$folder/$name"
  # Each container reads its own as another user. The folder keeps this machine's other users out.
  chmod 644 "$folder/$name"
done

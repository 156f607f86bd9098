# Demur and its learner on PostgreSQL, with Prometheus and Grafana. Start it with `make up`, which also makes the secrets.
name: demur

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]

services:
  demur:
    <<: *service
    build: { context: ., dockerfile: deploy/Dockerfile }
    image: demur:latest
    # From files, so that `docker inspect` shows no secret.
    command:
      - sh
      - -ec
      - |
        DEMUR_ADMIN_KEY=$$(cat /run/secrets/admin_key)
        DEMUR_MONITOR_KEY=$$(cat /run/secrets/monitor_key)
        export DEMUR_ADMIN_KEY DEMUR_MONITOR_KEY
        if [ -n "$${DEMUR_OIDC_ISSUER:-}" ]; then
          DEMUR_OIDC_CLIENT_SECRET=$$(cat /run/secrets/oidc_client_secret)
          export DEMUR_OIDC_CLIENT_SECRET
        fi
        printf '*:*:*:demur:%s\n' "$$(cat /run/secrets/postgres_password)" > "$$PGPASSFILE"
        chmod 600 "$$PGPASSFILE"
        exec demur serve
    environment:
      DEMUR_DATABASE: &database postgresql://demur@postgres/${DEMUR_DATABASE_NAME:-demur}
      DEMUR_WORKERS: "2"
      PGPASSFILE: /tmp/pgpass  # also for `docker compose exec demur demur keys create …`
      # Single sign-on, from .env. It is off while these are empty.
      DEMUR_OIDC_ISSUER: ${DEMUR_OIDC_ISSUER:-}
      DEMUR_OIDC_CLIENT_ID: ${DEMUR_OIDC_CLIENT_ID:-}
      DEMUR_OIDC_GROUPS: ${DEMUR_OIDC_GROUPS:-}
      DEMUR_OIDC_GROUPS_CLAIM: ${DEMUR_OIDC_GROUPS_CLAIM:-}
      DEMUR_OIDC_SCOPES: ${DEMUR_OIDC_SCOPES:-}
      DEMUR_OIDC_SESSION_SECONDS: ${DEMUR_OIDC_SESSION_SECONDS:-}
      DEMUR_OIDC_REDIRECT_URI: ${DEMUR_OIDC_REDIRECT_URI:-}
    secrets: [admin_key, monitor_key, postgres_password, oidc_client_secret]
    volumes: ["./models:/models:ro", "scratch:/data"]  # /data is for backups and the cache
    ports: ["127.0.0.1:8000:8000"]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    stop_grace_period: 30s
    depends_on:
      postgres: { condition: service_healthy }

  learner:
    <<: *service
    build: { context: ., dockerfile: deploy/Dockerfile, target: learner }
    image: demur-learner:latest
    command:
      - sh
      - -ec
      - |
        printf '*:*:*:demur:%s\n' "$$(cat /run/secrets/postgres_password)" > "$$PGPASSFILE"
        chmod 600 "$$PGPASSFILE"
        exec demur learn
    environment:
      DEMUR_DATABASE: *database
      PGPASSFILE: /tmp/pgpass
      OMP_NUM_THREADS: "1"
    secrets: [postgres_password]
    volumes: ["./models:/models:ro", "learner:/data"]  # /data is for versions, encoders and embeddings
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    cpus: 1  # The service on the same machine comes first.
    mem_limit: 6g
    depends_on:
      postgres: { condition: service_healthy }

  postgres:
    <<: *service
    image: postgres:17-bookworm
    environment:
      POSTGRES_USER: demur
      POSTGRES_PASSWORD_FILE: /run/secrets/postgres_password
    secrets: [postgres_password]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP: while it sets itself up, the server answers on its socket only.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, demur]
      interval: 2s
      retries: 30

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    secrets: [monitor_key]
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    ports: ["127.0.0.1:9090:9090"]
    depends_on: [demur]

  grafana:
    <<: *service
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/secrets/grafana_password
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/demur.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
    secrets: [grafana_password]
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:3000:3000"]
    depends_on: [prometheus]

secrets:
  admin_key: { file: deploy/secrets/admin_key }
  monitor_key: { file: deploy/secrets/monitor_key }
  postgres_password: { file: deploy/secrets/postgres_password }
  grafana_password: { file: deploy/secrets/grafana_password }
  oidc_client_secret: { file: deploy/secrets/oidc_client_secret }

volumes:
  scratch:
  learner:
  postgres:
  prometheus:
  grafana:
